package command

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/ekiden-mesos/ekiden/internal/dns"
	"github.com/ekiden-mesos/ekiden/internal/node"
)

// dnsFlags say where a member answers for the names of apps and pods.
type dnsFlags struct {
	Port    port    `name:"dns_port" default:"0" help:"Port on which to answer DNS queries, over UDP and TCP; 0 answers none."`
	Address string  `name:"dns_address" default:"127.0.0.1" help:"Address for DNS. Whoever reaches it can look up every app."`
	Domain  string  `name:"dns_domain" default:"mesos" help:"What the names end in, after the framework's name."`
	TTL     seconds `name:"dns_ttl" default:"2" help:"Seconds for which an answer may be kept. It should be shorter than the drain."`
}

// attach has the member answer queries, if it is to. The caller calls stop once it has ended.
func (f *dnsFlags) attach(m *member) (stop func(), err error) {
	if f.Port == 0 {
		return func() {}, nil
	}
	server, err := dns.New(dns.Config{Framework: m.Scheduler.FrameworkName, Domain: f.Domain, TTL: f.TTL.Duration()})
	if err != nil {
		return nil, badFlagf("--framework_name and --dns_domain: %v", err)
	}
	sockets, err := dns.Listen(net.JoinHostPort(f.Address, strconv.Itoa(int(f.Port))))
	if err != nil {
		return nil, fmt.Errorf("%w: %w; change --dns_port or --dns_address", errCannotListen, err)
	}
	m.Duties = append(m.Duties, func(ctx context.Context, n *node.Node) error {
		m.Log.Info("answering DNS queries", "address", sockets.TCP.Addr().String(), "zone", server.Zone())
		return server.Serve(ctx, sockets, n.Views)
	})
	return sockets.Close, nil
}
