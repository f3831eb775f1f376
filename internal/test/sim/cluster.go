package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

var racks = [...]string{"a", "b"}

// cluster is the model master, with the truth about its machines and tasks.
type cluster struct {
	*model.Master
	w         *world
	listeners map[string]func(*mesosapi.Event) // by stream
	outputs   []model.Output
	downUntil state.Time

	hosts []*host
	// formerAgents are the ids under which hosts were known before.
	formerAgents []string
	tasks        map[string]*truth
	// said holds the updates that may be repeated out of their order.
	said []*mesosapi.Event
	// atNextLaunch is nil, or is told the agent of the next task.
	atNextLaunch func(agent string)
}

// host is a machine. It keeps its name and its disks when its agent gets a new id.
type host struct {
	name, rack, agent string
	cpus              int64
	// A host is lost for good, or down for maintenance, or cut off from the probers.
	lost, down, cut bool
	// planned says that it has had a maintenance window, or has been drained.
	planned bool
}

// truth is the history of one task id. But for sick, its facts never become false again.
type truth struct {
	sick    bool
	readyAt state.Time

	// The master has said that it ran, passed its Mesos check, or was unreachable.
	ran, passed, unreachable bool
	ranAt, unreachableAt     state.Time
	// It has also said that it exited with 0, or was killed to drain its agent.
	finished, drained bool
	// A probe has found it alive or ready.
	answered, ready bool
	// failed says that it has really failed a check. blamed is when a blind member first said so.
	failed bool
	blamed state.Time
}

func newCluster(w *world) *cluster {
	c := &cluster{w: w, listeners: map[string]func(*mesosapi.Event){}, tasks: map[string]*truth{}}
	c.Master = model.New(model.Config{
		Seed: w.Uint64(), Start: w.now.Time(), Behave: c.behave,
		AllocationInterval: pick(w.dice, 100*time.Millisecond, time.Second),
		OfferTimeout:       sometimes(w.dice, 0.2, 2*time.Second),
		HeartbeatInterval:  time.Minute, PingTimeout: 10 * time.Second, ReregisterTimeout: 30 * time.Second,
	})
	for range 2 + w.IntN(3) {
		c.addHost(racks[len(c.hosts)%len(racks)])
	}
	return c
}

func (c *cluster) addHost(rack string) {
	h := &host{name: fmt.Sprint("127.1.0.", len(c.hosts)+1), rack: rack, cpus: 64}
	config := model.AgentConfig{Hostname: h.name, Attributes: "rack:" + rack, Resources: "cpus:64;mem:65536;disk:65536;ports:[31000-31099]"}
	if c.w.weather.cramped && c.w.calmSince == 0 {
		h.cpus, config.Resources = 2, "cpus:2;mem:4096;disk:4096;ports:[31000-31009]"
	}
	var err error
	h.agent, err = c.AddAgent(config)
	c.w.noError(err)
	c.hosts = append(c.hosts, h)
	c.w.note("new agent", h.name+" in rack "+rack)
}

func (c *cluster) host(name string) *host {
	return c.hosts[slices.IndexFunc(c.hosts, func(h *host) bool { return h.name == name })]
}

func (c *cluster) truth(taskID string) *truth {
	t := c.tasks[taskID]
	if t == nil {
		t = new(truth)
		c.tasks[taskID] = t
	}
	return t
}

// lives reports whether the task is really on an agent, reachable or not.
func (c *cluster) lives(taskID string) bool {
	task, found := c.Task(taskID)
	return found && !task.Ended()
}

// behave decides a task's fate from its release, which is in its command, and from the weather.
func (c *cluster) behave(info *mesos.TaskInfo) model.Behaviour {
	w, truth := c.w, c.truth(info.TaskID.Value)
	b := model.Behaviour{
		StartDelay: w.upTo(time.Second), CheckDelay: w.upTo(time.Second), StopDelay: w.upTo(time.Second),
		ExecutorExitDelay: sometimes(w.dice, 0.5, w.upTo(5*time.Second)),
		IgnoreTerm:        w.chance(0.1), Lost: w.strikes(w.weather.lostLaunch),
	}
	truth.readyAt = w.now.Add(w.upTo(4 * time.Second))
	if w.strikes(w.weather.lostKill) {
		b.LoseKills = 1 + w.IntN(2)
	}
	if w.strikes(w.weather.slowTask) {
		b.StartDelay = w.faultLength()
	}
	if strike := c.atNextLaunch; strike != nil {
		c.atNextLaunch = nil
		strike(info.AgentID.Value)
	}
	switch command := info.Command.GetValue(); {
	case command == keepsCrashing:
		// It looks well for long enough to find victims.
		b.RunFor, b.ExitCode = 12*time.Second+w.upTo(12*time.Second), 1
	case w.calmSince != 0:
	case strings.HasPrefix(command, crashes):
		b.RunFor, b.ExitCode = w.upTo(4*time.Second), 1
	case strings.HasPrefix(command, neverStarts):
		b.LaunchError = "no such image"
	case strings.HasPrefix(command, sickens):
		b.Unhealthy, truth.sick = true, true
	}
	w.behaveAsJob(info.Command.GetValue(), &b)
	if b.Lost {
		w.note("lost launch", info.TaskID.Value)
	}
	return b
}

// advance brings the master up to the present and passes on what it has said.
func (c *cluster) advance() {
	c.Advance(c.w.now.Time())
	c.outputs = c.Outputs(c.outputs[:0])
	for _, output := range c.outputs {
		if update := output.Event.GetUpdate(); update != nil {
			c.witness(output.Event, &update.Status)
		}
		c.listeners[output.Stream](output.Event)
	}
}

func (c *cluster) witness(event *mesosapi.Event, status *mesos.TaskStatus) {
	truth := c.truth(status.TaskID.Value)
	switch status.GetState() {
	case mesos.TASK_ERROR:
		if !c.w.gate.deniedVolumes(status.TaskID.Value) {
			c.w.fail(Soundness, "the master refused %s: %s", status.TaskID.Value, status.GetMessage())
		}
	case mesos.TASK_UNREACHABLE:
		if !truth.unreachable {
			truth.unreachable, truth.unreachableAt = true, c.w.now
		}
	case mesos.TASK_RUNNING:
		truth.ran, truth.ranAt = true, cmp.Or(truth.ranAt, c.w.now)
	}
	truth.finished = truth.finished || status.GetState() == mesos.TASK_FINISHED
	truth.drained = truth.drained || status.Reason != nil && *status.Reason == mesos.REASON_AGENT_DRAINING
	if status.Healthy != nil {
		truth.passed, truth.failed = truth.passed || *status.Healthy, truth.failed || !*status.Healthy
	}
	if len(status.UUID) > 0 {
		c.w.ledger.updates[string(status.UUID)] = status.GetState()
		if status.Healthy == nil {
			c.said = append(c.said, event)
		}
	}
}

// repair brings back every machine that can come back, and adds enough that every definition fits.
func (c *cluster) repair() {
	for _, agent := range c.formerAgents {
		_ = c.MarkGone(agent)
	}
	roomy := map[string]int{}
	for _, h := range c.hosts {
		if h.down {
			c.renew(h)
		}
		h.cut = false
		for _, mend := range [...]func(string) error{c.Heal, c.Reactivate, c.CancelMaintenance} {
			_ = mend(h.agent)
		}
		if !h.lost && !c.w.weather.cramped {
			roomy[h.rack]++
		}
	}
	for _, rack := range racks {
		for range 2 - roomy[rack] {
			c.addHost(rack)
		}
	}
}

// renew brings a host back with its disks, under a new agent id.
func (c *cluster) renew(h *host) {
	agent, err := c.RebootAsNew(h.agent)
	c.w.noError(err)
	c.formerAgents = append(c.formerAgents, h.agent)
	h.agent, h.down, h.cut = agent, false, false
}
