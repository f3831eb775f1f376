package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// sandboxes serves the API's log routes for the app /web, whose tasks a test changes.
type sandboxes struct {
	shell
	mu      sync.Mutex
	service wire.ServiceDetail
	listed  []int
	// files are by task and name. A task without any has no sandbox.
	files map[string]string
	ended map[string]bool
	away  map[string]bool
}

func taskID(index int) string {
	return fmt.Sprintf("web.instance-00000000-0000-0000-0000-%012d._app.1", index)
}

func newSandboxes(t *testing.T, stdouts ...string) *sandboxes {
	s := &sandboxes{files: map[string]string{}, ended: map[string]bool{}, away: map[string]bool{}}
	s.service.ID, s.service.Instances = "/web", len(stdouts)
	for i, text := range stdouts {
		s.listed, s.files[taskID(i)+"stdout"] = append(s.listed, i), text
	}
	s.shell = scripted(t, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		status, body := s.serve(r)
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	})
	return s
}

func (s *sandboxes) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *sandboxes) serve(r *http.Request) (int, any) {
	task := path.Base(r.URL.Path)
	_, started := s.files[task+"stdout"]
	switch {
	case s.service.ID == "":
	case task == "web":
		return http.StatusOK, s.service
	case task == "instances":
		var page wire.Page[wire.Instance]
		for _, i := range s.listed {
			if strings.Contains(taskID(i), r.FormValue("q")) {
				page.Total, page.Items = page.Total+1, append(page.Items, wire.Instance{Index: i, Tasks: []wire.Task{{ID: taskID(i)}}})
			}
		}
		return http.StatusOK, page
	case s.away[task]:
		return http.StatusBadGateway, wire.Error{Message: "the agent is away"}
	case started:
		text := s.files[task+r.FormValue("file")]
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		if offset < 0 {
			offset = max(0, len(text)+offset)
		}
		next := min(len(text), offset+5000)
		return http.StatusOK, wire.Log{Data: text[offset:next], Offset: int64(offset), Next: int64(next), Size: int64(len(text)), Ended: s.ended[task]}
	}
	return http.StatusNotFound, wire.Error{Message: "it does not exist"}
}

func numbered(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintln(&text, "line", i)
	}
	return text.String()
}

func TestLogsOfOneTask(t *testing.T) {
	const lines = 20_000
	s := newSandboxes(t, numbered(0, lines))
	s.ok("logs", "web").prints(numbered(0, lines))
	for _, n := range []int{0, 1, 3, 1490, 10_000, lines, lines + 1} {
		s.ok("logs", taskID(0), "-n", strconv.Itoa(n)).prints(numbered(max(0, lines-n), lines))
	}

	const wild = "a\r\n\x1b[2J\tb"
	s.change(func() { s.files[taskID(0)+"stdout"], s.files[taskID(0)+"stderr"] = wild, "oops\n" })
	s.ok("logs", "web").prints(wild).says("oops\n")
	s.ok("logs", "web", "--file", "stdout").omits("oops")
	s.ok("logs", "web", "--file", "stderr", "--json").prints(`{"task":"` + taskID(0) + `","file":"stderr","line":"oops"}` + "\n")
	s.live = true
	s.ok("logs", "web").prints("a\n\\x1b[2J\tb")

	s.start("logs", "web", "--failed").exits(1).says("no task of /web has failed")
	s.start("logs", "web", "--container", "x").exits(1).says(`has no container "x"`)
	s.start("logs", taskID(9)).exits(1).says("does not exist")
	s.start("logs", "-f", taskID(9)).exits(1).says("does not exist")
}

func TestLogsOfSeveralTasksKeepTheirLinesWhole(t *testing.T) {
	long := strings.Repeat("x", 7000)
	s := newSandboxes(t, long+"\nunfinished", "away\n", "c\n")
	s.change(func() { s.away[taskID(1)] = true })
	s.start("logs", "web").exits(1).prints("[0] " + long + "\n[0] unfinished\n[2] c\n").says(taskID(1) + ": the agent is away")
}

func TestFollowingLogs(t *testing.T) {
	t.Parallel()
	s := newSandboxes(t, numbered(0, 30), "b\n")
	s.change(func() {
		s.service.LastFailure, s.files[taskID(7)+"stdout"] = &wire.Failure{TaskID: taskID(7)}, "long ago\n"
	})
	all, one := s.start("logs", "-f", "web").awaits("[1] b\n").awaits("[0] line 29\n"), s.start("logs", "-f", taskID(1)).awaits("b\n")

	s.change(func() { s.away[taskID(0)], s.listed = true, append(s.listed, 2) })
	all.awaits("the agent is away")
	s.change(func() {
		s.away[taskID(0)], s.ended[taskID(1)] = false, true
		s.files[taskID(0)+"stdout"] += "back\n"
		s.files[taskID(1)+"stdout"] += "last words"
		s.files[taskID(2)+"stdout"] = numbered(100, 130)
		s.service.LastFailure, s.files[taskID(8)+"stdout"] = &wire.Failure{TaskID: taskID(8)}, "crashed\n"
	})
	one.exits(0).prints("b\nlast words")
	all.awaits("[0] back\n").awaits("[1] last words\n").awaits("[2] line 100\n").awaits("[failed] crashed\n")

	s.change(func() { s.service.ID = "" })
	all.exits(0).says("[0] line 10\n").omits("[0] line 9\n", "long ago")
	if n := strings.Count(all.out.String(), "\n"); n != 20+1+2+30+1 {
		t.Errorf("%d lines from %s", n, all)
	}
}
