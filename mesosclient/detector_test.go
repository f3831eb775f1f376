package mesosclient

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

func TestMasterInfo(t *testing.T) {
	const info = `{"address":{"hostname":"m1","ip":"10.0.0.1","port":5050},"capabilities":[{"type":"QUOTA_V2"}],"ip":16777226,"port":5050}`
	for _, row := range []struct {
		info   string
		secure bool
		want   string // empty if refused
	}{
		{info, false, "http://10.0.0.1:5050"},
		{info, true, "https://m1:5050"},
		{`{"address":{"ip":"::1","port":1}}`, true, "https://[::1]:1"},
		{`{"address":{"hostname":"m1","port":1}}`, false, "http://m1:1"},
		{`{"address":{"hostname":"m1"}}`, false, ""},
		{`{}`, false, ""},
		{`[`, false, ""},
	} {
		got := ""
		if master, err := parseMasterInfo([]byte(row.info), row.secure); err == nil {
			got = master.base()
		}
		if got != row.want {
			t.Errorf("%s: got %q, want %q", row.info, got, row.want)
		}
	}
}

// A registry plays the masters' part in ZooKeeper.
type registry struct {
	*zkconn.Conn
	t    *testing.T
	path string
}

func newRegistry(t *testing.T, ensemble *zkrig.Ensemble) registry {
	path := zkrig.FreshPath()
	address, err := zkconn.ParseURL(ensemble.URL(path))
	must(t, err)
	conn, err := zkconn.Open(zkconn.Config{URL: address, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(conn.Close)
	return registry{conn, t, path}
}

func masterNode(number int) string { return fmt.Sprintf("/%s%010d", masterNodePrefix, number) }

func (r registry) join(number int, address string) {
	ip, port, _ := net.SplitHostPort(address)
	must(r.t, r.Ensure(testContext(r.t), "/log_replicas"))
	_, err := r.Multi(testContext(r.t), zkconn.Create(masterNode(number), fmt.Appendf(nil, `{"address":{"ip":%q,"port":%s}}`, ip, port)))
	must(r.t, err)
}

func (r registry) leave(number int) {
	_, err := r.Multi(testContext(r.t), zkconn.Delete(masterNode(number)))
	must(r.t, err)
}

func knows(t *testing.T, client *Client, masters int) {
	eventually(t, "the masters are known", func() bool {
		known, _, _ := client.masters.lookup(testContext(t))
		return len(known) == masters
	})
}

func TestDetector(t *testing.T) {
	ensemble := zkrig.Start(t, 1)
	silent := script{subscribe: func(p *peer) { p.subscribed(3600) }}

	t.Run("only a change of leader ends the subscription", func(t *testing.T) {
		masters, first, second := newRegistry(t, ensemble), silent.start(t), silent.start(t)
		masters.join(9, first)
		masters.join(10, deadAddress(t))
		client := newClient(t, Config{Master: ensemble.URL(masters.path), ConnectTimeout: patience})
		sub := open(t, client)
		masters.leave(10)
		knows(t, client, 1)
		masters.join(11, second)
		knows(t, client, 2)
		must(t, sub.Do(testContext(t), numbered(1)))

		masters.leave(9)
		wantError(t, wantEnd(t, sub), ErrMasterChanged)
		if next := open(t, client); sub.Master() != "http://"+first || next.Master() != "http://"+second {
			t.Errorf("subscribed to %s, then %s", sub.Master(), next.Master())
		}
	})

	t.Run("a SUBSCRIBE to a frozen leader is given up when another leads", func(t *testing.T) {
		masters, asked := newRegistry(t, ensemble), make(chan struct{})
		masters.join(1, script{subscribe: func(*peer) { close(asked) }}.start(t))
		masters.join(2, silent.start(t))
		client := newClient(t, Config{Master: ensemble.URL(masters.path), ConnectTimeout: time.Hour})
		ctx, result := testContext(t), make(chan error, 1)
		go func() {
			result <- client.Run(ctx, plainSubscribe, func(context.Context, *Subscription) error { return nil })
		}()
		<-asked
		masters.leave(1)
		must(t, <-result)
	})

	t.Run("an empty path is named, and watched", func(t *testing.T) {
		masters := newRegistry(t, ensemble)
		client := newClient(t, Config{Master: ensemble.URL(masters.path), ConnectTimeout: patience})
		_, err := client.Subscribe(testContext(t), subscribeCall())
		wantError(t, err, ErrNoMaster)
		if !strings.Contains(err.Error(), masters.path+": no master is registered") {
			t.Errorf("got %v", err)
		}
		masters.join(1, silent.start(t))
		knows(t, client, 1)
	})

	t.Run("losing ZooKeeper loses neither the subscription nor the masters", func(t *testing.T) {
		masters, proxy := newRegistry(t, ensemble), ensemble.Proxy(t)
		masters.join(1, silent.start(t))
		client := newClient(t, Config{Master: proxy.URL(masters.path), ConnectTimeout: patience})
		sub := open(t, client)
		proxy.Partition()
		proxy.Cut()
		eventually(t, "the loss is noticed", func() bool {
			state, _ := client.masters.(*detector).conn.State()
			return !state.Connected
		})
		must(t, sub.Do(testContext(t), numbered(1)))
		open(t, client)

		masters.leave(1)
		proxy.Heal()
		wantError(t, wantEnd(t, sub), ErrMasterChanged)
	})

	t.Run("a silent ZooKeeper is named without its password", func(t *testing.T) {
		proxy := ensemble.Proxy(t)
		proxy.Partition()
		client := newClient(t, Config{Master: "zk://alice:hunter2@" + proxy.Addrs()[0] + "/mesos", ConnectTimeout: 50 * time.Millisecond})
		_, err := client.Subscribe(testContext(t), subscribeCall())
		wantError(t, err, ErrNoMaster)
		if !strings.Contains(err.Error(), proxy.Addrs()[0]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
		proxy.Heal()
	})
}
