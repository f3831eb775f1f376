package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	mesoslib "github.com/mesos/mesos-go/api/v1/lib"
	mesos "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func wantUntouched(t *testing.T, c *probedCluster, tasks int) {
	t.Helper()
	if stats := c.Stats(); stats.Launched != tasks || stats.Running != tasks || stats.Calls[mesos.Call_KILL] > 0 {
		t.Fatalf("want %d tasks and no kill; the master counted %+v", tasks, stats)
	}
}

func TestBlindMemberKillsNothing(t *testing.T) {
	for name, index := range map[string]int{"leader": 0, "standby": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProbedCluster(t, 4)
			group := noderig.StartGroup(t, 3, c.options)
			leader, blind := group[0], group[index]
			owners := awaitOwners(t, leader, group[1:]...)
			if !slices.Contains(owners[:], blind.Addr) {
				t.Skip("these addresses hash no shard to the leader")
			}
			id := owners.appOf(blind, "/web")
			// One failure is enough to kill, so only the second opinion saves the tasks.
			leader.Deploy(t, id, strings.Replace(c.app(id, 3, 1, 30, `"constraints": [["hostname", "UNIQUE"]], `), `Failures": 2`, `Failures": 1`, 1))
			tasks := awaitAlive(t, leader, id, 3)

			c.answerWith(hangUp, func(v visit) bool { return v.member == blind.Addr })
			awaitBlame(t, leader, blind)
			owners = awaitOwners(t, leader, group[1:].Without(blind)...)
			c.awaitProbedOnlyByOwners(t, owners, []string{id})
			awaitAlive(t, leader, id, 3)
			wantUntouched(t, c, 3)

			sick := tasks[0]
			c.answerWith(hangUp, func(v visit) bool { return v.member == blind.Addr || v.host == sick.Host })
			noderig.Eventually(t, "the unhealthy task is gone", func() bool {
				now, err := leader.Tasks(id)
				return err == nil && !slices.Contains(noderig.IDs(now), sick.ID)
			})
			now := noderig.IDs(awaitAlive(t, leader, id, 3))
			if !slices.Contains(now, tasks[1].ID) || !slices.Contains(now, tasks[2].ID) {
				t.Errorf("the tasks went from %v to %v", noderig.IDs(tasks), now)
			}
		})
	}
}

func TestLeaderKilledBetweenIssueAndClaim(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 4, "--zk_session_timeout", "6000")
	group := noderig.StartGroup(t, 2, c.options)
	apps := c.deployMany(t, group[0], 40, 1, 1, 120)

	// The newcomer cannot claim until its first probes end.
	c.answerWith(holdOn, func(v visit) bool { return v.member != group[0].Addr && v.member != group[1].Addr })
	newcomer := noderig.Start(t, c.options)
	var issued wire.Token
	noderig.Eventually(t, "the newcomer is held up in a first round", func() bool {
		for v := range c.takeVisits() {
			for _, token := range assignmentsOf(t, group[0]).Tokens {
				if v.member == newcomer.Addr && token.Member == v.member && token.Action == "start" && token.Shard == state.ShardOf(v.path) {
					issued = token
				}
			}
		}
		return issued.Member != ""
	})
	group[0].Kill()

	leader := noderig.Group{group[1], newcomer}.Leader(t)
	noderig.Eventually(t, "the old term's tokens are superseded", func() bool {
		a := assignmentsOf(t, leader)
		return a.Shards[issued.Shard].Generation > issued.Generation &&
			!slices.ContainsFunc(a.Tokens, func(token wire.Token) bool { return token.Term <= issued.Term })
	})
	c.release()
	c.awaitProbedOnlyByOwners(t, awaitOwners(t, leader, newcomer), apps)
	wantUntouched(t, c, len(apps))
}

func TestNoTokenOutlivesChurn(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 4)
	group := noderig.StartGroup(t, 3, c.options)
	for round := range 100 {
		// Each member in turn, whatever its role, leaves for half of ten rounds.
		leaver := group[round/10%len(group)]
		leader, id := group.Leader(t), fmt.Sprint("/app-", round)
		leader.Must(t, http.MethodPost, "/v2/apps", c.app(id, 2, 1, 30, ""))
		switch round % 10 {
		case 2:
			leaver.Stop(t)
		case 7:
			leaver.Restart(t)
		}
		if leader = group.Leader(t); round%3 == 0 {
			leader.AwaitDeployments(t)
		}
		leader.Must(t, http.MethodDelete, "/v2/apps"+id+"?force=true", "")
	}

	leader := group.Leader(t)
	leader.AwaitDeployments(t)
	awaitOwners(t, leader, group.Without(leader)...)
	noderig.Eventually(t, "no task and no check is left", func() bool {
		return c.Stats().Running == 0 && !slices.ContainsFunc(group, func(m *noderig.Member) bool { return m.Metric("ekiden_probe_checks") != 0 })
	})
	if a := assignmentsOf(t, leader); len(a.Tokens)+len(a.Revoked) > 0 {
		t.Errorf("tokens %+v, revoked %+v", a.Tokens, a.Revoked)
	}
}

func TestMemberMovesOnlyItsShare(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 4)
	group := noderig.StartGroup(t, 2, c.options)
	leader := group[0]
	apps := c.deployMany(t, leader, 40, 1, 1, 30)
	// wantMoves also fails if a shard that keeps its owner is issued again.
	wantMoves := func(change func() shardOwners, allowed func(from, to string) bool) {
		t.Helper()
		before := assignmentsOf(t, leader).Shards
		c.awaitProbedOnlyByOwners(t, change(), apps)
		for n, shard := range assignmentsOf(t, leader).Shards {
			if shard != before[n] && !allowed(before[n].Member, shard.Member) {
				t.Errorf("%+v became %+v", before[n], shard)
			}
		}
	}
	awaitOwners(t, leader, group[1])

	var newcomer *noderig.Member
	wantMoves(func() shardOwners {
		newcomer = noderig.Start(t, c.options)
		return awaitOwners(t, leader, group[1], newcomer)
	}, func(_, to string) bool { return to == newcomer.Addr })
	wantMoves(func() shardOwners {
		group[1].Stop(t)
		return awaitOwners(t, leader, newcomer)
	}, func(from, _ string) bool { return from == group[1].Addr })
	wantUntouched(t, c, len(apps))
}

func TestDisabledTokensKeepEveryProbeOnTheLeader(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 4, "--disable_assignment_tokens")
	group := noderig.StartGroup(t, 2, c.options)
	apps := c.deployMany(t, group[0], 20, 1, 1, 30)
	c.awaitProbedOnlyByOwners(t, awaitOwners(t, group[0]), apps)
	if probes := group[1].Metric(`ekiden_probes_total{result="passed"}`); probes != 0 {
		t.Errorf("the standby ran %v probes", probes)
	}
}

func TestLoneMemberGatesADeploymentOnHealthAndReadiness(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 1)
	c.options.ZK = ""
	m := noderig.Start(t, c.options)
	c.answerWith(http.StatusServiceUnavailable, func(visit) bool { return true })
	deployment := m.Must(t, http.MethodPost, "/v2/apps", fmt.Sprintf(`{"id": "/web", "cmd": "serve",
		"requirePorts": true, "portDefinitions": [{"port": %d, "name": "api"}], "healthChecks": [{"path": "/health"}],
		"readinessChecks": [{"portName": "api", "path": "/ready", "intervalSeconds": 2, "timeoutSeconds": 1}]}`, c.port)).Header.Get("Marathon-Deployment-Id")
	host := m.AwaitRunning(t, "/web", 1)[0].Host
	for _, kind := range []string{"health", "readiness"} {
		if wait := awaitWait(t, m, deployment, kind); wait.Host != host || wait.Since == 0 {
			t.Errorf("the deployment waits for %+v", wait)
		}
		c.answerWith(http.StatusServiceUnavailable, func(v visit) bool { return v.path == "/ready" })
	}
	c.release()
	m.AwaitDeployments(t)
	wantUntouched(t, c, 1)
}

func TestStalledDeploymentNamesItsHost(t *testing.T) {
	t.Parallel()
	c := newProbedCluster(t, 1, "--deployment_stall_timeout", "500")
	c.options.ZK = ""
	c.Do(func(m *model.Master) {
		m.SetBehave(func(*mesoslib.TaskInfo) model.Behaviour { return model.Behaviour{LoseKills: 1000} })
	})
	c.answerWith(http.StatusServiceUnavailable, func(v visit) bool { return v.path == "/sick" })
	m, host := noderig.Start(t, c.options), c.Agents()[0].Hostname
	m.Deploy(t, "/stubborn", sleeper(1))
	for _, stall := range []struct{ method, id, body, wait, notice, host string }{
		{http.MethodDelete, "/stubborn", "", "kill", "kill_ignored", host},
		{http.MethodPut, "/sick", `{"cmd": "serve", "portDefinitions": [], "healthChecks": [{"path": "/sick", "port": ` + fmt.Sprint(c.port) + `}]}`, "health", "instance_stalled", host},
		{http.MethodPut, "/huge", `{"cmd": "serve", "cpus": 1000}`, "offer", "no_fitting_offer", ""},
	} {
		deployment := m.Must(t, stall.method, "/v2/apps"+stall.id, stall.body).Header.Get("Marathon-Deployment-Id")
		if wait := awaitWait(t, m, deployment, stall.wait); wait.Host != stall.host || wait.Since == 0 {
			t.Errorf("the deployment waits for %+v", wait)
		}
		noderig.Eventually(t, "the log and a metric say "+stall.notice, func() bool {
			return m.Metric(fmt.Sprintf(`ekiden_notices_total{host=%q,kind=%q}`, stall.host, stall.notice)) > 0 &&
				slices.ContainsFunc(strings.Split(m.Log(), "\n"), func(line string) bool {
					return strings.Contains(line, strings.ReplaceAll(stall.notice, "_", " ")) && strings.Contains(line, stall.host)
				})
		})
	}
}

func TestSimulatedTasksPassTheirChecks(t *testing.T) {
	t.Parallel()
	dev := noderig.Start(t, noderig.Options{Args: []string{"--simulate"}})
	dev.Deploy(t, "/web", `{"cmd": "serve", "instances": 2, "healthChecks": [{"protocol": "HTTPS"}],
		"portDefinitions": [{"port": 0, "name": "http-api"}], "readinessChecks": [{}]}`)
	awaitAlive(t, dev, "/web", 2)
}

// BenchmarkSharedProbes has three members probe 10,000 tasks every 5 s over real
// sockets. An operation is one such interval; try -benchtime 12x.
func BenchmarkSharedProbes(b *testing.B) {
	const apps, instances, interval = 500, 20, 5
	c := newProbedCluster(b, 40)
	group := noderig.StartGroup(b, 3, c.options)
	awaitOwners(b, group[0], group[1:]...)
	c.deployMany(b, group[0], apps, instances, interval, 20)
	sum := func(sample string) (total float64) {
		for _, m := range group {
			total += m.Metric(sample)
		}
		return total
	}
	// A check's second probe comes early, and from then on they are regular.
	time.Sleep(interval * time.Second)
	written, cpu := group[0].Metric("ekiden_commit_bytes_total"), sum("process_cpu_seconds_total")
	c.takeVisits()
	for b.Loop() {
		time.Sleep(interval * time.Second)
	}

	var probes, byLeader float64
	for v, n := range c.takeVisits() {
		if probes += float64(n); v.member == group[0].Addr {
			byLeader += float64(n)
		}
	}
	missed := sum("ekiden_probe_missed_rounds_total")
	b.ReportMetric(probes/b.Elapsed().Seconds(), "probes/s")
	b.ReportMetric(byLeader/probes, "leader-share")
	b.ReportMetric(missed, "missed-rounds")
	b.ReportMetric(group[0].Metric("ekiden_commit_bytes_total")-written, "journal-bytes")
	b.ReportMetric((sum("process_cpu_seconds_total")-cpu)/probes*1e6, "cpu-µs/probe")
	if due := apps * instances * b.Elapsed().Seconds() / interval; missed != 0 || probes < 0.95*due || byLeader > probes/3 || c.Stats().Launched != apps*instances {
		b.Errorf("%v of %.0f probes, %v by the leader, %v missed rounds, %d launches", probes, due, byLeader, missed, c.Stats().Launched)
	}
}
