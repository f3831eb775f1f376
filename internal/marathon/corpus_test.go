package marathon

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/corpus"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestTheCorpusOfAppsAndPods(t *testing.T) {
	for _, d := range corpus.Of(t, "apps", "pods") {
		t.Run(d.Name, func(t *testing.T) {
			run, warnings, err := parseRun(d.Body, permissive)
			if want := d.RefusedAt; want != nil {
				if got := faultPaths(asError(t, err)); !slices.Equal(got, want) {
					t.Errorf("refused at %v, want %v", got, want)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			for _, w := range warnings {
				if w.Suggestion == "" {
					t.Errorf("no suggestion for %v", w)
				}
			}
			checkRoundTrips(t, run, permissive)
		})
	}
}

func TestTheCorpusOfGroups(t *testing.T) {
	for _, d := range corpus.Of(t, "groups") {
		t.Run(d.Name, func(t *testing.T) {
			group, warnings, err := ParseGroup(d.Body, "", permissive)
			if err != nil || len(warnings) > 0 {
				t.Fatal(err, warnings)
			}
			apps := 0
			for g := range group.All() {
				for _, run := range g.Apps {
					apps++
					checkRoundTrips(t, run, permissive)
				}
			}
			if want := strings.Count(string(d.Body), `"instances"`); apps != want {
				t.Errorf("got %d apps, want %d", apps, want)
			}
		})
	}
}

// The Python client raises an error on any key that it does not know.
func TestPythonClientReadsApps(t *testing.T) {
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import marathon").Run() != nil {
		t.Skip("python3-marathon is not installed")
	}
	apps := []*spec.App{mustRun(t, appWith("")).App, mustRun(t, appWith(residentFields)).App}
	for _, d := range corpus.Of(t, "apps") {
		apps = append(apps, mustRun(t, string(d.Body)).At(3, 1, 2).App)
	}
	const script = `
import json, sys, marathon
print("[" + ",".join(marathon.MarathonApp.from_json(app).to_json() for app in json.load(sys.stdin)) + "]")`
	var stderr strings.Builder
	cmd := exec.Command(python, "-c", script)
	cmd.Stdin, cmd.Stderr = strings.NewReader(string(AppendJSON(nil, apps))), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	var echoed []json.RawMessage
	if err := json.Unmarshal(out, &echoed); err != nil || len(echoed) != len(apps) {
		t.Fatalf("got %d of %d apps back: %v", len(echoed), len(apps), err)
	}
	for i, body := range echoed {
		next, _, err := ParseApp(body, "", apps[i], permissive)
		if err != nil {
			t.Errorf("%s: %v", body, err)
			continue
		}
		old, _ := spec.NewRun(apps[i], nil)
		// The client has no model for pullConfig, and drops it.
		changes := slices.DeleteFunc(spec.Diff(old, next), func(c spec.Change) bool { return c.Path == "/container/docker/pullConfig" })
		if len(changes) > 0 {
			t.Errorf("%s came back from the client changed: %s", old.ID, AppendJSON(nil, changes))
		}
	}
}

const residentFields = `"container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}`
