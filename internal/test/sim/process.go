package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// process is one life of a member.
type process struct {
	w       *world
	seat    int
	address string
	skew    time.Duration

	dead, paused bool
	backlog      []func() // what fell due during the pause
	fibers       []*fiber
	main         *fiber
	// noZK and noMesos are until when it cannot reach them.
	noZK, noMesos state.Time

	candidacy election.Term
	elected   bool
	store     *store.Store
	mirror    mirror
	term      *term
	prober    prober
}

func (w *world) start(seat int) {
	p := &process{
		w: w, seat: seat, address: fmt.Sprintf("127.0.0.%d:8080", seat+1),
		skew: w.upTo(w.weather.skew) - w.weather.skew/2,
	}
	if former := w.processes[seat]; former != nil {
		former.unwind()
	}
	w.processes[seat] = p
	p.mirror.begin(state.New())
	p.store = store.New(&remoteTree{w.zk.tree, p})
	p.main = p.spawn(func() { p.exit(p.serve()) })
	p.after(w.upTo(time.Second), p.probe)
}

func (p *process) String() string { return fmt.Sprintf("m%d/%d", p.seat+1, p.candidacy.Number) }

// clock is the time of the process's term, or its wall clock if it has none.
func (p *process) clock() state.Time {
	wall := p.w.now.Add(p.skew + p.w.clocks.jumped)
	if p.term == nil {
		return wall
	}
	return p.term.time.Read(wall.Time(), p.w.now.Sub(0))
}

// serve is a standby until the process is elected, and then leads until that fails.
func (p *process) serve() error {
	p.w.zk.join(p)
	for p.main.park(); !p.elected; p.main.park() {
		if err := p.catchUp(); err != nil {
			return err
		}
	}
	writer, err := p.store.Open(context.Background(), p.candidacy)
	if err != nil {
		return err
	}
	if err := p.catchUp(); err != nil {
		return err
	}
	return p.lead(writer)
}

func (p *process) catchUp() error {
	_, err := p.store.Read(context.Background(), p.mirror.seq, &p.mirror)
	return err
}

// exit is a process's own end, which only the loss of its term may cause.
func (p *process) exit(cause error) {
	if !errors.Is(cause, election.ErrNotLeader) && !errors.Is(cause, commit.ErrRival) && !p.w.ledger.superseded(p) {
		p.w.fail(Soundness, "%s exited: %v", p, cause)
	}
	p.die("exit", p.w.upTo(p.w.weather.sessionTimeout))
}

func (p *process) crash(kind string) {
	if p.die(kind, p.w.weather.sessionTimeout); p.elected && p.w.chance(0.5) {
		p.w.zk.removeEarly(p, "dead leader removed early")
	}
}

// die ends the process. Its session lingers, and a supervisor starts another.
func (p *process) die(kind string, linger time.Duration) {
	if p.dead {
		return
	}
	w := p.w
	w.note(kind, p.String())
	p.dead = true
	if p.term != nil && p.term.link != nil {
		p.term.link.sever()
	}
	w.after(linger, func() { w.zk.expire(p) })
	w.after(w.upTo(8*time.Second), func() { w.start(p.seat) })
}

// pause stops the process as SIGSTOP would.
func (p *process) pause(d time.Duration) {
	if p.dead || p.paused {
		return
	}
	w := p.w
	w.note("pause", fmt.Sprint(p, " for ", d))
	p.paused = true
	w.zk.absent(p, d)
	w.after(d, func() {
		for p.paused = false; len(p.backlog) > 0 && !p.paused && !p.dead; {
			do := p.backlog[0]
			p.backlog = p.backlog[1:]
			do()
		}
	})
}

// boundary is a place between two effects, where the running fiber's process may crash or be paused.
func (p *process) boundary(name string, risk float64) {
	switch w := p.w; {
	case w.strikes(risk * w.weather.crash):
		p.crash("crash " + name)
	case w.strikes(risk * w.weather.pause):
		p.pause(w.faultLength())
	default:
		return
	}
	p.sleep(0)
}

func (p *process) at(at state.Time, do func()) {
	p.w.at(at, func() {
		switch {
		case p.dead:
		case p.paused:
			p.backlog = append(p.backlog, do)
		default:
			do()
		}
	})
}

func (p *process) after(d time.Duration, do func()) { p.at(p.w.now.Add(d), do) }

// fiber is a coroutine. It lets blocking code, the store's and the committer's,
// wait in simulated time while the rest of the world goes on.
type fiber struct {
	w      *world
	next   func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	parked bool
}

// unwinding is the panic that takes a dead process's fiber out of the code it was in.
type unwinding struct{}

func (p *process) spawn(body func()) *fiber {
	f := &fiber{w: p.w}
	f.next, f.stop = iter.Pull(func(yield func(struct{}) bool) {
		f.yield = yield
		p.w.catchPanic(body)
	})
	p.fibers = append(p.fibers, f)
	p.after(0, f.resume)
	return f
}

func (p *process) unwind() {
	for _, f := range p.fibers {
		f.stop()
	}
}

// sleep suspends the running fiber, for good if the process dies.
func (p *process) sleep(d time.Duration) {
	f := p.w.running
	p.after(d, f.resume)
	f.suspend()
}

func (f *fiber) resume() {
	f.w.running = f
	f.next()
}

func (f *fiber) suspend() {
	if !f.yield(struct{}{}) {
		panic(unwinding{})
	}
}

// park suspends the fiber until nudge, which no fiber may call.
func (f *fiber) park() {
	f.parked = true
	f.suspend()
}

func (f *fiber) nudge() {
	if f.parked {
		f.parked = false
		f.resume()
	}
}

// mirror is a standby's copy of the records.
type mirror struct {
	state   *state.State
	standby *scheduler.Standby
	seq     uint64
}

func (m *mirror) begin(records *state.State) {
	m.state, m.standby = records, scheduler.NewStandby(records)
}

func (m *mirror) Restore(seq uint64, snapshot io.Reader) error {
	records, err := state.ReadSnapshot(snapshot)
	if m.seq = seq; err == nil {
		m.begin(records)
	}
	return err
}

func (m *mirror) Apply(seq uint64, entry []byte) error {
	changes, err := state.DecodeEntry(entry)
	m.seq = seq
	m.standby.Apply(changes...)
	return err
}
