package recording

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const leader = "127.0.0.1:8080"

// A world is a recorded core with a model master, and no network.
type world struct {
	testing.TB
	path     string
	log      bytes.Buffer // to be read after Close
	recorder *Recorder
	master   *model.Master
	agents   []string
	core     *scheduler.Core
	intake   intake
	stream   string
	now      time.Time
	// steps and calls count what the core has done.
	steps, calls uint64
	// tamper, if set, changes what the recorder is told.
	tamper func(*scheduler.Frame)
}

func newWorld(t testing.TB, config Config, agents ...model.AgentConfig) *world {
	w := &world{TB: t, path: config.Path, now: time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)}
	if w.path == "" {
		w.path = filepath.Join(t.TempDir(), "recording")
	}
	config.Path, config.Release, config.Log = w.path, "test", slog.New(slog.NewTextHandler(&w.log, nil))
	w.master = model.New(model.Config{Seed: 1, Start: w.now, Region: "home", Zone: "a"})
	for _, agent := range agents {
		w.agents = append(w.agents, must(w.master.AddAgent(agent)))
	}
	settings := scheduler.DefaultConfig()
	settings.Member, settings.Term, settings.Seed, settings.Role, settings.User = leader, 7, 42, "web", "nobody"
	settings.Defaults = spec.Defaults{} // Marathon's timing, to save time
	w.core, w.intake = must(scheduler.New(settings, state.New())), scheduler.Intake(settings)
	w.recorder = must(NewRecorder(config))
	t.Cleanup(w.recorder.Close)
	w.recorder.Begin(settings, w.core)
	w.do(scheduler.Members{Addresses: []string{leader}})
	w.subscribe()
	return w
}

// threeAgents are in the master's region, which the operators know only from SUBSCRIBED.
func threeAgents() []model.AgentConfig {
	return slices.Repeat([]model.AgentConfig{{Region: "home", Zone: "a"}}, 3)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w *world) step(input scheduler.Input) scheduler.Frame {
	w.recorder.Input(input)
	frame := w.core.Step(input)
	told := frame
	if w.tamper != nil {
		w.tamper(&told)
	}
	w.recorder.Frame(told)
	w.steps, w.calls = w.steps+1, w.calls+uint64(len(decisionOf(&frame).calls))
	for _, call := range frame.Calls {
		w.send(call)
	}
	return frame
}

func (w *world) send(call mesosclient.Call) model.Reply {
	request := must(model.DecodeRequest(must(call.Append(nil))))
	if request.Call.Type != mesosapi.Call_SUBSCRIBE {
		request.Stream, request.Call.FrameworkID = w.stream, &mesos.FrameworkID{Value: w.core.View().Framework().ID}
	}
	return w.master.Handle(request)
}

func (w *world) do(message scheduler.Message) *scheduler.Reply {
	return w.step(scheduler.Input{At: state.TimeOf(w.now), Message: message}).Reply
}

func (w *world) subscribe() {
	w.stream = w.send(w.do(scheduler.Subscribing{}).Subscribe).Stream
	w.deliver()
}

func (w *world) deliver() {
	for outputs := w.master.Outputs(nil); len(outputs) > 0; outputs = w.master.Outputs(nil) {
		for _, output := range outputs {
			if output.Event == nil {
				w.do(scheduler.Disconnected{})
			} else {
				w.step(w.intake(state.TimeOf(w.now), output.Event))
			}
		}
	}
}

// pass lets time go by, in which every token is claimed.
func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(scheduler.TickInterval)
		w.master.Advance(w.now)
		w.deliver()
		w.do(scheduler.Tick{})
		report := scheduler.Report{Member: leader, Round: w.steps}
		for token := range w.core.View().Tokens() {
			report.Claims = append(report.Claims, token.Generation)
		}
		w.do(report)
	}
}

func (w *world) deploy(format string, args ...any) *state.Deployment {
	w.Helper()
	deploy := scheduler.Deploy{Force: true}
	must(AddDefinitions(&deploy, fmt.Appendf(nil, format, args...), "web"))
	reply := w.do(deploy)
	if reply.Err != nil {
		w.Fatal(reply.Err)
	}
	w.pass(2 * time.Second)
	return reply.Deployment
}

func (w *world) instance(app string) *state.Instance {
	w.Helper()
	for instance := range w.core.View().Instances(app) {
		return instance
	}
	w.Fatalf("%s has no instance; Mesos refused %q", app, w.master.Refusals())
	return nil
}

// drain waits until the recorder has written all it was given, or failed.
func (w *world) drain() {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); w.recorder.backlog.Load() > 0 && !w.recorder.Failed(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("the recorder does not catch up")
		}
	}
}

// finish returns the last part.
func (w *world) finish() []byte {
	w.recorder.Close()
	return must(os.ReadFile(w.path))
}

// Every secret in the story starts with this.
const secret = "hunter2"

const storyApp = `{"id":"/shop/web","cmd":"serve","instances":2,"cpus":0.5,"mem":64,"role":"web",
	"env":{"PASSWORD":"hunter2-env-%d","TOKEN":{"secret":"token"}},"secrets":{"token":{"source":"hunter2-source"}},
	"fetch":[{"uri":"https://deploy:hunter2-uri@127.0.0.1/web.tgz?signature=hunter2-query"}],
	"portDefinitions":[{"name":"http"}],"healthChecks":[{"protocol":"HTTP"}],"readinessChecks":[{"portName":"http","preserveLastResponse":true}]}`

const storyRest = `[
	{"id":"/db","cmd":"store","mem":64,"container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}},
	{"id":"/image","container":{"type":"DOCKER","docker":{"image":"busybox","parameters":[{"key":"env","value":"KEY=hunter2-parameter"}]}}},
	{"id":"/pod","environment":{"A":"hunter2-pod"},"containers":[{"name":"main","resources":{"cpus":0.1,"mem":32},
		"exec":{"command":{"shell":"work"}},"environment":{"B":"hunter2-container"},"artifacts":[{"uri":"https://127.0.0.1/a?hunter2-artifact"}]}]},
	{"id":"/huge","cmd":"crunch","cpus":100}]`

// story takes the core through every kind of input. between is called at quiet moments.
func (w *world) story(between func()) {
	w.do(scheduler.Keyring{Keys: []string{"k1", "k2"}})
	for _, id := range []string{"/hunter2-source", "/hunter2-source2"} {
		w.do(scheduler.SetSecret{ID: id, Value: state.SecretValue{Key: "k1", Sealed: "hunter2-source-box"}})
	}
	w.do(scheduler.DeleteSecret{ID: "/hunter2-source2"})
	w.do(scheduler.Reseal{Key: "k2", Boxes: []scheduler.Rebox{{ID: "/hunter2-source", Old: "hunter2-source-box", New: "hunter2-source-box2"}}})
	w.do(scheduler.SetQuota{ID: "/shop", Limits: []state.Limit{{Resource: "cpus", Amount: 100_000}}})
	w.do(scheduler.CreateAccessToken{Token: state.AccessToken{Name: "ci", Hash: "00", Rights: permit.Rights{Grants: permit.Everything(), Privileges: []permit.Privilege{permit.User}}}})
	w.do(scheduler.Audit{Entry: state.AuditEntry{Caller: "token:ci", Request: "PUT /v2/apps/web", Message: "why", Changes: []state.AuditChange{{ID: "/web", What: "create"}}}})
	w.do(scheduler.RevokeAccessToken{Name: "ci"})
	w.deploy(storyApp, 1)
	w.deploy(storyRest)
	between()
	web := w.instance("/shop/web")
	launch := scheduler.Launch{Instance: web.ID, Incarnation: web.Incarnation}
	w.do(scheduler.Report{
		Member: leader, Round: w.steps,
		Verdicts:  []scheduler.ProbeVerdict{{Launch: launch, Health: state.Health{Failures: 1, Cause: "bad \xff\x1b[2J hunter2-env-1"}}},
		Readiness: []scheduler.ReadinessVerdict{{Launch: launch, Readiness: state.Readiness{Status: 500, Body: "\x89PNG hunter2-env-1"}}},
	})
	between()
	w.master.Inject(&mesosapi.Event{Type: mesosapi.Event_MESSAGE, Message: &mesosapi.Event_Message{Data: []byte("hunter2-data")}})
	w.master.Inject(&mesosapi.Event{Type: mesosapi.Event_UPDATE, Update: &mesosapi.Event_Update{Status: mesos.TaskStatus{
		TaskID: mesos.TaskID{Value: web.Tasks[0].ID}, State: mesos.TASK_FAILED.Enum(), Data: []byte("hunter2-inspect"),
		Message: new("cannot fetch https://deploy:hunter2-uri@127.0.0.1/web.tgz or log in with hunter2-env-2"),
	}}})
	w.pass(time.Second)
	between()
	w.do(scheduler.ResetDelay{RunID: "/shop/web"})
	w.do(scheduler.Rebalance{RunID: "/nosuch"})
	w.do(scheduler.Drain{Host: "spare", Author: "ops"})
	w.do(scheduler.Undrain{Host: "spare"})
	w.do(scheduler.ResetDelay{RunID: "/no\xffsuch"})
	w.do(scheduler.EnforceRole{GroupID: "/shop", Enforce: false})
	w.do(scheduler.Kill{Instances: []string{w.instance("/db").ID}, Wipe: true})
	w.pass(2 * time.Second)
	w.master.Failover(func(string) time.Duration { return time.Second })
	w.deliver()
	w.subscribe()
	between()
	w.do(scheduler.ExitSafeMode{})
	w.do(scheduler.KillUnknown{})
	w.do(scheduler.DestroyVolumes{})
	w.do(scheduler.StartRun{ID: "/shop/web", Command: []string{"login", "it's hunter2-env-1"}})
	w.do(scheduler.StopRun{ID: "/shop/web", Number: 1})
	w.do(scheduler.ClockLag{Seconds: 60})
	w.do(scheduler.Reconsider{Operator: "mine"})
	w.do(scheduler.Rejected{Call: mesosapi.Call_REVIVE, Reason: "bad \xff hunter2-env-1"})
	w.do(scheduler.Adopt{Instances: []*state.Instance{w.instance("/shop/web")}})
	upgrade := w.deploy(storyApp, 2)
	between()
	w.do(scheduler.Steer{ID: upgrade.ID, Move: scheduler.RollBack})
	_ = w.master.ScheduleMaintenance(w.instance("/pod").AgentID, w.now.Add(time.Minute), time.Hour)
	w.pass(3 * time.Second)
	between()
	w.do(scheduler.Deploy{Remove: []string{"/image", "/huge"}, Force: true})
	w.pass(time.Second)
}

func storyRecording(t testing.TB) (*world, []byte) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.story(func() {})
	return w, w.finish()
}

func play(t testing.TB, file []byte) (Summary, error) {
	return Play(t.Context(), bytes.NewReader(file), Options{})
}
