package compat

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

const definitions = "../../../../../shared/marathon/definitions"

var (
	// refusedAt has the field for which Marathon refuses a file too: an upper-case
	// container name, and a container network with no name and no default for it.
	refusedAt = map[string]string{"test-pod.json": "/containers(0)/name", "container-net-pod.json": "/networks"}
	// neverPlaced ask for port 7777, which no simulated agent has.
	neverPlaced = []string{"pinger-bridge-app.json", "pinger-localhost-app.json"}
)

// The files name images, URIs and networks. `dev --simulate` starts no process and sends no probe.
func TestMarathonsDefinitionsRunAndSurviveBeingWrittenBack(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(definitions); err != nil {
		t.Skipf("Marathon's own definitions are not in %s", definitions)
	}
	m := noderig.Start(t, noderig.Options{Args: []string{
		"--simulate", "--mesos_role", "services", "--enable_features", "secrets,external_volumes", "--min_revive_offers_interval", "10",
	}})
	for _, kind := range []string{"apps", "pods", "groups"} {
		paths := must(filepath.Glob(filepath.Join(definitions, kind, "*.json")))(t)
		if len(paths) == 0 {
			t.Errorf("there are no %s", kind)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				defer m.AwaitDeployments(t)
				defer m.Must(t, http.MethodDelete, "/v2/groups?force=true", "")
				deployAndWriteBack(t, m, kind, path)
			})
		}
	}
}

func deployAndWriteBack(t *testing.T, m *noderig.Member, kind, path string) {
	name := filepath.Base(path)
	created := must(m.Do(http.MethodPost, "/v2/"+kind, string(must(os.ReadFile(path))(t))))(t)
	if field, refused := refusedAt[name]; refused {
		if created.Status != http.StatusUnprocessableEntity || !strings.Contains(string(created.Body), `"path":"`+field) {
			t.Errorf("got %v, want a 422 for %s", created, field)
		}
		return
	}
	if created.Status != http.StatusCreated {
		t.Fatal(created)
	}
	if !slices.Contains(neverPlaced, name) {
		m.AwaitDeployments(t)
	}
	location := strings.TrimPrefix(created.Header.Get("Location"), m.URL)
	before, launches := versionsOf(t, m), m.Metric("ekiden_launches_total")
	body := m.Must(t, http.MethodGet, location, "").Body
	if kind == "apps" {
		var wrapper struct{ App json.RawMessage }
		check(t, json.Unmarshal(body, &wrapper))
		body = wrapper.App
	}
	written := m.Must(t, http.MethodPut, location, string(body))

	// A deployment that changes nothing has an id, and is not on record.
	id := written.Header.Get("Marathon-Deployment-Id")
	deployment := must(m.Do(http.MethodGet, "/ekiden/v1/deployments/"+id, ""))(t)
	if id == "" || deployment.Status != http.StatusNotFound || m.Metric("ekiden_launches_total") != launches {
		t.Errorf("writing it back led to the deployment %q: %v", id, deployment)
	}
	if after := versionsOf(t, m); len(before) == 0 || !maps.Equal(after, before) {
		t.Errorf("the versions went from %v to %v", before, after)
	}
}

// versionsOf returns the version of every app, pod and task, by id.
func versionsOf(t *testing.T, m *noderig.Member) map[string]string {
	type versioned struct{ ID, Version string }
	var lists struct{ Apps, Tasks, Pods []versioned }
	m.Get(t, "/v2/apps", &lists)
	m.Get(t, "/v2/tasks", &lists)
	m.Get(t, "/v2/pods", &lists.Pods)
	versions := map[string]string{}
	for _, v := range slices.Concat(lists.Apps, lists.Tasks, lists.Pods) {
		versions[v.ID] = v.Version
	}
	return versions
}
