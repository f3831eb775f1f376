package sim

import (
	"context"
	"net/http"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// link is one subscription. Each direction keeps its order, and loses all that follows a loss.
type link struct {
	w      *world
	term   *term
	intake func(state.Time, *mesosapi.Event) scheduler.Input

	stream      string
	frameworkID *mesos.FrameworkID
	// opened is the ledger's moment at which the master took the SUBSCRIBE.
	opened uint64
	// up and down are when the last thing sent to and from the master arrives.
	up, down state.Time
	// A severed link carries nothing more. An ended one is known to be over.
	severed, ended bool
}

func (c *cluster) dial(t *term, subscribe mesosclient.Call) *link {
	l := &link{w: c.w, term: t, intake: scheduler.Intake(t.config)}
	request := l.request(subscribe)
	l.toMaster(func() {
		if c.w.now < max(c.downUntil, t.noMesos) {
			l.sever()
			return
		}
		reply := c.Handle(request)
		if reply.Status != http.StatusOK {
			c.w.fail(Soundness, "SUBSCRIBE got %d %s", reply.Status, reply.Body)
		}
		l.stream, l.opened = reply.Stream, c.w.ledger.moment()
		c.listeners[l.stream] = l.receive
	})
	return l
}

func (l *link) toMaster(do func()) {
	l.up = max(l.up, l.w.now.Add(l.w.upTo(l.w.weather.mesosLatency)))
	l.w.at(l.up, func() {
		// A SUBSCRIBE can outlive its sender.
		if !l.severed || l.stream == "" {
			do()
		}
	})
}

func (l *link) toProcess(do func()) {
	l.down = max(l.down, l.w.now.Add(l.w.upTo(l.w.weather.mesosLatency)))
	l.term.at(l.down, func() {
		if !l.ended {
			do()
		}
	})
}

// request is the call as a master reads it.
func (l *link) request(call mesosclient.Call) model.Request {
	request := model.Request{Call: new(*call.Message)}
	if len(call.Extra) > 0 {
		wire, err := call.Append(nil)
		l.w.noError(err)
		decoded, err := model.DecodeRequest(wire)
		if l.w.noError(err) {
			request = decoded
		}
	}
	if request.Stream = l.stream; l.frameworkID != nil {
		request.Call.FrameworkID = l.frameworkID
	}
	return request
}

// Send makes link a commit.Sink.
func (l *link) Send(_ context.Context, calls []mesosclient.Call) {
	for _, call := range calls {
		if l.ended {
			return
		}
		request := l.request(call)
		l.w.ledger.sent(l, request.Call)
		l.toMaster(func() { l.arrive(call, request) })
		l.term.boundary("between calls", 0.5)
	}
}

func (l *link) arrive(call mesosclient.Call, request model.Request) {
	reply := l.w.mesos.Handle(request)
	switch answer := (&mesosclient.StatusError{Code: reply.Status, Body: reply.Body}); {
	case reply.Status == http.StatusOK || reply.Status == http.StatusAccepted:
	case l.w.gate.explains(reply) && !answer.EndsSubscription():
		l.rejected(call, answer)
	case reply.Status == http.StatusForbidden || strings.HasPrefix(reply.Body, "The stream ID"):
		l.toProcess(func() { l.end(answer) })
	default:
		l.w.fail(Soundness, "%s got %d %s", request.Call.Type, reply.Status, reply.Body)
	}
}

// receive takes an event from the master, or nil for the end of the stream.
func (l *link) receive(event *mesosapi.Event) {
	if l.severed {
		return
	}
	l.toProcess(func() {
		switch {
		case event == nil:
			l.end(mesosclient.ErrDisconnected)
		case event.Error != nil:
			refusal := &mesosclient.Refusal{Message: event.Error.Message}
			if l.frameworkID == nil {
				l.term.refused(refusal)
			}
			l.end(refusal)
		default:
			if event.Subscribed != nil {
				l.frameworkID = event.Subscribed.FrameworkID
			}
			l.term.step(commit.Step{Input: l.intake(l.term.clock(), event), Sink: l})
		}
	})
}

// sever breaks the connection. Calls on their way may still arrive, and each side finds out in its own time.
func (l *link) sever() {
	w := l.w
	w.after(w.upTo(w.weather.mesosLatency), func() { l.severed = true })
	w.after(w.weather.mesosLatency+w.upTo(3*time.Second), func() { w.mesos.Disconnect(l.stream) })
	l.term.after(w.upTo(3*time.Second), func() { l.end(mesosclient.ErrSilentMaster) })
}

func (l *link) end(cause error) {
	if !l.ended {
		l.ended = true
		l.term.unsubscribed(cause)
	}
}
