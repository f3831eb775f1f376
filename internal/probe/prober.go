// Package probe runs one member's share of the scheduler-run health and
// readiness checks, and honours its assignment tokens.
//
// A prober reads views and sends reports; the leader makes every decision. A
// report says how the prober's results differ from the view, and is repeated
// until the view agrees, so a lost report or a new leader loses nothing, and
// steady results cost no write. Trouble on this machine gives no verdict: it
// stops the round counter, and the leader moves the shards.
package probe

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// DefaultConcurrency keeps up with 1,000 probes a second that each take 4 s to time out.
const DefaultConcurrency = 4096

const (
	// Probes that are due within one grain of each other start together.
	grain = 5 * time.Millisecond
	// After each view the prober ignores the next for viewRest times as long as it
	// took to read, so a flood of changes cannot crowd out the probes.
	viewRest = 10
	// A probe that outlasts its timeout by wedgedAfter stops the round counter.
	wedgedAfter = 3 * time.Second
	// A probe that begins lateAfter its due time has been kept waiting.
	lateAfter = time.Second
)

// Dialer opens a probe's connection.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Config describes a prober. Member and Send are required.
type Config struct {
	// Member is this process's host:port, as in the roster.
	Member string
	// Send gives a report to the leader. Calls do not overlap.
	Send func(context.Context, scheduler.Report) error
	// Dial is a plain net.Dialer's if nil.
	Dial Dialer
	// Simulated is for simulated agents, whose tasks have no ports: no connection
	// is made, and every probe passes.
	Simulated bool
	// Concurrency limits the probes under way. Apps that want more than that share it equally.
	Concurrency int
	Log         *slog.Logger
}

// Prober is a prometheus.Collector of its own metrics. Apart from those, it
// belongs to the goroutine that calls Run.
type Prober struct {
	*metrics
	config Config
	client client
	// wall is the time of day, which a test can set apart from the monotonic clock.
	wall func(time.Time) state.Time

	view *state.View
	// owned and claimed are this member's shards.
	owned, claimed [state.NumShards]bool
	services       map[string]*service
	tokens         map[uint64]*heldToken

	// A check that is in inFlight does not wait in turns.
	turns    turns
	inFlight map[*check]struct{}
	pace     pacer

	reporter
}

// New returns a prober that does nothing until Run.
func New(config Config) *Prober {
	config.Concurrency = cmp.Or(config.Concurrency, DefaultConcurrency)
	config.Log = cmp.Or(config.Log, slog.Default())
	if config.Dial == nil {
		config.Dial = (&net.Dialer{KeepAlive: -1}).DialContext
	}
	return &Prober{
		metrics:  newMetrics(),
		config:   config,
		client:   client{dial: config.Dial, userAgent: "Ekiden (" + config.Member + ")", simulated: config.Simulated, pulse: new(pulse)},
		wall:     state.TimeOf,
		turns:    newTurns(config.Concurrency),
		services: map[string]*service{},
		tokens:   map[uint64]*heldToken{},
		inFlight: map[*check]struct{}{},
		reporter: reporter{differing: map[*check]struct{}{}},
	}
}

// finishedProbe is a probe that has ended.
type finishedProbe struct {
	check  *check
	result result
}

// Run probes until ctx ends, which must also end views, and then waits for its
// goroutines. Views may skip versions. Call it once.
func (p *Prober) Run(ctx context.Context, views iter.Seq[*state.View]) {
	var workers sync.WaitGroup
	defer workers.Wait()
	// No worker ever blocks on finished or sent: they have room for all that can be under way.
	finished := make(chan finishedProbe, p.config.Concurrency+maxInterrupted)
	sent := make(chan error, 1)
	fresh := make(chan *state.View, 1) // a newer view replaces the one that waits
	workers.Go(func() { keepLatest(views, fresh) })
	// A member without checks has no need to wake for it.
	startPulse := sync.OnceFunc(func() { workers.Go(func() { p.client.pulse.run(ctx) }) })

	timer := time.NewTimer(0)
	defer timer.Stop()
	var restUntil time.Time
	for {
		now, readable := time.Now(), fresh
		wake := now.Add(reportEvery)
		if now.Before(restUntil) {
			readable, wake = nil, restUntil
		}
		for c, interrupted := p.turns.next(now); c != nil; c, interrupted = p.turns.next(now) {
			if interrupted != nil {
				interrupted.cancel()
			}
			startPulse()
			probing := p.beginProbe(ctx, c, now)
			workers.Go(func() { finished <- finishedProbe{c, p.client.probeAll(probing, c.targets)} })
		}
		wake = p.turns.nextDue(wake)
		if p.view != nil && !p.sending {
			if now.Before(p.reportAt) {
				wake = earlier(wake, p.reportAt)
			} else {
				report := p.compose(now)
				workers.Go(func() { sent <- p.send(ctx, report) })
			}
		}
		timer.Reset(max(wake.Sub(now), grain))

		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case l := <-finished:
			p.endProbe(l.check, l.result, time.Now())
		case err := <-sent:
			p.delivered(err, time.Now())
		case view := <-readable:
			began := time.Now()
			p.observe(view, began)
			restUntil = time.Now().Add(min(viewRest*time.Since(began), time.Second))
		}
	}
}

func keepLatest(views iter.Seq[*state.View], latest chan *state.View) {
	for view := range views {
		select {
		case <-latest:
		default:
		}
		latest <- view
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (p *Prober) beginProbe(ctx context.Context, c *check, now time.Time) context.Context {
	c.late = c.late || now.Sub(c.due) >= lateAfter
	c.lostBefore = p.client.pulse.lost()
	ctx, c.cancel = context.WithCancel(ctx)
	p.inFlight[c] = struct{}{}
	p.underWay.Inc()
	return ctx
}

func (p *Prober) endProbe(c *check, r result, now time.Time) {
	c.cancel()
	c.cancel = nil
	delete(p.inFlight, c)
	p.underWay.Dec()
	if len(p.tokens) > 0 && (c.dropped || !c.probed) {
		p.reportEarly(now)
	}
	if interrupted := p.turns.end(c); interrupted && r.outcome != passed {
		r = result{outcome: abandoned}
	}
	if c.dropped {
		return
	}
	if p.byOutcome[r.outcome].Inc(); r.outcome == abandoned {
		p.turns.add(c) // it keeps its place in line
		return
	}
	if missed := c.started.Sub(c.due).Truncate(c.interval); missed > 0 {
		p.missed.Add(float64(missed / c.interval))
		c.due = c.due.Add(missed)
	}
	if c.record(r, now) {
		p.turns.add(c)
	}
	p.compare(c, now)
}

func (p *Prober) start(c *check, now time.Time) *check {
	c.due = now
	if c.kind == healthCheck {
		c.due = p.pace.next(now, c.interval)
	}
	p.turns.add(c)
	p.checks.Inc()
	return c
}

func (p *Prober) drop(c *check) {
	if c == nil {
		return
	}
	c.dropped = true
	if c.cancel != nil {
		c.cancel()
	} else {
		p.turns.remove(c)
	}
	delete(p.differing, c)
	p.checks.Dec()
}

// stuck returns a check whose probe should have ended long ago, or nil.
func (p *Prober) stuck(now time.Time) *check {
	lost := p.client.pulse.lost()
	for c := range p.inFlight {
		if now.Sub(c.started)-(lost-c.lostBefore) > c.longest()+wedgedAfter {
			return c
		}
	}
	return nil
}
