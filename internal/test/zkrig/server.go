package zkrig

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Server is one ZooKeeper process. Its address and data survive a restart.
type Server struct {
	Addr string

	dir, classpath string
	process        *os.Process
	exited         chan struct{}
}

func configure(dir, classpath string, opts Options) ([]*Server, error) {
	n := max(opts.Servers, 1)
	ports := make([]int, 3*n) // for clients, for followers, for elections
	for i := range ports {
		var err error
		if ports[i], err = FreePort(); err != nil {
			return nil, err
		}
	}
	common := append([]string{
		"tickTime=200", "initLimit=100", "syncLimit=50", "maxSessionTimeout=60000", "maxClientCnxns=0",
		"clientPortAddress=127.0.0.1", "admin.enableServer=false", "4lw.commands.whitelist=srvr,mntr",
		"preAllocSize=1024",
		"forceSync=no", // tests kill processes, not the machine
	}, opts.Config...)
	for i := 0; n > 1 && i < n; i++ {
		common = append(common, fmt.Sprintf("server.%d=%s:%d", i+1, loopback(ports[n+i]), ports[2*n+i]))
	}
	var servers []*Server
	for i := range n {
		id := strconv.Itoa(i + 1)
		s := &Server{Addr: loopback(ports[i]), dir: filepath.Join(dir, id), classpath: classpath}
		config := fmt.Sprintf("dataDir=%s\nclientPort=%d\n%s\n", s.dir, ports[i], strings.Join(common, "\n"))
		if err := errors.Join(
			os.Mkdir(s.dir, 0o700),
			os.WriteFile(filepath.Join(s.dir, "myid"), []byte(id), 0o600),
			os.WriteFile(filepath.Join(s.dir, "zoo.cfg"), []byte(config), 0o600),
		); err != nil {
			return nil, err
		}
		servers = append(servers, s)
	}
	return servers, nil
}

func (s *Server) spawn() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command("java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", s.classpath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", filepath.Join(s.dir, "zoo.cfg"))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, DieWithParent()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	return nil
}

func (s *Server) kill() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
		s.process = nil
	}
}

// Freeze stops the server until Thaw. Its connections stay open and fall silent.
func (s *Server) Freeze(t testing.TB) {
	t.Helper()
	require(t, s.process.Signal(syscall.SIGSTOP))
}

// Thaw lets a frozen server go on.
func (s *Server) Thaw(t testing.TB) {
	t.Helper()
	require(t, s.process.Signal(syscall.SIGCONT))
}

func (s *Server) wipe() error { return os.RemoveAll(filepath.Join(s.dir, "version-2")) }

func (s *Server) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(text[max(0, len(text)-4096):])
}

// Mode returns "standalone", "leader" or "follower", or "" if the server does not serve.
func (s *Server) Mode() string { return s.Stat("zk_server_state") }

// Stat returns one value of the mntr command, such as zk_znode_count or
// zk_approximate_data_size, or "" if the server does not serve.
func (s *Server) Stat(name string) string {
	conn, err := net.DialTimeout("tcp", s.Addr, time.Second)
	if err != nil {
		return ""
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = io.WriteString(conn, "mntr")
	reply, _ := io.ReadAll(conn)
	for line := range strings.Lines(string(reply)) {
		if value, ok := strings.CutPrefix(line, name+"\t"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
