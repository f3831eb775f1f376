package marathon

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestGroupResolvesIDs(t *testing.T) {
	const body = `{"id":"shop","enforceRole":true,"version":"2020-01-01T00:00:00Z","pods":[{"id":"/shop/p","spec":{}}],"groups":[
		{"id":"db","apps":[{"id":"main","cmd":"x","tasksRunning":1}],"groups":[]},
		{"id":"/shop/web","dependencies":["../db"],"apps":[{"id":"front","cmd":"x","dependencies":["../db/main","back"]}]}]}`
	g, warnings, err := ParseGroup([]byte(body), "/", Options{})
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	db, web := g.Groups[0], g.Groups[1]
	if g.ID != "/shop" || g.Version != 0 || !*g.EnforceRole || db.Apps[0].ID != "/shop/db/main" || db.Apps[0].Role != "shop" {
		t.Errorf("got %+v with %+v", g, db.Apps[0])
	}
	if !slices.Equal(web.Dependencies, []string{"/shop/db"}) || !slices.Equal(web.Apps[0].Dependencies, []string{"/shop/db/main", "/shop/web/back"}) {
		t.Errorf("dependencies are %v and %v", web.Dependencies, web.Apps[0].Dependencies)
	}
	if g.Apps != nil || web.Groups != nil || db.Groups == nil || db.Dependencies != nil {
		t.Error("an absent list must stay nil and an empty one must not: one keeps, the other deletes")
	}
}

func TestGroupRoleStaysInItsGroup(t *testing.T) {
	const body = `{"groups":[{"id":"a","enforceRole":true,"apps":[{"id":"x","cmd":"x"}]},{"id":"b","apps":[{"id":"x","cmd":"x"}]}]}`
	g, _, err := ParseGroup([]byte(body), "", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if a, b := g.Groups[0].Apps[0].Role, g.Groups[1].Apps[0].Role; a != "a" || b != "*" {
		t.Errorf("roles are %s and %s", a, b)
	}
}

func TestGroupScaleAndRollback(t *testing.T) {
	if g, _, err := ParseGroup([]byte(`{"scaleBy":0,"apps":null}`), "g", Options{}); err != nil || g.ID != "/g" || *g.ScaleBy != 0 {
		t.Errorf("got %+v, %v", g, err)
	}
	if g, _, err := ParseGroup([]byte(`{"id":"/g","version":"1970-01-01T00:00:01Z"}`), "g", Options{}); err != nil || g.Version != 1000 {
		t.Errorf("got %+v, %v", g, err)
	}
	for _, c := range []struct {
		n      int
		factor float64
		want   int
	}{{3, 0.5, 2}, {100, 1.1, 110}, {1, 0.001, 1}, {5, 0, 0}, {spec.MaxInstances, 1, spec.MaxInstances}, {spec.MaxInstances, 1e9, spec.MaxInstances + 1}} {
		if got := ScaleCount(c.n, c.factor); got != c.want {
			t.Errorf("%d x %v = %d, want %d", c.n, c.factor, got, c.want)
		}
	}
}

func TestGroupRefusals(t *testing.T) {
	for body, path := range map[string]string{
		`{"id":"G"}`:              "/id",
		`{"scaleBy":-1}`:          "/scaleBy",
		`{"scaleBy":2,"apps":[]}`: "/scaleBy",
		`{"version":"2020-01-01T00:00:00Z","apps":[],"groups":[]}`: "/version",
		`{"version":"1970-01-01T00:00:00Z","apps":[]}`:             "/version",
		`{"version":""}`:                                        "/version",
		`{"groups":[{}]}`:                                       "/groups(0)/id",
		`{"groups":[{"id":"/elsewhere"}]}`:                      "/groups(0)/id",
		`{"groups":[{"id":"a","scaleBy":2}]}`:                   "/groups(0)/scaleBy",
		`{"groups":[{"id":"a","enforceRole":true}]}`:            "/groups(0)/enforceRole",
		`{"groups":[{"id":"a","apps":[{"id":"b"}]}]}`:           "/groups(0)/apps(0)/cmd",
		`{"groups":[{"id":"a"}],"apps":[{"id":"a","cmd":"x"}]}`: "/groups(0)/id",
		`{"apps":[{"id":"a/b","cmd":"x"}]}`:                     "/apps(0)/id",
		`{"apps":[{"id":"a","cmd":"x"},{"id":"a","cmd":"y"}]}`:  "/apps(1)/id",
	} {
		_, _, err := ParseGroup([]byte(body), "/g", Options{})
		if got := faultPaths(asError(t, err)); !slices.Equal(got, []string{path}) {
			t.Errorf("%s: %v, want a fault at %s", body, err, path)
		}
	}
}

func TestGroupSizeCountsEveryLevel(t *testing.T) {
	half := `{"apps":[` + strings.Repeat("{},", maxItems/2) + `{}]}`
	_, _, err := ParseGroup([]byte(`{"groups":[`+half+","+half+`]}`), "/g", Options{})
	if text := asError(t, err).Error(); !strings.Contains(text, "at most 100000 apps and groups") {
		t.Errorf("%.200s", text)
	}
}

func TestGroupWarnings(t *testing.T) {
	_, got, err := ParseGroup([]byte(`{"apps":[{"id":"a","cmd":"x","image":"i"}],"pods":[`+podWith("", "")+`]}`), "/g", Options{})
	if err != nil || len(got) != 2 || got[0].Suggestion != "/apps(0)/container/docker/image" || got[1].Path != "/pods" {
		t.Errorf("got %v, %v", got, err)
	}
}
