package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/recording"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const jsonCapture = "../../scheduler/replay/testdata/02-rich-offers-json/events.json.recordio"

// recordSteps records a deployment and a SUBSCRIBE. Unless it is honest, the file lacks that call.
func recordSteps(t *testing.T, path string, honest bool) {
	var deploy scheduler.Deploy
	_, parseErr := recording.AddDefinitions(&deploy, []byte(`{"id":"/web","cmd":"serve","env":{"KEY":"hunter2"}}`), "*")
	core, coreErr := scheduler.New(scheduler.DefaultConfig(), state.New())
	recorder, err := recording.NewRecorder(recording.Config{Path: path, Release: "0.0.1"})
	if err = errors.Join(err, parseErr, coreErr); err != nil {
		t.Fatal(err)
	}
	defer recorder.Close()
	recorder.Begin(scheduler.DefaultConfig(), core)
	for i, message := range []scheduler.Message{deploy, scheduler.Subscribing{}} {
		input := scheduler.Input{At: 1_700_000_000_000, Message: message}
		recorder.Input(input)
		frame := core.Step(input)
		if i == 1 && !honest {
			frame.Reply = nil
		}
		recorder.Frame(frame)
	}
}

func TestReplay(t *testing.T) {
	capture, err := os.ReadFile(jsonCapture)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	recordSteps(t, "good", true)
	recordSteps(t, "differs", false)
	for name, content := range map[string]string{
		"stream": string(capture), "cut": string(capture[:600]), "notes": "Dear diary",
		"a,b.yaml": "\ufeffid: /web\r\ncmd: serve\r\ninstance: 2\r\n", "huge.json": `[{"id":"/huge","cmd":"crunch","cpus":100}]`, "bad.json": `{"id":"/web"}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, row := range []struct {
		args           string
		code           int
		stdout, stderr string
	}{
		{"good", 0, "> SUBSCRIBE with roles *\nreplayed 2 steps with 1 calls; 2 decisions match", ""},
		{"good --json", 0, `{"summary":{"capture":false,"release":"0.0.1","steps":2,"compared":2`, ""},
		{"good --state 1 --app web", 0, "= service /web", ""},
		{"good --state 0", 0, "state: not subscribed", ""},
		{"good --state 3", exitBadFlag, "", "ends at step 2"},
		{"good --apps huge.json", exitBadFlag, "", "brings its own definitions"},
		{"differs -q", 1, "recorded: nothing in its place\n  replayed:\n    > SUBSCRIBE", `step 2 differs from the recorded one; release "0.0.1" wrote it`},
		{"differs --json", 1, `{"difference":{"step":2`, "differs"},
		{"good --strip copy", 0, "", "wrote 2 steps to copy"},
		{"copy --state 2 --json", 0, `"KEY":"stripped-`, ""},
		{"good --strip notes", exitBadFlag, "", "file exists"},
		{"notes --strip none", 2, "", "notes: at byte offset 0: neither a recording nor"},
		{"none", 2, "", "no such file"},
		{"stream", 0, "QUOTA_V2", ""},
		{"stream --apps a,b.yaml --apps huge.json", 0, "> LAUNCH web.", `a,b.yaml: `},
		{"stream --apps huge.json --app huge --json", 0, `"reason":"InsufficientCpus"`, ""},
		{"stream --apps bad.json", 2, "", "bad.json: "},
		{"cut", 2, "SUBSCRIBED", "the file ends inside a record"},
	} {
		var stdout, stderr bytes.Buffer
		code := run(t.Context(), strings.Fields("replay "+row.args), &console{stdout: &stdout, stderr: &stderr})
		if code != row.code || !strings.Contains(stdout.String(), row.stdout) || !strings.Contains(stderr.String(), row.stderr) {
			t.Errorf("%s: exit %d, want %d, %q and %q\n%s%s", row.args, code, row.code, row.stdout, row.stderr, &stdout, &stderr)
		}
		for line := range strings.Lines(stdout.String()) {
			if strings.Contains(row.args, "--json") && !json.Valid([]byte(line)) {
				t.Errorf("%s: %q is not JSON", row.args, line)
			}
		}
	}
	if info, err := os.Stat("copy"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the stripped copy: %v, %v", info, err)
	}
}

func TestEveryCaptureOfARealMasterReplays(t *testing.T) {
	paths, _ := filepath.Glob("../../scheduler/replay/testdata/*/*.recordio")
	if len(paths) == 0 {
		t.Fatal("there are no captures")
	}
	for _, path := range paths {
		var output bytes.Buffer
		if code := run(t.Context(), []string{"replay", path}, &console{stdout: &output, stderr: &output}); code != 0 {
			t.Errorf("%s: exit %d\n%s", path, code, &output)
		}
	}
}

func TestPublicLink(t *testing.T) {
	for link, want := range map[string]string{
		"": "", "https://host/@team": "https://host/@team", "https://u:p@host/ui": "https://host/ui", "https://u:p/w@host": "https://host", "u:p@host": "host",
	} {
		if got := publicLink(link); got != want {
			t.Errorf("%s became %s", link, got)
		}
	}
}
