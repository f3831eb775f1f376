package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// masterVariable turns this binary into the master's process.
const masterVariable = "EKIDEN_BENCH_MASTER"

func TestMain(m *testing.M) {
	if config := os.Getenv(masterVariable); config != "" {
		if err := serveMaster(config); err != nil {
			log.Fatal(err)
		}
		return
	}
	noderig.Main(m)
}

// cluster describes the simulated Mesos.
type cluster struct {
	Agents     int
	CPUs       float64
	Fragmented bool // 100 port ranges on each agent
	Endpoints  bool // agents serve logs and statistics
	RoundTrip  time.Duration
}

var standard = cluster{Agents: 5000, CPUs: 16, RoundTrip: 2 * time.Millisecond}

func (c cluster) agent(i int) model.AgentConfig {
	ports := []string{"31000-32000"}
	if c.Fragmented {
		ports = nil
		for start := 31000; start < 32000; start += 10 {
			ports = append(ports, fmt.Sprintf("%d-%d", start, start+i%3))
		}
	}
	return model.AgentConfig{
		Resources:  fmt.Sprintf("cpus:%g;mem:65536;disk:100000;ports:[%s]", c.CPUs, strings.Join(ports, ",")),
		Attributes: fmt.Sprintf("rack:r%d;generation:%d;os:linux", i%50, i%3),
	}
}

// goal is a condition to wait for: so many tasks ever launched, so many running, and no update unacknowledged.
type goal struct{ Launched, Running int }

// reading is the master's account at the moment that a goal was reached.
type reading struct {
	At    time.Time
	Stats model.Stats
	// The times of the latest REVIVE, OFFERS after it, and ACCEPT.
	Revived, Offered, Accepted time.Time
}

// serveMaster prints the master's URL and its own, and answers each goal with a reading until its input ends.
func serveMaster(config string) error {
	var c cluster
	if err := json.Unmarshal([]byte(config), &c); err != nil {
		return err
	}
	served, agent := new(endpoints), c.agent
	if c.Endpoints {
		var err error
		if served, err = listenAsAgents(c.Agents); err != nil {
			return err
		}
		agent = func(i int) model.AgentConfig {
			config := c.agent(i)
			config.Endpoint = served.address(i)
			return config
		}
	}
	mesos, err := mesostest.Start(mesostest.Config{Agents: c.Agents, Agent: agent, RoundTrip: c.RoundTrip, Model: model.Config{ForgetTaskInfo: true}})
	if err != nil {
		return err
	}
	defer mesos.Close()
	served.serve(mesos)
	var latest reading // under the cluster's lock
	mesos.Intercept(func(call *scheduler.Call) mesostest.Fault {
		if call.Type == scheduler.Call_REVIVE {
			latest.Revived = time.Now()
		} else if call.Type == scheduler.Call_ACCEPT {
			latest.Accepted = time.Now()
		}
		return mesostest.Fault{}
	})
	mesos.FilterEvents(func(event *scheduler.Event) bool {
		if event.Type == scheduler.Event_OFFERS && latest.Offered.Before(latest.Revived) {
			latest.Offered = time.Now()
		}
		return true
	})
	control := http.NewServeMux()
	control.HandleFunc("POST /failover", func(http.ResponseWriter, *http.Request) { mesos.Failover(nil) })
	control.HandleFunc("POST /lose", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(mesostest.Get(mesos, loseAgents)) // the caller would miss the answer
	})
	control.HandleFunc("GET /now", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(reading{At: time.Now(), Stats: mesos.Stats()}) // as above
	})
	control.HandleFunc("POST /await", func(w http.ResponseWriter, r *http.Request) {
		var want goal
		var got reading
		err := json.NewDecoder(r.Body).Decode(&want)
		err = errors.Join(err, mesos.Await(r.Context(), func(m *model.Master) bool {
			got = latest
			got.At, got.Stats = time.Now(), m.Stats()
			return got.Stats.Launched >= want.Launched && got.Stats.Running == want.Running && got.Stats.Unacknowledged+got.Stats.Offers == 0
		}))
		if err := errors.Join(err, json.NewEncoder(w).Encode(got)); err != nil {
			log.Printf("waiting for %+v with %+v: %v", want, got.Stats, err)
		}
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = (&http.Server{Handler: control, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	fmt.Println(mesos.URL(), "http://"+listener.Addr().String())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// loss says when agents became unreachable, and how many tasks they had.
type loss struct {
	At    time.Time
	Tasks int
}

// loseAgents partitions a tenth of the agents.
func loseAgents(m *model.Master) (l loss) {
	tasks := map[string]int{}
	for _, task := range m.Tasks() {
		tasks[task.AgentID]++
	}
	agents := m.Agents()
	l.At = time.Now()
	for i := 0; i < len(agents); i += 10 {
		// Not every tenth, which would be five whole racks.
		if id := agents[i+i/50%10].ID; m.Partition(id) == nil {
			l.Tasks += tasks[id]
		}
	}
	return l
}

// master is the other process.
type master struct {
	url     string
	pid     int
	control *noderig.Client
}

func startMaster(b *testing.B, c cluster) *master {
	config, err := json.Marshal(c)
	must(b, err)
	cmd := exec.CommandContext(b.Context(), os.Args[0])
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), masterVariable+"="+string(config)), os.Stderr, zkrig.DieWithParent()
	_, err = cmd.StdinPipe()
	must(b, err)
	out, err := cmd.StdoutPipe()
	must(b, err)
	must(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	var url, control string
	_, err = fmt.Fscanln(out, &url, &control)
	must(b, err)
	client := noderig.NewClient(b, control, "")
	client.HTTP.Timeout = 10 * time.Minute
	return &master{url, cmd.Process.Pid, client}
}

func (m *master) now(b *testing.B) (got reading) {
	m.control.Get(b, "/now", &got)
	return got
}

func (m *master) loseAgents(b *testing.B) (l loss) {
	must(b, json.Unmarshal(m.control.Must(b, http.MethodPost, "/lose", "").Body, &l))
	return l
}

func (m *master) await(b *testing.B, want goal) (got reading) {
	body, err := json.Marshal(want)
	must(b, err)
	must(b, json.Unmarshal(m.control.Must(b, http.MethodPost, "/await", string(body)).Body, &got))
	return got
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
