package model

import (
	"math"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
)

func TestBehaviours(t *testing.T) {
	ran := func(more ...string) []string { return append([]string{"a STARTING", "a RUNNING"}, more...) }
	for name, c := range map[string]struct {
		Behaviour
		kills   int
		want    []string
		message string
	}{
		"finishes":             {Behaviour{RunFor: time.Second}, 0, ran("a FINISHED"), "Command exited with status 0"},
		"fails":                {Behaviour{ExitCode: 3}, 0, ran("a FAILED"), "Command exited with status 3"},
		"fails to launch":      {Behaviour{LaunchError: "no"}, 0, []string{"a FAILED/CONTAINER_LAUNCH_FAILED"}, "Failed to launch container: no"},
		"vanishes":             {Behaviour{Lost: true}, 0, nil, ""},
		"obeys a kill":         {Behaviour{}, 1, ran("a KILLING", "a KILLED"), "Command terminated with signal Terminated"},
		"needs SIGKILL":        {Behaviour{IgnoreTerm: true}, 2, ran("a KILLING", "a KILLED"), "Command terminated with signal Killed"},
		"loses its only kill":  {Behaviour{LoseKills: 1}, 1, ran(), ""},
		"gets the second kill": {Behaviour{LoseKills: 1}, 2, ran("a KILLING", "a KILLED"), "Command terminated with signal Terminated"},
		"killed while staging": {Behaviour{StartDelay: time.Second}, 1, []string{"a KILLED/KILLED_DURING_LAUNCH"}, "Killed before delivery to the executor"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, behave(c.Behaviour))
			r.launch("a")
			for range c.kills {
				r.call(sample.Kill("a"))
			}
			r.wait(time.Minute)
			r.expect(c.want...)
			r.equal(r.last.GetMessage(), c.message)
		})
	}
}

func TestAnUnacknowledgedUpdateRepeatsAndHoldsBackTheNext(t *testing.T) {
	r := newRig(t, Config{})
	r.silent = true
	r.launch("a")
	first := r.last
	r.wait(29 * time.Second)
	r.expect("a STARTING", "a STARTING")
	r.wait(time.Second)
	r.expect("a STARTING")
	r.resubscribe()
	r.expect("Framework failed over", "end", "a STARTING")
	r.equal(r.last.Equal(first), true)
	r.call(sample.Reconcile("a", ""))
	r.expect("a STARTING/RECONCILIATION")
	r.call(sample.Acknowledge(first))
	r.call(sample.Acknowledge(first))
	r.expect("a RUNNING")
	r.equal(r.Stats().Unacknowledged, 1)
}

func TestInvalidTasks(t *testing.T) {
	with := func(more mesos.Resource) func(*mesos.TaskInfo) {
		return func(task *mesos.TaskInfo) { task.Resources = append(task.Resources, more) }
	}
	for message, edit := range map[string]func(*mesos.TaskInfo){
		"Total resources cpus:100.1":   with(sample.Scalar("cpus", 100)),
		"ports:[80-80] required":       with(sample.Port(80)),
		"value <= 0":                   with(sample.Scalar("disk", -1)),
		"not finite":                   with(sample.Scalar("disk", math.NaN())),
		"more than available":          with(sample.Volume("v")),
		"Task uses no resources":       func(task *mesos.TaskInfo) { task.Resources = nil },
		"contains invalid characters":  func(task *mesos.TaskInfo) { task.TaskID.Value = "a/b" },
		"Task has duplicate ID: first": func(task *mesos.TaskInfo) { task.TaskID.Value = "first" },
		"Task uses invalid agent":      func(task *mesos.TaskInfo) { task.AgentID.Value = "other" },
		"(but not both)":               func(task *mesos.TaskInfo) { task.Command = nil },
		"invalid health check":         func(task *mesos.TaskInfo) { task.HealthCheck = &mesos.HealthCheck{Type: mesos.HealthCheck_HTTP} },
		"invalid check":                func(task *mesos.TaskInfo) { task.Check = &mesos.CheckInfo{Type: mesos.CheckInfo_TCP} },
		"The cpu limit must":           func(task *mesos.TaskInfo) { task.Limits = map[string]mesos.Value_Scalar{"cpus": {Value: 0.01}} },
		"Only cpus and mem":            func(task *mesos.TaskInfo) { task.Limits = map[string]mesos.Value_Scalar{"disk": {Value: 1}} },
	} {
		t.Run(message, func(t *testing.T) {
			r := newRig(t, Config{})
			r.run("first")
			r.launch("a", edit)
			r.expect(r.last.TaskID.Value + " ERROR/INVALID")
			if !strings.Contains(r.last.GetMessage(), message) {
				t.Errorf("message %q", r.last.GetMessage())
			}
			r.equal(r.Stats().Running, 1)
			r.equal(r.offered(r.offer()), "cpus:7.9; disk:100000; mem:16352; ports:[31000-32000]")
		})
	}
}

func TestAnOfferIsUsedOnce(t *testing.T) {
	r := newRig(t, Config{})
	o := r.offer()
	r.call(sample.Accept(o, sample.Launch(sample.Task("a", o, "", sample.Port(31000)), sample.Task("b", o, "", sample.Port(31000)))))
	r.expect("a STARTING", "b ERROR/INVALID", "a RUNNING")
	r.call(sample.Accept(o, sample.Launch(sample.Task("c", o, ""))))
	r.expect("c DROPPED/INVALID_OFFERS")
}

func TestAnIDIsFreeOnlyOnceItsExecutorHasGone(t *testing.T) {
	r := newRig(t, Config{})
	r.run("a")
	r.must(r.ExitTask("a", 0))
	r.launch("a")
	r.expect("a FINISHED", "a DROPPED/INVALID")
	r.wait(3 * time.Second)
	r.run("a")
}

func TestHealthChecks(t *testing.T) {
	checked := func(task *mesos.TaskInfo) {
		task.HealthCheck = &mesos.HealthCheck{
			Type: mesos.HealthCheck_TCP, TCP: &mesos.HealthCheck_TCPCheckInfo{},
			IntervalSeconds: new(1.0), GracePeriodSeconds: new(60.0), ConsecutiveFailures: new(uint32(2)),
		}
	}
	r := newRig(t, behave(Behaviour{Unhealthy: true}))
	r.run("a", checked)
	r.wait(30 * time.Second)
	r.expect()
	r.must(r.SetHealthy("a", true))
	r.must(r.SetHealthy("a", true))
	r.wait(time.Second)
	r.call(sample.Reconcile("", ""))
	r.expect("a RUNNING/HEALTH_CHECK true", "a RUNNING/RECONCILIATION true")
	r.must(r.SetHealthy("a", false))
	r.wait(time.Second)
	r.expect("a RUNNING/HEALTH_CHECK false", "a RUNNING/HEALTH_CHECK false", "a KILLING", "a KILLED false")
}

func TestAGeneralCheckReportsChangesAndNeverKills(t *testing.T) {
	r := newRig(t, behave(Behaviour{CheckDelay: time.Second}))
	r.run("a", func(task *mesos.TaskInfo) {
		task.Check = &mesos.CheckInfo{Type: mesos.CheckInfo_HTTP, HTTP: &mesos.CheckInfo_Http{}}
	})
	r.equal(r.last.CheckStatus.HTTP.GetStatusCode(), uint32(0))
	r.wait(time.Second)
	r.equal(r.last.CheckStatus.HTTP.GetStatusCode(), uint32(200))
	r.must(r.SetCheck("a", false))
	r.must(r.SetCheck("a", false))
	r.wait(time.Hour)
	r.expect("a RUNNING/CHECK", "a RUNNING/CHECK")
	r.equal(r.last.CheckStatus.HTTP.GetStatusCode(), uint32(503))
}

func TestMaxCompletionTime(t *testing.T) {
	r := newRig(t, Config{})
	r.run("a", func(task *mesos.TaskInfo) { task.MaxCompletionTime = &mesos.DurationInfo{Nanoseconds: 1e9} })
	r.wait(time.Second)
	r.expect("a FAILED/MAX_COMPLETION_TIME_REACHED")
}

func TestOnlyAnHTTPExecutorObeysTheGracePeriodOfAKill(t *testing.T) {
	for obeys, left := range map[bool]int{true: 0, false: 1} {
		r := newRig(t, behave(Behaviour{IgnoreTerm: true}), AgentConfig{HTTPCommandExecutor: obeys})
		r.run("a")
		kill := sample.Kill("a")
		kill.Kill.KillPolicy = &mesos.KillPolicy{GracePeriod: &mesos.DurationInfo{Nanoseconds: 1e9}}
		r.call(kill)
		r.wait(2 * time.Second)
		r.equal(len(r.Tasks()), left)
	}
}

func TestPods(t *testing.T) {
	r := newRig(t, Config{})
	o := r.offer()
	r.call(sample.Accept(o, sample.LaunchGroup("pod", sample.Task("a", o, ""), sample.Task("b", o, ""), sample.Task("c", o, ""))))
	r.expect("a STARTING", "b STARTING", "c STARTING", "a RUNNING", "b RUNNING", "c RUNNING")
	r.equal(r.last.ExecutorID.Value, "pod")
	r.must(r.ExitTask("a", 0))
	r.expect("a FINISHED")
	r.equal(r.offered(r.offer()), "cpus:7.7; disk:100000; mem:16288; ports:[31000-32000]")
	r.must(r.ExitTask("b", 7))
	r.expect("b FAILED", "c KILLING", "c KILLED", "FAILURE")

	o = r.offer()
	r.call(sample.Accept(o, sample.LaunchGroup("pod", sample.Task("d", o, "", sample.Port(31000)), sample.Task("e", o, "", sample.Port(31000)))))
	r.expect("d ERROR/GROUP_INVALID", "e ERROR/GROUP_INVALID")
	r.equal(r.offered(r.offer()), "cpus:8; disk:100000; mem:16384; ports:[31000-32000]")
}

func TestAVolumeKeepsItsDataUntilItIsDestroyed(t *testing.T) {
	r := newRig(t, Config{})
	data := func(id string, first ...mesos.Offer_Operation) uint64 {
		o := r.offer()
		r.call(sample.Accept(o, append(first, sample.Launch(sample.Task(id, o, "", sample.Volume("v"))))...))
		r.expect(id+" STARTING", id+" RUNNING")
		task, _ := r.Task(id)
		return task.Volumes[0]
	}
	original := data("a", sample.Create("v")...)

	inUse := sample.Destroy("v")[0]
	inUse.ID = &mesos.OperationID{Value: "destroy"}
	r.call(sample.Accept(r.offer(), inUse))
	r.expect("OPERATION_ERROR")

	var err error
	r.agent, err = r.RebootAsNew(r.agent)
	r.must(err)
	r.expect("a LOST/AGENT_REMOVED", "FAILURE")
	r.equal(data("b"), original)

	r.must(r.ExitTask("b", 0))
	r.call(sample.Accept(r.offer(), sample.Destroy("v")...))
	r.expect("b FINISHED")
	r.equal(len(r.Agents()[0].Reserved), 0)
	r.equal(r.offered(r.offer()), "cpus:8; disk:100000; mem:16384; ports:[31000-32000]")
	r.equal(data("c", sample.Create("v")...) == original, false)
}
