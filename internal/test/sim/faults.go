package sim

import (
	"fmt"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// fault strikes once. One that finds nothing to strike does nothing.
type fault func(*world)

var faults = []fault{
	onLeader(func(t *term) { t.crash("crash") }),
	onLeader(func(t *term) { t.die("handover", 0) }),
	onLeader(pauseLeader),
	onLeader(func(t *term) { t.w.zk.expire(t.process) }),
	onLeader(breakSubscription),
	onMember(func(p *process) { p.crash("crash") }),
	onMember(func(p *process) { p.pause(p.w.faultLength()) }),
	onMember(cutFromZooKeeper),
	onMember(wedgeProber),
	blindProber,
	electFalsely,
	jumpClocks,

	failMasterOver,
	failMasterOver,
	repeatUpdates,
	launchUnknownTasks,

	onHost("agent cut off", func(c *cluster, h *host) { c.isolate(h, c.Cut) }),
	onHost("agent partitioned", func(c *cluster, h *host) { c.isolate(h, c.Partition) }),
	onHost("agent restarted", func(c *cluster, h *host) { _ = c.RestartAgent(h.agent) }),
	onHost("agent rebooted", func(c *cluster, h *host) { _ = c.Reboot(h.agent) }),
	onHost("agent renewed", (*cluster).renew),
	onHost("agent gone", func(c *cluster, h *host) { h.lost = c.MarkGone(h.agent) == nil }),
	onHost("agent drained", drain),
	onHost("host drained by an operator", drainByCommand),
	onHost("maintenance", planMaintenance),
	onHost("maintenance", planMaintenance),
	func(w *world) { w.mesos.addHost(pick(w.dice, racks[:]...)) },

	onTask("task exited", func(c *cluster, id string) { _ = c.ExitTask(id, c.w.IntN(2)) }),
	onTask("task sickened", sicken),
	onTask("task sickened", sicken),
}

func onLeader(strike func(*term)) fault {
	return func(w *world) {
		if t := w.leader(); t != nil {
			strike(t)
		}
	}
}

func onMember(strike func(*process)) fault {
	return func(w *world) { strike(pick(w.dice, w.processes...)) }
}

func onHost(kind string, strike func(*cluster, *host)) fault {
	return func(w *world) {
		if h := pick(w.dice, w.mesos.hosts...); !h.lost && !h.down {
			w.note(kind, h.name)
			strike(w.mesos, h)
		}
	}
}

func onTask(kind string, strike func(c *cluster, id string)) fault {
	return func(w *world) {
		if tasks := w.mesos.Tasks(); len(tasks) > 0 {
			id := pick(w.dice, tasks...).ID
			w.note(kind, id)
			strike(w.mesos, id)
		}
	}
}

// pauseLeader sometimes has the standbys take the leader for dead, which they should not but which must be safe.
func pauseLeader(t *term) {
	if t.pause(t.w.faultLength()); t.w.chance(0.3) {
		t.w.zk.removeEarly(t.process, "live leader removed early")
	}
}

func breakSubscription(t *term) {
	if w := t.w; t.link != nil {
		w.note("subscription broken", t.String())
		t.noMesos = w.now.Add(sometimes(w.dice, 0.5, w.faultLength()))
		t.link.sever()
	}
}

func cutFromZooKeeper(p *process) {
	d := p.w.faultLength()
	p.w.note("cut from ZooKeeper", fmt.Sprint(p, " for ", d))
	p.noZK = p.w.now.Add(d)
	p.w.zk.absent(p, d)
}

// electFalsely has a standby lead beside the leader, which only the store's term can stop.
func electFalsely(w *world) {
	if len(w.zk.candidates) > 1 {
		w.note("false election", w.zk.candidates[1].String())
		w.zk.elect(w.zk.candidates[1])
		rightful := w.zk.candidates[0]
		w.after(w.faultLength(), func() { w.zk.expire(rightful) })
	}
}

func failMasterOver(w *world) {
	outage := w.upTo(3 * time.Second)
	w.note("master failover", "")
	w.mesos.downUntil = w.now.Add(outage)
	w.mesos.Failover(func(string) time.Duration { return outage + sometimes(w.dice, 0.4, w.faultLength()) })
}

// repeatUpdates resends what is unacknowledged, and then updates that later ones have overtaken.
func repeatUpdates(w *world) {
	c := w.mesos
	w.note("repeated updates", "")
	c.ResendUpdates()
	for _, agent := range c.Agents() {
		if agent.State != model.Registered || agent.Cut || len(c.said) == 0 {
			continue
		}
		for range 8 {
			if event := c.said[len(c.said)-1-w.IntN(min(len(c.said), 20))]; event.Update.Status.AgentID.Value == agent.ID {
				w.note("backward update", event.Update.Status.TaskID.Value)
				c.Inject(event)
			}
		}
	}
}

// isolate cuts an agent off from the master, and sometimes from the probers too.
func (c *cluster) isolate(h *host, cut func(string) error) {
	agent := h.agent
	_ = cut(agent)
	h.cut = c.w.chance(0.5)
	c.w.after(c.w.faultLength(), func() {
		c.w.note("agent back", h.name)
		h.cut = false
		_ = c.Heal(agent)
	})
}

func drain(c *cluster, h *host) {
	agent := h.agent
	_ = c.Drain(agent)
	c.w.after(c.w.faultLength(), func() { _ = c.Reactivate(agent) })
}

func drainByCommand(c *cluster, h *host) {
	h.planned = true
	c.w.user.send(scheduler.Drain{Host: h.name})
	c.w.after(c.w.faultLength(), func() { c.w.user.send(scheduler.Undrain{Host: h.name}) })
}

func planMaintenance(c *cluster, h *host) {
	w, agent, notice := c.w, h.agent, c.w.faultLength()
	h.planned = true
	_ = c.ScheduleMaintenance(agent, w.now.Add(notice).Time(), sometimes(w.dice, 0.7, w.faultLength()))
	w.after(notice, func() {
		if w.strikes(0.5) && c.MachineDown(agent) == nil && h.agent == agent {
			w.note("machine down", h.name)
			h.down = true
		} else if w.chance(0.5) {
			_ = c.CancelMaintenance(agent)
		}
	})
}

// sicken makes a task fail its checks, for a while or for good.
func sicken(c *cluster, id string) {
	set := func(sick bool) {
		c.truth(id).sick = sick
		_ = c.SetHealthy(id, !sick)
	}
	set(true)
	if c.w.chance(0.5) {
		c.w.after(c.w.faultLength(), func() { set(false) })
	}
}

// launchUnknownTasks is another scheduler that takes the subscription for a moment and
// leaves tasks behind. It acknowledges their updates, so only reconciliation shows them.
func launchUnknownTasks(w *world) {
	c, id := w.mesos, w.ledger.state.Framework().ID
	if id == "" || w.now < c.downUntil {
		return
	}
	w.note("stray tasks", "")
	frameworkID, stream := &mesos.FrameworkID{Value: id}, ""
	call := func(call mesosapi.Call) model.Reply {
		call.FrameworkID = frameworkID
		return c.Handle(model.Request{Call: &call, Stream: stream})
	}
	stream = call(mesosapi.Call{Type: mesosapi.Call_SUBSCRIBE, Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: &mesos.FrameworkInfo{
		ID: frameworkID, Name: w.config.FrameworkName, User: w.config.User, FailoverTimeout: new(w.config.FailoverTimeout.Seconds()),
		Capabilities: []mesos.FrameworkInfo_Capability{{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE}},
	}}}).Stream
	ours := map[string]bool{}
	c.listeners[stream] = func(event *mesosapi.Event) {
		if event.GetOffers() != nil && len(ours) == 0 {
			call(unknownLaunch(w, &event.Offers.Offers[0], ours))
		} else if update := event.GetUpdate(); update != nil && ours[update.Status.TaskID.Value] && len(update.Status.UUID) > 0 {
			s := update.Status
			call(mesosapi.Call{Type: mesosapi.Call_ACKNOWLEDGE, Acknowledge: &mesosapi.Call_Acknowledge{AgentID: *s.AgentID, TaskID: s.TaskID, UUID: s.UUID}})
		}
	}
	w.after(2*time.Second, func() { c.Disconnect(stream) })
}

func unknownLaunch(w *world, offer *mesos.Offer, launched map[string]bool) mesosapi.Call {
	launch := new(mesos.Offer_Operation_Launch)
	// Under an instance that the store has, a task looks like one that it has given up on.
	instances := slices.Collect(w.ledger.state.AllInstances())
	familiar := len(instances) > 0 && w.chance(0.7)
	for range pick(w.dice, 1, 4, 10) {
		id := fmt.Sprintf("%s%x", strayPrefix, w.Uint32())
		if familiar {
			id = spec.TaskID(pick(w.dice, instances...).ID, id, 1)
		}
		launched[id] = true
		launch.TaskInfos = append(launch.TaskInfos, mesos.TaskInfo{
			Name: id, TaskID: mesos.TaskID{Value: id}, AgentID: offer.AgentID, Command: &mesos.CommandInfo{Value: new("stray")},
			Resources: []mesos.Resource{{Name: "mem", Type: mesos.SCALAR.Enum(), Scalar: &mesos.Value_Scalar{Value: 1}}},
		})
	}
	return mesosapi.Call{Type: mesosapi.Call_ACCEPT, Accept: &mesosapi.Call_Accept{
		OfferIDs:   []mesos.OfferID{offer.ID},
		Operations: []mesos.Offer_Operation{{Type: mesos.Offer_Operation_LAUNCH, Launch: launch}},
	}}
}

const strayPrefix = "stray-"
