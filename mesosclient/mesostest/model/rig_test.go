package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is a framework that keeps the offers it gets and notes all else as text.
type rig struct {
	*Master
	t          failer
	agent      string // the first
	id, stream string
	silent     bool // it acknowledges nothing
	held       []mesos.Offer
	inverse    []mesos.InverseOffer
	last       mesos.TaskStatus
	seen       []string
}

func newRig(t failer, cfg Config, agents ...AgentConfig) *rig {
	r := &rig{Master: New(cfg), t: t}
	if len(agents) == 0 {
		agents = []AgentConfig{{}}
	}
	for _, a := range agents {
		_, err := r.AddAgent(a)
		r.must(err)
	}
	r.agent = r.Agents()[0].ID
	r.resubscribe()
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) resubscribe() { r.subscribeAs(sample.Framework(r.id)) }

func (r *rig) subscribeAs(info *mesos.FrameworkInfo) {
	r.held = nil
	r.stream = r.Handle(Request{Call: sample.Subscribe(info)}).Stream
	r.wait(0)
}

func (r *rig) try(call *scheduler.Call) Reply {
	call.FrameworkID = &mesos.FrameworkID{Value: r.id}
	return r.Handle(Request{Call: call, Stream: r.stream})
}

func (r *rig) call(call *scheduler.Call) {
	r.t.Helper()
	if reply := r.try(call); reply.Status != http.StatusAccepted {
		r.t.Fatalf("%s: %+v", call.Type, reply)
	}
	r.wait(0)
}

// wait lets time pass, reading events as they come.
func (r *rig) wait(d time.Duration) {
	for until := r.Now().Add(d); ; {
		r.read()
		next, ok := r.Next()
		if !ok || next.After(until) {
			r.Advance(until)
			return
		}
		r.Advance(next)
	}
}

func (r *rig) read() {
	for outputs := r.Outputs(nil); len(outputs) > 0; outputs = r.Outputs(nil) {
		for _, o := range outputs {
			r.note(o)
		}
	}
}

func (r *rig) note(o Output) {
	e := o.Event
	switch e.GetType() {
	case scheduler.Event_UNKNOWN:
		r.seen = append(r.seen, map[bool]string{true: "broken", false: "end"}[o.Broken])
	case scheduler.Event_HEARTBEAT:
	case scheduler.Event_SUBSCRIBED:
		r.id = e.Subscribed.FrameworkID.Value
	case scheduler.Event_OFFERS:
		r.held = append(r.held, e.Offers.Offers...)
	case scheduler.Event_INVERSE_OFFERS:
		r.inverse = append(r.inverse, e.InverseOffers.InverseOffers...)
	case scheduler.Event_RESCIND:
		r.held = slices.DeleteFunc(r.held, func(o mesos.Offer) bool { return o.ID == e.Rescind.OfferID })
	case scheduler.Event_ERROR:
		r.seen = append(r.seen, e.Error.Message)
	case scheduler.Event_UPDATE_OPERATION_STATUS:
		r.seen = append(r.seen, e.UpdateOperationStatus.Status.State.String())
	case scheduler.Event_UPDATE:
		r.last = e.Update.Status
		r.seen = append(r.seen, summary(r.last))
		if r.last.UUID != nil && !r.silent {
			r.try(sample.Acknowledge(r.last))
		}
	default:
		r.seen = append(r.seen, e.Type.String())
	}
}

func summary(s mesos.TaskStatus) string {
	text := s.TaskID.Value + " " + s.State.String()
	if s.Reason != nil {
		text += "/" + s.Reason.String()
	}
	if s.Healthy != nil {
		text += fmt.Sprint(" ", *s.Healthy)
	}
	return strings.NewReplacer("REASON_", "", "TASK_", "", "_STATUS_UPDATED", "").Replace(text)
}

// expect compares what was noted since the last expect.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	r.wait(0)
	if !slices.Equal(r.seen, want) {
		r.t.Fatalf("got  %q\nwant %q\nrefusals: %q", r.seen, want, r.Refusals())
	}
	r.seen = nil
}

const round = 10 * time.Millisecond

// offer returns everything that is free on the one agent, as one offer.
func (r *rig) offer() mesos.Offer {
	r.t.Helper()
	r.must(r.RescindOffers(r.agent))
	r.wait(round)
	if len(r.held) != 1 {
		r.t.Fatalf("%d offers, want 1", len(r.held))
	}
	o := r.held[0]
	r.held = nil
	return o
}

func (r *rig) launch(id string, edits ...func(*mesos.TaskInfo)) {
	r.t.Helper()
	o := r.offer()
	task := sample.Task(id, o, "true")
	for _, edit := range edits {
		edit(&task)
	}
	r.call(sample.Accept(o, sample.Launch(task)))
}

func (r *rig) run(id string, edits ...func(*mesos.TaskInfo)) {
	r.t.Helper()
	r.launch(id, edits...)
	r.expect(id+" STARTING", id+" RUNNING")
}

func (r *rig) offered(o mesos.Offer) string {
	p, err := toPool(o.Resources, o.AllocationInfo.GetRole())
	r.must(err)
	slices.SortFunc(p, func(a, b piece) int { return strings.Compare(a.String(), b.String()) })
	return p.String()
}

func (r *rig) equal(got, want any) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("got %v, want %v", got, want)
	}
}

func behave(b Behaviour) Config { return Config{Behave: func(*mesos.TaskInfo) Behaviour { return b }} }
