package scheduler

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// ErrCannotRun is the refusal to start a run as things stand.
var ErrCannotRun = instances.ErrCannotRun

// StartRun starts a run of a job now. With a Command it starts a one-off of any app instead, which Timeout may bound.
type StartRun struct {
	ID      string
	Command []string      `json:",omitempty"`
	Timeout time.Duration `json:",omitempty"`
}

func (StartRun) command() {}

func (in StartRun) handle(c *Core) {
	var reply Reply
	switch s := c.fleet.Service(in.ID); {
	case s == nil || s.Spec == 0:
		reply.Err = deploy.NotFound("app", in.ID)
	case in.Timeout != 0 && (len(in.Command) == 0 || in.Timeout < time.Second || in.Timeout > spec.LongestDuration):
		reply.Err = spec.Invalid("/timeout", "is for a one-off, and must be from 1s to a year")
	case len(in.Command) > 0:
		reply.Run, reply.Err = c.fleet.RunOneOff(s, in.Command, in.Timeout)
	default:
		reply.Run, reply.Err = c.fleet.RunNow(s)
	}
	c.reply(reply)
}

// StopRun kills the instances of a run or a one-off. One that has ended is left as it is.
type StopRun struct {
	ID     string
	Number int
}

func (StopRun) command() {}

func (in StopRun) handle(c *Core) {
	switch run := c.step.State.JobRun(in.ID, in.Number); {
	case run == nil:
		c.reply(Reply{Err: deploy.NotFound("run "+strconv.Itoa(in.Number)+" of", in.ID)})
	case run.Ended != 0:
		c.reply(Reply{Run: run})
	default:
		c.reply(Reply{Run: c.fleet.StopRun(run)})
	}
}

// explainJob is for a job that waits for nothing.
func explainJob(view *state.View, job *spec.Run, now state.Time) string {
	var facts []string
	for run := range view.OpenRuns(job.ID) {
		facts = append(facts, fmt.Sprintf("run %d is in progress", run.Number))
	}
	if last := view.LastRun(job.ID); len(facts) == 0 && last != nil {
		facts = append(facts, last.Sentence())
	} else if len(facts) == 0 {
		facts = append(facts, "it has had no run")
	}
	if due := view.NextDue(job, now); due != 0 {
		facts = append(facts, "the next is due at "+due.Time().Format(time.RFC3339))
	}
	return strings.Join(facts, "; ")
}
