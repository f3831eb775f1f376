package model

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Stats are counters, cheap to read at any size.
type Stats struct {
	// These describe the present.
	Tasks          int // live, or ended and not yet acknowledged
	Running        int // by the agents' account, reachable or not
	Unacknowledged int // updates, sent or waiting their turn
	Offers         int // outstanding
	InverseOffers  int

	// These only grow.
	Calls        [scheduler.Call_UPDATE_FRAMEWORK + 1]int // indexed by scheduler.Call_Type
	Launched     int
	Acknowledged int
	OffersMade   int
	Failovers    int
	// Refusals has the reasons for these three.
	RefusedCalls, RefusedTasks, RefusedOperations int
}

// Stats returns the counters.
func (m *Master) Stats() Stats { return m.stats }

// Task is the truth about a task, whatever the master knows or has said.
type Task struct {
	ID, FrameworkID, AgentID, Hostname string
	// ExecutorID is the task's own id for a command task.
	ExecutorID string
	// ContainerID differs between two launches of one task id.
	ContainerID string
	State       mesos.TaskState
	// Info must not be changed. It is nil with Config.ForgetTaskInfo.
	Info *mesos.TaskInfo
	// Healthy is the health check's last verdict, or nil.
	Healthy *bool
	// Volumes has the Data of each volume that it or its executor mounts.
	Volumes        []uint64
	Unacknowledged int
	// Kills counts the KILL calls for it.
	Kills int
}

// Ended says whether the task's state is final.
func (t Task) Ended() bool { return terminal(t.State) }

func (t *task) describe() Task {
	return Task{
		ID: t.id.Value, FrameworkID: t.framework.id.Value, AgentID: t.agent.id.Value, Hostname: t.agent.cfg.Hostname,
		ExecutorID: t.executorID().Value, ContainerID: t.containerID.Value, State: t.state, Info: t.info,
		Healthy: t.healthy, Volumes: t.volumes, Unacknowledged: len(t.updates), Kills: t.kills,
	}
}

// Tasks lists, agent by agent, the tasks that have not ended.
func (m *Master) Tasks() []Task {
	out := make([]Task, 0, m.stats.Tasks)
	for _, a := range m.agents {
		for _, t := range a.tasks {
			if !terminal(t.state) {
				out = append(out, t.describe())
			}
		}
	}
	return out
}

// Task finds a task that is live, or whose end is not yet acknowledged.
func (m *Master) Task(id string) (Task, bool) {
	if t := m.findTask(id); t != nil {
		return t.describe(), true
	}
	return Task{}, false
}

func (m *Master) findTask(id string) *task {
	for _, f := range m.frameworks {
		if t := f.tasks[id]; t != nil {
			return t
		}
	}
	return nil
}

// Ended lists the last thousand tasks that were forgotten, oldest first.
func (m *Master) Ended() []Task { return m.ended.list() }

// Refusals gives the reasons for the last thousand refused calls, tasks and
// operations, oldest first. A real master only logs some of these.
func (m *Master) Refusals() []string { return m.refusals.list() }

// Volume is a persistent volume.
type Volume struct {
	ID, Role string
	Size     float64 // MB
	// Data stands for the content: it is new at every CREATE, and survives
	// relaunches and reboots.
	Data uint64
}

// Agent describes an agent.
type Agent struct {
	ID, Hostname string
	State        AgentState
	Cut          bool
	Deactivated  bool
	// Free is neither offered nor used. Reserved is every dynamic reservation
	// and volume. Neither may be changed.
	Free, Reserved []mesos.Resource
	Volumes        []Volume
}

// Agents lists the agents in the order added, leaving out those that
// RebootAsNew replaced.
func (m *Master) Agents() []Agent {
	out := make([]Agent, 0, len(m.agents))
	for _, a := range m.agents {
		if a.replaced {
			continue
		}
		described := Agent{
			ID: a.id.Value, Hostname: a.cfg.Hostname, State: a.state, Cut: a.cut, Deactivated: a.deactivated,
			Free: a.free.wire(true, nil), Reserved: a.reserved.wire(true, nil),
		}
		for _, v := range a.volumes {
			described.Volumes = append(described.Volumes, *v)
		}
		out = append(out, described)
	}
	return out
}

// Framework describes a framework.
type Framework struct {
	// Info has the id set.
	Info mesos.FrameworkInfo
	// Stream is empty while it is not subscribed.
	Stream  string
	Removed bool
	// Suppressed says that no role of it wants offers.
	Suppressed bool
}

// Frameworks lists every framework that ever subscribed, in that order.
func (m *Master) Frameworks() []Framework {
	out := make([]Framework, len(m.frameworks))
	for i, f := range m.frameworks {
		out[i] = Framework{
			Info: f.info, Stream: f.stream, Removed: f.removed,
			Suppressed: !slices.ContainsFunc(f.roles, func(r *role) bool { return !r.suppressed }),
		}
	}
	return out
}

// Offer describes an outstanding offer.
type Offer struct {
	ID, FrameworkID, AgentID, Role string
	Inverse                        bool
}

// Offers lists the outstanding offers and inverse offers, agent by agent.
func (m *Master) Offers() []Offer {
	var out []Offer
	for _, a := range m.agents {
		for _, o := range a.offers {
			out = append(out, Offer{ID: o.id.Value, FrameworkID: o.role.framework.id.Value, AgentID: a.id.Value, Role: o.role.name, Inverse: o.inverse})
		}
	}
	return out
}

const historySize = 1000

// recent keeps the last historySize items.
type recent[T any] struct {
	items  []T
	oldest int
}

func (r *recent[T]) add(item T) {
	if len(r.items) < historySize {
		r.items = append(r.items, item)
		return
	}
	r.items[r.oldest] = item
	r.oldest = (r.oldest + 1) % historySize
}

func (r *recent[T]) list() []T { return slices.Concat(r.items[r.oldest:], r.items[:r.oldest]) }
