package model

import (
	"fmt"
	"net/http"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/internal/merge"
)

// Request is a call with what HTTP carries beside it.
type Request struct {
	// Call belongs to the master from then on, and must not be changed.
	Call *scheduler.Call
	// Stream is the Mesos-Stream-Id header.
	Stream string
	// Principal is who authenticated, if anyone did.
	Principal string
	// Constraints is the marshalled OfferConstraints of a SUBSCRIBE or
	// UPDATE_FRAMEWORK, for which mesos-go has no field.
	Constraints []byte
}

// Reply is the master's answer.
type Reply struct {
	// Status is an HTTP status, or Aborted.
	Status int
	Body   string
	// Stream is the id of the subscription that a SUBSCRIBE opened.
	Stream string
}

// Aborted is the Status of a call that crashed the master, as one of type
// UNKNOWN does. There is no answer, and a Failover has happened.
const Aborted = 0

// NoType is the type of a call that had none on the wire, which is harmless.
const NoType scheduler.Call_Type = -1

// DecodeRequest reads a protobuf call, with its offer constraints.
func DecodeRequest(body []byte) (r Request, err error) {
	defer func() {
		// mesos-go's decoder panics on a length near 2^63.
		if cause := recover(); cause != nil {
			r, err = Request{}, fmt.Errorf("malformed call: %v", cause)
		}
	}()
	r = Request{Call: &scheduler.Call{Type: NoType}}
	if err := merge.Unmarshal(body, r.Call); err != nil {
		return Request{}, err
	}
	const subscribe, updateFramework, offerConstraints = 3, 19, 3
	switch r.Call.Type {
	case scheduler.Call_SUBSCRIBE:
		r.Constraints = message(body).field(subscribe).field(offerConstraints)
	case scheduler.Call_UPDATE_FRAMEWORK:
		r.Constraints = message(body).field(updateFramework).field(offerConstraints)
	}
	return r, nil
}

// Handle answers one call. Events that it causes wait in Outputs.
func (m *Master) Handle(r Request) Reply {
	if t := r.Call.Type; t >= 0 && int(t) < len(m.stats.Calls) {
		m.stats.Calls[t]++
	}
	reply := m.handle(r)
	if reply.Status >= http.StatusBadRequest {
		m.stats.RefusedCalls++
		m.refusals.add(r.Call.Type.String() + ": " + reply.Body)
	}
	return reply
}

func badRequest(format string, args ...any) Reply {
	return Reply{Status: http.StatusBadRequest, Body: fmt.Sprintf(format, args...)}
}

func (m *Master) handle(r Request) Reply {
	if err := validateCall(r); err != nil {
		return badRequest("Failed to validate scheduler::Call: %v", err)
	}
	if r.Call.Type == scheduler.Call_SUBSCRIBE {
		return m.subscribe(r)
	}
	if reject := m.cfg.Policy.Reject; reject != nil {
		if reply := reject(r.Call); reply != (Reply{}) {
			return reply
		}
	}
	f := m.frameworkByID[r.Call.FrameworkID.Value]
	switch {
	case f == nil || f.removed:
		return badRequest("Framework cannot be found")
	case r.Principal != "" && r.Principal != f.info.GetPrincipal():
		return badRequest("%v", wrongPrincipal(r.Principal, &f.info))
	case f.stream == "":
		return Reply{Status: http.StatusForbidden, Body: "Framework is not subscribed"}
	case r.Stream == "":
		return badRequest("All non-subscribe calls should include the 'Mesos-Stream-Id' header")
	case r.Stream != f.stream:
		return badRequest("The stream ID '%s' included in this request didn't match the stream ID currently associated with framework ID %s", r.Stream, f.id.Value)
	case r.Call.Type == scheduler.Call_UNKNOWN:
		m.Failover(nil)
		return Reply{Status: Aborted}
	case r.Call.Type == scheduler.Call_UPDATE_FRAMEWORK:
		return m.updateFramework(f, r)
	}
	m.dispatch(f, r.Call)
	return Reply{Status: http.StatusAccepted}
}

func (m *Master) dispatch(f *framework, call *scheduler.Call) {
	switch call.Type {
	case scheduler.Call_ACKNOWLEDGE:
		m.acknowledge(f, call.Acknowledge)
	case scheduler.Call_ACCEPT:
		m.accept(f, call.Accept)
	case scheduler.Call_DECLINE:
		m.decline(f, call.Decline.OfferIDs, call.Decline.Filters, false)
	case scheduler.Call_ACCEPT_INVERSE_OFFERS:
		m.decline(f, call.AcceptInverseOffers.InverseOfferIDs, call.AcceptInverseOffers.Filters, true)
	case scheduler.Call_DECLINE_INVERSE_OFFERS:
		m.decline(f, call.DeclineInverseOffers.InverseOfferIDs, call.DeclineInverseOffers.Filters, true)
	case scheduler.Call_REVIVE:
		m.revive(f, call.Revive.GetRoles())
	case scheduler.Call_SUPPRESS:
		for _, r := range f.rolesNamed(call.Suppress.GetRoles()) {
			r.suppressed = true
		}
	case scheduler.Call_KILL:
		m.killCall(f, call.Kill)
	case scheduler.Call_SHUTDOWN:
		m.shutdown(f, call.Shutdown)
	case scheduler.Call_RECONCILE:
		m.reconcile(f, call.Reconcile.Tasks)
	case scheduler.Call_ACKNOWLEDGE_OPERATION_STATUS:
		m.acknowledgeOperation(f, call.AcknowledgeOperationStatus)
	case scheduler.Call_RECONCILE_OPERATIONS:
		m.reconcileOperations(f, call.ReconcileOperations.Operations)
	case scheduler.Call_TEARDOWN:
		m.removeFramework(f)
	default: // MESSAGE and REQUEST have no effect that a scheduler can see.
	}
}
