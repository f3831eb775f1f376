package bench

import (
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// logLine makes up each task's stdout, of logLines, and its stderr, of one.
const (
	logLine  = "2027-01-01T00:00:00Z INFO a request was answered within its deadline, status=200 path=/a/b/c bytes=12\n"
	logLines = 100_000
)

// endpoints stands in for what agents serve over HTTP: their tasks' logs and statistics.
type endpoints struct {
	listeners []net.Listener
	stdout    string
	// tasks are by agent, as of the first question. Nothing that is measured changes them.
	tasks func() map[int][]model.Task
}

func listenAsAgents(agents int) (*endpoints, error) {
	e := &endpoints{stdout: strings.Repeat(logLine, logLines)}
	for range agents {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		e.listeners = append(e.listeners, listener)
	}
	return e, nil
}

func (e *endpoints) address(agent int) netip.AddrPort {
	return netip.MustParseAddrPort(e.listeners[agent].Addr().String())
}

// serve goes on until the process ends.
func (e *endpoints) serve(mesos *mesostest.Cluster) {
	e.tasks = sync.OnceValue(func() map[int][]model.Task { return mesostest.Get(mesos, tasksByAgent) })
	for agent, listener := range e.listeners {
		mux := http.NewServeMux()
		mux.HandleFunc("GET /files/read", e.readFile)
		mux.HandleFunc("GET /monitor/statistics", func(w http.ResponseWriter, _ *http.Request) { e.writeStatistics(w, agent) })
		go func() { _ = (&http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	}
}

func tasksByAgent(m *model.Master) map[int][]model.Task {
	numbers, tasks := map[string]int{}, map[int][]model.Task{}
	for n, agent := range m.Agents() {
		numbers[agent.ID] = n
	}
	for _, task := range m.Tasks() {
		tasks[numbers[task.AgentID]] = append(tasks[numbers[task.AgentID]], task)
	}
	return tasks
}

func (e *endpoints) readFile(w http.ResponseWriter, r *http.Request) {
	file := logLine
	if strings.HasSuffix(r.FormValue("path"), "stdout") {
		file = e.stdout
	}
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	length, _ := strconv.Atoi(r.FormValue("length"))
	if offset < 0 {
		offset = len(file)
	}
	_ = json.NewEncoder(w).Encode(struct { // the member reports a broken answer
		Data   string `json:"data"`
		Offset int    `json:"offset"`
	}{file[offset:min(len(file), offset+length)], offset})
}

func (e *endpoints) writeStatistics(w http.ResponseWriter, agent int) {
	type executor struct {
		ID         string             `json:"executor_id"`
		Framework  string             `json:"framework_id"`
		Statistics map[string]float64 `json:"statistics"`
	}
	now := float64(time.Now().UnixMilli()) / 1000
	statistics, all := map[string]float64{"timestamp": now, "cpus_user_time_secs": now / 20, "mem_rss_bytes": 50 << 20}, []executor{}
	for _, task := range e.tasks()[agent] {
		all = append(all, executor{task.ExecutorID, task.FrameworkID, statistics})
	}
	_ = json.NewEncoder(w).Encode(all) // as above
}
