package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

// BenchmarkSoak keeps 10,000 instances in churn for twenty minutes. Every second
// it rolls one app over, and replaces another with one of a new name. Every
// minute Mesos fails over, and every fourth the leader is stopped or killed, by turns.
// It prints a line a minute, from the leader at rest.
func BenchmarkSoak(b *testing.B) {
	const minutes = 20
	r, w := startRig(b, cluster{Agents: 500, CPUs: 16, RoundTrip: 2 * time.Millisecond}, 3), workload{apps: 100, instances: 100}
	r.launch(b, w)
	r.leader.AwaitDeployments(b)
	transient := workload{instances: 100, prefix: "transient"}
	r.leader.Deploy(b, transient.id(0), transient.app(0, "serve"))
	r.launched, r.running = r.launched+100, r.running+100

	fmt.Println("minute  launched  leader  heap-MB  goroutines  standby-heap-MB  znodes  zookeeper-MB")
	began, n := time.Now(), 0
	for minute := 1; minute <= minutes; minute++ {
		for pace := time.Tick(time.Second); time.Since(began) < time.Duration(minute)*time.Minute; <-pace {
			n++
			r.leader.Must(b, http.MethodPut, "/v2/apps"+w.id(n%w.apps), fmt.Sprintf(`{"cmd":"serve %d"}`, n))
			r.leader.Must(b, http.MethodPost, "/v2/apps", transient.app(n, "serve"))
			r.leader.Must(b, http.MethodDelete, "/v2/apps"+transient.id(n-1), "")
			r.leader.AwaitDeployments(b)
			r.launched += 200
		}
		launched, server := r.settled(b).Stats.Launched, r.zookeeper.Servers[0]
		if launched != r.launched {
			b.Fatalf("%d tasks were launched, and %d asked for", launched, r.launched)
		}
		var size float64
		_, err := fmt.Sscan(server.Stat("zk_approximate_data_size"), &size)
		must(b, err)
		fmt.Printf("%6d  %8d  %6s  %7.1f  %10.0f  %15.1f  %6s  %12.1f\n", minute, launched, r.leader.Addr[len("127.0.0.1:"):],
			liveHeap(b, r.leader)/1e6, r.leader.Metric("go_goroutines"), liveHeap(b, r.group.Without(r.leader)[0])/1e6, server.Stat("zk_znode_count"), size/1e6)

		subscriptions := r.leader.Metric("ekiden_mesos_subscriptions_total")
		r.master.control.Must(b, http.MethodPost, "/failover", "")
		if old := r.leader; minute%4 == 0 {
			if minute%8 == 0 {
				old.Kill()
			} else {
				old.Stop(b)
			}
			r.leader, subscriptions = r.group.Leader(b), 0
			old.Restart(b)
		}
		for r.leader.Metric("ekiden_mesos_subscriptions_total") == subscriptions {
			time.Sleep(50 * time.Millisecond)
		}
		r.leader.AwaitReconciled(b)
	}
}
