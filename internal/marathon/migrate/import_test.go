package migrate_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const now state.Time = 1_700_000_000_000

// day is a version in January 2020.
func day(n int) spec.Version { return 1_577_836_800_000 + spec.Version(n-1)*86_400_000 }

func id(n int) string { return fmt.Sprintf("00000000-0000-1000-8000-%012d", n) }

// marathon has the answer for each path. It is its own transport, so nothing is dialled.
type marathon struct {
	mu      sync.Mutex
	answers map[string]string
	// midway replaces answers once everything has been read for the first time.
	midway map[string]string
}

func newMarathon(answers map[string]string) *marathon {
	m := &marathon{answers: map[string]string{
		"/v2/info":        `{"version": "1.10.26", "frameworkId": "fw", "marathon_config": {"framework_name": "old", "mesos_role": "svc", "mesos_user": "nobody"}}`,
		"/v2/deployments": `[]`, "/v2/groups": `{"id": "/"}`, "/v2/apps": `{"apps": []}`, "/v2/tasks": `{"tasks": []}`,
	}}
	maps.Copy(m.answers, answers)
	return m
}

func (m *marathon) RoundTrip(r *http.Request) (*http.Response, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	path, w := strings.TrimPrefix(r.URL.Path, "/prefix"), httptest.NewRecorder()
	if path == "/v2/plugins" {
		maps.Copy(m.answers, m.midway)
	}
	switch answer, found := m.answers[path]; {
	case r.Method != http.MethodGet:
		return nil, errors.New("an import must only read")
	case !found:
		w.WriteHeader(http.StatusNotFound)
	case answer == "503":
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		_, _ = w.WriteString(answer)
	}
	return w.Result(), nil
}

func (m *marathon) options() migrate.Options {
	return migrate.Options{URL: &url.URL{Scheme: "http", Host: "localhost", Path: "/prefix"}, Client: &http.Client{Transport: m}, Versions: 50, Now: now}
}

func (m *marathon) imported(t *testing.T) (*state.View, migrate.Report) {
	t.Helper()
	view, report, err := migrate.Import(t.Context(), m.options())
	if err != nil {
		t.Fatal(err)
	}
	return view, report
}

func list(key string, items ...string) string {
	return fmt.Sprintf(`{%q: [%s]}`, key, strings.Join(items, ","))
}

// app is at a version, with its configuration from another. more starts with a comma.
func app(id string, version, config int, more string) string {
	return fmt.Sprintf(`{"id": %q, "cmd": "v%d", "version": %q, "versionInfo": {"lastScalingAt": %[3]q, "lastConfigChangeAt": %q}%s}`,
		id, config, day(version), day(config), more)
}

func running(appID, taskID string, version int, more string) string {
	return fmt.Sprintf(`{"id": %q, "appId": %q, "state": "TASK_RUNNING", "slaveId": "a1", "host": "127.0.0.1", "ports": [31000],
		"version": %[3]q, "stagedAt": %[3]q, "startedAt": %[3]q%s}`, taskID, appID, day(version), more)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// wantFindings takes the start of each finding, as "subject: text".
func wantFindings(t *testing.T, got []migrate.Finding, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(f migrate.Finding, start string) bool { return strings.HasPrefix(f.Subject+": "+f.Text, start) }) {
		t.Errorf("findings %q, want %q", got, want)
	}
}

func versionsOf(view *state.View, id string) (versions [][2]spec.Version) {
	for run := range view.Versions(id) {
		versions = append(versions, [2]spec.Version{run.Version, run.ConfigVersion})
	}
	return versions
}

func webMarathon() *marathon {
	const bridged = `, "networks": [{"mode": "container/bridge"}], "instances": 2, "healthChecks": [{"protocol": "TCP", "portIndex": 1}],
		"container": {"type": "DOCKER", "docker": {"image": "web"}, "portMappings": [{"containerPort": 80, "hostPort": 0, "servicePort": 10007}, {"containerPort": 81, "hostPort": 0, "servicePort": 10008}]}`
	failure := fmt.Sprintf(`, "lastTaskFailure": {"taskId": "gone", "state": "TASK_FAILED", "message": "exit 1", "host": "h", "timestamp": %[1]q, "version": %[1]q}`, day(1))
	return newMarathon(map[string]string{
		"/v2/groups": fmt.Sprintf(`{"id": "/", "version": %q, "groups": [{"id": "/prod", "enforceRole": true, "dependencies": ["/empty"]}, {"id": "/empty"}]}`, day(2)),
		"/v2/apps":   list("apps", app("/prod/web", 3, 2, bridged+failure+`, "role": "prod", "tasksRunning": 2, "deployments": []`)),
		"/v2/tasks": list("tasks",
			running("/prod/web", "prod_web.instance-"+id(1)+"._app.4", 3, `, "ports": [31001, 31000], "region": "r", "zone": "z", "ipAddresses": [{"ipAddress": "127.0.0.2"}],
				"healthCheckResults": [{"alive": true, "lastSuccess": "2020-01-05T00:00:00.000Z", "lastFailure": null}]`),
			running("/prod/web", "prod_web."+id(2), 1, ""),
			fmt.Sprintf(`{"id": "prod_web.%s", "appId": "/prod/web", "state": "TASK_FAILED", "slaveId": "a2", "host": "h"}`, id(3))),
		"/v2/apps/prod/web/versions":                    fmt.Sprintf(`{"versions": [%q, %q, %q]}`, day(3), day(2), day(1)),
		"/v2/apps/prod/web/versions/" + day(1).String(): app("/prod/web", 1, 1, ""),
		"/v2/apps/prod/web/versions/" + day(2).String(): app("/prod/web", 2, 2, bridged),
	})
}

func TestAnAppKeepsItsVersionsPortsAndTasks(t *testing.T) {
	view, report := webMarathon().imported(t)
	wantFindings(t, slices.Concat(report.Notes, report.LeftOut))
	equal(t, state.Framework{ID: "fw", Name: "old", Role: "svc", User: "nobody", Takeover: true}, view.Framework())
	equal(t, []*state.Group{{ID: "/empty"}, {ID: "/prod", Version: day(3), Dependencies: []string{"/empty"}, EnforceRole: true}}, slices.Collect(view.Groups("/")))
	equal(t, day(3), view.Group("/").Version)
	equal(t, [][2]spec.Version{{day(1), day(1)}, {day(2), day(2)}, {day(3), day(2)}}, versionsOf(view, "/prod/web"))
	equal(t, []int{10007, 10008}, view.Run("/prod/web").ServicePorts())
	equal(t, "exit 1", view.Service("/prod/web").LastFailure.Message)
	equal(t, []*state.Instance{{
		ID: "prod_web.instance-" + id(1), RunID: "/prod/web", Version: day(3), Config: day(2), Index: 1, Incarnation: 4,
		AgentID: "a1", Host: "127.0.0.1", Role: "prod", Ports: []int{31001, 31000}, StagedAt: state.Time(day(3)), Since: now,
		Tasks:  []state.Task{{ID: "prod_web.instance-" + id(1) + "._app.4", State: mesos.TASK_RUNNING, StartedAt: state.Time(day(3)), IPs: []string{"127.0.0.2"}}},
		Probes: []state.Health{{LastSuccess: state.Time(day(5))}},
	}, {
		ID: "prod_web.marathon-" + id(2), RunID: "/prod/web", Version: day(1), Config: day(1),
		AgentID: "a1", Host: "127.0.0.1", Role: "svc", Ports: []int{31000}, StagedAt: state.Time(day(1)), Since: now,
		Tasks:  []state.Task{{ID: "prod_web." + id(2), State: mesos.TASK_RUNNING, StartedAt: state.Time(day(1))}},
		Probes: []state.Health{},
	}}, slices.Collect(view.AllInstances()))
}

func TestAVersionInUseIsCarriedOverWhateverHappens(t *testing.T) {
	m := webMarathon()
	opts := m.options()
	opts.Versions = 1
	view, _, err := migrate.Import(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, [][2]spec.Version{{day(1), day(1)}, {day(3), day(2)}}, versionsOf(view, "/prod/web"))

	delete(m.answers, "/v2/apps/prod/web/versions/"+day(1).String())
	view, report := m.imported(t)
	equal(t, day(1), view.Instance("prod_web.marathon-"+id(2)).Config)
	wantFindings(t, report.Notes, "/prod/web: the past version 2020-01-01", "/prod/web: some instances run version 2020-01-01",
		"prod_web.marathon-"+id(2)+": its host ports do not match")
}

func TestVerdictsAreTakenOnlyWhereTheirCheckIsCertain(t *testing.T) {
	const up, down = `{"alive": true}`, `{"alive": false, "consecutiveFailures": 9, "lastFailure": "2020-01-05T00:00:00.000Z"}`
	for results, want := range map[string]state.Verdict{
		up + "," + up: state.Healthy, down + "," + down: state.Unhealthy, up + "," + down: state.Undecided, up: state.Undecided, "": state.Undecided,
	} {
		view, _ := newMarathon(map[string]string{
			"/v2/apps":  list("apps", app("/a", 1, 1, `, "healthChecks": [{"protocol": "TCP"}, {"protocol": "MESOS_TCP"}]`)),
			"/v2/tasks": list("tasks", running("/a", "a."+id(1), 1, `, "healthCheckResults": [`+results+`]`)),
		}).imported(t)
		if got := view.Instance("a.marathon-" + id(1)); got.Verdict() != want || got.Probes[0].Failures > 1 {
			t.Errorf("%s: %v with %+v, want %v", results, got.Verdict(), got.Probes, want)
		}
	}
}

func TestStoppedResidentInstancesKeepTheirVolumes(t *testing.T) {
	volumes := func(n int) string {
		return fmt.Sprintf(`, "localVolumes": [{"containerPath": "logs", "persistenceId": "l%d"}, {"containerPath": "data", "persistenceId": "d%[1]d"}]`, n)
	}
	stopped := func(n int, state string) string {
		return fmt.Sprintf(`{"id": "db.%s.3", "appId": "/db", "state": %q, "slaveId": "a2", "host": "127.0.0.2"%s}`, id(n), state, volumes(n))
	}
	view, report := newMarathon(map[string]string{
		"/v2/apps": list("apps", app("/db", 1, 1, `, "instances": 2, "container": {"type": "MESOS", "volumes": [
			{"containerPath": "data", "mode": "RW", "persistent": {"size": 10}}, {"containerPath": "logs", "mode": "RW", "persistent": {"size": 5}}]}`)),
		"/v2/tasks": list("tasks", stopped(1, "TASK_KILLED"), stopped(2, "TASK_STAGING"), running("/db", "db."+id(3)+".1", 1, volumes(3))),
	}).imported(t)
	var got []string
	for i := range view.AllInstances() {
		got = append(got, fmt.Sprint(i.Index, i.Incarnation, i.Idle(), i.Retired, i.Reservation.Volumes))
		equal(t, state.Reservation{Volumes: i.Reservation.Volumes, Confirmed: true}, *i.Reservation)
	}
	equal(t, []string{"1 3 true false [d1 l1]", "2 3 true true [d2 l2]", "0 1 false false [d3 l3]"}, got)
	wantFindings(t, report.Notes, "/db: Marathon does not say which 1 of its 2 stopped")
}

func podMarathon() *marathon {
	pod := func(version, instances int, image string) string {
		return fmt.Sprintf(`{"id": "/pod", "version": %q, "scaling": {"kind": "fixed", "instances": %d}, "networks": [{"mode": "container", "name": "net"}],
			"volumes": [{"name": "store", "persistent": {"size": 10}}],
			"containers": [{"name": "init", "resources": {"cpus": 1, "mem": 32}, "exec": {"command": {"shell": "true"}}},
			{"name": "main", "resources": {"cpus": 1, "mem": 32}, "image": {"kind": "DOCKER", "id": %q}, "healthCheck": {"tcp": {"endpoint": "b"}},
			 "volumeMounts": [{"name": "store", "mountPath": "data"}],
			 "endpoints": [{"name": "a", "containerPort": 1}, {"name": "b", "containerPort": 2, "hostPort": 0}, {"name": "c", "containerPort": 3, "hostPort": 0}]}]}`,
			day(version), instances, image)
	}
	return newMarathon(map[string]string{
		"/v2/pods":               "[" + pod(3, 2, "new") + "]",
		"/v2/pods/pod::versions": fmt.Sprintf(`[%q, %q, %q]`, day(1), day(2), day(3)),
		"/v2/pods/pod::versions/" + day(1).String(): pod(1, 1, "old"),
		"/v2/pods/pod::versions/" + day(2).String(): pod(2, 1, "new"),
		"/v2/pods/::status": fmt.Sprintf(`[{"id": "/pod", "instances": [
			{"id": "pod.instance-%[1]s", "agentId": "a1", "agentHostname": "127.0.0.1", "specReference": "/v2/pods/pod::versions/2020-01-02T00:00Z",
			 "networks": [{"name": "net", "addresses": ["127.0.0.9"]}], "localVolumes": [{"containerPath": "store", "persistenceId": "s1"}], "containers": [
				{"name": "main", "containerId": "pod.instance-%[1]s.main.2", "status": "TASK_RUNNING", "statusSince": %[3]q,
				 "conditions": [{"name": "healthy", "value": "true", "reason": "health-reported-by-mesos"}],
				 "endpoints": [{"name": "c", "allocatedHostPort": 31003}, {"name": "a"}, {"name": "b", "allocatedHostPort": 31002}]},
				{"name": "init", "status": "TASK_FINISHED", "statusSince": %[3]q}]},
			{"id": "pod.instance-%[2]s", "agentId": "a1", "agentHostname": "127.0.0.1", "localVolumes": [{"containerPath": "store", "persistenceId": "s2"}]}]}]`,
			id(1), id(2), day(4)),
	})
}

func TestAPodKeepsItsContainersEndpointsAndVolumes(t *testing.T) {
	view, report := podMarathon().imported(t)
	wantFindings(t, slices.Concat(report.Notes, report.LeftOut))
	equal(t, [][2]spec.Version{{day(1), day(1)}, {day(2), day(2)}, {day(3), day(2)}}, versionsOf(view, "/pod"))
	instance, started, ips := "pod.instance-"+id(1), state.Time(day(4)), []string{"127.0.0.9"}
	equal(t, &state.Instance{
		ID: instance, RunID: "/pod", Version: day(2), Config: day(2), Incarnation: 2, AgentID: "a1", Host: "127.0.0.1", Role: "svc",
		Ports: []int{0, 31002, 31003}, StagedAt: started, Since: now, Probes: []state.Health{},
		Tasks: []state.Task{
			{ID: instance + ".init.2", State: mesos.TASK_FINISHED, StartedAt: started, IPs: ips},
			{ID: instance + ".main.2", State: mesos.TASK_RUNNING, StartedAt: started, IPs: ips, Health: &state.Health{FirstSuccess: started, LastSuccess: started}},
		},
		Reservation: &state.Reservation{Volumes: []string{"s1"}, Confirmed: true},
	}, view.Instance(instance))
	if reserved := view.Instance("pod.instance-" + id(2)); !reserved.Idle() || reserved.Retired || reserved.Reservation.Volumes[0] != "s2" {
		t.Errorf("the instance that is only reserved: %+v", reserved)
	}
}

func TestTheReportNamesWhatIsNotCarriedOver(t *testing.T) {
	view, report := newMarathon(map[string]string{
		"/v2/info": `{"frameworkId": "fw", "marathon_config": {"mesos_user": "root", "mesos_role": null, "checkpoint": false, "failover_timeout": 60,
			"features": ["vips", "secrets"], "executor": "/bin/own", "local_port_min": 10000, "local_port_max": 30000, "new_group_enforce_role": "Top"}}`,
		"/v2/plugins": `{"plugins": [{"id": "auth"}]}`,
		"/v2/apps": list("apps", app("/bad", 1, 1, `, "mem": -1`), app("/odd", 1, 1, `, "storeUrls": ["x"], "secrets": {"s": {"source": "/s"}}`),
			app("/old", 1, 1, `, "uris": ["file:///a"], "fetch": [{"uri": "file:///a"}], "ports": [10001], "portDefinitions": [{"port": 10001}]`)),
		"/v2/tasks": list("tasks", running("/bad", "bad."+id(1), 1, ""), running("/odd", "by-hand", 1, ""),
			running("/odd", "odd."+id(2), 1, `, "slaveId": ""`), running("/gone", "gone."+id(3), 1, "")),
	}).imported(t)
	equal(t, []string{"--enable_features=secrets,vips", "--new_group_enforce_role=top", "--local_port_max=30000", "--failover_timeout=60", "--disable_checkpoint"}, report.Flags)
	wantFindings(t, report.Notes, "--failover_timeout: ", "--executor: ", "plugin auth: ", `/odd: unknown field "/storeUrls"`, "/odd: its next launch needs its secrets")
	wantFindings(t, report.LeftOut, "/bad: Ekiden refuses its definition", "by-hand: its id", "odd.marathon-"+id(2)+": its agent", "gone.marathon-"+id(3)+": it belongs to")
	equal(t, backup.Summary{FrameworkID: "fw", FrameworkName: "marathon", Role: "*", User: "root", Takeover: true, Apps: 2, Versions: 2}, backup.Summarize(view))
}

func TestRefusals(t *testing.T) {
	deploying := map[string]string{"/v2/deployments": `[{"id": "d1", "affectedApps": ["/prod/web"]}]`}
	otherTask := map[string]string{"/v2/tasks": list("tasks", running("/prod/web", "prod_web."+id(9), 3, ""))}
	for name, c := range map[string]struct {
		before, midway   map[string]string
		allowTaskChanges bool
		want             string
	}{
		"a deployment runs":        {before: deploying, want: `deployments are running in Marathon: "d1" of "/prod/web"`},
		"a deployment begins":      {midway: deploying, want: "deployments are running"},
		"an app changes":           {midway: map[string]string{"/v2/apps": list("apps", app("/prod/web", 4, 2, ""))}, allowTaskChanges: true, want: `read: "/prod/web"`},
		"a pod appears":            {midway: podMarathon().answers, want: `"/pod"`},
		"a group goes":             {midway: map[string]string{"/v2/groups": `{"id": "/"}`}, want: `"group /empty"`},
		"a task is replaced":       {midway: otherTask, want: "--allow_task_changes"},
		"unless that is allowed":   {midway: otherTask, allowTaskChanges: true},
		"it never registered":      {before: map[string]string{"/v2/info": `{"frameworkId": null}`}, want: "no frameworkId"},
		"it is something else":     {before: map[string]string{"/v2/info": `<html>`}, want: "not Marathon's answer"},
		"the tasks are cut short":  {before: map[string]string{"/v2/tasks": `{"tasks": [`}, want: "GET /v2/tasks"},
		"the tasks are not a list": {before: map[string]string{"/v2/tasks": `{"message": "try later"}`}, want: "GET /v2/tasks"},
		"the apps are not a list":  {before: map[string]string{"/v2/apps": `{}`}, want: "GET /v2/apps"},
		"the pods do not answer":   {before: map[string]string{"/v2/pods": "503"}, want: "GET /v2/pods: 503"},
		"a version fails":          {before: map[string]string{"/v2/apps/prod/web/versions/" + day(2).String(): "503"}, want: "503"},
	} {
		m := webMarathon()
		maps.Copy(m.answers, c.before)
		m.midway = c.midway
		opts := m.options()
		opts.AllowTaskChanges = c.allowTaskChanges
		if _, _, err := migrate.Import(t.Context(), opts); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v, want %q", name, err, c.want)
		}
	}
}

// The responses have the shape that Marathon's API reference gives, with the old spellings and task ids that it still shows.
func TestResponsesOfAnOlderMarathon(t *testing.T) {
	response := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	m := newMarathon(map[string]string{"/v2/info": response("info.json"), "/v2/apps": response("apps.json")})
	view, report := m.imported(t)
	wantFindings(t, slices.Concat(report.Notes, report.LeftOut))
	equal(t, []string{"--default_network_name=backplane", "--env_vars_prefix=SVC_"}, report.Flags)
	equal(t, []int{10240, 10242}, view.Run("/catalogue").ServicePorts())
	equal(t, "retail", view.Run("/catalogue").Role)

	m.answers["/v2/apps"], m.answers["/v2/tasks"] = list("apps", app("/gift-cards", 1, 1, ""), app("/stock/north/counter", 1, 1, "")), response("tasks.json")
	view, report = m.imported(t)
	wantFindings(t, report.LeftOut)
	equal(t, 2, backup.Summarize(view).Tasks)

	m.answers["/v2/deployments"] = response("deployments.json")
	if _, _, err := migrate.Import(t.Context(), m.options()); !errors.Is(err, migrate.ErrDeploying) {
		t.Errorf("with deployments: %v", err)
	}
}

// FuzzImport holds that whatever is imported makes a backup that can be read.
func FuzzImport(f *testing.F) {
	web, pod := webMarathon().answers, podMarathon().answers
	f.Add(web["/v2/groups"], web["/v2/apps"], web["/v2/tasks"], pod["/v2/pods"], pod["/v2/pods/::status"])
	f.Fuzz(func(t *testing.T, groups, apps, tasks, pods, status string) {
		m := newMarathon(map[string]string{"/v2/groups": groups, "/v2/apps": apps, "/v2/tasks": tasks, "/v2/pods": pods, "/v2/pods/::status": status})
		view, _, err := migrate.Import(context.Background(), m.options())
		if err != nil {
			return
		}
		var file bytes.Buffer
		if err = (backup.Backup{View: view}).Write(&file); err == nil {
			_, err = backup.Read(&file)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkImport(b *testing.B) {
	for _, apps := range []int{1_000, 10_000} {
		var definitions, tasks []string
		for a := range apps {
			definitions = append(definitions, app(fmt.Sprint("/app", a), 1, 1, `, "instances": 10`))
			for n := range 10 {
				tasks = append(tasks, running(fmt.Sprint("/app", a), fmt.Sprintf("app%d.instance-%s._app.1", a, id(n)), 1, ""))
			}
		}
		m := newMarathon(map[string]string{"/v2/apps": list("apps", definitions...), "/v2/tasks": list("tasks", tasks...)})
		b.Run(fmt.Sprint(len(tasks), " tasks"), func(b *testing.B) {
			for b.Loop() {
				if view, _, err := migrate.Import(b.Context(), m.options()); err != nil || view.NumInstances() != len(tasks) {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestPodsKeepTheirCgroupsAndContainerPorts(t *testing.T) {
	pod := fmt.Sprintf(`{"id": "/p", "version": %q, "containers": [{"name": "c", "resources": {}, "endpoints": [{"name": "e", "containerPort": 80}]}]}`, day(1))
	for release, shared := range map[string]bool{"1.9.109": true, "1.10.26": false} {
		view, _ := newMarathon(map[string]string{
			"/v2/info":          `{"version": "` + release + `", "frameworkId": "fw", "marathon_config": {"mesos_user": "nobody"}}`,
			"/v2/pods/::status": `[]`,
			"/v2/pods":          "[" + pod + "]",
		}).imported(t)
		equal(t, shared, view.Run("/p").Pod.LegacySharedCgroups)
		equal(t, 80, view.Run("/p").Ports[0].ContainerPort)
	}
}
