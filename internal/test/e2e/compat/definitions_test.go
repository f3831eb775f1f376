package compat

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/corpus"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// The files name images, URIs and networks. `dev --simulate` starts no process and sends no probe.
func TestTheCorpusRunsAndSurvivesBeingWrittenBack(t *testing.T) {
	t.Parallel()
	m := noderig.Start(t, noderig.Options{Args: []string{
		"--simulate", "--mesos_role", "services", "--enable_features", "secrets,external_volumes", "--min_revive_offers_interval", "10",
	}})
	for _, d := range corpus.Of(t, "apps", "pods", "groups") {
		t.Run(d.Name, func(t *testing.T) {
			defer m.AwaitDeployments(t)
			defer m.Must(t, http.MethodDelete, "/v2/groups?force=true", "")
			deployAndWriteBack(t, m, d)
		})
	}
}

func deployAndWriteBack(t *testing.T, m *noderig.Member, d corpus.Definition) {
	created := must(m.Do(http.MethodPost, "/v2/"+d.Kind, string(d.Body)))(t)
	if d.RefusedAt != nil {
		if created.Status != http.StatusUnprocessableEntity || !strings.Contains(string(created.Body), `"path":"`+d.RefusedAt[0]) {
			t.Errorf("got %v, want a 422 for %s", created, d.RefusedAt)
		}
		return
	}
	if created.Status != http.StatusCreated {
		t.Fatal(created)
	}
	if !d.FixedPort {
		m.AwaitDeployments(t)
	}
	location := strings.TrimPrefix(created.Header.Get("Location"), m.URL)
	before, launches := versionsOf(t, m), m.Metric("ekiden_launches_total")
	body := m.Must(t, http.MethodGet, location, "").Body
	if d.Kind == "apps" {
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
