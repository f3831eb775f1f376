// Package commit stands between the core's decisions and the world. It lets
// nothing out before it is durable, and no call out on a subscription that a
// later leader may have lost to this one.
//
// A Committer has no goroutine, clock or I/O of its own, so a simulator can run
// it against a model journal and master.
package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// Each deposed leader can take the subscription once. Losing it maxFailovers
	// times within failoverWindow, with the term intact, takes a rival.
	maxFailovers   = 5
	failoverWindow = time.Minute
	// keptEntryBytes is the largest buffer that is kept for the next entry.
	keptEntryBytes = 4 << 20
)

// ErrRival means that a scheduler outside this group subscribes under our framework id.
var ErrRival = errors.New("another scheduler keeps taking the framework's subscription; " +
	"stop the Marathon or Ekiden that uses the same framework id")

// Journal is one term's right to write, as a *store.Writer has it. Both methods
// fail once a later term has begun.
type Journal interface {
	// Append makes entry durable and returns its number. It does not keep entry.
	Append(ctx context.Context, entry []byte) (uint64, error)
	// Fence makes a write with no content.
	Fence(ctx context.Context) error
}

// Sink is one subscription's way to the master.
type Sink interface {
	// Send passes calls on in order, or drops them if the subscription has ended.
	// The slice is the sink's from then on.
	Send(ctx context.Context, calls []mesosclient.Call)
}

// Member is the process that a committer works for.
type Member interface {
	// Context returns the cluster context as it is now.
	Context() election.Context
	// Publish shows a durable batch to readers. It comes before the batch's replies
	// and calls, so that whoever hears of a change can read it.
	Publish(Batch, Receipt)
}

// Step is one input and what the core made of it.
type Step struct {
	Input scheduler.Input
	Frame scheduler.Frame
	// Answer, if set, is given the frame's reply.
	Answer func(*scheduler.Reply)
	// Sink goes with a SUBSCRIBED event. It gets the calls from this frame to the next Disconnected.
	Sink Sink
	// Ended goes with Disconnected, and says why.
	Ended error
}

// Batch is consecutive steps, and the core as the last of them left it.
type Batch struct {
	Steps   []Step
	View    *state.View
	Outlook *scheduler.Outlook
}

// Receipt says where the journal stands after a batch.
type Receipt struct {
	// Seq is the number of the last entry, which is the one that the batch's View shows.
	Seq uint64
	// Bytes is the size of the batch's entry, or 0 if it changed nothing.
	Bytes int
}

// Committer commits the batches of one term. It is for one goroutine.
type Committer struct {
	journal   Journal
	member    Member
	term      uint64
	seq       uint64
	entry     []byte
	sink      Sink         // nil between subscriptions
	failovers []state.Time // within failoverWindow of the latest
	failed    error
}

// New returns a committer for one term of member, whose journal ends with the entry head.
func New(member Member, term uint64, journal Journal, head uint64) *Committer {
	return &Committer{member: member, term: term, journal: journal, seq: head}
}

// Commit stores the batch's changes as one entry. Then it publishes the batch,
// answers its steps and sends its calls.
//
// After an error nothing of the batch has left, though its entry may be in the
// journal. The core is then ahead of what is known to be durable, so the term is
// over and every later Commit fails too.
func (c *Committer) Commit(ctx context.Context, batch Batch) error {
	if c.failed == nil {
		// A batch without changes meets no fence, so only this stops its calls.
		c.failed = c.member.Context().Check(c.term)
	}
	if c.failed != nil {
		return c.failed
	}
	receipt, err := c.store(ctx, batch.Steps)
	if err == nil {
		err = c.watchForRival(batch.Steps)
	}
	if err != nil {
		c.failed = err
		return err
	}
	c.member.Publish(batch, receipt)
	for i := range batch.Steps {
		if step := &batch.Steps[i]; step.Answer != nil {
			step.Answer(step.Frame.Reply)
		}
	}
	c.send(ctx, batch.Steps)
	return nil
}

// store makes at most one write. An entry is fenced too, so it serves for both.
func (c *Committer) store(ctx context.Context, steps []Step) (receipt Receipt, err error) {
	entry, fence := c.entry[:0], false
	for i := range steps {
		step := &steps[i]
		if step.Frame.Fatal != nil {
			return receipt, step.Frame.Fatal
		}
		if len(step.Frame.Changes) > 0 {
			if entry, err = state.AppendEntry(entry, step.Frame.Changes...); err != nil {
				return receipt, err
			}
		}
		fence = fence || step.needsFence()
	}
	switch {
	case len(entry) > 0:
		c.seq, err = c.journal.Append(ctx, entry)
	case fence:
		if err = c.journal.Fence(ctx); err != nil {
			err = fmt.Errorf("confirming the term: %w", err)
		}
	}
	if cap(entry) <= keptEntryBytes {
		c.entry = entry
	}
	return Receipt{Seq: c.seq, Bytes: len(entry)}, err
}

// needsFence reports whether the step is only safe if the term still holds.
func (s *Step) needsFence() bool {
	switch s.Input.Message.(type) {
	case scheduler.Subscribing:
		// Mesos has no term: the last SUBSCRIBE wins, even a deposed leader's.
		return true
	case scheduler.Mesos:
		// The term may have ended between that fence and the SUBSCRIBE.
		return s.subscribed()
	case scheduler.Disconnected:
		return s.failedOver()
	}
	// A deposed leader must not tell a user that there is nothing to change.
	return s.Frame.Reply != nil
}

func (s *Step) subscribed() bool {
	message, ok := s.Input.Message.(scheduler.Mesos)
	return ok && message.Event.GetType() == mesos.Event_SUBSCRIBED
}

func (s *Step) disconnected() bool {
	_, ok := s.Input.Message.(scheduler.Disconnected)
	return ok
}

func (s *Step) failedOver() bool {
	return s.Ended != nil && errors.Is(s.Ended, mesosclient.ErrFailedOver)
}

// watchForRival is called once the term is known to have outlasted the steps.
func (c *Committer) watchForRival(steps []Step) error {
	for i := range steps {
		if !steps[i].failedOver() {
			continue
		}
		now := steps[i].Input.At
		c.failovers = slices.DeleteFunc(c.failovers, func(at state.Time) bool { return now.Sub(at) > failoverWindow })
		if c.failovers = append(c.failovers, now); len(c.failovers) >= maxFailovers {
			return ErrRival
		}
	}
	return nil
}

// send gives each call to the subscription that was open when its frame was made.
func (c *Committer) send(ctx context.Context, steps []Step) {
	var calls []mesosclient.Call
	flush := func() {
		if c.sink != nil && len(calls) > 0 {
			c.sink.Send(ctx, calls)
		}
		calls = nil
	}
	for i := range steps {
		step := &steps[i]
		if step.subscribed() || step.disconnected() {
			flush()
			c.sink = step.Sink
		}
		if calls == nil && len(step.Frame.Calls) > 0 {
			calls = make([]mesosclient.Call, 0, len(step.Frame.Calls)+len(steps)-i-1)
		}
		calls = append(calls, step.Frame.Calls...)
	}
	flush()
}
