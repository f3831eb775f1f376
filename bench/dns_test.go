package bench

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

// BenchmarkDNS asks a standby about 100,000 instances of 5,000 apps.
func BenchmarkDNS(b *testing.B) {
	r, w := startRig(b, standard, 1), workload{apps: 5000, instances: 20}
	port, err := zkrig.FreePort()
	must(b, err)
	standby := noderig.Start(b, noderig.Options{Master: r.master.url, ZK: r.zookeeper.URL(zookeeperPath), Args: []string{"--dns_port", fmt.Sprint(port), "--profiling"}})
	r.launch(b, w)
	r.leader.AwaitDeployments(b)
	conn, err := net.Dial("udp", fmt.Sprint("127.0.0.1:", port))
	must(b, err)
	defer conn.Close()
	client := &dns.Conn{Conn: conn, UDPSize: 4096}
	query := func(n int, form string, kind uint16) *dns.Msg {
		group, app, _ := strings.Cut(w.id(n % w.apps)[1:], "/")
		return new(dns.Msg).SetQuestion(fmt.Sprintf(form+".marathon.mesos.", app+"-"+group), kind).SetEdns0(4096, false)
	}
	count := func(b *testing.B, n int) int {
		must(b, conn.SetDeadline(time.Now().Add(10*time.Second)))
		must(b, client.WriteMsg(query(n, "_%s._tcp", dns.TypeSRV)))
		reply, err := client.ReadMsg()
		must(b, err)
		return len(reply.Answer)
	}
	noderig.Eventually(b, "the standby has caught up", func() bool { return count(b, w.apps-1) == w.instances })

	for _, row := range []struct {
		form string
		kind uint16
	}{{"%s", dns.TypeA}, {"_%s._tcp", dns.TypeSRV}} {
		b.Run(dns.TypeToString[row.kind], func(b *testing.B) {
			const total, window = 200_000, 16
			packed := make([][]byte, w.apps)
			for n := range packed {
				packed[n], err = query(n, row.form, row.kind).Pack()
				must(b, err)
			}
			defer profile(b, standby, "profile?seconds=3")()
			must(b, conn.SetDeadline(time.Now().Add(2*time.Minute)))
			cpu, reply := cpuSeconds(b, standby.PID()), make([]byte, 4096)
			for n := range total + window {
				if n >= window {
					_, err = conn.Read(reply)
					must(b, err)
				}
				if n < total {
					_, err = conn.Write(packed[n%w.apps])
					must(b, err)
				}
			}
			report(b, total/(cpuSeconds(b, standby.PID())-cpu), "answers/cpu-s")
		})
	}
	b.Run("change", func(b *testing.B) {
		var samples []time.Duration
		for n := range 50 {
			began := time.Now()
			r.leader.Must(b, http.MethodPut, "/v2/apps"+w.id(n), `{"instances":19}`)
			for count(b, n) == w.instances && time.Since(began) < time.Minute {
				time.Sleep(time.Millisecond)
			}
			samples = append(samples, time.Since(began))
		}
		reportMillis(b, percentile(samples, 50), "request-to-answer-p50")
		reportMillis(b, percentile(samples, 100), "request-to-answer-worst")
	})
}
