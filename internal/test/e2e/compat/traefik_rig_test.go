package compat

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// traefik is a real Traefik that routes every request to the app /web, but those for its own API.
// The two share an entry point, so they change to a new configuration at the same instant.
type traefik struct{ *noderig.Client }

// requireTraefik skips the test unless there is a Traefik with the Marathon provider.
func requireTraefik(t testing.TB) {
	t.Helper()
	if version := string(must(program(t, "traefik", "version").Output())(t)); !strings.Contains(version, " 2.") {
		t.Skipf("only Traefik 2 has a Marathon provider; `make tools` installs it. Found:\n%s", version)
	}
}

// startTraefik has Traefik watch the members, of which it uses the first that answers. Its password is a token that only reads.
func startTraefik(t testing.TB, throttle time.Duration, members ...*noderig.Member) *traefik {
	t.Helper()
	address := freeAddress(t)
	token := members[len(members)-1].CreateToken(t, "traefik-"+strings.TrimPrefix(address, "127.0.0.1:"), "/=read")
	output := daemon(t, program(t, "traefik",
		"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.traefik.address="+address, "--api.insecure", "--api.dashboard=false",
		"--providers.file.filename="+defaultCertificate(t), "--providers.file.watch=false",
		"--providers.providersThrottleDuration="+throttle.String(),
		"--providers.marathon.endpoint="+strings.Join(urlsOf(members...), ","),
		"--providers.marathon.basic.httpBasicAuthUser=traefik", "--providers.marathon.basic.httpBasicPassword="+token,
		"--providers.marathon.dialerTimeout=60s", "--providers.marathon.defaultRule=PathPrefix(`/`)"))
	t.Cleanup(func() {
		// Traefik outlives a panic in its provider, and only stops following changes.
		if strings.Contains(output(), "Error in Go routine") {
			t.Error("Traefik's provider panicked")
		}
	})
	return &traefik{noderig.NewClient(t, "http://"+address, "")}
}

// defaultCertificate returns a file of configuration that gives Traefik one. Without it Traefik
// makes an RSA key at every reload, which on a busy machine takes longer than a drain.
func defaultCertificate(t testing.TB) (path string) {
	key, template := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t), &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	config := fmt.Appendf(nil, "tls: {stores: {default: {defaultCertificate: {certFile: %q, keyFile: %q}}}}\n",
		encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))(t)))
	path = filepath.Join(t.TempDir(), "tls.yml")
	check(t, os.WriteFile(path, config, 0o600))
	return path
}

// backends returns the sorted host:port of the tasks that Traefik sends requests to.
func (p *traefik) backends() (addresses []string) {
	var service struct {
		LoadBalancer struct{ Servers []struct{ URL string } }
	}
	_ = p.Read("/api/http/services/web@marathon", &service) // there are none until it has started
	for _, server := range service.LoadBalancer.Servers {
		addresses = append(addresses, strings.TrimPrefix(server.URL, "http://"))
	}
	slices.Sort(addresses)
	return addresses
}

// awaitBackends waits until Traefik routes to exactly these tasks.
func (p *traefik) awaitBackends(t testing.TB, tasks []noderig.Task) {
	t.Helper()
	var want []string
	for _, task := range tasks {
		want = append(want, fmt.Sprint(task.Host, ":", task.Ports[0]))
	}
	slices.Sort(want)
	noderig.Eventually(t, fmt.Sprintf("Traefik routes to the %d tasks", len(want)), func() bool { return slices.Equal(p.backends(), want) })
}

// awaitSubscribers waits until n clients read the leader's events.
func awaitSubscribers(t testing.TB, leader *noderig.Member, n int) {
	t.Helper()
	noderig.Eventually(t, fmt.Sprint(n, " clients read events"), func() bool { return leader.Metric("ekiden_event_subscribers") == float64(n) })
}

// traffic is one user who sends a request through a load balancer every few milliseconds.
type traffic struct {
	// turn is held during a request.
	turn     sync.Mutex
	answers  map[string]int // by task id
	failures []string
	stop     func()
}

func startTraffic(t testing.TB, front *noderig.Client) *traffic {
	const pause, mostRequests = 5 * time.Millisecond, 100_000
	user, stopping, stopped := &traffic{answers: map[string]int{}}, make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for range mostRequests {
			user.request(front)
			select {
			case <-stopping:
				return
			case <-time.After(pause):
			}
		}
	}()
	user.stop = sync.OnceFunc(func() {
		close(stopping)
		<-stopped
	})
	t.Cleanup(user.stop)
	return user
}

func (u *traffic) request(front *noderig.Client) {
	u.turn.Lock()
	defer u.turn.Unlock()
	if response, err := front.Do(http.MethodGet, "/", ""); err != nil || response.Status != http.StatusOK {
		u.failures = append(u.failures, fmt.Sprint(response, " ", err))
	} else {
		u.answers[string(response.Body)]++
	}
}

// served returns how many requests each task has answered, once the one under way has ended.
func (u *traffic) served() map[string]int {
	u.turn.Lock()
	defer u.turn.Unlock()
	return maps.Clone(u.answers)
}

// awaitAnswers waits until each task has answered n more requests.
func (u *traffic) awaitAnswers(t testing.TB, tasks []noderig.Task, n int) {
	t.Helper()
	before := u.served()
	noderig.Eventually(t, "every task answers through the load balancer", func() bool {
		now := u.served()
		return !slices.ContainsFunc(tasks, func(task noderig.Task) bool { return now[task.ID] < before[task.ID]+n })
	})
}

// finish stops the traffic and returns its counts.
func (u *traffic) finish() (sent, failed int) {
	u.stop()
	for _, n := range u.answers {
		sent += n
	}
	return sent + len(u.failures), len(u.failures)
}

func (u *traffic) wantNoFailure(t *testing.T) {
	t.Helper()
	sent, failed := u.finish()
	t.Logf("%d of %d requests failed", failed, sent)
	if failed > 0 {
		t.Errorf("the first failure: %s", u.failures[0])
	}
}

// exitWhenIdle plays servers that shut down gracefully: a task that has been signalled
// exits once Traefik no longer sends it requests. It needs Behaviour.IgnoreTerm.
func exitWhenIdle(t testing.TB, f *farm, p *traefik, user *traffic) {
	t.Helper()
	for _, task := range f.Tasks() {
		if task.Kills == 0 {
			continue
		}
		if routed := p.backends(); len(routed) > 0 && !slices.Contains(routed, addressOf(task)) {
			user.served() // waits out a request that was routed earlier
			check(t, mesostest.Get(f.Cluster, func(m *model.Master) error { return m.ExitTask(task.ID, 0) }))
		}
	}
}

// routeLabel puts an app on the entry point of Traefik's API. It means nothing to Ekiden.
const routeLabel = `"traefik.http.routers.web.entrypoints": "traefik"`

// webApp rolls one instance at a time, and its health check's path names the version. drain may be empty.
func webApp(version string, instances int, drain string) string {
	labels := routeLabel
	if drain != "" {
		labels += fmt.Sprintf(`, "ekiden.drain": %q`, drain)
	}
	return fmt.Sprintf(`{"cmd": %q, "cpus": 0.1, "mem": 32, "instances": %d, "labels": {%s}, "healthChecks": [%s],
		"taskKillGracePeriodSeconds": 3600, "upgradeStrategy": {"minimumHealthCapacity": 1, "maximumOverCapacity": 0}}`,
		"serve "+version, instances, labels, probe("/health/"+version))
}

// plainWebApp has a health check, and the defaults for all else.
func plainWebApp(version string) string {
	return fmt.Sprintf(`{"cmd": %q, "cpus": 0.1, "mem": 32, "instances": 4, "labels": {%s}, "healthChecks": [%s]}`,
		"serve "+version, routeLabel, probe("/health/"+version))
}

// wayTo returns another address for a member. After cutOff, what the member sends there is lost.
func wayTo(t testing.TB, m *noderig.Member) (front *noderig.Member, cutOff func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	var cut atomic.Bool
	relay := func(client net.Conn) {
		defer client.Close()
		member, err := net.Dial("tcp", m.Addr)
		if err != nil {
			return
		}
		go func() {
			defer member.Close()
			_, _ = io.Copy(member, client) // it ends with either connection
		}()
		_, _ = io.Copy(lossyWriter{client, &cut}, member)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return &noderig.Member{Client: noderig.NewClient(t, "http://"+listener.Addr().String(), "")}, func() { cut.Store(true) }
}

type lossyWriter struct {
	io.Writer
	lose *atomic.Bool
}

func (w lossyWriter) Write(data []byte) (int, error) {
	if w.lose.Load() {
		return len(data), nil
	}
	return w.Writer.Write(data)
}
