package node

import (
	"context"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/operator"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// eventsPerArrival bounds how many Mesos events a command can find ahead of it in one piece.
const eventsPerArrival = 512

// A stage is one offer operator in the stream.
type stage struct {
	*meter
	mark func(state.Time, *offers.Event) error
}

// pipeline is the subscription after the offer operators, each a stage of its own:
//
//	master -> batch -> convert -+-> region -> maintenance -> scarce -> the program's operators
//	changes of mind ------------+
//
// Events travel in batches, so a stage costs little however many there are. A change of
// mind joins before the operators, so that it stays behind the offers which were marked
// before it: a REVIVE that overtook their DECLINE would leave them filtered.
// An operator that hangs is given up when leading ends.
func (t *term) pipeline(leading context.Context, sub *mesosclient.Subscription) streams.Stream[[]scheduler.Input] {
	var stages []stage
	for _, builtIn := range scheduler.Operators(t.settings) {
		stages = append(stages, stage{t.metrics.stages.meter(builtIn.Name), func(at state.Time, event *offers.Event) error {
			builtIn.Mark(at, event)
			return nil
		}})
	}
	for _, own := range t.operators {
		stages = append(stages, stage{t.metrics.stages.meter(own.Name()), func(_ state.Time, event *offers.Event) error {
			return own.Mark(leading, event)
		}})
	}
	if len(t.operators) == 0 {
		// Any of the program's operators may score offers, and then the best can be the last.
		sub.SplitOffers(t.firstOffers)
	}

	agents := agentSet{}
	convert := func(events []*mesos.Event) ([]scheduler.Input, error) { return t.convert(events, agents), nil }
	converting := t.metrics.stages.meter(operator.Convert)
	inputs := metered(streams.Batch(counted(sub.Next, converting), eventsPerArrival), converting, stages[0].meter, convert)
	for _, own := range t.operators {
		inputs = streams.Merge(inputs, t.changesOfMind(own, stages[0].meter))
	}
	for i, s := range stages {
		var next *meter
		if i+1 < len(stages) {
			next = stages[i+1].meter
		}
		inputs = metered(inputs, s.meter, next, s.markAll)
	}
	return inputs
}

// firstOffers says how many offers of a large event to decide on before the others are decoded.
func (t *term) firstOffers() int {
	if now := t.shown.get(); now.cluster.TakesWrites() {
		return now.outlook.FirstOffers(now.view)
	}
	return 0
}

// convert gives each event its time once, so that the operators and the core see the same one.
func (t *term) convert(events []*mesos.Event, agents agentSet) []scheduler.Input {
	at, inputs := t.clock.now(), make([]scheduler.Input, len(events))
	view := t.shown.get().view
	for i, event := range events {
		if event.Update != nil {
			t.hideSecrets(view, &event.Update.Status)
		}
		converted := offers.Convert(event)
		agents.share(converted)
		inputs[i] = scheduler.Input{At: at, Message: scheduler.Mesos{Event: converted}}
	}
	return inputs
}

// agentSet has the agents of a subscription by id. Instances keep the agent of the offer that
// they were launched on, so without it there would be a copy for each round that has used one.
type agentSet map[string]*offers.Agent

// share gives the event's offers the agents that earlier ones had, unless those have changed.
func (known agentSet) share(event *offers.Event) {
	if failure := event.GetFailure(); failure != nil && failure.ExecutorID == nil {
		delete(known, failure.AgentID.GetValue())
	}
	for _, offer := range event.Offers {
		if agent := known[offer.Agent.ID]; agent != nil && agent.Equal(offer.Agent) {
			offer.Agent = agent
		} else {
			known[offer.Agent.ID] = offer.Agent
		}
	}
}

func (s stage) markAll(inputs []scheduler.Input) ([]scheduler.Input, error) {
	for _, input := range inputs {
		if m, ok := input.Message.(scheduler.Mesos); ok {
			if err := s.mark(input.At, m.Event); err != nil {
				return nil, err
			}
		}
	}
	return inputs, nil
}

func (t *term) changesOfMind(own *operator.Runner, next *meter) streams.Stream[[]scheduler.Input] {
	return counted(func(ctx context.Context) ([]scheduler.Input, error) {
		select {
		case <-own.Changes():
			return []scheduler.Input{{At: t.clock.now(), Message: scheduler.Reconsider{Operator: own.Name()}}}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}, next)
}

// counted is a source whose elements each add one to the backlog of the next stage.
func counted[T any](read func(context.Context) (T, error), next *meter) streams.Stream[T] {
	return streams.From(func(ctx context.Context) (T, error) {
		value, err := read(ctx)
		if err == nil {
			next.backlog.Add(1)
		}
		return value, err
	})
}

// metered adds a stage that is timed, and that moves each batch from its backlog to that of the next, if there is one.
func metered[T, R any](s streams.Stream[[]T], own, next *meter, step func([]T) ([]R, error)) streams.Stream[[]R] {
	return streams.Then(s, func(_ context.Context, batch []T, emit func([]R)) error {
		began := time.Now()
		results, err := step(batch)
		own.busy.Add(int64(time.Since(began)))
		own.backlog.Add(-int64(len(batch)))
		if err != nil {
			return err
		}
		if next != nil {
			next.backlog.Add(int64(len(results)))
		}
		emit(results)
		return nil
	})
}
