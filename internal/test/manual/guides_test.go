//go:build unix

package manual_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

func TestMain(m *testing.M) { noderig.Main(m) }

// needs has the programs that a guide uses, besides a shell and ekiden.
var needs = map[string][]string{
	"stack.md":         {"python3", "curl", "dig"},
	"ci.md":            {"python3"},
	"members.md":       {"openssl"},
	"load-balancer.md": {"python3", "curl", "haproxy"},
	"agents.md":        {"python3"},
}

// step finds what a reader acts on, in order. A block of `sh` is run, and a block of `text` after it has lines
// that it must print, in which … stands for anything. `sh port=N` is a server in a terminal of its own, which
// runs until the prose says to press Ctrl-C. `sh cluster` needs real machines, and is left out.
var step = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$|Ctrl-C")

func TestGuides(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(checkout, "docs/guides/*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("no guides: %v", err)
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			for _, program := range append(needs[filepath.Base(page)], "bash") {
				if _, err := exec.LookPath(program); err != nil {
					t.Skipf("%s is not installed", program)
				}
			}
			if filepath.Base(page) == "agents.md" && runtime.GOOS != "linux" {
				t.Skip("dev's agents have addresses of their own only on Linux")
			}
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			// Shorter waits save time, but the guide on load balancers is about the default drain.
			labels := "ekiden.min_healthy=1s"
			if filepath.Base(page) != "load-balancer.md" {
				labels += ",ekiden.drain=0s"
			}
			newReader(t, labels).follow(string(text))
		})
	}
}

// A reader follows one guide from the root of the checkout, with ports and scratch files of its own.
type reader struct {
	t       *testing.T
	dir     string
	env     []string
	own     *strings.Replacer
	servers []*exec.Cmd
}

func newReader(t *testing.T, defaultLabels string) *reader {
	r := &reader{t: t, dir: t.TempDir()}
	t.Cleanup(r.interrupt)
	pairs := []string{"/tmp/", r.dir + "/", "~/", r.dir + "/"}
	for _, port := range []string{"8000", "8053", "8080", "8443"} {
		free, err := zkrig.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		pairs = append(pairs, port, strconv.Itoa(free))
	}
	r.own = strings.NewReplacer(pairs...)
	if err := os.Symlink(noderig.Binary(t), filepath.Join(r.dir, "ekiden")); err != nil {
		t.Fatal(err)
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	r.env = []string{
		"PATH=" + r.dir + ":" + os.Getenv("PATH"), "XDG_STATE_HOME=" + filepath.Join(r.dir, "state"), "no_proxy=*",
		r.own.Replace("MARATHON_HTTP_PORT=8080"), r.own.Replace("MARATHON_HTTPS_PORT=8443"), r.own.Replace("EKIDEN_URL=http://127.0.0.1:8080"),
		"MARATHON_DEFAULT_LABELS=" + defaultLabels,
		// With the test's own flags, a build finds its packages in the cache.
		fmt.Sprint("GOFLAGS=", os.Getenv("GOFLAGS"), " -buildvcs=false -ldflags=-w -race=", race),
	}
	return r
}

func (r *reader) follow(guide string) {
	var output string
	ran := 0
	for _, match := range step.FindAllStringSubmatch(r.own.Replace(guide), -1) {
		kind, body := match[1], match[2]
		port, serves := strings.CutPrefix(kind, "sh port=")
		switch {
		case match[0] == "Ctrl-C":
			r.interrupt()
		case serves:
			r.serve(body, port)
		case kind == "sh":
			output = r.run(body)
			ran++
		case kind == "text" && !shows(output, body):
			r.t.Fatalf("the guide has\n%s\nbut the output is\n%s", body, output)
		}
	}
	if ran == 0 {
		r.t.Error("the guide has no command that can be run")
	}
}

// shell returns a command whose process group is sent SIGINT when the context ends.
func (r *reader) shell(ctx context.Context, script string) *exec.Cmd {
	cmd := noderig.CommandOf(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = checkout, append(cmd.Env, r.env...), noderig.Patience
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	return cmd
}

// run keeps what a block exports for the next one, as a terminal would.
func (r *reader) run(block string) string {
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*noderig.Patience)
	defer cancel()
	exports := filepath.Join(r.dir, "exports")
	output, err := r.shell(ctx, fmt.Sprintf("touch %[1]q; . %[1]q\n%sexport -p >%[1]q", exports, block)).CombinedOutput()
	r.t.Logf("\n%s---\n%s", block, output)
	if err != nil {
		r.t.Fatal(err)
	}
	return string(output)
}

func (r *reader) serve(block, port string) {
	log, err := os.CreateTemp(r.dir, "log")
	if err != nil {
		r.t.Fatal(err)
	}
	defer log.Close()
	cmd := r.shell(context.Background(), "exec env "+block)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.servers = append(r.servers, cmd)
	r.t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); r.t.Failed() || strings.Contains(string(text), "DATA RACE") {
			r.t.Errorf("%s%s", block, text)
		}
	})
	noderig.Eventually(r.t, "a server on port "+port, func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
}

func (r *reader) interrupt() {
	for _, cmd := range r.servers {
		_ = cmd.Cancel() // It may have ended already.
		_ = cmd.Wait()   // What a signal makes a server return is its own affair.
	}
	r.servers = nil
}

// shows reports whether the output has the wanted lines, whole and in order, whatever their spacing.
func shows(output, wanted string) bool {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	lines := strings.Split(output, "\n")
	for want := range strings.Lines(wanted) {
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(want)), "…", ".*") + "$")
		at := slices.IndexFunc(lines, func(line string) bool { return pattern.MatchString(squeeze(line)) })
		if at < 0 {
			return false
		}
		lines = lines[at+1:]
	}
	return true
}

func TestShows(t *testing.T) {
	const output = "ID   STATE\n/web  up on 127.0.0.2\ndone\n"
	for wanted, is := range map[string]bool{
		"ID STATE\ndone\n": true, "/web up on …\n": true, "done\nID STATE\n": false, "/web up\n": false, "d.ne\n": false, "done\ndone\n": false,
	} {
		if shows(output, wanted) != is {
			t.Errorf("%q: want %t", wanted, is)
		}
	}
}
