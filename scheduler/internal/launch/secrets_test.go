package launch

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

var secretValues = map[string]string{"/text": "-n a 'b' \"c\" $d `e` %s \\n\n\né\n", "/bytes": "\x00\xff\n\x01"}

const definedSecrets = `"secrets":{"t":{"source":"/text"},"b":{"source":"/bytes"},"r":{"source":"/resolver"}}`

// sealedLaunch returns the operations of one launch of a definition, before they are unsealed.
func sealedLaunch(t *testing.T, body string) []byte {
	t.Helper()
	text, options := []byte(`{"id":"/a",`+definedSecrets+`,`+body+`}`), marathon.Options{Offline: true}
	run, _, err := marathon.ParseApp(text, "", nil, options)
	if strings.Contains(body, `"containers"`) {
		run, _, err = marathon.ParsePod(text, "", options)
	}
	if err != nil {
		t.Fatal(err)
	}
	var accept Accept
	template := NewTemplate(run, Config{Secrets: map[string]Sealed{"t": {ID: "/text", Box: "box"}, "b": {ID: "/bytes", Box: "box", Binary: true}}})
	accept.Launch(template, Identity{InstanceID: spec.InstanceID(run.ID, [16]byte{})}, Site{Agent: new(offers.Agent), Ports: make([]int, len(run.Ports))})
	return accept.Finish()
}

func unsealedTask(t *testing.T, body string) (*mesos.TaskInfo, []byte) {
	t.Helper()
	fields, err := Unseal(sealedLaunch(t, body), func(id, _ string) ([]byte, error) { return []byte(secretValues[id]), nil })
	if err != nil || bytes.Contains(fields, []byte(sealedMark)) {
		t.Fatalf("%v, leaving %q", err, fields)
	}
	call, err := mesosclient.Call{Message: &scheduler.Call{Type: scheduler.Call_ACCEPT}, Extra: fields}.Decode()
	if err != nil {
		t.Fatal(err)
	}
	if group := call.Accept.Operations[0].LaunchGroup; group != nil {
		return &group.TaskGroup.Tasks[0], fields
	}
	return &call.Accept.Operations[0].Launch.TaskInfos[0], fields
}

func runCommand(command *mesos.CommandInfo, sandbox string) (string, error) {
	shell := exec.Command("/bin/sh", "-c", command.GetValue())
	shell.Env = []string{"MESOS_SANDBOX=" + sandbox, "PATH=" + os.Getenv("PATH")}
	for _, v := range command.Environment.Variables {
		shell.Env = append(shell.Env, v.Name+"="+v.GetValue())
	}
	out, err := shell.CombinedOutput()
	return string(out), err
}

func TestSecretsArriveAsVariablesAndFiles(t *testing.T) {
	const (
		show    = `printf '%s|%s' \"$V\" \"$EKIDEN_SECRET_FILE_0\"`
		env     = `{"V":{"secret":"t"}}`
		volumes = `"volumes":[{"containerPath":"it's a/$text","secret":"t"},{"containerPath":"bytes","secret":"b"}]`
		pod     = `"volumes":[{"name":"t","secret":"t"},{"name":"b","secret":"b"}],"environment":` + env + `,"containers":[{"name":"c","resources":{"cpus":1,"mem":32},` +
			`"volumeMounts":[{"name":"t","mountPath":"it's a/$text"},{"name":"b","mountPath":"bytes"}],"exec":{"command":`
	)
	for name, body := range map[string]string{
		"cmd":       `"cmd":"` + show + `","env":` + env + `,"container":{"type":"MESOS",` + volumes + `}`,
		"args":      `"args":["sh","-c","` + show + `"],"env":` + env + `,"container":{"type":"MESOS",` + volumes + `}`,
		"Docker":    `"cmd":"` + show + `","env":` + env + `,"container":{"docker":{"image":"i"},` + volumes + `}`,
		"pod shell": pod + `{"shell":"` + show + `"}}}]`,
		"pod argv":  pod + `{"argv":["sh","-c","` + show + `"]}}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			task, _ := unsealedTask(t, body)
			sandbox := t.TempDir()
			if out, err := runCommand(task.Command, sandbox); err != nil || out != secretValues["/text"]+"|" {
				t.Errorf("the command printed %q: %v", out, err)
			}
			for file, id := range map[string]string{"it's a/$text": "/text", "bytes": "/bytes"} {
				got, err := os.ReadFile(filepath.Join(sandbox, file))
				if info, _ := os.Stat(filepath.Join(sandbox, file)); err != nil || string(got) != secretValues[id] || info.Mode().Perm() != 0o600 {
					t.Errorf("%s holds %q: %v", file, got, err)
				}
			}
			if strings.Contains(task.Command.GetValue(), "`e`") || len(task.Container.GetVolumes()) > 0 {
				t.Errorf("the task is %v", task)
			}
			if out, err := runCommand(task.Command, os.DevNull); err == nil || !strings.Contains(out, "cannot write the secret file") || strings.Contains(out, "`e`") {
				t.Errorf("where the file cannot be written, the command printed %q: %v", out, err)
			}
		})
	}
}

func TestSecretsThatMesosUses(t *testing.T) {
	task, fields := unsealedTask(t, `"executor":"/bin/run","cmd":"x","env":{"V":{"secret":"t"},"R":{"secret":"r"}},`+
		`"container":{"type":"MESOS","docker":{"image":"i","pullConfig":{"secret":"t"}},"volumes":[{"containerPath":"r","secret":"r"},`+
		`{"containerPath":"/d","mode":"RW","external":{"name":"v","provider":"csi","options":{"pluginName":"p",`+
		`"capability":{"accessMode":"SINGLE_NODE_WRITER","accessType":"block"},"nodeStageSecret":{"k":"t"},"nodePublishSecret":{"k":"t"}}}}]}`)
	container := task.Executor.Container
	if got := container.Mesos.Image.Docker.Config; got.Type != mesos.Secret_VALUE || string(got.Value.Data) != secretValues["/text"] {
		t.Errorf("the pull config is %v", got)
	}
	if values, references := bytes.Count(fields, []byte(secretValues["/text"])), bytes.Count(fields, []byte("/resolver")); values != 4 || references != 2 {
		t.Errorf("the launch has %d values and %d references", values, references)
	}
}

func TestUnsealOpensOnlyWhatWasSealed(t *testing.T) {
	locked := errors.New("locked")
	refuse := func(string, string) ([]byte, error) { return nil, locked }
	lookalike := bytes.ReplaceAll(sealedLaunch(t, `"cmd":"x","env":{"V":"?sealed v/text box"}`), []byte("?sealed "), []byte(sealedMark))
	if got, err := Unseal(lookalike, refuse); err != nil || !bytes.Equal(got, lookalike) {
		t.Errorf("a user's text became %q: %v", got, err)
	}
	if _, err := Unseal(sealedLaunch(t, `"cmd":"x","env":{"V":{"secret":"t"}}`), refuse); !errors.Is(err, locked) {
		t.Errorf("without a key: %v", err)
	}
}
