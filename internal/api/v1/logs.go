package v1

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// maxLogRead is the most that an agent returns at once.
	maxLogRead   = 64 << 10
	agentTimeout = 10 * time.Second
	// keptSandboxes is how many of the last read are remembered at least.
	keptSandboxes = 1000
)

// sandbox says where a task's files are. All of it comes from the records.
type sandbox struct {
	host, agentURL, directory string
	// inherited, if set, is where they are instead if Marathon or an earlier release has relaunched the pod.
	inherited string
	ended     bool
}

// recentSandboxes are those that this member was asked for last. The records forget
// a killed task as it ends, and whoever follows its log still wants the last lines.
type recentSandboxes struct {
	mu           sync.Mutex
	newer, older map[string]sandbox
}

func (r *recentSandboxes) find(view *state.View, taskID string) (sandbox, error) {
	box, err := findSandbox(view, taskID)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		if box = cmp.Or(r.newer[taskID], r.older[taskID]); box == (sandbox{}) {
			return box, err
		}
		box.ended = true
	}
	if r.newer == nil || len(r.newer) == keptSandboxes {
		r.newer, r.older = map[string]sandbox{}, r.newer
	}
	r.newer[taskID] = box
	return box, nil
}

func findSandbox(view *state.View, taskID string) (sandbox, error) {
	ref, _ := spec.ParseTaskID(taskID)
	var (
		box     sandbox
		agentID string
		version spec.Version
	)
	if instance := view.Instance(ref.Instance); instance != nil {
		for _, task := range instance.Tasks {
			if task.ID == taskID {
				box.host, box.ended, agentID, version = instance.Host, state.Terminal(task.State), instance.AgentID, instance.Version
			}
		}
	}
	if run, task := runTask(view, ref.RunID(), taskID); agentID == "" && task != nil {
		box.host, box.agentURL, box.ended, version = task.Host, task.AgentURL, true, run.Version
	} else if agentID == "" {
		f := view.Failure(ref.RunID(), taskID)
		if f == nil {
			return box, rest.Missing("Task", taskID)
		}
		box.host, box.agentURL, box.ended, agentID, version = f.Host, f.AgentURL, true, f.AgentID, f.Version
	}
	if agent := view.Agent(agentID); agent != nil {
		box.agentURL = agent.URL
	}
	if box.agentURL == "" {
		return box, rest.Refuse(http.StatusNotFound, "The address of the agent on %s is not on record.", box.host)
	}
	directory := func(executor string) string {
		runs := path.Join("/frameworks", view.Framework().ID, "executors", executor, "runs/latest")
		if ref.Container != spec.AppContainer {
			return path.Join(runs, "tasks", taskID)
		}
		return runs
	}
	executor, inherited := executorOf(ref, taskID, view.RunAt(spec.Owner(ref.RunID()), version))
	if box.directory = directory(executor); inherited != executor {
		box.inherited = directory(inherited)
	}
	return box, nil
}

// executorOf returns the id of a task's executor, and the one that it has if Marathon or an earlier release launched it. run may be nil.
func executorOf(ref spec.TaskRef, taskID string, run *spec.Run) (id, inherited string) {
	switch {
	case ref.Container != spec.AppContainer:
		return spec.ExecutorID(ref.Instance) + spec.ExecutorSuffix(ref.Incarnation), spec.ExecutorID(ref.Instance)
	case run != nil && run.App != nil && run.App.Executor != "" && run.App.Executor != "//cmd":
		return "marathon-" + taskID, "marathon-" + taskID
	default:
		return taskID, taskID
	}
}

func (h *handlers) getLog(r *rest.Request) (*rest.Response, error) {
	file := cmp.Or(r.Query.Get("file"), "stdout")
	if file != "stdout" && file != "stderr" {
		return nil, rest.Refuse(http.StatusBadRequest, "The parameter file must be stdout or stderr.")
	}
	offset, err := r.Number("offset", 0, math.MinInt64/2, math.MaxInt64/2)
	if err != nil {
		return nil, err
	}
	ref, valid := spec.ParseTaskID(r.Param("taskId"))
	if !valid {
		return nil, rest.Missing("Task", r.Param("taskId"))
	}
	if err := r.Require(permit.Deploy, ref.RunID()); err != nil {
		return nil, err
	}
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	box, err := h.sandboxes.find(view, r.Param("taskId"))
	if err != nil {
		return nil, err
	}
	log, err := h.readLog(r.Ctx, box, file, offset)
	if err != nil {
		return nil, err
	}
	return rest.OK(log)
}

// readLog asks for the size first, because the length of decoded text does not tell how many bytes were read.
func (h *handlers) readLog(ctx context.Context, box sandbox, file string, offset int64) (wire.Log, error) {
	end, err := h.readFile(ctx, box, file, -1, 0)
	if err != nil && box.inherited != "" && statusOf(err) == http.StatusNotFound {
		box.directory = box.inherited
		end, err = h.readFile(ctx, box, file, -1, 0)
	}
	if err != nil {
		return wire.Log{}, err
	}
	size := end.Offset
	if offset < 0 {
		offset = max(0, size+offset)
	} else if offset > size {
		offset = 0 // the file has been rotated
	}
	log := wire.Log{Offset: offset, Next: min(size, offset+maxLogRead), Size: size, Ended: box.ended}
	if log.Next == offset {
		return log, nil
	}
	part, err := h.readFile(ctx, box, file, offset, log.Next-offset)
	log.Data = part.Data
	// Each byte of a character that the limit cut in two was decoded as one replacement. The next read gets it whole.
	for n := 1; n < utf8.UTFMax && log.Next < size && strings.HasSuffix(log.Data, string(utf8.RuneError)); n++ {
		log.Data, log.Next = strings.TrimSuffix(log.Data, string(utf8.RuneError)), log.Next-1
	}
	return log, err
}

func statusOf(err error) int {
	status, _ := rest.Classify(err)
	return status
}

type filePart struct {
	Data   string `json:"data"`
	Offset int64  `json:"offset"`
}

// readFile calls the agent's /files/read, which gives the size for an offset of -1. It follows no redirect.
func (h *handlers) readFile(ctx context.Context, box sandbox, file string, offset, length int64) (part filePart, _ error) {
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	failed := func(cause any) error {
		return rest.Refuse(http.StatusBadGateway, "The agent on %s did not give the log: %v", box.host, cause)
	}
	query := url.Values{"path": {path.Join(box.directory, file)}, "offset": {strconv.FormatInt(offset, 10)}, "length": {strconv.FormatInt(length, 10)}}
	call, err := http.NewRequestWithContext(ctx, http.MethodGet, box.agentURL+"/files/read?"+query.Encode(), nil)
	if err != nil {
		return part, failed(err)
	}
	reply, err := h.config.Agents.RoundTrip(call)
	if err != nil {
		return part, failed(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNotFound {
		return part, rest.Refuse(http.StatusNotFound, "The agent on %s has no %s for this task: it has not started, or its sandbox has been removed.", box.host, file)
	}
	if reply.StatusCode != http.StatusOK {
		return part, failed(reply.Status)
	}
	// An escaped byte takes up to six.
	if err := json.NewDecoder(io.LimitReader(reply.Body, 7*maxLogRead)).Decode(&part); err != nil {
		return part, failed(err)
	}
	return part, nil
}
