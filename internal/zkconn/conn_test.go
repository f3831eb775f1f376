package zkconn

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

func TestMain(m *testing.M) { zkrig.Main(m) }

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func connect(t *testing.T, url string, cfg Config) *Conn {
	t.Helper()
	var err error
	cfg.URL, err = ParseURL(url)
	is(t, err, nil)
	cfg.Log = slog.New(slog.DiscardHandler)
	c, err := Open(cfg)
	is(t, err, nil)
	t.Cleanup(c.Close)
	return c
}

func session(t *testing.T, c *Conn) State {
	t.Helper()
	state, err := c.Await(patient(t))
	is(t, err, nil)
	return state
}

func TestCallsStayUnderThePathAndNameTheRefusedStep(t *testing.T) {
	ctx, url := patient(t), zkrig.Shared(t).URL(zkrig.FreshPath())
	c := connect(t, url+"/inner", Config{SessionTimeout: time.Hour})
	if state := session(t, c); state.Timeout != time.Minute {
		t.Errorf("the granted timeout reads as %v", state.Timeout)
	}
	_, created, err := c.WatchChildren(ctx, "")
	is(t, err, nil)
	is(t, c.Ensure(ctx, ""), nil)
	<-created
	versions, err := c.Multi(ctx, Create("/a", nil), Set("/a", []byte("x"), 0))
	if err != nil || versions[1] != 1 {
		t.Fatal(versions, err)
	}
	_, err = c.Multi(ctx, Create("/b", nil), Check("/a", 0), Delete("/a"))
	if refusal, ok := errors.AsType[*OpError](err); !ok || refusal.Index != 1 || !errors.Is(err, ErrBadVersion) {
		t.Fatalf("got %#v", err)
	}
	_, err = c.Multi(ctx, Create("/c", make([]byte, MaxRequestBytes)))
	is(t, err, ErrTooLarge)
	if names, err := connect(t, url, Config{}).Children(ctx, "/inner"); !slices.Equal(names, []string{"a"}) {
		t.Fatal(names, err)
	}
}

func TestALostReplyIsAnUnknownOutcome(t *testing.T) {
	ctx, proxy := patient(t), zkrig.Shared(t).Proxy(t)
	c := connect(t, proxy.URL(zkrig.FreshPath()), Config{SessionTimeout: time.Minute})
	is(t, c.Ensure(ctx, ""), nil)
	before := session(t, c)
	proxy.LoseReply("/applied")
	_, err := c.Multi(ctx, Create("/applied", nil))
	is(t, err, ErrUnknownOutcome)
	proxy.LoseRequest("/dropped")
	_, err = c.Multi(ctx, Create("/dropped", nil))
	is(t, err, ErrUnknownOutcome)
	if names, err := c.Children(ctx, ""); !slices.Equal(names, []string{"applied"}) || session(t, c).Session != before.Session {
		t.Fatal(names, err)
	}
}

func TestCloseEndsCallsAndGoroutinesWhileCutOff(t *testing.T) {
	server := zkrig.Shared(t)
	running := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, running) })
	proxy := server.Proxy(t)
	c := connect(t, proxy.URL("/ekiden"), Config{SessionTimeout: time.Second})
	state := session(t, c)
	proxy.Partition()
	ended := make(chan error)
	go func() { ended <- c.Sync(patient(t)) }()
	is(t, c.Hold(patient(t), state.Session), ErrSessionLost)
	c.Close()
	is(t, <-ended, ErrClosed)
}

func TestASilentOrForeignHostIsPassedOver(t *testing.T) {
	t.Parallel()
	server := zkrig.Shared(t)
	silent := server.Proxy(t)
	silent.Partition()
	web := webServer(t)
	awaitError(t, connect(t, "zk://"+web+"/ekiden", Config{}), "does not answer as ZooKeeper")
	byName := strings.Replace(server.Addrs()[0], "127.0.0.1", "localhost", 1)
	url := fmt.Sprintf("zk://%s,%s,%s/ekiden", silent.Addrs()[0], web, byName)
	var conns []*Conn
	for range 12 { // the order of hosts is random
		conns = append(conns, connect(t, url, Config{SessionTimeout: 10 * time.Second}))
	}
	ctx := patient(t) // the library alone would wait 67 s for the silent host
	for _, c := range conns {
		is(t, c.Sync(ctx), nil)
	}
}

func TestCredentialsGuardOurNodesAcrossSessions(t *testing.T) {
	t.Parallel()
	ctx, server, parent := patient(t), zkrig.Shared(t), zkrig.FreshPath()
	proxy := server.Proxy(t)
	as := func(digest, url string) string { return strings.Replace(url, "//", "//"+digest+"@", 1) + "/ekiden" }
	owner := connect(t, as("ekiden:s3cret", proxy.URL(parent)), Config{SessionTimeout: time.Second})
	is(t, owner.Ensure(ctx, ""), nil)
	if _, err := owner.Multi(ctx, Create("/a", nil)); err != nil {
		is(t, err, ErrUnknownOutcome) // the short session can lapse on a busy machine
		is(t, owner.Ensure(ctx, "/a"), nil)
	}
	_, err := connect(t, as("ekiden:mistyped", server.URL(parent)), Config{}).Get(ctx, "/a")
	is(t, err, ErrNoAuth)
	neighbour := connect(t, server.URL(parent), Config{})
	_, err = neighbour.Children(ctx, "/ekiden")
	is(t, err, ErrNoAuth)
	is(t, neighbour.Ensure(ctx, "/neighbour"), nil)

	proxy.Partition()
	for state, changed := owner.State(); state.Session != 0; state, changed = owner.State() {
		<-changed
	}
	proxy.Heal()
	_, err = owner.Get(ctx, "/a")
	is(t, err, nil)
	proxy.Cut()
	_, err = owner.Get(ctx, "/a")
	is(t, err, nil)
}

func TestAWipedServerIsJoinedAgain(t *testing.T) {
	t.Parallel()
	server := zkrig.Start(t, 1)
	c := connect(t, server.URL("/ekiden"), Config{SessionTimeout: time.Second})
	is(t, c.Ensure(patient(t), "/a/b/c"), nil)
	server.Wipe(t)
	server.Restart(t)
	_, err := c.Get(patient(t), "/a")
	is(t, err, ErrNoNode)
}

func TestTLSVerifiesTheServer(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	issuer.Close()
	key, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	is(t, err, nil)
	keyStore := filepath.Join(t.TempDir(), "server.pem")
	is(t, os.WriteFile(keyStore, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}),
	), 0o600), nil)
	port, err := zkrig.FreePort()
	is(t, err, nil)
	zkrig.StartWith(t, zkrig.Options{Config: []string{
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory", "ssl.clientAuth=none",
		"secureClientPortAddress=127.0.0.1", fmt.Sprint("secureClientPort=", port), "ssl.keyStore.location=" + keyStore,
	}})
	url := fmt.Sprintf("zk://127.0.0.1:%d/ekiden", port)
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	is(t, connect(t, url, Config{TLS: &tls.Config{RootCAs: roots}}).Ensure(patient(t), "/a"), nil)

	awaitError(t, connect(t, url, Config{TLS: &tls.Config{RootCAs: x509.NewCertPool()}}), "certificate")
}

// awaitError waits until Await gives the reason why there is no session.
func awaitError(t *testing.T, c *Conn, reason string) {
	t.Helper()
	for ctx := patient(t); ctx.Err() == nil; {
		briefly, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		_, err := c.Await(briefly)
		cancel()
		is(t, err, context.DeadlineExceeded)
		if strings.Contains(err.Error(), reason) {
			return
		}
	}
	t.Fatalf("Await never said %q", reason)
}

// webServer returns the address of a server that greets everyone in HTTP.
func webServer(t *testing.T) string {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			_, _ = conn.Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n"))
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
