package node

import (
	"context"
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxAhead is by how many steps, changes and units of calls the core may be ahead of the
// committer before it waits. It bounds memory, and how long a command's entry gets.
const maxAhead = 16 << 10

// decider is the one goroutine that touches the core.
type decider struct {
	*term
	core          *scheduler.Core
	pending       []commit.Step
	pendingWeight int         // the steps, changes and calls in pending
	view          *state.View // nil if the records have changed since the last batch
	// held is the rest of an arrival of Mesos events that has to wait for room.
	held        arrival
	longestStep time.Duration
}

// run steps the core while the committer works. Select takes its cases with equal
// chance, so a flood of Mesos events does not starve commands.
func (d *decider) run(ctx context.Context, stopping <-chan struct{}) {
	defer close(d.batches)
	if d.config.Recorder != nil {
		defer saveOnPanic(d.config.Recorder)
	}
	ticks := time.NewTicker(scheduler.TickInterval)
	defer ticks.Stop()
	for deciding := true; deciding; {
		d.held = d.take(d.held)
		idle, mesos, requests, tick := d.committerIdle, d.mesos, d.requests, ticks.C
		var room <-chan struct{}
		if len(d.held.inputs) > 0 {
			mesos, room = nil, d.held.out.sent
		}
		if len(d.pending) == 0 {
			idle = nil
		} else if d.pendingWeight >= maxAhead {
			mesos, requests, tick = nil, nil, nil
		}
		select {
		case spare := <-idle:
			d.passBatch(spare)
		case d.held = <-mesos:
		case <-room:
		case a := <-requests:
			d.take(a)
		case <-tick:
			d.take(arrival{inputs: d.clock.tick()})
		case <-stopping:
			deciding = false
		case <-ctx.Done():
			deciding = false
		}
	}
	close(d.inputClosed)
	if len(d.pending) > 0 {
		select {
		case spare := <-d.committerIdle:
			d.passBatch(spare)
		case <-ctx.Done():
		}
	}
}

// take returns the inputs that have to wait. Only Mesos events do, since any of them can be a whole round of launches.
func (d *decider) take(a arrival) (rest arrival) {
	if len(a.inputs) == 0 {
		return arrival{}
	}
	began, before := time.Now(), len(d.pending)
	for i, input := range a.inputs {
		step := commit.Step{Input: input, Answer: a.answer, Ended: a.ended}
		if a.out != nil {
			if step.Sink = a.out; d.pendingWeight >= maxAhead || a.out.full() {
				rest = a
				rest.inputs = a.inputs[i:]
				break
			}
		}
		if reply := d.decide(step); a.sequel != nil && reply != nil {
			if next := a.sequel(reply); next != nil {
				d.decide(commit.Step{Input: scheduler.Input{At: input.At, Message: next}})
			}
		}
	}
	d.metrics.steps.Add(float64(len(d.pending) - before))
	d.metrics.stepSeconds.Add(time.Since(began).Seconds())
	d.metrics.uncommitted.Set(float64(len(d.pending)))
	return rest
}

// decide adds a step to the next batch.
func (d *decider) decide(step commit.Step) *scheduler.Reply {
	began := time.Now()
	step.Frame = d.step(step.Input)
	if took := time.Since(began); took > d.longestStep {
		d.longestStep = took
		d.metrics.longestStep.Set(took.Seconds())
		d.log.Debug("the longest step so far", "input", fmt.Sprintf("%T", step.Input.Message), "took", took, "changes", len(step.Frame.Changes))
	}
	d.pending = append(d.pending, step)
	d.pendingWeight += 1 + len(step.Frame.Changes) + weigh(step.Frame.Calls)
	if len(step.Frame.Changes) > 0 {
		d.view = nil
	}
	return step.Frame.Reply
}

func (d *decider) step(input scheduler.Input) scheduler.Frame {
	recorder := d.config.Recorder
	if recorder == nil {
		return d.core.Step(input)
	}
	recorder.Input(input)
	frame := d.core.Step(input)
	recorder.Frame(frame)
	return frame
}

// saveOnPanic gets the input on which the core crashed to the disk before the process dies.
func saveOnPanic(recorder Recorder) {
	if cause := recover(); cause != nil {
		recorder.Close()
		panic(cause)
	}
}

// passBatch gives the pending steps to a committer that has asked for them.
func (d *decider) passBatch(spare []commit.Step) {
	if d.view == nil {
		d.view = d.core.View()
	}
	d.batches <- commit.Batch{Steps: d.pending, View: d.view, Outlook: d.core.Outlook()}
	d.pending, d.pendingWeight = spare, 0
	d.metrics.uncommitted.Set(0)
}
