package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// awaitWebServer returns the address of the app's one task, once that serves the page that it wrote.
func awaitWebServer(t *testing.T, dev *noderig.Member) (address string) {
	t.Helper()
	noderig.Eventually(t, "the web server answers", func() bool {
		tasks, err := dev.Tasks("/web")
		if err != nil || len(tasks) != 1 || tasks[0].State != "TASK_RUNNING" {
			return false
		}
		address = net.JoinHostPort(tasks[0].Host, strconv.Itoa(tasks[0].Ports[0]))
		page, _ := noderig.NewClient(t, "http://"+address, "").Do(http.MethodGet, "/", "")
		return string(page.Body) == "/web\n"
	})
	return address
}

func awaitClosed(t *testing.T, address string) {
	t.Helper()
	noderig.Eventually(t, "the web server is gone", func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
}

func TestDevRunsAWebServer(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("the web server needs python3")
	}
	dev := noderig.Start(t, noderig.Options{})
	dev.Must(t, http.MethodPost, "/v2/apps",
		`{"id": "/web", "cmd": "echo $MARATHON_APP_ID > index.html; python3 -m http.server --bind $HOST $PORT0"}`)
	address := awaitWebServer(t, dev)
	if output, err := noderig.Command(t.Context(), t, "ping", "--ready", "--url", dev.URL).CombinedOutput(); err != nil {
		t.Errorf("ping: %v, %s", err, output)
	}
	if info, err := os.Stat(filepath.Join(dev.Options.DataDir, store.FileName)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the state file: %v, %v", info, err)
	}

	if code := dev.Stop(t); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
	awaitClosed(t, address)
	if ping := noderig.Command(t.Context(), t, "ping", "--url", dev.URL); ping.Run() == nil || ping.ProcessState.ExitCode() != 1 {
		t.Errorf("ping of a stopped member: %v", ping.ProcessState)
	}

	dev.Restart(t)
	address = awaitWebServer(t, dev)
	dev.Kill()
	awaitClosed(t, address)
	dev.Restart(t)
	awaitWebServer(t, dev)
}

func TestDevSimulates(t *testing.T) {
	witness := filepath.Join(t.TempDir(), "ran")
	dev := noderig.Start(t, noderig.Options{Args: []string{"--simulate", "--agents", "200"}})
	dev.Deploy(t, "/app", fmt.Sprintf(`{"cmd": "touch %s", "instances": 200, "constraints": [["hostname", "UNIQUE"]]}`, witness))
	for _, task := range dev.AwaitRunning(t, "/app", 200) {
		if !strings.HasPrefix(task.Host, "127.") && task.Host != "localhost" {
			t.Fatalf("a simulated agent is at %s", task.Host)
		}
	}
	if _, err := os.Stat(witness); err == nil {
		t.Error("a process ran")
	}
}
