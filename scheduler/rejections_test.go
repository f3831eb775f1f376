package scheduler_test

import (
	"encoding/json"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// setPolicy is "policy JSON". It sets the model.Policy, with the roles that may not RESERVE or CREATE as NoReserve and NoCreate.
func (w *world) setPolicy(args string) {
	var given struct {
		model.Policy
		NoReserve, NoCreate []string
	}
	w.must(json.Unmarshal([]byte(args), &given))
	given.ForbiddenOperations = map[mesos.Offer_Operation_Type][]string{
		mesos.Offer_Operation_RESERVE: given.NoReserve, mesos.Offer_Operation_CREATE: given.NoCreate,
	}
	w.policy = &given.Policy
	w.master.SetPolicy(given.Policy)
}

// reject is "reject TIMES TYPE STATUS REASON", which is the answer to the next calls of that type.
func (w *world) reject(args string) {
	words := strings.SplitN(args, " ", 4)
	times := w.number(words[0])
	w.policy = &model.Policy{Reject: func(call *mesosapi.Call) model.Reply {
		if call.Type.String() != words[1] || times == 0 {
			return model.Reply{}
		}
		times--
		return model.Reply{Status: w.number(words[2]), Body: words[3]}
	}}
	w.master.SetPolicy(*w.policy)
}

func (w *world) deliverRejections() {
	for len(w.rejections) > 0 {
		first := w.rejections[0]
		w.rejections = w.rejections[1:]
		if reply := w.step(first); reply != nil {
			w.show("subscribing again: %s", w.humanise(reply.Err.Error()))
			w.master.Disconnect(w.stream)
			w.subscribe()
		}
	}
}

// refused follows a SUBSCRIBE that the master has answered with an error.
func (w *world) refused(reason string) {
	if reply := w.step(scheduler.Rejected{Call: mesosapi.Call_SUBSCRIBE, Reason: reason}); reply != nil {
		w.show("exit: %s", w.humanise(reply.Err.Error()))
		return
	}
	w.subscribe()
}
