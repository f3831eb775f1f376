package dns

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/miekg/dns"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// cluster is records, and a server that is shown each change to them.
type cluster struct {
	*Server
	t       testing.TB
	records *state.State
	version spec.Version
	// names is what the resolver knows.
	names map[string]string
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{t: t, records: state.New(), names: map[string]string{}}
	var err error
	c.Server, err = New(Config{Framework: "marathon", Domain: "mesos", TTL: 2 * time.Second, Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
		if address, ok := c.names[host]; ok {
			return []netip.Addr{netip.MustParseAddr(address)}, nil
		}
		return nil, errors.New("no such host")
	}})
	if err != nil {
		t.Fatal(err)
	}
	c.put()
	return c
}

func (c *cluster) put(records ...state.Record) {
	for _, record := range records {
		c.records.Apply(state.Change{Record: record})
	}
	c.Show(c.records.Freeze())
}

func (c *cluster) app(id, fields string) *spec.Run {
	run, _, err := marathon.ParseApp([]byte(`{"cmd":"serve"`+fields+`}`), id, nil, marathon.Options{})
	return c.define(run, err)
}

func (c *cluster) define(run *spec.Run, err error) *spec.Run {
	if err != nil {
		c.t.Fatal(err)
	}
	c.version++
	run = run.At(c.version, c.version, c.version)
	c.put((*state.Definition)(run), &state.Service{ID: run.ID, Spec: c.version, Target: c.version}, &state.Group{ID: spec.Root, Version: c.version})
	return run
}

// running returns an instance that is not stored yet.
func running(run *spec.Run, index int, host string, ports ...int) *state.Instance {
	i := &state.Instance{
		ID: spec.InstanceID(run.ID, [16]byte{byte(index), byte(index >> 8), byte(index >> 16)}), RunID: run.ID,
		Version: run.Version, Config: run.ConfigVersion, Index: index, Host: host, Ports: ports,
	}
	for _, container := range run.Containers {
		i.Tasks = append(i.Tasks, state.Task{ID: spec.TaskID(i.ID, container, 1), State: mesos.TASK_RUNNING})
	}
	return i
}

func with(i *state.Instance, change func(*state.Instance)) *state.Instance {
	i = i.Clone()
	change(i)
	return i
}

func question(name string, kind uint16) *dns.Msg { return new(dns.Msg).SetQuestion(name+".", kind) }

// told sums up a reply: its sorted addresses, each with its port if it is behind an SRV record, or else its code.
func told(reply *dns.Msg) string {
	var said []string
	for _, record := range reply.Answer {
		srv, ok := record.(*dns.SRV)
		if !ok {
			said = append(said, dns.Field(record, 1))
			continue
		}
		for _, extra := range reply.Extra {
			if extra.Header().Name == srv.Target {
				said = append(said, net.JoinHostPort(dns.Field(extra, 1), fmt.Sprint(srv.Port)))
			}
		}
	}
	if slices.Sort(said); len(reply.Answer) == 0 {
		return dns.RcodeToString[reply.Rcode]
	}
	return strings.Join(said, " ")
}

// want takes lines of a type, a name and what it is told.
func (c *cluster) want(lines ...string) {
	c.t.Helper()
	for _, line := range lines {
		words := strings.SplitN(line, " ", 3)
		reply := c.Answer(question(words[1], dns.StringToType[words[0]]), true)
		if _, err := reply.Pack(); err != nil || told(reply) != words[2] || reply.RecursionAvailable {
			c.t.Errorf("want %s, got %s (%v)", line, told(reply), err)
		}
	}
}

func TestNames(t *testing.T) {
	c := newCluster(t)
	web := c.app("/shop/web", `,"portDefinitions":[{"name":"http"},{"name":"stats","protocol":"udp,tcp"}]`)
	c.put(running(web, 0, "127.0.0.2", 31000, 31001), running(web, 1, "127.0.0.2", 31002, 31003), running(web, 2, "::1", 31004, 31005))
	c.app("/idle", "")
	c.want(
		"A web-shop.marathon.mesos 127.0.0.2",
		"A WEB-shop.Marathon.MESOS 127.0.0.2",
		"A web.shop.marathon.mesos 127.0.0.2",
		"A web-shop.marathon.slave.mesos 127.0.0.2",
		"AAAA web-shop.marathon.mesos ::1",
		"SRV _http._web-shop._tcp.marathon.mesos 127.0.0.2:31000 127.0.0.2:31002 [::1]:31004",
		"SRV _http._web.shop._tcp.marathon.mesos 127.0.0.2:31000 127.0.0.2:31002 [::1]:31004",
		"SRV _web-shop._udp.marathon.mesos 127.0.0.2:31001 127.0.0.2:31003 [::1]:31005",
		"SRV _web-shop._tcp.marathon.mesos 127.0.0.2:31000 127.0.0.2:31001 127.0.0.2:31002 127.0.0.2:31003 [::1]:31004 [::1]:31005",
		// A resolver takes NXDOMAIN for all below a name, so only a name that leads nowhere gets it.
		"A idle.marathon.mesos NOERROR", "SRV _idle._tcp.marathon.mesos NOERROR", "MX web-shop.marathon.mesos NOERROR",
		"A shop.marathon.mesos NOERROR", "A _tcp.marathon.mesos NOERROR", "A shop._tcp.marathon.mesos NOERROR", "A marathon.mesos NOERROR",
		"A none.marathon.mesos NXDOMAIN", "A none.web-shop.marathon.mesos NXDOMAIN", "SRV _none._tcp.marathon.mesos NXDOMAIN", "A _.marathon.mesos NXDOMAIN",
		"SOA marathon.mesos marathon.mesos.",
		"A leader.mesos REFUSED", "A localhost REFUSED", "A xmarathon.mesos REFUSED", "AXFR marathon.mesos REFUSED", "IXFR marathon.mesos REFUSED",
	)
}

func TestNetworksAndPods(t *testing.T) {
	c := newCluster(t)
	mappings := `,"container":{"type":"MESOS","portMappings":[{"containerPort":80,"hostPort":0},{"containerPort":81}]}`
	own := func(i *state.Instance) { i.Tasks[0].IPs = []string{"127.9.0.1"} }
	c.put(with(running(c.app("/bridged", `,"networks":[{"mode":"container/bridge"}]`+mappings), 0, "127.0.0.2", 31000, 0), own))
	c.put(with(running(c.app("/overlaid", `,"networks":[{"mode":"container","name":"n"}]`+mappings), 0, "127.0.0.2", 31001, 0), own))
	pod, _, err := marathon.ParsePod([]byte(`{"id":"/shop/pod","containers":[
		{"name":"a","resources":{"cpus":1,"mem":32},"exec":{"command":{"shell":"serve"}},"endpoints":[{"name":"api","hostPort":0}]},
		{"name":"b","resources":{"cpus":1,"mem":32},"exec":{"command":{"shell":"serve"}},"endpoints":[{"name":"admin","hostPort":0}]}]}`), "", marathon.Options{})
	c.put(running(c.define(pod, err), 0, "127.0.0.3", 31002, 31003))
	c.want(
		"SRV _bridged._tcp.marathon.mesos 127.0.0.2:31000",
		"SRV _overlaid._tcp.marathon.mesos 127.9.0.1:80 127.9.0.1:81",
		"SRV _overlaid._tcp.marathon.slave.mesos 127.0.0.2:31001",
		"A overlaid.marathon.mesos 127.9.0.1",
		"SRV _admin._pod-shop._tcp.marathon.mesos 127.0.0.3:31003",
		"A pod-shop.marathon.mesos 127.0.0.3",
	)
}

func TestOnlyGoodInstancesAreGiven(t *testing.T) {
	c := newCluster(t)
	web := c.app("/web", "")
	good := running(web, 0, "127.0.0.2", 1)
	sick := func(i *state.Instance) { i.Probes = []state.Health{{Failures: 1}} }
	draining := with(running(web, 1, "127.0.0.3", 1), func(i *state.Instance) { i.Kill = new(state.Kill) })
	c.put(good, draining, with(running(web, 2, "127.0.0.4", 1), sick),
		with(running(web, 3, "127.0.0.5", 1), func(i *state.Instance) { i.Readiness = new(state.Readiness) }),
		with(running(web, 4, "127.0.0.6", 1), func(i *state.Instance) { i.Probes = make([]state.Health, 1) }),
		with(running(web, 5, "127.0.0.7", 1), func(i *state.Instance) { i.Tasks[0].State = mesos.TASK_STAGING }),
		with(running(web, 6, "127.0.0.8", 1), func(i *state.Instance) { i.Tasks[0].State = mesos.TASK_UNREACHABLE }))
	c.want("A web.marathon.mesos 127.0.0.2", "SRV _web._tcp.marathon.mesos 127.0.0.2:1", "A "+targetLabel(draining.ID)+".web.marathon.mesos 127.0.0.3")
	c.put(with(good, sick))
	c.want("A web.marathon.mesos 127.0.0.2 127.0.0.4 127.0.0.5 127.0.0.6")
}

func TestAJobIsNeverGiven(t *testing.T) {
	c := newCluster(t)
	c.put(running(c.app("/migrate", `,"labels":{"ekiden.mode":"job"}`), 0, "127.0.0.2", 1))
	c.want("A migrate.marathon.mesos NOERROR", "SRV _migrate._tcp.marathon.mesos NOERROR")
}

func TestANameIsNeverSharedBetweenApps(t *testing.T) {
	for _, ids := range [][2]string{{"/a-b/web", "/b/web-a"}, {"/b/web-a", "/a-b/web"}} {
		c := newCluster(t)
		for _, id := range ids {
			c.put(running(c.app(id, ""), 0, map[string]string{"/a-b/web": "127.0.0.2", "/b/web-a": "127.0.0.3"}[id], 1))
			c.Answer(question("web-a-b.marathon.mesos", dns.TypeA), true)
		}
		c.want("A web-a-b.marathon.mesos 127.0.0.2", "SRV _web-a.b._tcp.marathon.mesos 127.0.0.3:1")
	}
}

func TestAgentsWithNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		c.put(running(c.app("/web", ""), 0, "agent.localhost", 1))
		c.want("A web.marathon.mesos SERVFAIL")
		c.names["agent.localhost"] = "127.0.0.2"
		time.Sleep(keepFailure)
		c.want("A web.marathon.mesos 127.0.0.2")
		clear(c.names)
		time.Sleep(keepAddresses)
		c.want("A web.marathon.mesos 127.0.0.2")
		c.names["agent.localhost"] = "127.0.0.3"
		time.Sleep(keepAddresses)
		c.want("A web.marathon.mesos 127.0.0.3")
	})
}

func (c *cluster) fillApp(id string, instances int) {
	run := c.app(id, "")
	for n := range instances {
		c.records.Apply(state.Change{Record: running(run, n, fmt.Sprint("127.1.", n>>8&255, ".", n&255), 31000)})
	}
	c.put()
}

func TestLargeAnswers(t *testing.T) {
	c := newCluster(t)
	c.fillApp("/some", 6)
	c.fillApp("/many", 5000)
	for _, row := range []struct {
		name        string
		offered     uint16
		overTCP     bool
		least, most int
		truncated   bool
	}{
		{"some", 0, false, 6, 512, false},
		{"many", 0, false, 5, 512, true},
		{"many", 65000, false, 100, maxDatagram, true},
		{"many", 0, true, 800, dns.MaxMsgSize, false},
	} {
		query := question("_"+row.name+"._tcp.marathon.mesos", dns.TypeSRV)
		if row.offered > 0 {
			query.SetEdns0(row.offered, false)
		}
		reply := c.Answer(query, row.overTCP)
		if packed, err := reply.Pack(); err != nil || len(packed) > row.most || len(reply.Answer) < row.least || reply.Truncated != row.truncated {
			t.Errorf("%+v: %d records in %d bytes, truncated %v, %v", row, len(reply.Answer), len(packed), reply.Truncated, err)
		}
	}
	first := map[string]bool{}
	for range 300 {
		first[dns.Field(c.Answer(question("some.marathon.mesos", dns.TypeA), false).Answer[0], 1)] = true
	}
	if len(first) != 6 {
		t.Errorf("only %v come first", slices.Sorted(maps.Keys(first)))
	}
}

// serve returns the address at which the server answers until the test ends.
func serve(t testing.TB, s *Server) string {
	sockets, err := Listen("127.0.0.1:0")
	for tries := 0; err != nil && tries < 20; tries++ { // the port may be free for TCP alone
		sockets, err = Listen("127.0.0.1:0")
	}
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() {
		ended <- s.Serve(t.Context(), sockets, func(context.Context) iter.Seq[*state.View] { return slices.Values([]*state.View{}) })
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return sockets.TCP.Addr().String()
}

// Go's own resolver is the client, and must turn to TCP for an answer of this size.
func TestAResolverFindsEveryInstance(t *testing.T) {
	c := newCluster(t)
	c.fillApp("/shop/web", 200)
	address := serve(t, c.Server)
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	_, found, err := resolver.LookupSRV(t.Context(), "web-shop", "tcp", "marathon.mesos.")
	if err != nil || len(found) != 200 {
		t.Fatalf("%d records, %v", len(found), err)
	}
	if addresses, err := resolver.LookupHost(t.Context(), found[0].Target); err != nil || len(addresses) != 1 {
		t.Errorf("%s is %v, %v", found[0].Target, addresses, err)
	}
}

func TestAServerWithoutStateDoesNotDenyAName(t *testing.T) {
	c := newCluster(t)
	c.Show(nil)
	c.want("A web.marathon.mesos SERVFAIL")
}

func FuzzAnswer(f *testing.F) {
	c := newCluster(f)
	c.fillApp("/shop/web", 3)
	for _, name := range []string{"_web-shop._tcp.marathon.mesos", "a.web.shop.marathon.slave.mesos", "_._._.marathon.mesos"} {
		packed, _ := question(name, dns.TypeSRV).Pack()
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		if query := new(dns.Msg); query.Unpack(packed) == nil {
			if reply := c.Answer(query, false); reply.Id != query.Id || reply.Len() > maxDatagram {
				t.Errorf("%v\n%v", query, reply)
			}
		}
	})
}
