package instances

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// readersReturn is how long readers of events may take to find a new leader. Traefik
	// tries a member that was down after 5 s, and its stream after up to 5 s more.
	readersReturn = 10 * time.Second
	// longestRenewal keeps a change of leader from doubling a long drain.
	longestRenewal = 30 * time.Second
)

// RenewDrains repeats the drains that an earlier leader began. Their events may have been
// lost with it, and a load balancer that acts only on events then still uses those tasks.
func (f *Fleet) RenewDrains() {
	remindAt := f.step.Now.Add(readersReturn)
	for _, i := range f.watchedWhere((*Instance).draining) {
		kill := *i.Kill
		if signal := remindAt.Add(min(kill.Signal.Sub(kill.Decided), longestRenewal)); signal > kill.Signal {
			// Otherwise all the time since the first decision would count as the drain's length.
			kill.Decided, kill.Signal = f.step.Now, signal
		}
		i.RemindAt = remindAt
		f.update(i, func(next *state.Instance) { next.Kill = &kill })
	}
}

// draining reports whether the instance was given a drain, and is not known to have been signalled.
func (i *Instance) draining() bool {
	return i.Kill != nil && i.Kill.Signal > i.Kill.Decided && i.Condition() == mesos.TASK_RUNNING
}

// remind tells the readers of events again that an instance is going.
func (f *Fleet) remind(i *Instance) {
	i.RemindAt = 0
	for t := range i.Tasks {
		if !state.Terminal(i.Tasks[t].State) {
			f.step.Emit(news.Event{Kind: news.TaskChanged, Run: i.run, Instance: i.Instance, Index: t})
		}
	}
}
