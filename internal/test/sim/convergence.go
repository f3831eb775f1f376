package sim

import (
	"cmp"
	"fmt"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// shortfall returns the first thing that keeps the cluster from having converged, or "".
func (w *world) shortfall() string {
	for _, lack := range [...]func() string{w.missingLeader, w.hostile.missingPeace, w.missingProgress, w.missingRuns, w.missingTasks, w.missingOrder, w.missingShards, w.missingVolumes, w.overdueVolumes} {
		if text := lack(); text != "" {
			return text
		}
	}
	return ""
}

func (w *world) missingLeader() string {
	t := w.leader()
	return unless(t != nil && t.judge.reconciliation.open && len(w.zk.candidates) == len(w.processes), "there is no subscribed leader with all its members")
}

func (w *world) missingProgress() string {
	for d := range w.ledger.state.Deployments() {
		if d.Outcome == state.InProgress {
			return fmt.Sprintf("deployment %s is stuck at %v", d.ID, d.Steps[d.Step])
		}
	}
	for s := range w.ledger.state.Services(spec.Root) {
		if s.Rebalance.InProgress() || len(s.Evictions.Clearing()) > 0 {
			return s.ID + " is still being rebalanced, or waits for room that it has evicted for"
		}
	}
	return ""
}

// missingTasks compares what really runs with the definitions, and the records with what runs.
func (w *world) missingTasks() string {
	records, running := w.ledger.state, map[string][]*state.Instance{}
	seen := map[string]bool{}
	for _, task := range w.mesos.Tasks() {
		i := records.Instance(instanceOf(task.ID))
		switch {
		case !holdsAlive(i, task.ID) || records.Run(i.RunID) == nil:
			return task.ID + " runs, and should not"
		case task.State != mesos.TASK_RUNNING:
			return fmt.Sprintf("%s is %s", task.ID, task.State)
		case w.mesos.truth(task.ID).sick && (task.Info.HealthCheck != nil || len(i.Probes) > 0):
			return task.ID + " is unhealthy, and has not been replaced"
		case !i.Serving() || i.Verdict() > state.Healthy || i.Evacuating || i.Inactive || i.Condemned != 0:
			return fmt.Sprintf("%s runs well, and its record is %+v", task.ID, *i)
		case !seen[i.ID]:
			seen[i.ID], running[i.RunID] = true, append(running[i.RunID], i)
		}
	}
	for i := range records.AllInstances() {
		if !i.Idle() && !seen[i.ID] {
			return i.ID + " has ended, and its record says " + i.Condition().String()
		}
	}
	for run := range records.Runs(spec.Root) {
		if text := w.missingInstances(run, running[run.ID]); text != "" {
			return text
		}
	}
	return ""
}

func (w *world) missingInstances(run *spec.Run, running []*state.Instance) string {
	indexes, hosts := map[int]bool{}, map[string]int{}
	for _, i := range running {
		indexes[i.Index] = true
		hosts[i.Host]++
	}
	if len(indexes) < len(running) {
		return "two instances of " + run.ID + " share an index"
	}
	if run.Ext.IsJob {
		return unless(len(running) == 0, "the job "+run.ID+" runs")
	}
	if !run.Ext.Daemon || run.Instances == 0 {
		return unless(len(running) == run.Instances, fmt.Sprintf("%s runs %d of %d instances", run.ID, len(running), run.Instances))
	}
	for _, h := range w.mesos.hosts {
		if hosts[h.name] > 1 || hosts[h.name] == 0 && !h.lost && suits(run, h) && !dependsOnOthers(run) {
			return fmt.Sprintf("the daemon %s runs %d instances on %s", run.ID, hosts[h.name], h.name)
		}
	}
	return ""
}

// missingOrder looks for anything left hanging at the master or in the records.
func (w *world) missingOrder() string {
	records, stats := w.ledger.state, w.mesos.Stats()
	listening := w.config.KeepOffers
	for s := range records.Services(spec.Root) {
		run := records.Run(s.ID)
		listening = listening || run != nil && run.Ext.Daemon && run.Instances > 0
		if run == nil && records.Counts(s.ID).Records == 0 {
			return "the deleted " + s.ID + " still has a record"
		}
	}
	for i := range records.AllInstances() {
		if r := i.Reservation; r != nil && r.Release {
			if !w.mesos.host(i.Host).lost {
				return "the reservation of " + i.ID + " is still to be released"
			}
			listening = true
		}
	}
	return cmp.Or(
		unless(stats.Unacknowledged == 0, "updates are unacknowledged"),
		unless(stats.Offers+stats.InverseOffers == 0, "offers are unanswered"),
		unless(listening || slices.ContainsFunc(w.mesos.Frameworks(), func(f model.Framework) bool { return f.Stream != "" && f.Suppressed }),
			"nothing needs offers, and they are not suppressed"))
}

func (w *world) missingShards() string {
	for token := range w.ledger.state.Tokens() {
		return fmt.Sprintf("a token is left: %+v", *token)
	}
	roster := w.zk.roster()
	for number := range state.NumShards {
		if shard := w.ledger.state.Shard(number); shard == nil || !shard.Claimed || !slices.Contains(roster, shard.Member) {
			return fmt.Sprintf("shard %d has no owner", number)
		}
	}
	return ""
}

// missingVolumes holds that each volume belongs to an instance, and that each instance still has its own.
func (w *world) missingVolumes() string {
	owned, there := map[string]bool{}, map[string]bool{}
	for i := range w.ledger.state.AllInstances() {
		if i.Reservation != nil {
			for _, id := range i.Reservation.Volumes {
				owned[id] = i.Reservation.Confirmed && !w.mesos.host(i.Host).lost
			}
		}
	}
	for _, agent := range w.mesos.Agents() {
		if agent.State == model.Gone {
			continue
		}
		for _, volume := range agent.Volumes {
			if _, ok := owned[volume.ID]; !ok {
				return "volume " + volume.ID + " has leaked"
			}
			there[volume.ID] = true
		}
		if len(agent.Volumes) == 0 && len(agent.Reserved) > 0 && !w.abandonedOn(agent.Hostname) {
			return "a reservation on " + agent.Hostname + " has leaked"
		}
	}
	for id, expected := range owned {
		if expected && !there[id] {
			return "a volume that has a record is gone"
		}
	}
	return ""
}
