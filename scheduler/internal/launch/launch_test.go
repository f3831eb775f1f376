package launch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/test/corpus"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const (
	uuid     = "00000000-0000-0000-0000-000000000000"
	instance = "a_b.instance-" + uuid
	appTask  = instance + "._app.2"
)

var config = launch.Config{FrameworkID: "fw", Principal: "me"}

// parse reads the fields of the app or pod /a/b.
func parse(t *testing.T, fields string) *spec.Run {
	t.Helper()
	body := []byte(`{"id":"/a/b","role":"web",` + fields + `}`)
	run, warnings, err := marathon.ParseApp(body, "", nil, marathon.Options{Offline: true})
	if strings.Contains(fields, `"containers"`) {
		run, warnings, err = marathon.ParsePod(body, "", marathon.Options{Offline: true})
	}
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	return run.At(1577836800000, 1, 1)
}

// site gives the run all it needs, with free host ports from 31000 up.
func site(run *spec.Run) launch.Site {
	s := launch.Site{Agent: &offers.Agent{ID: "agent", Hostname: "node"}, Reserve: run.Resident()}
	share := func(name string, kind offers.Kind, amount int64) launch.Share {
		return launch.Share{Resource: &mesos.Resource{Name: name}, Kind: kind, Amount: amount}
	}
	for kind, amount := range []int64{run.Need.CPUs, run.Need.Mem, run.Need.Disk, run.Need.GPUs} {
		if amount > 0 {
			s.Shares = append(s.Shares, share([]string{"cpus", "mem", "disk", "gpus"}[kind], offers.Kind(kind), amount))
		}
	}
	for i, port := range run.Ports {
		number := port.HostPort
		if port.WantsHostPort && number == 0 {
			number = 31000 + i
		}
		if s.Ports = append(s.Ports, number); number != 0 {
			s.Shares = append(s.Shares, share("ports", offers.Ports, int64(number)))
		}
	}
	for _, v := range run.Volumes {
		s.Volumes = append(s.Volumes, share("disk", offers.Disk, v.SizeMiB*1000))
	}
	return s
}

func build(run *spec.Run, config launch.Config, at launch.Site) []byte {
	var accept launch.Accept
	id := launch.Identity{InstanceID: spec.InstanceID(run.ID, [16]byte{}), Incarnation: 2, Index: 7}
	accept.Launch(launch.NewTemplate(run, config), id, at)
	return accept.Finish()
}

func decode(t *testing.T, fields []byte) []mesos.Offer_Operation {
	t.Helper()
	var call scheduler.Call
	if err := call.Unmarshal(fields); err != nil {
		t.Fatal(err)
	}
	return call.Accept.Operations
}

func launchApp(t *testing.T, fields string) mesos.TaskInfo {
	t.Helper()
	run := parse(t, fields)
	return decode(t, build(run, config, site(run)))[0].Launch.TaskInfos[0]
}

// wantJSON compares a message with its expected JSON form.
func wantJSON[T any](t *testing.T, got T, want string) {
	t.Helper()
	text, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	var gotValue, wantValue any
	if err := json.Unmarshal(text, &gotValue); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(want), &wantValue); err != nil {
		t.Fatal(err)
	}
	if !cmp.Equal(gotValue, wantValue) {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

// environment keeps the variables with any of the prefixes.
func environment(t *testing.T, command *mesos.CommandInfo, prefixes ...string) map[string]string {
	t.Helper()
	all, kept := map[string]bool{}, map[string]string{}
	for _, v := range command.Environment.Variables {
		if all[v.Name] {
			t.Errorf("%s is set twice", v.Name)
		}
		all[v.Name] = true
		for _, prefix := range prefixes {
			if strings.HasPrefix(v.Name, prefix) {
				kept[v.Name] = v.GetValue()
			}
		}
		if _, ok := kept[v.Name]; ok && v.GetType() == mesos.Environment_Variable_SECRET {
			kept[v.Name] = "secret " + v.Secret.Reference.Name
		}
	}
	return kept
}

func text(resources []mesos.Resource) string {
	var parts []string
	for _, r := range resources {
		if r.Ranges != nil {
			parts = append(parts, fmt.Sprintf("ports:%d-%d", r.Ranges.Range[0].Begin, r.Ranges.Range[0].End))
		} else {
			parts = append(parts, fmt.Sprintf("%s:%v", r.Name, r.Scalar.Value))
		}
	}
	return strings.Join(parts, " ")
}

func TestPlainApp(t *testing.T) {
	task := launchApp(t, `"cmd":"run","cpus":0.1,"user":"www","taskKillGracePeriodSeconds":9,
		"portDefinitions":[{"port":10000,"name":"http","labels":{"VIP_0":"x:80"}},{"port":0,"protocol":"udp,tcp"}],
		"labels":{"my..key":"v","long":"`+strings.Repeat("x", 512)+`"},"fetch":[{"uri":"file:///none","destPath":"d"}],
		"env":{"A":"1","S":{"secret":"s"},"MARATHON_APP_RESOURCE_GPUS":"mine"},"secrets":{"s":{"source":"db/pass"}}`)
	wantJSON(t, []string{task.Name, task.TaskID.Value, task.AgentID.Value, text(task.Resources)},
		`["b.a","`+appTask+`","agent","cpus:0.1 mem:128 ports:31000-31000 ports:31001-31001"]`)
	wantJSON(t, environment(t, task.Command, ""), `{
		"A":"1","S":"secret db/pass","HOST":"node","EKIDEN_INSTANCE_INDEX":"7","MESOS_TASK_ID":"`+appTask+`",
		"MARATHON_APP_ID":"/a/b","MARATHON_APP_VERSION":"2020-01-01T00:00:00.000Z","MARATHON_APP_ENFORCE_GROUP_ROLE":"FALSE",
		"MARATHON_APP_RESOURCE_CPUS":"0.1","MARATHON_APP_RESOURCE_MEM":"128.0","MARATHON_APP_RESOURCE_DISK":"0.0",
		"MARATHON_APP_RESOURCE_GPUS":"mine","MARATHON_APP_LABELS":"MY_KEY","MARATHON_APP_LABEL_MY_KEY":"v",
		"PORT":"31000","PORTS":"31000,31001","PORT0":"31000","PORT1":"31001","PORT_HTTP":"31000","PORT_10000":"31000","PORT_31001":"31001"}`)
	task.Command.Environment = nil
	wantJSON(t, task.Command, `{"uris":[{"value":"file:///none","executable":false,"extract":true,"cache":false,"output_file":"d"}],"shell":true,"value":"run","user":"www"}`)
	wantJSON(t, task.Discovery, `{"visibility":"FRAMEWORK","name":"b.a","ports":{"ports":[
		{"number":31000,"name":"http","protocol":"tcp","labels":{"labels":[{"key":"VIP_0","value":"x:80"}]}},
		{"number":31001,"protocol":"udp"},{"number":31001,"protocol":"tcp"}]}}`)
	if task.Container != nil || len(task.Labels.Labels) != 2 || task.KillPolicy.GracePeriod.Nanoseconds != 9e9 {
		t.Errorf("container %v, labels %v, kill policy %v", task.Container, task.Labels, task.KillPolicy)
	}
}

func TestEnvPrefixCoversHostAndPorts(t *testing.T) {
	run := parse(t, `"cmd":"run","env":{"M_PORT_31000":"mine"}`)
	task := decode(t, build(run, launch.Config{EnvPrefix: "M_"}, site(run)))[0].Launch.TaskInfos[0]
	wantJSON(t, environment(t, task.Command, "M_", "PORT", "HOST"),
		`{"M_HOST":"node","M_PORT":"31000","M_PORTS":"31000","M_PORT0":"31000","M_PORT_DEFAULT":"31000","M_PORT_31000":"mine"}`)
}

func TestCommands(t *testing.T) {
	for fields, want := range map[string]string{
		`"args":["ls","-l"]`:                                        `{"shell":false,"value":"ls","arguments":["ls","-l"]}`,
		`"args":["ls"],"container":{"type":"MESOS"}`:                `{"shell":false,"value":"ls","arguments":["ls"]}`,
		`"args":["-v"],"container":{"docker":{"image":"i"}}`:        `{"shell":false,"arguments":["-v"]}`,
		`"container":{"type":"MESOS","docker":{"image":"i"}}`:       `{"shell":false}`,
		`"cmd":"x","executor":"//cmd","container":{"type":"MESOS"}`: `{"shell":true,"value":"x"}`,
	} {
		command := launchApp(t, fields).Command
		command.Environment, command.URIs = nil, nil
		wantJSON(t, command, strings.Replace(want, "{", `{"uris":null,`, 1))
	}
}

func TestCustomExecutorGetsItsArgumentsAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "it's here")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nprintf '<%s>' \"$@\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	run := parse(t, `"args":["a b","$HOME","';echo"],"executor":"/placeholder","executorResources":{"cpus":0.2}`)
	run.App.Executor = path
	task := decode(t, build(run, config, site(run)))[0].Launch.TaskInfos[0]
	wantJSON(t, []string{task.Executor.ExecutorID.Value, text(task.Executor.Resources), text(task.Resources)},
		`["marathon-`+appTask+`","cpus:0.2 mem:32 disk:10","cpus:1 mem:128 ports:31000-31000"]`)
	out, err := exec.Command("sh", "-c", task.Executor.Command.GetValue()).CombinedOutput()
	if string(out) != "<a b><$HOME><';echo>" || err != nil || task.Command != nil {
		t.Errorf("printed %q: %v; the task's own command is %v", out, err, task.Command)
	}
}

func TestDefaultExecutorTakesNothingFromTheTask(t *testing.T) {
	run := parse(t, `"cmd":"x","executorResources":{},"portDefinitions":[]`)
	task := decode(t, build(run, launch.Config{DefaultExecutor: "/e"}, site(run)))[0].Launch.TaskInfos[0]
	wantJSON(t, []string{task.Executor.Command.GetValue(), text(task.Executor.Resources), text(task.Resources)},
		`["chmod ug+rx '/e' && exec '/e' x","","cpus:1 mem:128"]`)
}

func TestLimits(t *testing.T) {
	limits := launchApp(t, `"cmd":"x","resourceLimits":{"cpus":"unlimited","mem":256}`).Limits
	if !math.IsInf(limits["cpus"].Value, 1) || limits["mem"].Value != 256 {
		t.Error(limits)
	}
}

func TestChecksProbeTheContainerPort(t *testing.T) {
	const times = `"delay_seconds":15,"interval_seconds":60,"timeout_seconds":20,`
	const health = `{` + times + `"consecutive_failures":4294967295,"grace_period_seconds":300,`
	const bridged = `"networks":[{"mode":"container/bridge"}],"container":{"docker":{"image":"i"},"portMappings":[{"containerPort":0},{"containerPort":80}]},`
	for fields, want := range map[string]string{
		`"cmd":"x","healthChecks":[{"protocol":"HTTP"}]`:                                   `null`,
		`"cmd":"x","healthChecks":[{"protocol":"TCP"},{"protocol":"MESOS_TCP","port":99}]`: health + `"type":"TCP","tcp":{"protocol":"IPv4","port":99}}`,
		`"cmd":"x","healthChecks":[{"protocol":"COMMAND","command":{"value":"ok"}}]`:       health + `"type":"COMMAND","command":{"uris":null,"shell":true,"value":"ok"}}`,
		bridged + `"healthChecks":[{"protocol":"MESOS_TCP","ipProtocol":"IPv6"}]`:          health + `"type":"TCP","tcp":{"protocol":"IPv6","port":31000}}`,
		bridged + `"healthChecks":[{"protocol":"MESOS_HTTPS","portIndex":1,"path":"up"}]`:  health + `"type":"HTTP","http":{"protocol":"IPv4","scheme":"https","port":80,"path":"/up"}}`,
	} {
		wantJSON(t, launchApp(t, fields).HealthCheck, want)
	}
	for fields, want := range map[string]string{
		strings.Replace(bridged, `{"docker"`, `{"type":"MESOS","docker"`, 1) + `"check":{"http":{"portIndex":1,"path":"/c"}}`: `{` + times + `"type":"HTTP","http":{"port":80,"path":"/c"}}`,
		`"cmd":"x","check":{"tcp":{"portIndex":0}}`:             `{` + times + `"type":"TCP","tcp":{"port":31000}}`,
		`"cmd":"x","check":{"exec":{"command":{"shell":"ok"}}}`: `{` + times + `"type":"COMMAND","command":{"command":{"uris":null,"shell":true,"value":"ok"}}}`,
	} {
		wantJSON(t, launchApp(t, fields).Check, want)
	}
}

// Lengths of one, two and three bytes, and the steps between them.
func TestFieldsOfAnyLength(t *testing.T) {
	run := parse(t, `"cmd":"x"`)
	at := site(run)
	for _, around := range []int{128, 16384} {
		for n := around - 40; n < around+5; n++ {
			at.Agent.Hostname = strings.Repeat("h", n)
			task := decode(t, build(run, config, at))[0].Launch.TaskInfos[0]
			if got := environment(t, task.Command, "HOST")["HOST"]; got != at.Agent.Hostname {
				t.Fatalf("a value of %d bytes came back with %d", n, len(got))
			}
		}
	}
}

func TestTheCorpusDecodes(t *testing.T) {
	for _, d := range corpus.Of(t, "apps", "pods") {
		if d.RefusedAt != nil {
			continue
		}
		run, _, err := marathon.ParseApp(d.Body, "", nil, marathon.Options{Offline: true})
		if d.Kind == "pods" {
			run, _, err = marathon.ParsePod(d.Body, "", marathon.Options{Offline: true})
		}
		if err != nil {
			t.Fatalf("%s: %v", d.Name, err)
		}
		fields := build(run, config, site(run))
		operations := decode(t, fields)
		last := operations[len(operations)-1]
		tasks := append(last.GetLaunch().GetTaskInfos(), last.GetLaunchGroup().GetTaskGroup().Tasks...)
		if len(tasks) != len(run.Containers) || !bytes.Equal(fields, build(run, config, site(run))) {
			t.Errorf("%s: %d tasks, or different bytes the second time", d.Name, len(tasks))
		}
	}
}
