package marathon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// wantFields compares the top-level fields that want names. null means absent.
func wantFields(t *testing.T, run *spec.Run, want string) {
	t.Helper()
	var got, wanted object
	if err := json.Unmarshal(run.JSON(), &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte("{"+want+"}"), &wanted); err != nil {
		t.Fatal(err)
	}
	for key, value := range wanted {
		if !reflect.DeepEqual(got[key], value) {
			t.Errorf("%s is %s, want %s", key, AppendJSON(nil, got[key]), AppendJSON(nil, value))
		}
	}
}

func TestDefaults(t *testing.T) {
	for body, want := range map[string]string{
		appWith(""): `{"id":"/a","backoffFactor":1.15,"backoffSeconds":1,"cmd":"x","cpus":1,"disk":0,"executor":"","instances":1,"labels":{},` +
			`"maxLaunchDelaySeconds":300,"mem":128,"gpus":0,"networks":[{"mode":"host"}],"portDefinitions":[{"port":0,"name":"default","protocol":"tcp"}],` +
			`"requirePorts":false,"upgradeStrategy":{"maximumOverCapacity":1,"minimumHealthCapacity":1},"killSelection":"YOUNGEST_FIRST",` +
			`"unreachableStrategy":{"inactiveAfterSeconds":0,"expungeAfterSeconds":0},"role":"*"}`,
		podWith("", ""): `{"id":"/p","containers":[{"name":"c","resources":{"cpus":1,"mem":128,"disk":0,"gpus":0}}],"networks":[{"mode":"host"}],` +
			`"scaling":{"kind":"fixed","instances":1},"scheduling":{"backoff":{"backoff":1,"backoffFactor":1.15,"maxLaunchDelay":300},` +
			`"upgrade":{"maximumOverCapacity":1,"minimumHealthCapacity":1},"placement":{},"killSelection":"YOUNGEST_FIRST",` +
			`"unreachableStrategy":{"inactiveAfterSeconds":0,"expungeAfterSeconds":0}},"executorResources":{"cpus":0.1,"mem":32,"disk":10},"role":"*"}`,
	} {
		run, warnings, err := parseRun([]byte(body), Options{})
		if err != nil || len(warnings) > 0 {
			t.Fatal(err, warnings)
		}
		if got := string(run.JSON()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

const (
	docker        = `"docker":{"forcePullImage":false,"image":"i","parameters":[],"privileged":false},"type":"DOCKER","volumes":[]`
	csiVolume     = `{"containerPath":"/d","mode":"RW","external":{"name":"v","provider":"csi","options":{"pluginName":"p","capability":{"accessMode":"SINGLE_NODE_WRITER","accessType":"mount","fsType":"xfs"},"nodeStageSecret":{"k":"/store/key"}}}}`
	dvdiVolume    = `{"containerPath":"d","mode":"RW","external":{"name":"v","provider":"dvdi","options":{"dvdi/driver":"rexray"}}}`
	podMount      = `"volumeMounts":[{"name":"v","mountPath":"data"}]`
	podPersistent = `"volumes":[{"name":"v","persistent":{"size":10}}]`
)

func withVolumes(volumes string) string {
	return `"container":{"type":"MESOS","volumes":[` + volumes + `]}`
}

var normalForms = []struct{ name, body, want string }{
	{"relative ids", appWith(`"id":"g//b/../c/","dependencies":["d","/d","g/../e"]`), `"id":"/g/c","dependencies":["/d","/e"]`},
	{"nulls are absent", appWith(`"args":null,"instances":null,"container":null`), `"instances":1,"container":null`},
	{"whole floats", appWith(`"instances":3.0,"gpus":1e0,"disk":-0`), `"instances":3,"gpus":1`},
	{"enums in any case", appWith(`"killSelection":"oldest_first","constraints":[["hostname","unique"],["hostname","UNIQUE",""]]`), `"killSelection":"OLDEST_FIRST","constraints":[["hostname","UNIQUE"]]`},
	{"no ports", appWith(`"portDefinitions":[]`), `"portDefinitions":[]`},
	{"ports", appWith(`"ports":[80,0]`), `"ports":null,"portDefinitions":[{"port":80,"protocol":"tcp"},{"port":0,"protocol":"tcp"}]`},
	{"empty ports", appWith(`"ports":[]`), `"portDefinitions":[]`},
	{"ports that agree", appWith(`"ports":[80],"portDefinitions":[{"port":80,"name":"w","protocol":"tcp,udp"}]`), `"portDefinitions":[{"port":80,"name":"w","protocol":"udp,tcp"}]`},
	{"uris", appWith(`"uris":["http://h.test/a.tgz?v=1","http://h.test/b"]`), `"uris":null,"fetch":[{"uri":"http://h.test/a.tgz?v=1","extract":true,"executable":false,"cache":false},{"uri":"http://h.test/b","extract":false,"executable":false,"cache":false}]`},
	{"docker bridge", appWith(`"requirePorts":true,"container":{"docker":{"image":"i","network":"BRIDGE","portMappings":[{"containerPort":80}]}}`),
		`"requirePorts":false,"portDefinitions":null,"networks":[{"mode":"container/bridge"}],"container":{` + docker + `,"portMappings":[{"containerPort":80,"hostPort":0,"labels":{},"protocol":"tcp","servicePort":0}]}`},
	{"docker user", appWith(`"ipAddress":{"networkName":"n","labels":{"k":"v"}},"container":{"docker":{"image":"i","network":"USER","portMappings":[]}}`),
		`"ipAddress":null,"networks":[{"mode":"container","name":"n","labels":{"k":"v"}}],"container":{` + docker + `,"portMappings":[]}`},
	{"docker host", appWith(`"container":{"docker":{"image":"i","network":"HOST"}}`), `"networks":[{"mode":"host"}],"container":{` + docker + `}`},
	{"the bridge by its name", appWith(`"ipAddress":{"networkName":"mesos-bridge"}`), `"networks":[{"mode":"container/bridge"}]`},
	{"discovery", appWith(`"ipAddress":{"networkName":"n","discovery":{"ports":[{"number":80,"name":"w"}]}}`),
		`"container":{"type":"MESOS","volumes":[],"portMappings":[{"containerPort":80,"name":"w","labels":{},"protocol":"tcp","servicePort":0}]}`},
	{"definitions pad mappings", appWith(`"networks":[{"name":"n"}],"ports":[0,0]`),
		`"container":{"type":"MESOS","volumes":[],"portMappings":[{"containerPort":0,"name":"default","labels":{},"protocol":"tcp","servicePort":0},{"containerPort":0,"labels":{},"protocol":"tcp","servicePort":0}]}`},
	{"health check", appWith(`"healthChecks":[{},{"portIndex":0}]`), `"healthChecks":[{"gracePeriodSeconds":300,"intervalSeconds":60,"maxConsecutiveFailures":3,"portIndex":0,"protocol":"HTTP","ipProtocol":"IPv4","timeoutSeconds":20,"delaySeconds":15}]`},
	{"readiness", appWith(`"portDefinitions":[{"name":"http-api"}],"readinessChecks":[{}]`), `"readinessChecks":[{"name":"readinessCheck","protocol":"HTTP","path":"/","portName":"http-api","intervalSeconds":30,"timeoutSeconds":10,"httpStatusCodesForReady":[200],"preserveLastResponse":false}]`},
	{"general check", appWith(`"check":{"http":{}}`), `"check":{"http":{"portIndex":0,"scheme":"HTTP"},"intervalSeconds":60,"timeoutSeconds":20,"delaySeconds":15}`},
	{"resident", appWith(residentFields), `"unreachableStrategy":"disabled","upgradeStrategy":{"minimumHealthCapacity":0.5,"maximumOverCapacity":0},"residency":{"relaunchEscalationTimeoutSeconds":3600,"taskLostBehavior":"WAIT_FOREVER"}`},
	{"a profile means a mount disk", appWith(withVolumes(`{"containerPath":"d","mode":"RW","persistent":{"size":1,"profileName":"p"}}`)), withVolumes(`{"containerPath":"d","mode":"RW","persistent":{"size":1,"profileName":"p","type":"mount","constraints":[]}}`)},
	{"residency alone", appWith(`"residency":{}`), `"residency":null`},
	{"csi", appWith(withVolumes(csiVolume)), withVolumes(csiVolume)},
	{"dvdi", appWith(withVolumes(dvdiVolume)), withVolumes(dvdiVolume) + `,"upgradeStrategy":{"minimumHealthCapacity":0.5,"maximumOverCapacity":0}`},
	{"secrets", appWith(`"secrets":{"s":{"source":"/k"}},"env":{"A":{"secret":"s"},"B":"é<\n"},` + withVolumes(`{"containerPath":"f","secret":"s"}`)), `"env":{"A":{"secret":"s"},"B":"é<\n"}`},
	{"limits", appWith(`"resourceLimits":{"cpus":"unlimited","mem":256}`), `"resourceLimits":{"cpus":"unlimited","mem":256}`},
	{"empty limits", appWith(`"resourceLimits":{}`), `"resourceLimits":null`},
	{"byte order mark", "\ufeff" + appWith("\r\n\"user\":\"ü\""), `"user":"ü"`},
	{"pod host port", podWith(`"endpoints":[{"name":"e"}]`, ""), `"containers":[{"name":"c","resources":{"cpus":1,"mem":128,"disk":0,"gpus":0},"endpoints":[{"name":"e","hostPort":0}]}]`},
	{"resident pod", podWith(podMount, podPersistent), `"scheduling":{"backoff":{"backoff":1,"backoffFactor":1.15,"maxLaunchDelay":300},"upgrade":{"minimumHealthCapacity":0.5,"maximumOverCapacity":0},"placement":{},"killSelection":"YOUNGEST_FIRST","unreachableStrategy":"disabled"}`},
}

func TestNormalForm(t *testing.T) {
	for _, c := range normalForms {
		t.Run(c.name, func(t *testing.T) {
			run := mustRun(t, c.body)
			wantFields(t, run, c.want)
			checkRoundTrips(t, run, permissive)
		})
	}
}

func TestMerge(t *testing.T) {
	const bridge = `"networks":[{"mode":"container/bridge"}],"container":{"docker":{"image":"i"},"portMappings":[{"containerPort":80}]}`
	for _, c := range []struct{ name, base, update, want string }{
		{"absent and null keep", `"instances":5,"mem":1,"resourceLimits":{"mem":2},"env":{"A":"1"}`, `{"cpus":2,"env":null}`, `"instances":5,"cpus":2,"env":{"A":"1"},"resourceLimits":{"mem":2}`},
		{"maps are replaced", `"env":{"A":"1"},"labels":{"a":"1"}`, `{"env":{"B":"2"},"labels":{}}`, `"env":{"B":"2"},"labels":{}`},
		{"objects are replaced", `"unreachableStrategy":{"inactiveAfterSeconds":1,"expungeAfterSeconds":9}`, `{"unreachableStrategy":{"expungeAfterSeconds":5}}`, `"unreachableStrategy":{"inactiveAfterSeconds":0,"expungeAfterSeconds":5}`},
		{"zero is a value", `"instances":5`, `{"instances":0}`, `"instances":0`},
		{"the URL's id wins", ``, `{"id":"/other"}`, `"id":"/a"`},
		{"ports replace definitions", `"portDefinitions":[{"port":1}]`, `{"ports":[2]}`, `"portDefinitions":[{"port":2,"protocol":"tcp"}]`},
		{"uris replace fetch", `"uris":["a"]`, `{"uris":["b"]}`, `"fetch":[{"uri":"b","extract":false,"executable":false,"cache":false}]`},
		{"docker.network replaces networks", ``, `{"container":{"docker":{"image":"i","network":"BRIDGE"}}}`, `"networks":[{"mode":"container/bridge"}],"portDefinitions":null`},
		{"ipAddress replaces networks", ``, `{"ipAddress":{"networkName":"n"}}`, `"networks":[{"mode":"container","name":"n"}]`},
		{"back to the host", bridge, `{"networks":[{"mode":"host"}]}`, `"container":{` + docker + `},"portDefinitions":[{"port":0,"name":"default","protocol":"tcp"}]`},
		{"an older version read back", ``, `{"version":"2020-01-01T00:00:00Z","versionInfo":{},"mem":2,"tasksRunning":1}`, `"mem":2,"version":null`},
	} {
		t.Run(c.name, func(t *testing.T) {
			base := mustRun(t, appWith(c.base)).At(9, 9, 9)
			before := string(base.JSON())
			run, warnings, err := ParseApp([]byte(c.update), "/a", base.App, permissive)
			if err != nil || len(warnings) > 0 {
				t.Fatal(err, warnings)
			}
			wantFields(t, run, c.want)
			if after := string(base.JSON()); after != before {
				t.Errorf("the base changed to %s", after)
			}
		})
	}
}

func TestRollbackIsNotMergedSilently(t *testing.T) {
	base := mustRun(t, appWith("")).At(9, 9, 9)
	_, _, err := ParseApp([]byte(`{"version":"2020-01-01T00:00:00Z","instances":2}`), "/a", base.App, permissive)
	if text := asError(t, err).Error(); !strings.Contains(text, "version may only") {
		t.Error(text)
	}
}

func TestRoles(t *testing.T) {
	enforce := func(top string) bool { return top == "/dev" }
	current := func(string) *spec.Run { return &spec.Run{Role: "former"} }
	for _, c := range []struct {
		fields string
		opts   Options
		want   string // empty if refused
	}{
		{`"id":"/dev/a"`, Options{MesosRole: "m"}, "m"},
		{`"id":"/dev/a","role":"dev"`, Options{MesosRole: "m"}, "dev"},
		{`"id":"/dev/x/a"`, Options{EnforceRole: enforce}, "dev"},
		{`"id":"/dev/a","role":"*"`, Options{EnforceRole: enforce}, ""},
		{`"id":"/dev"`, Options{EnforceRole: enforce}, "*"},
		{`"id":"/dev","role":"dev"`, Options{}, ""},
		{`"id":"/dev/a","role":"former"`, Options{EnforceRole: enforce, Current: current}, "former"},
		{`"role":"any"`, Options{Offline: true}, "any"},
		{residentFields, Options{}, ""},
		{residentFields, Options{Offline: true}, "*"},
	} {
		got := ""
		if run, _, err := ParseApp([]byte(appWith(c.fields)), "", nil, c.opts); err == nil {
			got = run.Role
		} else if paths := faultPaths(asError(t, err)); !slices.Equal(paths, []string{"/role"}) {
			t.Errorf("%s: %v", c.fields, err)
		}
		if got != c.want {
			t.Errorf("%s: role %q, want %q", c.fields, got, c.want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for body, want := range map[string]string{
		appWith(`"minimumHealthCapacity":0.5`):                 `unknown field "/minimumHealthCapacity"; did you mean "/upgradeStrategy/minimumHealthCapacity"?`,
		appWith(`"instanses":2`):                               `unknown field "/instanses"; did you mean "/instances"?`,
		appWith(`"Instances":2`):                               `unknown field "/Instances"; did you mean "/instances"?`,
		appWith(`"memory":2`):                                  `unknown field "/memory"; did you mean "/mem"?`,
		appWith(`"image":"i"`):                                 `unknown field "/image"; did you mean "/container/docker/image"?`,
		appWith(`"healthChecks":[{"grace_period_seconds":1}]`): `unknown field "/healthChecks(0)/grace_period_seconds"; did you mean "/healthChecks(0)/gracePeriodSeconds"?`,
		appWith(`"é\r\nX-Header: 1":1`):                        `unknown field "/\u00e9\r\nX-Header: 1"`,
		appWith(`"storeUrls":[],"other":null,"tasks":[{}]`):    ``,
		podWith("", `"instances":2`):                           `unknown field "/instances"; did you mean "/scaling/instances"?`,

		appWith(`"container":{"type":"MESOS","portMappings":[{}]}`):  `ignored field "/container/portMappings": host networking uses portDefinitions`,
		podWith(`"endpoints":[{"name":"e","containerPort":80}]`, ""): `ignored field "/containers(0)/endpoints(0)/containerPort": host networking uses hostPort`,
	} {
		run, warnings, err := parseRun([]byte(body), permissive)
		if got := fmt.Sprint(warnings); err != nil || got != "["+want+"]" {
			t.Errorf("%s: got %s, %v; want %s", body, got, err, want)
		} else if run.Instances != 1 {
			t.Errorf("%s: an unknown field took effect", body)
		}
	}
}

func TestLimits(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for name, c := range map[string]struct {
		body   string
		status int
		text   string
	}{
		"empty":           {"", http.StatusBadRequest, "unexpected end"},
		"syntax":          {"{\n\"id\": ,}", http.StatusBadRequest, "line 2"},
		"trailing":        {appWith("") + "{}", http.StatusBadRequest, "after top-level"},
		"Latin-1":         {appWith("\"user\":\"\xe9\""), http.StatusBadRequest, "UTF-8"},
		"large":           {strings.Repeat(" ", MaxBodyBytes+1), http.StatusBadRequest, "32 MiB"},
		"deep":            {appWith(`"x":` + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)), http.StatusBadRequest, "nested"},
		"many values":     {appWith(`"x":` + list("0", maxValues)), http.StatusBadRequest, "values"},
		"long list":       {appWith(`"ports":` + list("0", maxItems+1)), http.StatusUnprocessableEntity, "at most 100000"},
		"many faults":     {appWith(`"ports":` + list("-1", 5000)), http.StatusUnprocessableEntity, "/ports(99)"},
		"huge number":     {appWith(`"cpus":1e999`), http.StatusUnprocessableEntity, "out of range"},
		"not an object":   {"null", http.StatusUnprocessableEntity, "an object"},
		"quoted brackets": {appWith(`"cpus":0,"user":"\"` + strings.Repeat("[", 2*maxDepth) + `"`), http.StatusUnprocessableEntity, "/cpus"},
	} {
		_, _, err := ParseApp([]byte(c.body), "", nil, Options{})
		if e := asError(t, err); e.Status != c.status || !strings.Contains(e.Error(), c.text) || len(e.Details) > maxFindings {
			t.Errorf("%s: got %d %.200s", name, e.Status, e)
		}
	}
}

func TestPodIDMustMatchURL(t *testing.T) {
	if _, _, err := ParsePod([]byte(podWith("", "")), "p", Options{}); err != nil {
		t.Error(err)
	}
	_, _, err := ParsePod([]byte(podWith("", "")), "/q", Options{})
	if e := asError(t, err); e.Status != http.StatusBadRequest {
		t.Errorf("got %d %v", e.Status, e)
	}
}

func TestReadHeader(t *testing.T) {
	for body, want := range map[string]Header{
		appWith(`"version":"1970-01-01T00:00:01Z"`):                {ID: "/a"},
		`{"id":"b/c","version":"1970-01-01T00:00:01Z","cmd":null}`: {ID: "/b/c", Rollback: 1000},
		podWith("", ""): {Kind: PodKind, ID: "/p"},
		`{"apps":[]}`:   {Kind: GroupKind},
	} {
		if got, err := ReadHeader([]byte(body)); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
	if _, err := ReadHeader([]byte(`{"version":"yesterday"}`)); asError(t, err).Details[0].Path != "/version" {
		t.Error(err)
	}
}

func TestSplitList(t *testing.T) {
	if list, err := SplitList([]byte(`[{"a":1}, {}]`)); err != nil || len(list) != 2 || string(list[1]) != "{}" {
		t.Errorf("got %s, %v", list, err)
	}
	for _, body := range []string{`{}`, `null`} {
		if _, err := SplitList([]byte(body)); asError(t, err).Status != http.StatusUnprocessableEntity {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestDerivedFields(t *testing.T) {
	app := mustRun(t, appWith(`"cpus":0.1,"mem":0.5,"gpus":1,"executorResources":{},"requirePorts":true,"killSelection":"OLDEST_FIRST",
		"portDefinitions":[{"port":80,"name":"web","protocol":"udp,tcp"},{}],"backoffSeconds":2,"constraints":[["hostname","MAX_PER","2"]],
		"healthChecks":[{"protocol":"TCP","port":81,"intervalSeconds":0},{"protocol":"MESOS_TCP","maxConsecutiveFailures":7}],
		"unreachableStrategy":{"inactiveAfterSeconds":5,"expungeAfterSeconds":9007199254740992},
		"labels":{"ekiden.deadline":"10m","ekiden.drain":"5s","ekiden.canary":"10%","ekiden.mode":"daemon","ekiden.placement":"spread","ekiden.prefer":"rack:LIKE:a:b; @zone:UNIQUE"}`))
	pod := mustRun(t, `{"id":"p","networks":[{"name":"n"}],"scaling":{"instances":3},"scheduling":{"backoff":{"backoff":0.5,"backoffFactor":0}},`+podPersistent+`,"containers":[
		{"name":"a","resources":{"cpus":0.2,"mem":8},`+podMount+`},
		{"name":"b","resources":{"cpus":0.1,"mem":8,"disk":1},"endpoints":[{"name":"e","containerPort":80},{"name":"f","containerPort":81,"hostPort":9,"protocol":["udp"]}],"healthCheck":{"tcp":{"endpoint":"e"}}}]}`)
	for got, want := range map[*spec.Run]*spec.Run{
		app: {
			ID: "/a", Instances: 1, Role: "prod", Need: spec.Resources{CPUs: 100, Mem: 500, GPUs: 1000}, Containers: []string{"_app"},
			Ports: []spec.Port{
				{Name: "web", Protocols: []string{"udp", "tcp"}, WantsHostPort: true, HostPort: 80, ServicePort: 80},
				{Protocols: []string{"tcp"}, WantsHostPort: true},
			},
			Constraints: []spec.Constraint{{Field: spec.HostnameField, Operator: spec.MaxPer, Value: "2", N: 2}},
			Backoff:     spec.Backoff{Initial: 2 * time.Second, Max: 5 * time.Minute, Factor: 1.15}, Upgrade: spec.Upgrade{MaximumOverCapacity: 1, MinimumHealthCapacity: 1}, OldestFirst: true,
			Unreachable: spec.Unreachable{InactiveAfter: 5 * time.Second, ExpungeAfter: 100 * 365 * 24 * time.Hour},
			Probes: []spec.HealthCheck{{
				Protocol: spec.TCP, Port: new(81), IPProtocol: "IPv4", GracePeriodSeconds: 300, IntervalSeconds: 1, MaxConsecutiveFailures: 3, TimeoutSeconds: 20, DelaySeconds: 15,
			}},
			MesosChecked: []bool{true}, MesosMaxFailures: []int{7},
			Ext: spec.Extensions{
				Deadline: 10 * time.Minute, Drain: 5 * time.Second, PlannedDrain: 5 * time.Second, Canary: spec.Canary{Percent: 10}, Daemon: true, Placement: spec.Spread,
				Prefer: []spec.Constraint{{Field: "rack", Operator: spec.Like, Value: "a:b"}, {Field: spec.ZoneField, Operator: spec.Unique}},
			},
		},
		pod: {
			ID: "/p", Instances: 3, Role: "prod", Need: spec.Resources{CPUs: 400, Mem: 48_000, Disk: 11_000}, Containers: []string{"a", "b"},
			Ports: []spec.Port{
				{Name: "e", Protocols: []string{"tcp"}, Container: 1, ContainerPort: 80},
				{Name: "f", Protocols: []string{"udp"}, Container: 1, ContainerPort: 81, WantsHostPort: true, HostPort: 9},
			},
			Volumes: []spec.PersistentVolume{{Name: "v", Type: spec.RootDisk, SizeMiB: 10}},
			Backoff: spec.Backoff{Initial: 500 * time.Millisecond, Max: 5 * time.Minute, Factor: 1}, Upgrade: spec.Upgrade{MinimumHealthCapacity: 0.5},
			Unreachable: spec.Unreachable{Disabled: true}, MesosChecked: []bool{false, true}, MesosMaxFailures: []int{0, 3},
		},
	} {
		if diff := cmp.Diff(*want, *got, cmpopts.IgnoreFields(spec.Run{}, "App", "Pod", "Labels"), cmpopts.IgnoreUnexported(spec.Constraint{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.ID, diff)
		}
	}
	if got := mustRun(t, appWith(`"executor":"/bin/e","executorResources":{}`)).Need; got != (spec.Resources{CPUs: 1100, Mem: 160_000, Disk: 10_000}) {
		t.Errorf("with its own executor, an app needs %+v", got)
	}
}

func TestEverySchemaTagParses(t *testing.T) {
	seen := map[reflect.Type]bool{}
	for queue := []reflect.Type{reflect.TypeFor[groupBody](), reflect.TypeFor[spec.Pod](), reflect.TypeFor[spec.CSIOptions]()}; len(queue) > 0; queue = queue[1:] {
		for _, f := range schemaOf(queue[0]).fields {
			if f.fallback.IsValid() && f.fallback.Type() != f.typ {
				t.Errorf("%v.%s has a default of type %v", queue[0], f.name, f.fallback.Type())
			}
			if inner := element(f.typ); inner.Kind() == reflect.Struct && !seen[inner] {
				seen[inner], queue = true, append(queue, inner)
			}
		}
	}
}
