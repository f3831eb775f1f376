package ha

import (
	"fmt"
	"testing"

	"github.com/miekg/dns"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

func TestDNSOutlastsTheLeaderAndZooKeeper(t *testing.T) {
	t.Parallel()
	port, err := zkrig.FreePort()
	must(t, err)
	zooKeeper, path := zkrig.Shared(t), zkrig.FreshPath()
	options := noderig.Options{Master: simulate(t, 2).masters(), ZK: zooKeeper.URL(path)}
	leader, link := noderig.Start(t, options), zooKeeper.Proxy(t)
	options.ZK, options.Args = link.URL(path), []string{"--dns_port", fmt.Sprint(port)}
	standby := noderig.Start(t, options)
	answers := func(network string) func() bool {
		return func() bool {
			query := new(dns.Msg).SetQuestion("_web-shop._tcp.marathon.mesos.", dns.TypeSRV)
			reply, _, err := (&dns.Client{Net: network}).Exchange(query, fmt.Sprint("127.0.0.1:", port))
			return err == nil && len(reply.Answer) == 3
		}
	}
	leader.Deploy(t, "/shop/web", `{"cmd":"sleep 600","cpus":0.01,"instances":3}`)
	noderig.Eventually(t, "the standby answers", answers("udp"))

	link.Partition()
	link.Cut()
	leader.Kill()
	noderig.Eventually(t, "its API has given up", func() bool { return standby.Read("/v2/apps", nil) != nil })
	noderig.Eventually(t, "it answers over UDP", answers("udp"))
	noderig.Eventually(t, "it answers over TCP", answers("tcp"))
	if !standby.Running() {
		t.Error("the standby has exited")
	}
}
