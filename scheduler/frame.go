package scheduler

import (
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Frame is everything that follows from one input. It is immutable.
type Frame struct {
	Changes []state.Change
	// Calls are for the subscription that was open when the frame was made. They
	// must be sent in order, once, and be dropped if that subscription has ended.
	Calls []mesosclient.Call
	// Reply is set for a Command and for Subscribing, and can be for Rejected.
	Reply  *Reply
	Events []news.Event
	// Notices and Refusals are for logs and metrics.
	Notices  []news.Notice
	Refusals []placement.Refusal
	// Fatal means that the process must stop. The frame holds nothing else.
	Fatal error
}

// Reply answers a Command or Subscribing.
type Reply struct {
	Err error
	// Deployment is the one that a Deploy made or a Steer acted on, as it was at that moment.
	Deployment *state.Deployment
	// Runs follows Deploy.Put, with versions and service ports filled in.
	Runs []*spec.Run
	// Stakes has the instances whose volumes a Deploy destroys, retains or takes back.
	Stakes []Stake
	// LockedBy has, for a dry run, the deployments that only Force would get past.
	LockedBy []string
	// Instances are those that a Kill found, as they were before it, or that an Adopt took.
	Instances []*state.Instance
	// Run is the one that a StartRun began or a StopRun named, as it was at that moment.
	Run *state.JobRun
	// Rebalance is the one that is in progress after a Rebalance.
	Rebalance *state.Rebalance
	// Subscribe answers Subscribing.
	Subscribe mesosclient.Call
}
