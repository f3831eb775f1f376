package node

import (
	"context"
	"errors"
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// mayAskForLess tells the core if err is the master's refusal of a SUBSCRIBE,
// and reports whether the core has another one to try.
func (t *term) mayAskForLess(ctx context.Context, err error) bool {
	refusal, refused := errors.AsType[*mesosclient.Refusal](err)
	if !refused || errors.Is(err, mesosclient.ErrFrameworkRemoved) {
		return false
	}
	reply, err := t.ask(ctx, t.mesos, scheduler.Rejected{Call: mesos.Call_SUBSCRIBE, Reason: refusal.Message})
	return err == nil && reply == nil
}

// rejections are those of one subscription that the core has yet to hear of.
// They cannot outnumber the calls that it has made without taking an input.
type rejections struct {
	clock   *termClock
	mu      sync.Mutex
	inputs  []scheduler.Input
	arrived chan struct{} // holds a token if inputs has grown
}

// note is given the result of every call, and does not block.
func (r *rejections) note(call mesosclient.Call, result error) {
	if result == nil || errors.Is(result, mesosclient.ErrDisconnected) {
		return
	}
	if reply, ok := errors.AsType[*mesosclient.StatusError](result); ok {
		input := scheduler.Input{At: r.clock.now(), Message: scheduler.Rejection(call, reply)}
		r.mu.Lock()
		r.inputs = append(r.inputs, input)
		r.mu.Unlock()
		signal(r.arrived)
	}
}

func (r *rejections) take() (inputs []scheduler.Input) {
	r.mu.Lock()
	defer r.mu.Unlock()
	inputs, r.inputs = r.inputs, nil
	return inputs
}

// reportRejections passes them to the core until the subscription ends. It ends
// the subscription itself if the core can do nothing about one.
func (t *term) reportRejections(out *outbox) {
	ctx, hopeless := out.sub.Context(), make(chan struct{}, 1)
	answer := func(reply *scheduler.Reply) {
		if reply != nil {
			t.log.Warn("subscribing again", "err", reply.Err)
			signal(hopeless)
		}
	}
	for {
		select {
		case <-out.rejections.arrived:
			if t.deliver(ctx, t.mesos, arrival{inputs: out.rejections.take(), answer: answer}) != nil {
				return
			}
		case <-hopeless:
			out.sub.Close()
		case <-ctx.Done():
			return
		}
	}
}

// signal leaves a token in a channel with room for one.
func signal(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
