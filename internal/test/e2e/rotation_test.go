package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

// rotating is a member that speaks only HTTPS, with the files that it follows.
type rotating struct {
	*noderig.Member
	passwords, certificate, key, authorities string
}

// rotation is three such members, and clients that write and read through each without ever trying again.
type rotation struct {
	t       *testing.T
	members []rotating
	roots   *x509.CertPool
	// password is what the clients send.
	password atomic.Pointer[string]
	requests atomic.Int64
}

func replaceFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

func (r *rotation) start(zk, master string, authority *identity) {
	t, own := r.t, issue(r.t, authority)
	port, err := zkrig.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	m := rotating{passwords: writeFile(t, []byte("ops:old\n")), certificate: own.certificateFile(t), key: writeFile(t, own.keyPEM(t)), authorities: authority.certificateFile(t)}
	m.Member = noderig.Launch(t, noderig.Options{Master: master, ZK: zk, Args: []string{
		"--disable_http", "--https_port", strconv.Itoa(port), "--zk_session_timeout", "60000", "--zk_timeout", "60000",
		"--http_credentials_file", m.passwords, "--ssl_cert_file", m.certificate, "--ssl_key_file", m.key, "--ssl_ca_file", m.authorities,
	}})
	m.URL = fmt.Sprint("https://127.0.0.1:", port)
	m.Client = r.client(m, "ops:old")
	m.AwaitReady(t)
	r.members = append(r.members, m)
}

// client opens a connection for each request, so that each meets the certificate of the moment.
func (r *rotation) client(m rotating, credentials string) *noderig.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: r.roots}, DisableKeepAlives: true}
	return &noderig.Client{URL: m.URL, Credentials: credentials, HTTP: &http.Client{Timeout: noderig.Patience, Transport: transport}}
}

func (r *rotation) load(ctx context.Context, m rotating, app string) {
	for round := 0; ctx.Err() == nil; round++ {
		client := r.client(m, *r.password.Load())
		written, err := client.Do(http.MethodPut, app+"?force=true", fmt.Sprintf(`{"cmd": "serve %d", "instances": 0}`, round))
		if err != nil || written.Status/100 != 2 {
			r.t.Errorf("a write through %s: %v, %v", m.URL, written, err)
		} else if err := client.Read(app, nil); err != nil {
			r.t.Errorf("a read through %s: %v", m.URL, err)
		}
		r.requests.Add(2)
		time.Sleep(40 * time.Millisecond)
	}
}

// step changes the files of each member, the leader's last, and then waits until it shows on all.
func (r *rotation) step(what string, change func(rotating), done func(rotating) bool) {
	r.t.Helper()
	for _, m := range slices.Backward(r.members) {
		change(m)
	}
	noderig.Eventually(r.t, what, func() bool { return !slices.ContainsFunc(r.members, func(m rotating) bool { return !done(m) }) })
}

func (r *rotation) accepts(m rotating, credentials string) bool {
	return r.client(m, credentials).Read("/ekiden/v1/whoami", nil) == nil
}

func TestPasswordAndCertificateAreRotatedUnderLoad(t *testing.T) {
	t.Parallel()
	r, old, next := &rotation{t: t, roots: x509.NewCertPool()}, issue(t, nil), issue(t, nil)
	r.roots.AddCert(old.certificate)
	r.roots.AddCert(next.certificate)
	r.password.Store(new("ops:old"))
	zk, master := zkrig.Shared(t).URL(zkrig.FreshPath()), mesostest.New(t, mesostest.Config{Agents: 1}).URL()
	for range 3 {
		r.start(zk, master, old)
	}
	ctx, stop := context.WithTimeout(t.Context(), 5*noderig.Patience)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for i, m := range r.members {
		clients.Go(func() { r.load(ctx, m, fmt.Sprint("/v2/apps/via", i)) })
	}
	leader, standby := r.members[0], r.members[1]

	// A standby that has a password which the leader lacks passes writes on all the same.
	replaceFile(t, standby.passwords, []byte("ops:old\nops:new\n"))
	noderig.Eventually(t, "the standby has the new password", func() bool { return r.accepts(standby, "ops:new") })
	r.client(standby, "ops:new").Must(t, http.MethodPut, "/v2/apps/early", sleeper(0))
	if r.accepts(leader, "ops:new") {
		t.Error("the leader has the new password already")
	}
	r.step("every member has both passwords and both authorities", func(m rotating) {
		replaceFile(t, m.passwords, []byte("ops:old\nops:new\n"))
		replaceFile(t, m.authorities, slices.Concat(old.certificatePEM(), next.certificatePEM()))
	}, func(m rotating) bool {
		return r.accepts(m, "ops:new") && strings.Contains(m.Log(), "reloaded the certificate")
	})
	r.password.Store(new("ops:new"))

	// A certificate without its key is not taken, nor is an empty list of passwords.
	owns := map[string]*identity{}
	r.step("every member has kept what it had", func(m rotating) {
		owns[m.URL] = issue(t, next)
		replaceFile(t, m.certificate, owns[m.URL].certificatePEM())
		replaceFile(t, m.passwords, nil)
	}, func(m rotating) bool {
		return strings.Contains(m.Log(), "keeping the certificate") && strings.Contains(m.Log(), "keeping the list of passwords") && !r.accepts(m, "")
	})
	r.step("every member has only the new password and certificate", func(m rotating) {
		replaceFile(t, m.key, owns[m.URL].keyPEM(t))
		replaceFile(t, m.authorities, next.certificatePEM())
		replaceFile(t, m.passwords, []byte("ops:new\n"))
	}, func(m rotating) bool {
		response, err := r.client(m, "").HTTP.Get(m.URL + "/ping")
		return err == nil && response.Body.Close() == nil && response.TLS.PeerCertificates[0].Equal(owns[m.URL].certificate) && !r.accepts(m, "ops:old")
	})
	stop()
	clients.Wait()
	t.Logf("%d requests were made meanwhile", r.requests.Load())

	// With another leader the members have to connect anew, and so to trust the new authority.
	r.client(leader, "ops:new").Must(t, http.MethodDelete, "/v2/leader", "")
	leader.Wait(t)
	last := r.client(r.members[2], "ops:new")
	noderig.Eventually(t, "a standby reaches the next leader", func() bool { return last.Read("/v2/queue", nil) == nil })
	if trail := string(last.Must(t, http.MethodGet, "/ekiden/v1/audit?limit=1", "").Body); !strings.Contains(trail, `"caller":"user:ops","address":"127.0.0.1","request":"DELETE /v2/leader"`) {
		t.Errorf("the handover is not on record: %s", trail)
	}
}
