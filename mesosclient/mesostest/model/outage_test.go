package model

import (
	"net/http"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
)

func TestPartitionAndReturn(t *testing.T) {
	r := newRig(t, Config{})
	r.run("a")
	r.run("b")
	r.must(r.Cut(r.agent))
	r.launch("late")
	r.must(r.ExitTask("b", 0))
	r.wait(time.Minute)
	r.expect()
	r.wait(time.Minute)
	r.expect("a UNREACHABLE/AGENT_REMOVED", "b UNREACHABLE/AGENT_REMOVED", "late UNREACHABLE/AGENT_REMOVED", "FAILURE")
	r.equal(len(r.held), 0)

	r.call(sample.Reconcile("a", r.agent))
	r.call(sample.Reconcile("", ""))
	r.call(sample.Kill("a"))
	r.expect("a UNREACHABLE/RECONCILIATION", "a UNKNOWN/RECONCILIATION")

	r.must(r.Heal(r.agent))
	r.expect("a RUNNING/AGENT_REREGISTERED", "b FINISHED/AGENT_REREGISTERED", "b FINISHED")
	r.call(sample.Reconcile("late", r.agent))
	r.expect("late GONE/RECONCILIATION")
	r.equal(len(r.Tasks()), 1)
}

func TestWithoutPartitionAwarenessTasksAreLost(t *testing.T) {
	r := newRig(t, Config{})
	info := sample.Framework(r.id)
	info.Capabilities = info.Capabilities[:3]
	r.subscribeAs(info)
	r.expect("Framework failed over", "end")
	r.run("a")
	r.must(r.Partition(r.agent))
	r.expect("a LOST/AGENT_REMOVED", "FAILURE")
}

func TestWaysToLoseAnAgent(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*Master, string) error
		want []string
		then string
	}{
		"gone":    {(*Master).MarkGone, []string{"a GONE_BY_OPERATOR/AGENT_REMOVED_BY_OPERATOR", "FAILURE"}, "GONE_BY_OPERATOR"},
		"down":    {(*Master).MachineDown, []string{"a LOST/AGENT_REMOVED", "FAILURE"}, "UNKNOWN"},
		"reboot":  {(*Master).Reboot, []string{"a GONE/AGENT_RESTARTED"}, "GONE"},
		"restart": {(*Master).RestartAgent, nil, "RUNNING"},
		"drain":   {(*Master).Drain, []string{"a KILLING/AGENT_DRAINING", "a KILLED/AGENT_DRAINING"}, "GONE"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{})
			r.run("a")
			r.must(c.act(r.Master, r.agent))
			r.expect(c.want...)
			r.call(sample.Reconcile("a", r.agent))
			r.expect("a " + c.then + "/RECONCILIATION")
			r.equal(c.act(r.Master, "no-such-agent") != nil, true)
		})
	}
}

func TestANewMasterIsSilentAboutMissingAgents(t *testing.T) {
	r := newRig(t, Config{})
	r.run("a")
	r.Failover(func(string) time.Duration { return time.Minute })
	r.expect("broken")
	r.equal(r.try(sample.Kill("a")).Status, http.StatusForbidden)
	r.resubscribe()
	for _, call := range []*scheduler.Call{sample.Reconcile("a", r.agent), sample.Reconcile("a", ""), sample.Reconcile("", ""), sample.Kill("a")} {
		r.call(call)
	}
	r.equal(len(r.held), 0)
	r.wait(2 * time.Minute)
	r.expect()
	r.call(sample.Reconcile("", ""))
	r.expect("a RUNNING/RECONCILIATION")

	r.Failover(func(string) time.Duration { return time.Hour })
	r.resubscribe()
	r.wait(10 * time.Minute)
	r.call(sample.Reconcile("a", r.agent))
	r.expect("broken", "FAILURE", "a UNREACHABLE/RECONCILIATION")
}

func TestTheFailoverTimeoutRemovesAFrameworkAndItsTasks(t *testing.T) {
	r := newRig(t, Config{})
	r.run("a")
	r.Disconnect(r.stream)
	r.wait(59 * time.Minute)
	r.resubscribe()
	r.wait(time.Hour)
	r.equal(r.Stats().Running, 1)
	r.Disconnect(r.stream)
	r.wait(time.Hour)
	r.resubscribe()
	r.expect("Framework has been removed", "end")
	r.equal(r.Stats().Tasks, 0)
}

func TestACallOfTypeUnknownCrashesTheMaster(t *testing.T) {
	r := newRig(t, Config{})
	r.equal(r.try(&scheduler.Call{Type: NoType}).Status, http.StatusBadRequest)
	r.equal(r.try(&scheduler.Call{}).Status, Aborted)
	r.expect("broken")
}

func TestTeardownOfAPodLeavesNoUpdateBehind(t *testing.T) {
	r := newRig(t, Config{})
	r.silent = true
	o := r.offer()
	r.call(sample.Accept(o, sample.LaunchGroup("pod", sample.Task("a", o, ""), sample.Task("b", o, ""))))
	r.call(&scheduler.Call{Type: scheduler.Call_TEARDOWN})
	r.equal(r.Stats().Tasks, 0)
	r.equal(r.Stats().Unacknowledged, 0)
}
