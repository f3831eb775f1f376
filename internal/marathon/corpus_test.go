package marathon

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const corpusDir = "../../../shared/marathon/definitions"

// corpus reads definitions that Marathon's authors wrote.
func corpus(t *testing.T, glob string) map[string][]byte {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(corpusDir, glob))
	if len(names) == 0 {
		t.Skipf("Marathon's own definitions are not in %s", corpusDir)
	}
	files := map[string][]byte{}
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[filepath.Base(name)] = data
	}
	return files
}

func TestMarathonsAppsAndPods(t *testing.T) {
	// Marathon refuses these too: one has upper-case container names, and the
	// other needs --default_network_name.
	refused := map[string][]string{
		"test-pod.json":          {"/containers(0)/name", "/containers(1)/name"},
		"container-net-pod.json": {"/networks"},
	}
	files := corpus(t, "apps/*.json")
	maps.Copy(files, corpus(t, "pods/*.json"))
	for name, body := range files {
		t.Run(name, func(t *testing.T) {
			run, warnings, err := parseRun(body, permissive)
			if want, ok := refused[name]; ok {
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

func TestMarathonsGroups(t *testing.T) {
	for name, body := range corpus(t, "groups/*.json") {
		t.Run(name, func(t *testing.T) {
			group, warnings, err := ParseGroup(body, "", permissive)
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
			if want := strings.Count(string(body), `"instances"`); apps != want {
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
	for _, body := range corpus(t, "apps/*.json") {
		apps = append(apps, mustRun(t, string(body)).At(3, 1, 2).App)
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
