package conformance_test

import (
	"bytes"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

func message(status mesos.TaskStatus) string { return status.GetMessage() }

func TestTaskLifecycle(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		agent := c.agentID(0)
		f.run("finishes", finish)
		equal(t, "message", message(f.expect("finishes", "FINISHED")), "Command exited with status 0")

		f.offeredAgain()
		f.run("crashes", crash)
		equal(t, "message", message(f.expect("crashes", "FAILED")), "Command exited with status 3")

		f.offeredAgain()
		f.launch("killed", serve, func(task *mesos.TaskInfo) {
			task.Labels = &mesos.Labels{Labels: []mesos.Label{{Key: "k", Value: new("v")}}}
		})
		running := f.expect("killed", "STARTING", "RUNNING")
		equal(t, "agent", running.GetAgentID().GetValue(), agent)
		equal(t, "executor", running.GetExecutorID().GetValue(), "killed")
		equal(t, "labels", running.Labels, nil)
		equal(t, "has a container id", running.GetContainerStatus().GetContainerID() != nil, true)
		equal(t, "addresses", len(running.GetContainerStatus().GetNetworkInfos()), 1)
		f.send(calls.Kill("killed", agent))
		equal(t, "message", message(f.expect("killed", "KILLING", "KILLED")), "Command terminated with signal Terminated")

		f.send(calls.Kill("unknown", ""))
		f.expect("unknown", "UNKNOWN/RECONCILIATION from MASTER")
	})
}

const everything = "cpus:4;disk:1000;mem:4096;ports:31000-31009"

// offeredAgain waits until the whole plain agent is free, and leaves its offer to be taken next.
func (f *framework) offeredAgain() {
	f.t.Helper()
	f.decline(f.offered(everything), 0)
}

func TestKillEscalatesAfterTheTasksOwnGracePeriod(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		policy := func(grace time.Duration) *mesos.KillPolicy {
			return &mesos.KillPolicy{GracePeriod: &mesos.DurationInfo{Nanoseconds: grace.Nanoseconds()}}
		}
		// The check shows that the shell is up, and so has had the time to set its trap.
		f.run("t", stubborn, healthCheck(passes, 1), func(task *mesos.TaskInfo) { task.KillPolicy = policy(lull) })
		f.expect("t", healthy)
		kill := calls.Kill("t", "")
		kill.Kill.KillPolicy = policy(time.Hour)
		f.send(kill)
		equal(t, "message", message(f.expect("t", "KILLING", "KILLED")), "Command terminated with signal Killed")
	})
}

func TestKillingNeedsItsCapability(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c, mesos.FrameworkInfo_Capability_TASK_KILLING_STATE)
		f.run("t", serve)
		f.send(calls.Kill("t", ""))
		f.expect("t", "KILLED")
	})
}

func TestMaxCompletionTime(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.run("t", serve, func(task *mesos.TaskInfo) {
			task.MaxCompletionTime = &mesos.DurationInfo{Nanoseconds: lull.Nanoseconds()}
		})
		f.expect("t", "FAILED/MAX_COMPLETION_TIME_REACHED")
	})
}

func TestAnUnacknowledgedUpdateHoldsBackTheNext(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.launch("t", finish)
		first := f.peek("t")
		f.never(func(e *scheduler.Event) bool {
			return f.about("t")(e) && !bytes.Equal(e.Update.Status.UUID, first.UUID)
		})
		f.reconcile("t", "")
		f.expect("t", "STARTING/RECONCILIATION from MASTER")

		f = f.resubscribe(c)
		again := f.expect("t", "STARTING")
		equal(t, "resent uuid", string(again.UUID), string(first.UUID))
		f.acknowledge(again)
		f.expect("t", "RUNNING", "FINISHED")
	})
}

const (
	healthy   = "RUNNING/TASK_HEALTH_CHECK_STATUS_UPDATED healthy=true"
	unhealthy = "RUNNING/TASK_HEALTH_CHECK_STATUS_UPDATED healthy=false"
)

func healthCheck(command string, failures uint32) func(*mesos.TaskInfo) {
	return func(task *mesos.TaskInfo) {
		task.HealthCheck = &mesos.HealthCheck{
			Type: mesos.HealthCheck_COMMAND, Command: &mesos.CommandInfo{Value: &command}, ConsecutiveFailures: &failures,
			DelaySeconds: new(0.2), IntervalSeconds: new(0.2), GracePeriodSeconds: new(0.0),
		}
	}
}

func TestHealthChecks(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		offer := f.offer()
		f.accept(offer, calls.OpLaunch(
			task(offer, "well", serve, healthCheck(passes, 1)),
			task(offer, "sick", serve, healthCheck(fails, 2)),
			task(offer, "zero", serve, healthCheck(fails, 0)),
			task(offer, "grace", serve, healthCheck(fails, 1), func(task *mesos.TaskInfo) {
				task.HealthCheck.GracePeriodSeconds = new(3600.0)
			}),
		))
		f.expect("well", "STARTING", "RUNNING", healthy)
		f.expect("grace", "STARTING", "RUNNING")
		f.expect("sick", "STARTING", "RUNNING", unhealthy, unhealthy, "KILLING", "KILLED healthy=false")
		f.expect("zero", "STARTING", "RUNNING", unhealthy, "KILLING", "KILLED healthy=false")
		f.never(f.about("well"))
		f.never(f.about("grace"))
		f.reconcile("well", "")
		f.expect("well", "RUNNING/RECONCILIATION from MASTER healthy=true")
	})
}

func TestGeneralChecksDoNotKill(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		f.launch("t", serve, func(task *mesos.TaskInfo) {
			task.Check = &mesos.CheckInfo{
				Type: mesos.CheckInfo_COMMAND, Command: &mesos.CheckInfo_Command{Command: mesos.CommandInfo{Value: new(fails)}},
				DelaySeconds: new(0.2), IntervalSeconds: new(0.2),
			}
		})
		pending := f.expect("t", "STARTING", "RUNNING").CheckStatus.GetCommand()
		equal(t, "has an empty result", pending != nil && pending.ExitCode == nil, true)
		equal(t, "exit code", f.expect("t", "RUNNING/TASK_CHECK_STATUS_UPDATED").CheckStatus.GetCommand().GetExitCode(), 1)
		f.never(f.about("t"))
	})
}

// pod gives the launch of tasks as a group on the default executor.
func (f *framework) pod(executor string, tasks ...mesos.TaskInfo) mesos.Offer_Operation {
	return calls.OpLaunchGroup(mesos.ExecutorInfo{
		Type: mesos.ExecutorInfo_DEFAULT, ExecutorID: mesos.ExecutorID{Value: executor}, FrameworkID: f.info.ID,
		Resources: []mesos.Resource{scalar("cpus", 0.1), scalar("mem", 32), scalar("disk", 10)},
	}, tasks...)
}

func TestPods(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		offer := f.offer()
		f.accept(offer, f.pod("pod", task(offer, "init", finish), task(offer, "main", serve), task(offer, "side", serve)))
		f.expect("init", "STARTING", "RUNNING", "FINISHED")
		f.expect("side", "STARTING", "RUNNING")
		running := f.expect("main", "STARTING", "RUNNING")
		equal(t, "executor", running.GetExecutorID().GetValue(), "pod")
		equal(t, "nested", running.GetContainerStatus().GetContainerID().GetParent() != nil, true)
		f.never(f.about("main"))
		f.offered("cpus:1.9;disk:990;mem:3872;ports:31000-31009")

		f.send(calls.Kill("main", ""))
		f.expect("main", "KILLING", "KILLED")
		f.expect("side", "KILLING", "KILLED")
		failure := f.next(scheduler.Event_FAILURE).Failure
		equal(t, "executor", failure.GetExecutorID().GetValue(), "pod")
		equal(t, "exited with 0", failure.Status != nil && *failure.Status == 0, true)
	})
}

func TestAFailedContainerTakesItsPodAlong(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		offer := f.offer()
		f.accept(offer, f.pod("pod", task(offer, "main", serve), task(offer, "side", crash)))
		f.expect("side", "STARTING", "RUNNING", "FAILED")
		f.expect("main", "STARTING", "RUNNING", "KILLING", "KILLED")
		f.offered(everything)
	})
}

func TestInvalidPods(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		const invalid = "ERROR/TASK_GROUP_INVALID from MASTER"
		offer := f.offer()
		f.accept(offer, f.pod("pod", task(offer, "fits", serve), task(offer, "huge", serve, using(scalar("cpus", 5)))))
		f.expect("fits", invalid)
		contains(t, message(f.expect("huge", invalid)), "more than available")

		offer = f.offer()
		bare := f.pod("bare", task(offer, "t", serve))
		bare.LaunchGroup.Executor.Resources = nil
		f.accept(offer, bare)
		contains(t, message(f.expect("t", invalid)), "less CPUs")
	})
}

func TestInvalidTasks(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		limit := func(name string, value float64) func(*mesos.TaskInfo) {
			return func(task *mesos.TaskInfo) { task.Limits = map[string]mesos.Value_Scalar{name: {Value: value}} }
		}
		port := mesos.Resource{Name: "ports", Type: mesos.RANGES.Enum(),
			Ranges: &mesos.Value_Ranges{Range: []mesos.Value_Range{{Begin: 80, End: 80}}}}
		for _, row := range []struct {
			id, why string
			change  func(*mesos.TaskInfo)
		}{
			{"huge", "required by task and its executor is more than available", using(scalar("cpus", 4.001))},
			{"foreign-port", "more than available", using(scalar("cpus", 1), port)},
			{"unreserved", "more than available", using(reserved(scalar("cpus", 1), "k"))},
			{"empty", "Task uses no resources", using()},
			{"negative", "Invalid scalar resource", using(scalar("cpus", -1))},
			{"a/b", "'a/b' contains invalid characters", using(scalar("cpus", 1))},
			{"elsewhere", "Task uses invalid agent", func(task *mesos.TaskInfo) { task.AgentID.Value = "other" }},
			{"no-command", "(but not both) of CommandInfo or ExecutorInfo", func(task *mesos.TaskInfo) { task.Command = nil }},
			{"bad-check", "Task uses invalid health check", func(task *mesos.TaskInfo) {
				task.HealthCheck = &mesos.HealthCheck{Type: mesos.HealthCheck_HTTP}
			}},
			{"low-limit", "limit", limit("cpus", 0.5)},
			{"disk-limit", "limit", limit("disk", 10)},
		} {
			f.launch(row.id, serve, row.change)
			contains(t, message(f.expect(row.id, "ERROR/TASK_INVALID from MASTER")), row.why)
		}
		f.launch("limited", serve, limit("cpus", 2))
		contains(t, message(f.expect("limited", "DROPPED/GC_ERROR from AGENT")), "'cgroups/cpu' isolator")
	})
}

func TestTasksOfOneLaunchAreJudgedInTurn(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		offer := f.offer()
		most := using(scalar("cpus", 3), scalar("mem", 96))
		f.accept(offer, calls.OpLaunch(task(offer, "first", serve, most), task(offer, "second", serve, most)))
		f.expect("second", "ERROR/TASK_INVALID from MASTER")
		f.expect("first", "STARTING", "RUNNING")

		f.launch("first", serve)
		contains(t, message(f.expect("first", "ERROR/TASK_INVALID from MASTER")), "Task has duplicate ID")
		f.reconcile("first", "")
		f.expect("first", "RUNNING/RECONCILIATION from MASTER")
		f.run("the-rest", serve, using(scalar("cpus", 1), scalar("mem", 4000)))
	})
}

func TestReconciliation(t *testing.T) {
	conform(t, setup{}, func(t *testing.T, c cluster) {
		f := subscribe(t, c)
		agent := c.agentID(0)
		f.send(calls.Reconcile())
		f.never(ofType(scheduler.Event_UPDATE))

		f.run("held", serve)
		f.run("ended", finish)
		f.expect("ended", "FINISHED")
		for _, row := range []struct{ task, agent, state, message string }{
			{"held", agent, "RUNNING", "Latest task state"},
			{"held", "", "RUNNING", "Latest task state"},
			{"held", "other", "RUNNING", "Latest task state"},
			{"ended", agent, "GONE", "Task is unknown to the agent"},
			{"stranger", agent, "GONE", "Task is unknown to the agent"},
			{"stranger", "", "UNKNOWN", "Task is unknown"},
			{"stranger", "other", "UNKNOWN", "Task is unknown"},
		} {
			f.reconcile(row.task, row.agent)
			equal(t, "message", message(f.expect(row.task, row.state+"/RECONCILIATION from MASTER")), "Reconciliation: "+row.message)
		}
		f.send(calls.Reconcile())
		f.expect("held", "RUNNING/RECONCILIATION from MASTER")
		f.never(f.about("ended"))
	})
}
