package scheduler

import (
	"fmt"
	"net/http"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Rejected says that the master has turned a call down. Rejections must come in the order
// of their calls, and before the Disconnected of their subscription.
//
// Its frame has a reply, with an error, only if the core can do nothing about it. After
// SUBSCRIBE that is final; after any other call the subscription must be ended and made anew.
type Rejected struct {
	Call mesosapi.Call_Type
	Tag  uint64 `json:",omitempty"`
	// Reason is in the master's words.
	Reason string
	// Offers are the offers or inverse offers that the call was to answer.
	Offers []string `json:",omitempty"`
	// Tasks are those that it has certainly not launched, and Largest is the one of them that took the most bytes.
	Tasks   []string `json:",omitempty"`
	Largest string   `json:",omitempty"`
}

// Rejection returns the input for a call that got this reply.
func Rejection(call mesosclient.Call, reply *mesosclient.StatusError) Rejected {
	in := Rejected{Call: call.Message.Type, Tag: call.Tag, Reason: reply.Body}
	if in.Reason == "" {
		in.Reason = reply.Error()
	}
	m := call.Message
	for _, id := range slices.Concat(m.Accept.GetOfferIDs(), m.Decline.GetOfferIDs(),
		m.AcceptInverseOffers.GetInverseOfferIDs(), m.DeclineInverseOffers.GetInverseOfferIDs()) {
		in.Offers = append(in.Offers, id.Value)
	}
	// After a server error the tasks may have been launched, which reconciliation will show.
	if in.Call == mesosapi.Call_ACCEPT && reply.Code < http.StatusInternalServerError {
		if whole, err := call.Decode(); err == nil {
			in.listTasks(whole.Accept.GetOperations())
		}
	}
	return in
}

func (in *Rejected) listTasks(operations []mesos.Offer_Operation) {
	most, sizes := 0, map[string]int{}
	for i := range operations {
		operation := &operations[i]
		tasks := operation.Launch.GetTaskInfos()
		if operation.LaunchGroup != nil {
			tasks = operation.LaunchGroup.TaskGroup.Tasks
		}
		for t := range tasks {
			in.Tasks = append(in.Tasks, tasks[t].TaskID.Value)
		}
		if len(tasks) > 0 {
			ref, _ := spec.ParseTaskID(tasks[0].TaskID.Value)
			if sizes[ref.RunID()] += operation.Size(); sizes[ref.RunID()] > most {
				most, in.Largest = sizes[ref.RunID()], tasks[0].TaskID.Value
			}
		}
	}
}

func (in Rejected) handle(c *Core) {
	// A restored core has its memory from JSON, which holds only UTF-8.
	reason := string([]rune(in.Reason))
	var err error
	switch {
	case in.Call == mesosapi.Call_SUBSCRIBE:
		err = c.mesos.RequestRefused(reason)
	case !c.mesos.Subscribed:
	case in.Call == mesosapi.Call_UPDATE_FRAMEWORK:
		err = c.mesos.UpdateRejected(in.Tag, reason)
	default:
		// KILL and RECONCILE repeat until they are answered, and so does an update until it is acknowledged.
		c.step.Notice(news.CallRejected, "", "", fmt.Sprintf("%s: %s", in.Call, reason))
		c.mesos.Repair(in.Call, in.Offers)
		if c.fleet.NotLaunched(in.Tasks, in.Largest, reason); in.Call == mesosapi.Call_ACCEPT {
			c.fleet.DoubtReleases()
		}
	}
	if err != nil {
		c.reply(Reply{Err: fmt.Errorf("%w: %s", err, reason)})
	}
}
