package node

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	// queuedArrivals is how many batches of Mesos events may wait for the core.
	queuedArrivals = 4
	// flushTimeout is how long a handover waits for the master to take the last
	// calls. The next leader reconciles any that it does not.
	flushTimeout = 250 * time.Millisecond
)

// term is the pipeline of one spell of leadership. A full channel blocks its sender.
type term struct {
	*Node
	settings scheduler.Config
	writer   *store.Writer
	clock    termClock

	// mesos carries everything about the subscription, in order. requests is
	// unbuffered, so its sender knows whether the core has seen a request.
	mesos, requests chan arrival
	inputClosed     chan struct{} // closed when the core takes no more input
	repliesClosed   chan struct{} // closed when no more replies will come

	// The committer asks for each batch by sending, on committerIdle, the slice to fill next.
	committerIdle chan []commit.Step
	batches       chan commit.Batch

	outbox atomic.Pointer[outbox] // of the open subscription

	roleQuotas atomic.Pointer[[]mesosclient.RoleQuota] // nil unless launches are stuck

	toldKeys struct {
		sync.Mutex
		keys []string
	}

	growth        growth // the committer's
	snapshotDue   chan struct{}
	snapshotBytes atomic.Int64
}

// lead takes the store and the mirror's records, and runs the term until it fails
// or, once stopping is closed, has committed what it had decided.
func (n *Node) lead(ctx context.Context, stopping <-chan struct{}, won election.Term, m *mirror) error {
	began := time.Now()
	n.shown.update(func(s *shown) { s.beginTerm(won) })
	defer n.shown.update((*shown).endTerm)
	writer, err := n.config.Store.Open(ctx, won)
	if err != nil {
		return err
	}
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	t := n.newTerm(won, writer, m)
	core, err := m.indexed().Lead(t.settings)
	if err != nil {
		return withRemedy(err)
	}
	d := &decider{term: t, core: core, view: n.shown.get().view}
	if n.config.Recorder != nil {
		n.config.Recorder.Begin(t.settings, core)
	}

	n.hub.Open()
	defer n.hub.Close()
	outlook := core.Outlook()
	n.shown.update(func(s *shown) { s.openTerm(t, outlook) })
	n.metrics.timeToLead.Set(time.Since(began).Seconds())
	n.log.Info("leading", "member", won.Member, "term", won.Number, "entry", m.seq, "took", time.Since(began))
	return withRemedy(t.run(ctx, stopping, d))
}

func (n *Node) newTerm(won election.Term, writer *store.Writer, m *mirror) *term {
	settings := n.config.Scheduler
	settings.Member, settings.Term, settings.Seed = won.Member, won.Number, rand.Uint64()
	stored := m.state.Framework()
	settings.Role = cmp.Or(settings.Role, stored.Role, spec.Unreserved)
	// A framework that replaces a forgotten one has its name and user too, unless others are asked for.
	if !settings.Rename {
		settings.FrameworkName = cmp.Or(stored.Name, settings.FrameworkName)
	}
	if stored.ID == "" && n.config.UserIsDefault {
		settings.User = cmp.Or(stored.User, settings.User)
	}
	if stored.ID != "" && stored.User != settings.User {
		n.log.Info("the framework keeps its user, which Mesos does not let change", "user", stored.User)
	}
	t := &term{
		Node: n, settings: settings, writer: writer, growth: m.growth, clock: termClock{read: n.config.Clock},
		mesos: make(chan arrival, queuedArrivals), requests: make(chan arrival),
		inputClosed: make(chan struct{}), repliesClosed: make(chan struct{}),
		committerIdle: make(chan []commit.Step, 1), batches: make(chan commit.Batch, 1),
		snapshotDue: make(chan struct{}),
	}
	t.snapshotBytes.Store(int64(m.growth.base))
	return t
}

// run returns nil after an orderly end, and otherwise the first failure of any stage.
func (t *term) run(ctx context.Context, stopping <-chan struct{}, d *decider) error {
	ctx, end := context.WithCancelCause(ctx)
	var stages sync.WaitGroup
	defer stages.Wait()
	defer end(election.ErrNotLeader)
	// The cluster context tells of the end at once, however long the stages take to stop.
	stages.Go(func() {
		<-ctx.Done()
		t.shown.update((*shown).endTerm)
	})
	stages.Go(func() { d.run(ctx, stopping) })
	for _, stage := range []func(context.Context) error{t.subscribe, t.followMembers, t.followKeys, t.compact, t.logProblems} {
		stages.Go(func() {
			if err := stage(ctx); err != nil {
				end(err)
			}
		})
	}
	if err := t.commitAll(ctx); err != nil {
		end(err)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t.log.Info("handing over", "term", t.settings.Term)
	if out := t.outbox.Load(); out != nil {
		flushing, cancel := context.WithTimeout(ctx, flushTimeout)
		defer cancel()
		out.flush(flushing)
	}
	return nil
}

// commitAll commits whatever the core has decided since the last commit, until the core stops.
func (t *term) commitAll(ctx context.Context) error {
	defer close(t.repliesClosed)
	committer := commit.New(t, t.settings.Term, t.writer, t.writer.Head())
	t.committerIdle <- nil
	for batch := range t.batches {
		began, head := time.Now(), t.writer.Head()
		if err := committer.Commit(ctx, batch); err != nil {
			return err
		}
		if t.writer.Head() > head {
			t.metrics.commitSeconds.Observe(time.Since(began).Seconds())
		}
		clear(batch.Steps)
		t.committerIdle <- batch.Steps[:0]
	}
	return nil
}

func (t *term) followMembers(ctx context.Context) error {
	for roster := range t.roster.follow(ctx) {
		// A roster that does not name this leader is from before its election.
		if roster.Leader == t.settings.Member && t.tell(ctx, t.requests, scheduler.Members{Addresses: roster.Members}) != nil {
			break
		}
	}
	return nil
}

// arrival is inputs on their way to the core, with what their steps carry to the committer.
type arrival struct {
	inputs []scheduler.Input
	answer func(*scheduler.Reply)
	sequel scheduler.Sequel
	out    *outbox // goes with a subscription's events
	ended  error
}

func (t *term) arriving(message scheduler.Message) arrival {
	return arrival{inputs: []scheduler.Input{{At: t.clock.now(), Message: message}}}
}

func (t *term) deliver(ctx context.Context, queue chan<- arrival, a arrival) error {
	select {
	case queue <- a:
		return nil
	case <-t.inputClosed:
		return election.ErrNotLeader
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *term) tell(ctx context.Context, queue chan<- arrival, message scheduler.Message) error {
	return t.deliver(ctx, queue, t.arriving(message))
}

// ask delivers a message and waits for its durable reply.
func (t *term) ask(ctx context.Context, queue chan<- arrival, message scheduler.Message) (*scheduler.Reply, error) {
	return t.askThen(ctx, queue, message, nil)
}

// askThen is ask with a sequel, which may be nil.
func (t *term) askThen(ctx context.Context, queue chan<- arrival, message scheduler.Message, sequel scheduler.Sequel) (*scheduler.Reply, error) {
	t.metrics.queuedCommands.Inc()
	defer t.metrics.queuedCommands.Dec()
	replied := make(chan *scheduler.Reply, 1)
	a := t.arriving(message)
	a.answer, a.sequel = func(reply *scheduler.Reply) { replied <- reply }, sequel
	if err := t.deliver(ctx, queue, a); err != nil {
		return nil, err
	}
	select {
	case reply := <-replied:
		return reply, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-t.repliesClosed:
		if len(replied) == 0 {
			return nil, errUnknownOutcome
		}
		return <-replied, nil
	}
}
