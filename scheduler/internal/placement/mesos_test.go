package placement_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// framework is the least that can launch on a real master.
type framework struct {
	*testing.T
	ctx  context.Context
	sub  *mesosclient.Subscription
	info *mesos.FrameworkInfo
	// states has each task's latest update.
	states map[string]mesos.TaskStatus
}

func subscribe(t *testing.T, cluster *mesosrig.Cluster, extra []byte, more ...mesos.FrameworkInfo_Capability_Type) *framework {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	f := &framework{T: t, ctx: ctx, states: map[string]mesos.TaskStatus{}, info: &mesos.FrameworkInfo{Name: "test", Roles: []string{"web"}}}
	for _, capability := range append(more, mesos.FrameworkInfo_Capability_MULTI_ROLE, mesos.FrameworkInfo_Capability_PARTITION_AWARE) {
		f.info.Capabilities = append(f.info.Capabilities, mesos.FrameworkInfo_Capability{Type: capability})
	}
	f.info.User = must(user.Current()).Username
	client := must(mesosclient.New(mesosclient.Config{Master: cluster.Leader(t).Addr}))
	t.Cleanup(client.Close)
	var err error
	if f.sub, err = client.Subscribe(ctx, mesosclient.Call{Message: calls.Subscribe(f.info), Extra: extra}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.sub.Close)
	f.info.ID = &mesos.FrameworkID{Value: f.sub.FrameworkID()}
	return f
}

func (f *framework) do(call mesosclient.Call) {
	f.Helper()
	if err := f.sub.Do(f.ctx, call); err != nil {
		f.Fatal(err)
	}
}

// until hands each round of offers to done, and answers it, until done says so.
// Updates give empty rounds, and one that ends a task badly fails the test.
func (f *framework) until(done func(*placement.Round) bool) {
	f.Helper()
	for finished := false; !finished; {
		event, err := f.sub.Next(f.ctx)
		if err != nil {
			f.Fatalf("%v; the tasks are %v", err, f.states)
		}
		if event.Update != nil {
			f.record(event.Update.Status)
		}
		round := placement.NewRound(offers.Convert(event).Offers, placement.Config{FrameworkID: f.sub.FrameworkID()})
		finished = done(round)
		answers, _ := round.Answer(0)
		for _, call := range answers {
			f.do(call)
		}
	}
}

func (f *framework) record(status mesos.TaskStatus) {
	if !slices.Contains([]mesos.TaskState{mesos.TASK_STAGING, mesos.TASK_STARTING, mesos.TASK_RUNNING, mesos.TASK_FINISHED}, status.GetState()) {
		f.Fatalf("%s is %v: %s", status.TaskID.Value, status.GetState(), status.GetMessage())
	}
	f.states[status.TaskID.Value] = status
	if len(status.UUID) > 0 {
		f.do(mesosclient.Call{Message: calls.Acknowledge(status.AgentID.Value, status.TaskID.Value, status.UUID)})
	}
}

func (f *framework) launch(round *placement.Round, p placement.Placement, run *spec.Run, id launch.Identity) []string {
	return round.Launch(p, launch.NewTemplate(run, launch.Config{FrameworkID: f.sub.FrameworkID()}), id)
}

func (f *framework) place(round *placement.Round, run *spec.Run, n int) bool {
	placed := round.Place(run, placement.NewSpread(run), 1, nil, nil)
	for _, p := range placed {
		f.launch(round, p, run, identity(run, n))
	}
	return len(placed) == 1
}

func (f *framework) state(run *spec.Run, n int, container string, incarnation int) *mesos.TaskStatus {
	return new(f.states[spec.TaskID(identity(run, n).InstanceID, container, incarnation)])
}

func pod(fields string) *spec.Run {
	run, _, err := marathon.ParsePod([]byte(`{"id":"/pod","role":"web",`+fields+`}`), "", marathon.Options{Offline: true})
	return must(run, err)
}

func TestRealMesosRunsAnAppAndAPod(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: []mesosrig.AgentOptions{{Resources: "cpus:2;cpus(web):0.3;mem:999;disk:99;ports:[31000-31009]"}}})
	f := subscribe(t, cluster, nil, mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT)
	const report = `echo $MARATHON_APP_ID $EKIDEN_INSTANCE_INDEX $((PORT0 + ENDPOINT_WEB >= 31000)) >> `
	file := filepath.Join(t.TempDir(), "report")
	// The pod's first container takes part of its cpus from the static reservation.
	group := pod(`"containers":[{"name":"one","resources":{"cpus":0.5,"mem":32},"endpoints":[{"name":"web","hostPort":0}],
		"exec":{"command":{"shell":"` + report + file + `"}}},{"name":"two","resources":{"cpus":0.1,"mem":32},"exec":{"command":{"argv":["true"]}}}]`)
	// The check would have the executor kill the task at its first failure, were it allowed to.
	single := app(`"cmd":"` + report + file + `; exec sleep 600","healthChecks":[{"protocol":"COMMAND","maxConsecutiveFailures":1,
		"delaySeconds":0,"gracePeriodSeconds":0,"intervalSeconds":2,"timeoutSeconds":1,"command":{"value":"test -e ` + file + `.ok"}}]`)
	f.until(func(r *placement.Round) bool { return f.place(r, group, 1) && f.place(r, single, 2) })
	f.until(func(*placement.Round) bool { return f.state(single, 2, "_app", 1).Healthy != nil })
	if err := os.WriteFile(file+".ok", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	f.until(func(*placement.Round) bool {
		return f.state(single, 2, "_app", 1).GetHealthy() &&
			f.state(group, 1, "one", 1).GetState() == mesos.TASK_FINISHED && f.state(group, 1, "two", 1).GetState() == mesos.TASK_FINISHED
	})
	if got := slices.Sorted(strings.Lines(string(must(os.ReadFile(file))))); !slices.Equal(got, []string{"/app 2 1\n", "/pod 1 1\n"}) {
		t.Errorf("the tasks reported %q", got)
	}
}

func TestRealMesosKeepsAVolumeUntilItIsReleased(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: make([]mesosrig.AgentOptions, 1)})
	for name, capabilities := range map[string][]mesos.FrameworkInfo_Capability_Type{
		"old format": nil, "refined": {mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
	} {
		t.Run(name, func(t *testing.T) {
			f, file := subscribe(t, cluster, nil, capabilities...), filepath.Join(t.TempDir(), "copy")
			run := resident(`"disk":5,"portDefinitions":[{},{}],"cmd":"echo $PORTS >> data/log && cp data/log `+file+`"`, volume("data", `"size":10`))
			id := identity(run, 0)
			f.until(func(r *placement.Round) bool { return f.place(r, run, 0) })
			id.Incarnation++
			f.until(func(r *placement.Round) bool {
				p, ok := r.Reuse(run, id.InstanceID)
				return ok && len(f.launch(r, p, run, id)) == 1
			})
			f.until(func(*placement.Round) bool { return f.state(run, 0, "_app", 2).GetState() == mesos.TASK_FINISHED })
			if lines := strings.Fields(string(must(os.ReadFile(file)))); len(lines) != 2 || lines[0] != lines[1] {
				t.Errorf("two launches logged %q", lines)
			}
			f.until(func(r *placement.Round) bool { return r.Release(id.InstanceID) })
			f.until(func(*placement.Round) bool {
				return !slices.ContainsFunc(cluster.AgentStates(t)[0].TotalResources, func(r mesos.Resource) bool { return len(r.Reservations) > 0 })
			})
		})
	}
}

// The agent is frozen before the launch and killed afterwards, so it runs, pulls and fetches nothing.
func TestRealMesosValidatesWhatCannotRunHere(t *testing.T) {
	const secrets, image = `"secrets":{"s":{"source":"path/to/secret"}},`, `"image":"localhost:1/none"`
	const csi = `{"containerPath":"c","mode":"RW","external":{"provider":"csi","name":"vol","options":{"pluginName":"plug",
		"capability":{"accessType":"mount","accessMode":"MULTI_NODE_MULTI_WRITER","fsType":"xfs","mountFlags":["ro"]},
		"nodeStageSecret":{"a":"one"},"nodePublishSecret":{"b":"two"},"volumeContext":{"k":"v"}}}}`
	runs := []*spec.Run{
		app(`"container":{"type":"MESOS","volumes":[` + csi + `]}`),
		app(`"networks":[{"mode":"container/bridge"}],"container":{"docker":{` + image + `,"parameters":[{"key":"k","value":"v"}]},
			"portMappings":[{"containerPort":80,"protocol":"udp,tcp"}],"volumes":[{"containerPath":"/c","hostPath":"/h","mode":"RO"}]},
			"healthChecks":[{"protocol":"MESOS_HTTPS","path":"up","ipProtocol":"IPv6"}],"fetch":[{"uri":"file:///none"}]`),
		app(`"networks":[{"name":"n"}],"container":{"docker":{` + image + `},"portMappings":[{"containerPort":80}]},"healthChecks":[{"protocol":"MESOS_TCP"}]`),
		app(secrets + `"env":{"S":{"secret":"s"}},"tty":true,"resourceLimits":{"cpus":"unlimited","mem":999},"networks":[{"name":"n"},{"name":"m"}],
			"check":{"http":{"portIndex":0,"path":"/"}},"container":{"type":"MESOS","docker":{` + image + `,"pullConfig":{"secret":"s"}},
			"linuxInfo":{"seccomp":{"unconfined":true},"ipcInfo":{"mode":"PRIVATE","shmSize":16}},"portMappings":[{"containerPort":80,"hostPort":0,"networkNames":["n"]}],
			"volumes":[{"containerPath":"k","secret":"s"},{"containerPath":"d","mode":"RW","external":{"name":"v","provider":"dvdi","size":5,"options":{"dvdi/driver":"d"}}}]}`),
		app(`"executor":"/none","executorResources":{},"container":{"type":"MESOS"}`),
		resident(``, volume("r", `"size":10`)+","+volume("p", `"type":"path","size":10`)),
		pod(`"legacySharedCgroups":true,"containers":[{"name":"c","resources":{},"exec":{"command":{"shell":"true"}}}]`),
		pod(secrets + `"networks":[{"mode":"container/bridge"}],"linuxInfo":{"ipcInfo":{"mode":"PRIVATE"}},
			"volumes":[{"name":"t"},{"name":"h","host":"/h"},{"name":"k","secret":"s"},{"name":"d","persistent":{"size":10}}],
			"containers":[{"name":"c","resources":{},"resourceLimits":{"cpus":2},"image":{"kind":"DOCKER","id":"localhost:1/none","pullConfig":{"secret":"s"}},
			"endpoints":[{"name":"web","containerPort":80,"hostPort":0}],"healthCheck":{"tcp":{"endpoint":"web"}},"check":{"exec":{"command":{"argv":["true"]}}},
			"volumeMounts":[{"name":"t","mountPath":"t"},{"name":"h","mountPath":"h"},{"name":"k","mountPath":"k"},{"name":"d","mountPath":"d"}]}]`),
	}
	resources := rawOffer("", "cpus:20 mem:9999 disk:999 ports:31000-31099 path="+t.TempDir()+":50").Resources
	for i := range resources {
		resources[i].AllocationInfo = nil
	}
	cluster := mesosrig.Start(t, mesosrig.Options{
		Agents:      []mesosrig.AgentOptions{{Resources: string(must(json.Marshal(resources)))}},
		MasterFlags: []string{"--agent_ping_timeout=1mins"},
	})
	f := subscribe(t, cluster, nil, mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT)
	cluster.Agents[0].Freeze(t)
	defer cluster.Agents[0].Kill()

	f.until(func(r *placement.Round) bool {
		for i, run := range runs {
			if !f.place(r, run, i) {
				return false
			}
		}
		return true
	})
	// A refused task gets an update, which fails the test; an accepted one stays STAGING.
	f.until(func(*placement.Round) bool { return len(cluster.Tasks(t)) == len(runs) })

	reply := must(http.Get("http://" + cluster.Leader(t).Addr + "/tasks?task_id=" + spec.TaskID(identity(runs[0], 0).InstanceID, "_app", 1)))
	defer reply.Body.Close()
	const want = `"source":{"type":"CSI_VOLUME","csi_volume":{"plugin_name":"plug","static_provisioning":{"volume_id":"vol",` +
		`"volume_capability":{"mount":{"fs_type":"xfs","mount_flags":["ro"]},"access_mode":{"mode":"MULTI_NODE_MULTI_WRITER"}},` +
		`"node_stage_secrets":{"a":{"type":"REFERENCE","reference":{"name":"one"}}},` +
		`"node_publish_secrets":{"b":{"type":"REFERENCE","reference":{"name":"two"}}},"volume_context":{"k":"v"}}}}`
	if got := string(must(io.ReadAll(reply.Body))); !strings.Contains(got, want) {
		t.Errorf("the master read the CSI volume as %s", got)
	}
}

func TestRealMesosAppliesOfferConstraints(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Agents: []mesosrig.AgentOptions{{Attributes: "rack:a;level:3"}, {Attributes: "rack:b"}}})
	waiting := func(call scheduler.Call_Type, constraints string) []byte {
		return launch.OfferConstraints(call, []*spec.Run{app(`"constraints":[` + constraints + `]`)})
	}
	f := subscribe(t, cluster, waiting(scheduler.Call_SUBSCRIBE, `["rack","IS","b"]`))
	update := func(constraints string) {
		call := &scheduler.Call{Type: scheduler.Call_UPDATE_FRAMEWORK, UpdateFramework: &scheduler.Call_UpdateFramework{FrameworkInfo: *f.info}}
		f.do(mesosclient.Call{Message: call, Extra: waiting(call.Type, constraints)})
	}
	// Both agents are idle, so a round without constraints has them both.
	offered := func(want *mesosrig.Agent) func(*placement.Round) bool {
		return func(r *placement.Round) bool {
			left := r.Leftovers()
			return len(left) == 1 && left[0].Agent.ID == want.ID
		}
	}
	f.until(offered(cluster.Agents[1]))
	update(`["level","IS","3.0"],["hostname","LIKE","127.*"],["rack","UNLIKE","b|c"]`)
	f.until(offered(cluster.Agents[0]))

	// Whatever the size of a pattern, the master must not refuse the call.
	for _, unit := range []string{`a`, `.`, `.*`, `[^a]`, `\\w+`, `\\S`, `é`, `(a|bc)?`, `\\pL`, `[a-c0-9x]`} {
		for _, n := range []int{1, 2, 3, 5, 8, 13, 19, 28, 57, 120} {
			update(`["rack","LIKE","` + strings.Repeat(unit, n) + `"]`)
		}
	}
}
