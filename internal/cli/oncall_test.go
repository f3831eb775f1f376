package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const withVolume = "role: data\ncontainer: {type: MESOS, volumes: [{containerPath: data, mode: RW, persistent: {size: 10}}]}"

func (c *cluster) awaitProblem(text string) *job {
	c.t.Helper()
	var j *job
	noderig.Eventually(c.t, "the problems have "+text, func() bool {
		j = c.start("status", "--problems")
		<-j.done
		return strings.Contains(j.out.String(), text)
	})
	return j.exits(exitProblems)
}

func TestALostAgentUnderADatabaseIsAProblem(t *testing.T) {
	c := startCluster(t, 2)
	c.app("data/db", "serve", 1, withVolume).ok("apply", "-")
	c.app("web", "serve", 0).ok("apply", "-")
	c.ok("status", "--problems").prints("Nothing needs attention.\n")
	db := c.status("data/db").Instances[0]
	c.mesos.Do(func(m *model.Master) { _ = m.Partition(db.AgentID) })

	c.awaitProblem("/data/db: unreachable for ").says("instance 0 on "+db.Host+" is unreachable", "ekiden kill --wipe "+db.Tasks[0].ID)
	c.start("status", "--problems", "data").exits(exitProblems)
	c.ok("status", "--problems", "web")
	c.start("status", "--problems", "none").exits(1).says("does not exist")
	c.ok("status").says("for 1 problem.")
	c.ok("status", "data/db").says("unreachable for ").omits("healthy")
	noderig.Eventually(t, "the agent is listed as unreachable", func() bool {
		return len(decoded[wire.Agents](c.ok("agents", "--json", "--search", "unreachable")).Items) == 1
	})

	c.ok("kill", "--wipe", db.Tasks[0].ID).says("1 volume")
	noderig.Eventually(t, "it runs elsewhere", func() bool { return len(c.tasks("data/db")) == 1 })
	c.ok("status", "--problems")
}

func TestACrashLoopShowsWhileTheAppRuns(t *testing.T) {
	c := startCluster(t, 1)
	c.app("web", "serve", 1, "backoffSeconds: 0").ok("apply", "-")
	var crashed []string
	for range 3 {
		task := c.tasks("web")[0]
		c.mesos.Do(func(m *model.Master) { _ = m.ExitTask(task, 7) })
		noderig.Eventually(t, "it runs again", func() bool { now := c.tasks("web"); return len(now) == 1 && now[0] != task })
		crashed = append(crashed, task)
	}
	c.awaitProblem("/web: crash loop for ").says("3 launches in a row have crashed", "ekiden logs "+crashed[2])
	c.ok("status").says("RESTARTS", "  3\n")
	c.ok("status", "web").says(crashed...)
	if e := c.status("web").Service.Endings[0]; e.TaskID != crashed[2] || e.ExitCode == nil || *e.ExitCode != 7 || !e.Failed {
		t.Errorf("the last ending is %+v", e)
	}
}

func TestKillEndsOnlyTheTaskThatItNames(t *testing.T) {
	c := startCluster(t, 1)
	c.pod("pod", "serve", 2).ok("apply", "-")
	before := c.tasks("pod")
	c.ok("kill", before[0]).says("Instance 0 of /pod", "It has ended.")
	noderig.Eventually(t, "it runs again", func() bool { return len(c.tasks("pod")) == 2 })
	after := c.tasks("pod")
	c.start("kill", before[0]).exits(1).says("does not exist")
	c.start("kill", "pod").exits(exitUsage).says("not a task's id")
	if after[0] == before[0] || after[1] != before[1] || !slices.Equal(after, c.tasks("pod")) {
		t.Errorf("the tasks were %v, then %v, and are %v", before, after, c.tasks("pod"))
	}
	c.ok("status", "pod").says("killed: requested").omits("Restarts")
}

func TestAgentsShowWhatIsFree(t *testing.T) {
	c := startCluster(t, 2)
	c.app("web", "serve", 4).ok("apply", "-")
	noderig.Eventually(t, "the master's figures have the instances", func() bool {
		all := decoded[wire.Agents](c.ok("agents", "--json"))
		return all.Total == 2 && all.Capacity.Mem-all.Free.Mem == 4*32 && all.Items[0].Instances+all.Items[1].Instances == 4
	})
	first := c.status("web").Instances[0]
	c.ok("agents").says(first.Host, "active", "on 2 agents in all")
	c.ok("agents", first.Host).says(first.Tasks[0].ID, first.AgentID)
	c.ok("agents", first.AgentID).says(first.Tasks[0].ID)
	c.start("agents", "none").exits(1).says("does not exist")
	c.start("drain", "..").exits(exitUsage)
}

func TestDrainMovesWhatItCanAndNamesTheRest(t *testing.T) {
	c := startCluster(t, 2)
	c.app("data/db", "serve", 1, withVolume).ok("apply", "-")
	c.app("web", "serve", 4).ok("apply", "-")
	c.app("logs", "serve", 1, "labels: {ekiden.mode: daemon}").ok("apply", "-")
	host := c.status("data/db").Instances[0].Host
	hosts := decoded[wire.Agents](c.ok("agents", "--json")).Items
	other := hosts[slices.IndexFunc(hosts, func(a wire.Agent) bool { return a.Host != host })].Host

	c.start("drain", "none").exits(1).says("does not exist")
	c.ok("drain", other).says("/logs cannot move, because it is a daemon", other+" is drained.")
	if slices.ContainsFunc(c.status("web").Instances, func(i wire.Instance) bool { return i.Host == other }) {
		t.Errorf("/web is still on %s", other)
	}
	c.ok("agents", "--search", "drained").says(other).omits(host + " ")

	c.start("drain", host, "--timeout", "3s").exits(exitUndecided).says("/web has not moved yet: ", "stays drained")
	c.ok("agents", host).says("draining", "its volumes are there")
	c.ok("undrain", other).says("takes instances again")
	c.start("undrain", other).exits(1).says("does not exist")
	c.start("drain", host).exits(exitNotDrained).says("/data/db cannot move, because its volumes are there", "still runs 1 instance")
	if len(c.tasks("web")) != 4 || len(c.tasks("data/db")) != 1 || len(c.tasks("logs")) != 2 {
		t.Error("instances are missing")
	}
	c.ok("audit").says("undrain " + other)
}
