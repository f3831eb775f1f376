package sim

import (
	"context"
	"errors"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// term is a leader's pipeline, wired as in a real process: the core runs ahead
// while the committer waits for the store, and snapshots go beside both.
type term struct {
	*process
	config  scheduler.Config
	writer  *store.Writer
	core    *scheduler.Core
	time    scheduler.TermClock
	pending []commit.Step
	view    *state.View // nil if the records have changed since the last batch
	link    *link       // nil between subscriptions

	// shown is the last published view, as of entry shownSeq.
	shown     *state.View
	shownSeq  uint64
	compactor *fiber

	// jumpsSeen is the sum of the jumps ahead as of the last tick.
	jumpsSeen time.Duration

	judge *judge
	// firstTwin has indexed the records afresh at the start, where the standby had followed them.
	twin, firstTwin *twin
}

func (p *process) lead(writer *store.Writer) (err error) {
	w := p.w
	w.note("term", p.String())
	t := &term{process: p, config: w.config, writer: writer}
	t.config.Member, t.config.Term, t.config.Seed = p.address, p.candidacy.Number, w.Uint64()
	t.config.Checkpoint = w.gate.checkpoint()
	w.ledger.compare(p, p.mirror.seq, &p.mirror.state.View)
	t.judge = newJudge(w, t.config, p.mirror.state.Fork())
	if t.core, err = p.mirror.standby.Lead(t.config); err != nil {
		return err
	}
	// One term in four is enough, and twins are slow.
	if p.term = t; t.config.Term%4 == 2 {
		t.firstTwin = newTwin(t)
	}
	t.clock()
	w.clocks.beginTerm()
	p.after(w.upTo(20*time.Millisecond), t.sendMembers)
	p.after(w.upTo(20*time.Millisecond), t.subscribe)
	p.after(scheduler.TickInterval, t.tick)
	return t.commitAll()
}

func (t *term) commitAll() error {
	committer := commit.New(t, t.config.Term, t.writer, t.writer.Head())
	var spare []commit.Step
	for {
		for len(t.pending) == 0 {
			t.main.park()
		}
		if t.view == nil {
			t.view = t.core.View()
		}
		batch := commit.Batch{Steps: t.pending, View: t.view}
		t.pending = spare
		jumpsSeen := t.jumpsSeen
		if err := committer.Commit(context.Background(), batch); err != nil {
			return err
		}
		t.w.clocks.accounted = max(t.w.clocks.accounted, jumpsSeen)
		spare = batch.Steps[:0]
	}
}

// Context says what the process believes. One that learns of its loss exits, so only the store's fence stops a deposed one.
func (t *term) Context() election.Context {
	return election.Context{Leader: true, LeaderReady: true, Term: t.config.Term}
}

// Publish, with Context, makes term a commit.Member.
func (t *term) Publish(batch commit.Batch, receipt commit.Receipt) {
	t.w.ledger.published(t.process, batch, receipt.Seq)
	if receipt.Bytes == 0 {
		return
	}
	t.shown, t.shownSeq = batch.View, receipt.Seq
	if receipt.Seq%t.w.weather.snapshotEvery == 0 {
		if t.compactor == nil {
			t.compactor = t.spawn(t.compact)
		} else {
			t.after(0, t.compactor.nudge)
		}
	}
	t.boundary("after publishing", 1)
}

func (t *term) compact() {
	for ; ; t.compactor.park() {
		t.w.note("snapshot", t.String())
		if err := t.writer.Snapshot(context.Background(), t.shownSeq, t.shown.WriteSnapshot); errors.Is(err, election.ErrNotLeader) {
			t.exit(err)
		}
	}
}

func (t *term) tick() {
	t.after(t.w.stretched(scheduler.TickInterval), t.tick)
	if t.twin == nil && t.w.strikes(0.008) {
		t.twin = newTwin(t)
	}
	t.clock()
	if lag, changed := t.time.News(); changed {
		t.tell(lag)
	}
	t.tell(scheduler.Tick{})
	t.jumpsSeen = t.w.clocks.ahead
}

func (t *term) sendMembers() { t.tell(scheduler.Members{Addresses: t.w.zk.roster()}) }

func (t *term) input(message scheduler.Message) scheduler.Input {
	return scheduler.Input{At: t.clock(), Message: message}
}

func (t *term) tell(message scheduler.Message) { t.step(commit.Step{Input: t.input(message)}) }

func (t *term) step(step commit.Step) {
	step.Frame = t.core.Step(step.Input)
	t.w.tally["steps"]++
	t.w.narrate(t.process, step)
	t.w.noteTimers(step.Frame.Changes)
	t.judge.follow(step.Input, step.Frame)
	t.w.hostile.judge(&step.Frame)
	t.twin, t.firstTwin = t.twin.follow(step.Input, step.Frame), t.firstTwin.follow(step.Input, step.Frame)
	if len(step.Frame.Changes) > 0 {
		t.view = nil
	}
	t.pending = append(t.pending, step)
	t.main.nudge()
}

// submit is a user's request.
func (t *term) submit(command scheduler.Command) {
	asked := t.w.ledger.moment()
	t.step(commit.Step{Input: t.input(command), Answer: func(reply *scheduler.Reply) {
		t.w.ledger.replied(t.process, asked, command, reply)
		t.boundary("after a reply", 2)
	}})
}

func (t *term) subscribe() {
	asked := t.w.ledger.moment()
	t.step(commit.Step{Input: t.input(scheduler.Subscribing{}), Answer: func(reply *scheduler.Reply) {
		t.w.ledger.subscribing(t.process, asked, reply.Subscribe.Message)
		t.boundary("before subscribing", 30)
		t.link = t.w.mesos.dial(t, reply.Subscribe)
	}})
}

// unsubscribed is told once that a subscription has ended, or never began.
func (t *term) unsubscribed(cause error) {
	t.link = nil
	t.after(t.w.upTo(time.Second), t.subscribe)
	t.w.ledger.unsubscribed(t.process, cause)
	t.step(commit.Step{Input: t.input(scheduler.Disconnected{}), Ended: cause})
}

// leader returns the term that a client would reach, or nil. During the storm that may be a deposed one.
func (w *world) leader() *term {
	var latest *term
	for _, p := range w.processes {
		if p.term != nil && !p.dead && (latest == nil || w.strikes(0.5)) {
			latest = p.term
		}
	}
	return latest
}
