package scheduler_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// faults are what happens to the cluster.
var faults = map[string]func(w *world, args string){
	// behave CMD JSON sets the model.Behaviour of tasks with that command.
	"behave": func(w *world, args string) {
		cmd, text, _ := strings.Cut(args, " ")
		var behaviour model.Behaviour
		w.must(json.Unmarshal([]byte(text), &behaviour))
		w.behaviours[cmd] = behaviour
	},
	// kills-sent counts the KILL calls that the master has had.
	"kills-sent": func(w *world, _ string) { w.printf("%d", w.master.Stats().Calls[mesosapi.Call_KILL]) },
	"crash":      func(w *world, task string) { w.must(w.master.ExitTask(w.instance(task).Tasks[0].ID, 1)) },
	// echo APP repeats the TASK_RUNNING of the app's first instance.
	"echo": func(w *world, id string) {
		task := slices.Collect(w.journal.Instances("/" + id))[0].Tasks[0].ID
		status := mesos.TaskStatus{TaskID: mesos.TaskID{Value: task}, State: mesos.TASK_RUNNING.Enum(), Source: mesos.SOURCE_EXECUTOR.Enum()}
		w.master.Inject(&mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: status}})
	},
	"sicken": func(w *world, tasks string) { w.setHealth(tasks, false) },
	"cure":   func(w *world, tasks string) { w.setHealth(tasks, true) },

	"rival":  (*world).setRival,
	"policy": (*world).setPolicy,
	"reject": (*world).reject,
	// unstall-unheard is unstall, with a new leader that misses the master's answers.
	"unstall-unheard": func(w *world, _ string) {
		w.unstall("")
		w.lead()
	},

	"new-leader": func(w *world, _ string) { w.lead() },
	// forget TASK... starts a new leader on a store that lacks those instances.
	"forget": func(w *world, tasks string) {
		for task := range strings.FieldsSeq(tasks) {
			w.journal.Apply(state.Change{Record: w.instance(task), Remove: true})
		}
		w.lead()
	},
	// back-up keeps the records, with agents known only by name as after an import. restore starts a takeover from them.
	"back-up": func(w *world, _ string) {
		w.backup = w.journal.Fork()
		for i := range w.journal.AllInstances() {
			w.backup.Apply(state.Change{Record: &state.Agent{ID: i.AgentID, Hostname: i.Host}})
		}
	},
	"restore": func(w *world, _ string) {
		w.journal = w.backup.Fork()
		w.journal.Apply(state.Change{Record: w.journal.Doubt()})
		w.lead()
	},
	// put-back is restore behind the scheduler's back, as when ZooKeeper returns from an older copy.
	"put-back": func(w *world, _ string) {
		w.journal = w.backup.Fork()
		w.lead()
	},
	"adopt": func(w *world, _ string) {
		census := migrate.Census{
			Tasks:  w.master.Query(master.Call_GET_TASKS).GetTasks.Tasks,
			Agents: w.master.Query(master.Call_GET_AGENTS).GetAgents.Agents,
		}
		adoption, _ := census.Adoption(w.core.View(), "")
		w.quiet = true
		adopted := w.command(adoption).Instances
		w.quiet = false
		for _, i := range adopted {
			w.show("adopted %s on %s", w.name(i), w.agentName(i.AgentID))
		}
	},
	"takeover": func(w *world, _ string) { w.show("%t", w.journal.Framework().Takeover) },
	// tear-down removes the framework, and starts a new leader on the repaired store.
	"tear-down": func(w *world, _ string) {
		w.must(w.master.Teardown(w.journal.Framework().ID))
		w.must(backup.Forget(w.journal))
		w.lead()
	},
	// new-master [AGENT DELAY] fails over; that agent re-registers late.
	"new-master": func(w *world, args string) {
		w.master.Failover(func(id string) time.Duration {
			if agent, delay, ok := strings.Cut(args, " "); ok && w.agent(agent) == id {
				return w.duration(delay)
			}
			return 0
		})
		w.deliver()
		w.subscribe()
	},
	// away ends the subscription, until back. Stalled calls are lost.
	"away": func(w *world, _ string) {
		w.master.Disconnect(w.stream)
		w.stream, w.stallAt, w.stalled = "", "", nil
		w.step(scheduler.Disconnected{})
	},
	"back": func(w *world, _ string) { w.subscribe() },
	// stall TYPE holds up the next call of that type and all behind it, until unstall.
	"stall":              func(w *world, kind string) { w.stallAt = kind },
	"unstall":            (*world).unstall,
	"rescind":            onAgents((*model.Master).RescindOffers),
	"partition":          onAgents((*model.Master).Partition),
	"cut":                onAgents((*model.Master).Cut),
	"heal":               onAgents((*model.Master).Heal),
	"reboot":             onAgents((*model.Master).Reboot),
	"gone":               onAgents((*model.Master).MarkGone),
	"drain":              onAgents((*model.Master).Drain),
	"cancel-maintenance": onAgents((*model.Master).CancelMaintenance),
	"reboot-as-new": func(w *world, agent string) {
		id, err := w.master.RebootAsNew(w.agent(agent))
		w.must(err)
		w.agents = append(w.agents, id)
	},
	// maintenance AGENT IN schedules an hour's window.
	"maintenance": func(w *world, args string) {
		agent, in, _ := strings.Cut(args, " ")
		w.must(w.master.ScheduleMaintenance(w.agent(agent), w.now.Add(w.duration(in)), time.Hour))
	},

	"join": func(w *world, addresses string) {
		for address := range strings.FieldsSeq(addresses) {
			w.probers = append(w.probers, &prober{address: address})
		}
		w.sendMembers()
	},
	// skew D starts a new leader whose clock is that far from the master's.
	"skew": func(w *world, d string) {
		w.skew = w.duration(d)
		w.lead()
	},
	// clock-jump D puts the leader's wall clock ahead, which its term's time does not follow.
	"clock-jump": func(w *world, d string) { w.step(scheduler.ClockLag{Seconds: int64(w.duration(d).Seconds())}) },
	// mute [MEMBER...] sets whose reports are lost, whether they have joined or not.
	"mute": func(w *world, addresses string) { w.mute = strings.Fields(addresses) },
	// new-leader-late-roster subscribes before it hears who the members are.
	"new-leader-late-roster": func(w *world, _ string) {
		w.elect()
		w.subscribe()
		w.deliver()
		w.sendMembers()
	},
	"leave": func(w *world, address string) {
		w.probers = slices.DeleteFunc(w.probers, func(p *prober) bool { return p.address == address })
		w.sendMembers()
	},
	// wedge, blind and unblind act on the member that checks an app.
	"wedge":   func(w *world, id string) { w.proberOf(id).wedged = true },
	"blind":   func(w *world, id string) { w.proberOf(id).blind = true },
	"unblind": func(w *world, id string) { w.proberOf(id).blind = false },
}

func (w *world) unstall(string) {
	for _, call := range w.stalled {
		w.call(call)
	}
	w.stallAt, w.stalled = "", nil
}

func onAgents(act func(*model.Master, string) error) func(*world, string) {
	return func(w *world, agents string) {
		for agent := range strings.FieldsSeq(agents) {
			w.must(act(w.master, w.agent(agent)))
		}
	}
}

func (w *world) agent(name string) string { return w.agents[w.number(name[1:])-1] }

func (w *world) proberOf(id string) *prober {
	owner := w.journal.Shard(state.ShardOf("/" + id)).Member
	w.show("that is %s", owner)
	return w.probers[slices.IndexFunc(w.probers, func(p *prober) bool { return p.address == owner })]
}

func (w *world) setHealth(tasks string, healthy bool) {
	for name := range strings.FieldsSeq(tasks) {
		task := w.instance(name).Tasks[0]
		if w.failing[task.ID] = !healthy; task.Health != nil {
			w.must(w.master.SetHealthy(task.ID, healthy))
		}
	}
}
