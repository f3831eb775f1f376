package scheduler_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// commands are what a user does, and what a scenario looks at.
var commands = map[string]func(w *world, args string){
	// config JSON changes settings, and starts a new term.
	"config": func(w *world, args string) {
		w.must(json.Unmarshal([]byte(args), &w.config))
		w.lead()
	},
	"safe-defaults": func(w *world, _ string) {
		w.config.Defaults = scheduler.DefaultConfig().Defaults
		w.lead()
	},
	// agents N [RESOURCES [ATTRIBUTES]]
	"agents": func(w *world, args string) {
		words := append(strings.Fields(args), "", "")
		for range w.number(words[0]) {
			id, err := w.master.AddAgent(model.AgentConfig{Resources: strings.TrimPrefix(words[1], "-"), Attributes: words[2]})
			w.must(err)
			w.agents = append(w.agents, id)
		}
	},
	// put JSON... deploys apps and pods. An app is merged into the one that is there.
	"put":   func(w *world, args string) { w.deploy(scheduler.Deploy{Put: w.parse(args)}) },
	"force": func(w *world, args string) { w.deploy(scheduler.Deploy{Put: w.parse(args), Force: true}) },
	"apply": func(w *world, args string) { w.deploy(scheduler.Deploy{Put: w.parse(args), Intent: scheduler.ToApply}) },
	"force-apply": func(w *world, args string) {
		w.deploy(scheduler.Deploy{Put: w.parse(args), Intent: scheduler.ToApply, Force: true})
	},
	"scale": func(w *world, args string) {
		id, n, _ := strings.Cut(args, " ")
		w.deploy(scheduler.Deploy{Put: []*spec.Run{w.journal.Run("/" + id).Scaled(w.number(n))}, Intent: scheduler.ToScale})
	},
	// return APP goes back to its previous configuration.
	"return": func(w *world, id string) {
		current := w.journal.Run("/" + id)
		if previous, err := w.journal.Previous(current); err != nil {
			w.show("refused: %v", err)
		} else {
			w.deploy(scheduler.Deploy{Put: []*spec.Run{previous.Scaled(current.Instances)}, Intent: scheduler.ToReturn})
		}
	},
	// follow APP makes the deployment that has it locked the latest.
	"follow": func(w *world, id string) { w.deployment = w.journal.Service("/" + id).Deployment },
	"force-promote": func(w *world, _ string) {
		w.command(scheduler.Steer{ID: w.deployment, Move: scheduler.Promote, Force: true})
	},
	"restart": func(w *world, id string) { w.deploy(scheduler.Deploy{Restart: []string{"/" + id}}) },
	"delete":  func(w *world, id string) { w.deploy(scheduler.Deploy{Remove: []string{"/" + id}, Force: true}) },
	// group ID [DEPENDENCY...]
	"group": func(w *world, args string) {
		words := strings.Fields(args)
		w.deploy(scheduler.Deploy{PutGroups: []state.Group{{ID: words[0], Dependencies: words[1:]}}})
	},
	"enforce-role":  func(w *world, id string) { w.command(scheduler.EnforceRole{GroupID: id, Enforce: true}) },
	"enforces-role": func(w *world, id string) { w.show("%t", w.journal.Group(id).EnforceRole) },
	"delete-group":  func(w *world, id string) { w.deploy(scheduler.Deploy{RemoveGroups: []string{id}}) },
	// flood N makes deployments that touch no app.
	"flood": func(w *world, n string) {
		quiet := w.quiet
		w.quiet = true
		for i := range w.number(n) {
			w.deploy(scheduler.Deploy{PutGroups: []state.Group{{ID: "/flood", EnforceRole: i%2 == 0}}})
		}
		w.quiet = quiet
	},
	// steer MOVE acts on the latest deployment.
	"steer": func(w *world, move string) { w.command(scheduler.Steer{ID: w.deployment, Move: scheduler.Move(move)}) },
	"kill":  func(w *world, task string) { w.command(scheduler.Kill{Instances: []string{w.instance(task).ID}}) },
	"wipe": func(w *world, task string) {
		w.command(scheduler.Kill{Instances: []string{w.instance(task).ID}, Wipe: true})
	},
	"kill-and-scale": func(w *world, task string) {
		victim := w.instance(task)
		run := w.journal.Run(victim.RunID)
		w.deploy(scheduler.Deploy{Put: []*spec.Run{run.Scaled(run.Instances - 1)}, Victims: []string{victim.ID}})
	},
	"reset-delay":    func(w *world, id string) { w.command(scheduler.ResetDelay{RunID: "/" + id}) },
	"rebalance":      func(w *world, id string) { w.command(scheduler.Rebalance{RunID: "/" + id}) },
	"exit-safe-mode": func(w *world, _ string) { w.command(scheduler.ExitSafeMode{}) },
	"kill-unknown":   func(w *world, _ string) { w.command(scheduler.KillUnknown{}) },
	"wait":           func(w *world, d string) { w.pass(w.duration(d)) },
	// jump is wait with no ticks on the way, for long times.
	"jump": func(w *world, d string) { w.now = w.now.Add(w.duration(d)) },
	// quiet on|off hides the decisions.
	"quiet": func(w *world, on string) { w.quiet = on == "on" },

	// tasks prints what really runs, by agent.
	"tasks": func(w *world, _ string) {
		byAgent := map[string][]string{}
		for _, task := range w.master.Tasks() {
			text := w.names[task.ID]
			for _, data := range task.Volumes {
				text += fmt.Sprintf("(data %x)", data%4096)
			}
			byAgent[w.agentName(task.AgentID)] = append(byAgent[w.agentName(task.AgentID)], text)
		}
		for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
			slices.Sort(byAgent[agent])
			w.show("%s: %s", agent, strings.Join(byAgent[agent], " "))
		}
	},
	// listed APP prints what the API lists, with a letter for each instance id and the incarnation.
	"listed": func(w *world, id string) {
		listed := w.journal.Listed("/" + id)
		for n := range listed.Len {
			i := listed.At(n)
			if !slices.Contains(w.instanceIDs, i.ID) {
				w.instanceIDs = append(w.instanceIDs, i.ID)
			}
			health := map[state.Verdict]string{state.Healthy: ", healthy", state.Unhealthy: ", unhealthy"}[i.ShownVerdict()]
			w.show("%s is %c.%d, %s%s", w.name(i), 'A'+slices.Index(w.instanceIDs, i.ID), i.Incarnation, i.Shown(0), health)
		}
	},
	"executors": func(w *world, _ string) {
		for _, task := range w.master.Tasks() {
			ref, _ := spec.ParseTaskID(task.ID)
			w.show("%s", strings.Replace(task.ExecutorID, spec.ExecutorID(ref.Instance), "executor", 1))
		}
	},
	"counts": func(w *world, id string) {
		c := w.journal.Counts("/" + id)
		w.show("{Staged:%d Running:%d Healthy:%d Unhealthy:%d Records:%d}", c.Staged, c.Running, c.Healthy, c.Unhealthy, c.Records)
	},
	// capacity APP starts measuring, or prints the range since it last did.
	"capacity": func(w *world, id string) {
		if c := w.capacity["/"+id]; c != nil {
			w.show("at least %d healthy, at most %d alive", c.leastHealthy, c.mostAlive)
		}
		w.capacity["/"+id] = &capacity{leastHealthy: math.MaxInt}
	},
	"reservations": func(w *world, _ string) {
		for _, agent := range w.master.Agents() {
			w.show("%s: %d reserved resources, %d volumes", w.agentName(agent.ID), len(agent.Reserved), len(agent.Volumes))
		}
	},
	"status": func(w *world, _ string) {
		o, stats := w.core.Outlook(), w.master.Stats()
		w.show("safe mode %t, waiting %d, unknown %d; the master has %d offers out, %d updates unacknowledged, suppressed %t",
			o.Status.SafeMode, o.Status.Waiting, len(slices.Collect(o.UnknownTasks())), stats.Offers, stats.Unacknowledged, w.master.Frameworks()[0].Suppressed)
	},
	"records": func(w *world, _ string) {
		kinds := map[string]int{}
		for record := range w.journal.Records() {
			kinds[state.Change{Record: record}.Kind()]++
		}
		w.show("%v", kinds)
	},
	"explain": func(w *world, id string) {
		w.show("%s", w.humanise(w.core.Outlook().Explain(w.core.View(), "/"+id, state.TimeOf(w.now)).Sentence))
	},
	// explain-alone is for a reader who may see no other app.
	"explain-alone": func(w *world, id string) {
		e := w.core.Outlook().ExplainTo(w.core.View(), "/"+id, state.TimeOf(w.now), func(other string) bool { return other == "/"+id })
		w.show("%s; %d offers listed", w.humanise(e.Sentence), len(e.Offers.Unused))
	},
	"evictions": func(w *world, id string) {
		for _, e := range w.journal.Service("/" + id).Evictions.History() {
			w.show("%s#%d on %s for %s", e.Victim, e.Index, w.humanise(e.Host), e.For)
		}
	},
	"drain-host":   func(w *world, agent string) { w.command(scheduler.Drain{Host: w.hostOf(agent)}) },
	"undrain-host": func(w *world, agent string) { w.command(scheduler.Undrain{Host: w.hostOf(agent)}) },
	"problems": func(w *world, _ string) {
		for _, p := range w.core.Outlook().Problems(w.core.View(), spec.Root) {
			w.show("%s %s for %s: %s", p.RunID, p.Kind, w.now.Sub(p.Since.Time()).Round(time.Second), w.humanise(p.Cause))
		}
	},
	"endings": func(w *world, id string) {
		endings := slices.Collect(w.journal.Endings("/" + id))
		_, tally := w.journal.LastEnding("/" + id)
		w.show("%d kept, %d failures, %d restarts", len(endings), tally.Failures, w.journal.Restarts(w.journal.Run("/"+id)))
		for _, e := range endings[:min(len(endings), 3)] {
			w.show("%d: instance %d, failed %t, %s", e.Number, e.Index, e.Failed, w.humanise(e.Task.String()))
		}
	},
	"rebalanced": func(w *world, id string) {
		r := w.journal.Service("/" + id).Rebalance
		w.show("in progress %t, moved %d, failure %q", r.InProgress(), r.Moved, w.humanise(r.Failure))
	},
	// reserved prints how much is reserved on each agent.
	"reserved": func(w *world, _ string) {
		for _, agent := range w.master.Agents() {
			sums := map[string]float64{}
			for _, r := range agent.Reserved {
				sums[r.Name] += r.GetScalar().GetValue()
			}
			w.show("%s: %g cpus, %g MiB", w.agentName(agent.ID), sums["cpus"], sums["mem"])
		}
	},
	"waits": func(w *world, _ string) {
		for _, wait := range w.core.Outlook().Waits(w.core.View(), w.journal.Deployment(w.deployment), state.TimeOf(w.now)) {
			w.show("%s: %s", wait.Kind, w.humanise(wait.Text))
		}
	},
	"shards": func(w *world, _ string) {
		owners := map[string]int{}
		for shard := range w.journal.Shards() {
			owners[fmt.Sprintf("%s claimed=%t", shard.Member, shard.Claimed)]++
		}
		w.show("%v, %d tokens", owners, len(slices.Collect(w.journal.Tokens())))
	},
	"service-ports": func(w *world, id string) { w.show("%v", w.journal.Run("/"+id).ServicePorts()) },
	// history GROUP prints the apps of each of its versions, newest first.
	"history": func(w *world, id string) {
		for _, version := range w.journal.GroupVersions(id) {
			tree, _ := w.journal.TreeAt(id, version)
			var apps []string
			for _, run := range tree.Runs {
				apps = append(apps, fmt.Sprintf("%s x%d", run.ID, run.Instances))
			}
			w.show("%d groups, %v", len(tree.Groups), apps)
		}
	},
}

func (w *world) show(format string, args ...any) { fmt.Fprintf(&w.out, format+"\n", args...) }

func (w *world) hostOf(name string) string {
	agents := w.master.Agents()
	return agents[slices.IndexFunc(agents, func(a model.Agent) bool { return a.ID == w.agent(name) })].Hostname
}

func (w *world) number(text string) int {
	n, err := strconv.Atoi(text)
	w.must(err)
	return n
}

func (w *world) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	w.must(err)
	return d
}

func (w *world) parse(text string) (runs []*spec.Run) {
	options := marathon.Options{MesosRole: w.config.Role, Features: []string{"external_volumes"}, Offline: true}
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var body json.RawMessage
		w.must(decoder.Decode(&body))
		var head struct {
			ID         string
			Containers json.RawMessage
		}
		w.must(json.Unmarshal(body, &head))
		id := spec.Canonical(spec.Root, head.ID)
		var base *spec.App
		if old := w.journal.Run(id); old != nil {
			base = old.App
		}
		run, warnings, err := marathon.ParseApp(body, id, base, options)
		if head.Containers != nil {
			run, warnings, err = marathon.ParsePod(body, id, options)
		}
		if w.must(err); len(warnings) > 0 {
			w.t.Fatal(warnings)
		}
		runs = append(runs, run)
	}
	return runs
}

func (w *world) deploy(d scheduler.Deploy) {
	d.Zones = marathon.Zones(d.Put)
	if reply := w.command(d); reply.Err == nil && len(reply.Deployment.Steps) > 2 {
		w.printf("plan %v", stepNames(reply.Deployment))
	}
}

func stepNames(d *state.Deployment) (steps [][]string) {
	for _, step := range d.Steps {
		var names []string
		for _, action := range step {
			names = append(names, action.String()+" "+action.RunID)
		}
		steps = append(steps, names)
	}
	return steps
}

func (w *world) command(command scheduler.Command) *scheduler.Reply {
	reply := w.step(command)
	if _, locked := errors.AsType[*scheduler.LockedError](reply.Err); locked {
		w.show("refused: locked")
	} else if reply.Err != nil {
		w.show("refused: %v", reply.Err)
	} else if reply.Deployment != nil {
		w.deployment = reply.Deployment.ID
	}
	return reply
}

// instance finds the oldest listed instance whose name starts so.
func (w *world) instance(name string) (found *state.Instance) {
	for i := range w.journal.AllInstances() {
		if i.Listed() && strings.HasPrefix(w.name(i), name) && (found == nil || i.StagedAt < found.StagedAt) {
			found = i
		}
	}
	if found == nil {
		w.must(fmt.Errorf("no instance %s", name))
	}
	return found
}
