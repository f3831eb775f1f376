// Package zkrig runs real ZooKeeper servers on loopback for tests, and a proxy
// that breaks the connections to them.
//
// It uses the jars of Debian's zookeeper package, or those in $ZK_CLASSPATH.
package zkrig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	debianJar = "/usr/share/java/zookeeper.jar"
	// debianExtras are what logging and TLS need and the jar's manifest leaves out.
	debianExtras = "/usr/share/java/slf4j-simple.jar:/usr/share/java/netty-codec.jar:/usr/share/java/netty-resolver.jar"
	startLimit   = 2 * time.Minute
)

// ErrNotInstalled means that Java or ZooKeeper is missing.
var ErrNotInstalled = errors.New("ZooKeeper is not installed: install Debian's zookeeper package or set ZK_CLASSPATH")

// Options describes an ensemble.
type Options struct {
	Servers int      // 1 if zero
	Config  []string // further lines of zoo.cfg, for every server
}

// Ensemble is one or more servers. They grant session timeouts from 400 ms to a
// minute, and expire sessions to within 200 ms.
type Ensemble struct {
	Servers []*Server
	dir     string
}

// Launch starts an ensemble and waits until it serves. The caller must Close it.
func Launch(opts Options) (*Ensemble, error) {
	classpath, err := findClasspath()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "zkrig")
	if err != nil {
		return nil, err
	}
	e := &Ensemble{dir: dir}
	if e.Servers, err = configure(dir, classpath, opts); err == nil {
		err = e.start(e.Servers)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func findClasspath() (string, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", ErrNotInstalled
	}
	if classpath := os.Getenv("ZK_CLASSPATH"); classpath != "" {
		return classpath, nil
	}
	if _, err := os.Stat(debianJar); err != nil {
		return "", ErrNotInstalled
	}
	return debianJar + ":" + debianExtras, nil
}

// Start runs an ensemble of n servers until the test ends. Without ZooKeeper it skips the test.
func Start(t testing.TB, n int) *Ensemble {
	t.Helper()
	return StartWith(t, Options{Servers: n})
}

// StartWith is Start with further options.
func StartWith(t testing.TB, opts Options) *Ensemble {
	t.Helper()
	e, err := Launch(opts)
	require(t, err)
	t.Cleanup(e.Close)
	return e
}

var shared struct {
	once     sync.Once
	ensemble *Ensemble
	err      error
}

// Shared returns one server for all the tests of a package, which must not stop
// it. The package's TestMain must call Main.
func Shared(t testing.TB) *Ensemble {
	t.Helper()
	shared.once.Do(func() { shared.ensemble, shared.err = Launch(Options{}) })
	require(t, shared.err)
	return shared.ensemble
}

// Main runs the tests and then stops the Shared server.
func Main(m *testing.M) {
	m.Run()
	if shared.ensemble != nil {
		shared.ensemble.Close()
	}
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Addrs returns each server's host:port.
func (e *Ensemble) Addrs() []string {
	addrs := make([]string, len(e.Servers))
	for i, s := range e.Servers {
		addrs[i] = s.Addr
	}
	return addrs
}

// URL returns the zk:// URL of a path such as "/ekiden".
func (e *Ensemble) URL(path string) string { return zkURL(e.Addrs(), path) }

func zkURL(addrs []string, path string) string { return "zk://" + strings.Join(addrs, ",") + path }

// FreshPath returns a path that no other test uses.
func FreshPath() string { return "/test-" + rand.Text() }

// Stop kills the given servers, or all if none is given. Their data stays.
func (e *Ensemble) Stop(servers ...*Server) {
	for _, s := range e.orAll(servers) {
		s.kill()
	}
}

// Restart kills the given servers, or all if none is given, starts them again
// and waits until they serve, which needs a quorum.
func (e *Ensemble) Restart(t testing.TB, servers ...*Server) {
	t.Helper()
	e.Stop(servers...)
	require(t, e.start(e.orAll(servers)))
}

// Wipe kills every server and deletes its data.
func (e *Ensemble) Wipe(t testing.TB) {
	t.Helper()
	e.Stop()
	for _, s := range e.Servers {
		require(t, s.wipe())
	}
}

// Close kills every server and removes its files.
func (e *Ensemble) Close() {
	e.Stop()
	_ = os.RemoveAll(e.dir)
}

func (e *Ensemble) orAll(servers []*Server) []*Server {
	if len(servers) == 0 {
		return e.Servers
	}
	return servers
}

func (e *Ensemble) start(servers []*Server) error {
	for _, s := range servers {
		if err := s.spawn(); err != nil {
			return err
		}
	}
	deadline := time.After(startLimit)
	for _, s := range servers {
		for s.Mode() == "" {
			select {
			case <-s.exited:
				return fmt.Errorf("ZooKeeper at %s exited:\n%s", s.Addr, s.log())
			case <-deadline:
				return fmt.Errorf("ZooKeeper at %s is not serving after %v:\n%s", s.Addr, startLimit, s.log())
			case <-time.After(50 * time.Millisecond):
			}
		}
	}
	return nil
}
