package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestLogs(t *testing.T) {
	var files sync.Map
	// Like a real agent, it puts a file's bytes into JSON without regard to their encoding.
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		length, _ := strconv.Atoi(r.FormValue("length"))
		switch text, found := files.Load(r.FormValue("path")); {
		case r.URL.Path != "/files/read" || !found:
			http.NotFound(w, r)
		case text == "redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case offset == -1:
			fmt.Fprintf(w, `{"data":"","offset":%d}`, len(text.(string)))
		default:
			fmt.Fprintf(w, `{"data":"%s","offset":%d}`, text.(string)[offset:offset+length], offset)
		}
	}))
	defer agent.Close()
	c := newCluster(t)
	c.addAgent(model.AgentConfig{Hostname: "127.0.0.1", Attributes: "rack:logs", Endpoint: netip.MustParseAddrPort(agent.Listener.Addr().String())})
	c.apply(`[{"id":"/a","cmd":"x","constraints":[["rack","IS","logs"]]},
		{"id":"/pod","scheduling":{"placement":{"constraints":[{"fieldName":"rack","operator":"IS","value":"logs"}]}},
		 "containers":[{"name":"c","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"shell":"x"}}}]}]`)
	view, _ := c.View(t.Context())
	app, pod := c.taskIDs()[0], c.taskIDs()[1]
	ref, _ := spec.ParseTaskID(pod)
	executors := "/frameworks/" + view.Framework().ID + "/executors/"

	c.do("GET /ekiden/v1/logs/"+app, "").is(404).says("message", "127.0.0.1")
	long := strings.Repeat("a", 64<<10-2) + "€ and more" // an agent gives 64 KiB at a time
	files.Store(executors+app+"/runs/latest/stdout", long)
	files.Store(executors+app+"/runs/latest/stderr", "bad \xff byte")
	files.Store(executors+spec.ExecutorID(ref.Instance)+"/runs/latest/tasks/"+pod+"/stdout", "<b>pod</b>")
	files.Store(executors+spec.ExecutorID(ref.Instance)+"/runs/latest/tasks/"+pod+"/stderr", "redirect")

	head := c.get("/ekiden/v1/logs/"+app).has("ended", "false", "size", strconv.Itoa(len(long)))
	tail := c.get("/ekiden/v1/logs/"+app+"?offset="+head.json("next")).has("next", head.json("size"))
	equal(t, "a log read in two parts", head.str("data")+tail.str("data") == long, true)
	c.get("/ekiden/v1/logs/"+app+"?offset="+tail.json("next")).has("data", `""`)
	c.get("/ekiden/v1/logs/"+app+"?offset=-4").has("data", `"more"`)
	c.get("/ekiden/v1/logs/"+app+"?file=stderr&offset=999").has("data", `"bad \ufffd byte"`, "offset", "0", "next", "10")
	c.get("/ekiden/v1/logs/"+pod).has("data", `"<b>pod</b>"`)
	c.do("GET /ekiden/v1/logs/"+pod+"?file=stderr", "").is(502).says("message", "302")
	c.do("GET /ekiden/v1/logs/"+app+"?file=../stdout", "").is(400)
	c.do("GET /ekiden/v1/logs/"+app+"9", "").is(404)

	c.onMesos(func(m *model.Master) error { return m.ExitTask(app, 1) })
	c.settle()
	c.get("/ekiden/v1/logs/"+app+"?offset=-4").has("data", `"more"`, "ended", "true")

	c.onMesos(func(m *model.Master) error { return m.ExitTask(pod, 1) })
	c.settle()
	relaunched := spec.TaskID(ref.Instance, "c", 2)
	files.Store(executors+spec.ExecutorID(ref.Instance)+".2/runs/latest/tasks/"+relaunched+"/stdout", "in its own executor")
	files.Store(executors+spec.ExecutorID(ref.Instance)+"/runs/latest/tasks/"+relaunched+"/stderr", "as Marathon has it")
	c.get("/ekiden/v1/logs/"+relaunched).has("data", `"in its own executor"`)
	c.get("/ekiden/v1/logs/"+relaunched+"?file=stderr").has("data", `"as Marathon has it"`)

	c.do("DELETE /v2/groups?force=true", "").is(200)
	c.settle()
	c.get("/ekiden/v1/logs/"+pod).has("data", `"<b>pod</b>"`, "ended", "true")
}
