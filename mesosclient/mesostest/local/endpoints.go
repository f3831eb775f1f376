package local

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// maxRead is the most that one read returns, as in Mesos.
const maxRead = 64 << 10

func (a *agent) endpoints() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /files/read", a.readFile)
	mux.HandleFunc("GET /monitor/statistics", a.serveStatistics)
	mux.HandleFunc("GET /state", a.serveState)
	mux.HandleFunc("GET /slave(1)/state", a.serveState)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page must not read logs by pointing its own name at loopback.
		host := (&url.URL{Host: r.Host}).Hostname()
		if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && host != "localhost" {
			http.Error(w, "This agent answers only to a loopback address.", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (a *agent) readFile(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	offset, offsetErr := strconv.ParseInt(cmp.Or(query.Get("offset"), "-1"), 10, 64)
	length, lengthErr := strconv.ParseInt(cmp.Or(query.Get("length"), "-1"), 10, 64)
	if query.Get("path") == "" || offsetErr != nil || lengthErr != nil || offset < -1 || length < -1 {
		http.Error(w, "Expecting 'path=value' in query, and an offset and length of -1 or more.", http.StatusBadRequest)
		return
	}
	file, size, err := a.sandboxes.openFile(query.Get("path"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	if length == -1 {
		length = maxRead
	}
	if offset == -1 {
		offset, length = size, 0
	}
	data, err := io.ReadAll(io.NewSectionReader(file, offset, min(length, maxRead)))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"data":"%s","offset":%d}`, escape(data), offset) // The client may have left.
}

// escape passes bytes through whether or not they are UTF-8, as Mesos does, so
// that a reader can count them to find its next offset.
func escape(data []byte) (text []byte) {
	for _, b := range data {
		if b < ' ' || b == '"' || b == '\\' {
			text = fmt.Appendf(text, `\u%04x`, b)
		} else {
			text = append(text, b)
		}
	}
	return text
}

// openFile takes a real or virtual path, and opens only regular files in sandboxes.
func (s *sandboxes) openFile(path string) (file *os.File, size int64, err error) {
	path, found := strings.CutPrefix(path, s.dir+"/")
	if !found {
		path, found = strings.CutPrefix(path, "/frameworks/")
	}
	if !found {
		return nil, 0, os.ErrNotExist
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	info, err := root.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, cmp.Or(err, os.ErrNotExist)
	}
	file, err = root.Open(path)
	return file, info.Size(), err
}

// These are the parts of an agent's /state that lead from a task to its sandbox.
type (
	agentState struct {
		ID         string            `json:"id"`
		Hostname   string            `json:"hostname"`
		Version    string            `json:"version"`
		Frameworks []*frameworkState `json:"frameworks"`
	}
	frameworkState struct {
		ID                 string          `json:"id"`
		Name               string          `json:"name"`
		Executors          []executorState `json:"executors"`
		CompletedExecutors []executorState `json:"completed_executors"`
	}
	executorState struct {
		ID             string      `json:"id"`
		Container      string      `json:"container"`
		Directory      string      `json:"directory"`
		Type           string      `json:"type,omitempty"`
		Tasks          []taskState `json:"tasks"`
		CompletedTasks []taskState `json:"completed_tasks"`
	}
	taskState struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
)

func (a *agent) serveState(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	state := agentState{ID: a.id, Hostname: a.hostname, Version: model.Version, Frameworks: a.sandboxes.describe()}
	_ = json.NewEncoder(w).Encode(state) // The client may have left.
}

func (s *sandboxes) describe() []*frameworkState {
	s.mu.Lock()
	defer s.mu.Unlock()
	frameworks := []*frameworkState{}
	for _, e := range s.executors {
		if len(e.tasks) == 0 {
			continue
		}
		info := e.tasks[0].launch.Framework
		at := slices.IndexFunc(frameworks, func(f *frameworkState) bool { return f.ID == info.ID.Value })
		if at < 0 {
			at = len(frameworks)
			frameworks = append(frameworks, &frameworkState{info.ID.Value, info.Name, []executorState{}, []executorState{}})
		}
		if f := frameworks[at]; e.live() {
			f.Executors = append(f.Executors, e.describe())
		} else {
			f.CompletedExecutors = append(f.CompletedExecutors, e.describe())
		}
	}
	return frameworks
}

func (e *executor) describe() executorState {
	first := e.tasks[0].launch
	state := executorState{Directory: e.dir, Tasks: []taskState{}, CompletedTasks: []taskState{}}
	state.ID, state.Container = executorOf(first)
	if first.Executor != nil {
		state.Type = mesos.ExecutorInfo_DEFAULT.String()
	}
	for _, box := range e.tasks {
		task := taskState{box.launch.Task.TaskID.Value, box.launch.Task.Name}
		if box.ended {
			state.CompletedTasks = append(state.CompletedTasks, task)
		} else {
			state.Tasks = append(state.Tasks, task)
		}
	}
	return state
}
