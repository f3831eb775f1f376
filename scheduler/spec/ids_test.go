package spec

import (
	"testing"

	"github.com/google/uuid"
)

const someUUID = "8a1e6a2c-0f3b-11ea-9c4d-0242ac110002"

var taskIDs = map[string]TaskRef{
	"g_a.b.instance-" + someUUID + "._app.12": {"g_a.b.instance-" + someUUID, AppContainer, 12},
	"g_a.b.instance-" + someUUID + ".web.1":   {"g_a.b.instance-" + someUUID, "web", 1},
	"g_a.b.instance-" + someUUID + ".7.1":     {"g_a.b.instance-" + someUUID, "7", 1},
	"g_a.b.instance-" + someUUID + ".7":       {"g_a.b.instance-" + someUUID, "7", 0},
	"g_a.b.instance-" + someUUID + ".web":     {"g_a.b.instance-" + someUUID, "web", 0},
	"g_a.b.instance-" + someUUID + "_web":     {"g_a.b.instance-" + someUUID, "web", 0},
	"g_a.b.marathon-" + someUUID + "._app.2":  {"g_a.b.marathon-" + someUUID, AppContainer, 2},
	"g_a.b." + someUUID:                       {"g_a.b.marathon-" + someUUID, AppContainer, 0},
	"g_a.b_" + someUUID:                       {"g_a.b.marathon-" + someUUID, AppContainer, 0},
	"g_a.b." + someUUID + ".3":                {"g_a.b.marathon-" + someUUID, AppContainer, 3},
	"g_a.b_" + someUUID + ".3":                {"g_a.b.marathon-" + someUUID, AppContainer, 3},
}

func TestParseTaskID(t *testing.T) {
	for id, want := range taskIDs {
		if got, ok := ParseTaskID(id); !ok || got != want || got.RunID() != "/g/a.b" {
			t.Errorf("%s: got %+v of %s, %t", id, got, got.RunID(), ok)
		}
	}
	for _, id := range []string{"", "a", "a.1", someUUID, "." + someUUID, "a.instance-" + someUUID, "a.instance-" + someUUID + ".", "a.instance-x._app.1", "a." + someUUID[1:] + "z"} {
		if got, ok := ParseTaskID(id); ok {
			t.Errorf("%q was read as %+v", id, got)
		}
	}
}

func TestCurrentIDs(t *testing.T) {
	instance := InstanceID("/g/a", uuid.MustParse(someUUID))
	task := TaskID(instance, AppContainer, 1)
	if want := "g_a.instance-" + someUUID + "._app.1"; task != want {
		t.Errorf("got %s, want %s", task, want)
	}
	if got, want := ExecutorID(instance), "instance-g_a."+someUUID; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if allocs := testing.AllocsPerRun(10, func() { ParseTaskID(task) }); allocs > 0 {
		t.Errorf("parsing allocates %v times", allocs)
	}
}

func TestPaths(t *testing.T) {
	for _, c := range [][2]string{
		{Canonical("/a/b", "../c"), "/a/c"}, {Canonical("/a", "//b/"), "/b"}, {Canonical("/a", ""), "/a"}, {Canonical("/", "../../a"), "/a"},
		{Parent("/a/b"), "/a"}, {Parent("/a"), "/"}, {Parent("/"), "/"},
		{TopLevel("/a/b/c"), "/a"}, {TopLevel("/a"), "/a"}, {TopLevel("/"), "/"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	if !Within("/a/b", "/a") || !Within("/a", "/a") || !Within("/a", "/") || Within("/ab", "/a") || Within("/a", "/a/b") {
		t.Error("Within must follow whole segments")
	}
}

func TestVersionText(t *testing.T) {
	v, err := ParseVersion("2020-01-01T01:00:00.1239+01:00")
	if err != nil || v.String() != "2020-01-01T00:00:00.123Z" {
		t.Errorf("got %v, %v", v, err)
	}
	for _, bad := range []string{"", "2020-01-01", "9999-12-31T23:59:59-01:00"} {
		if _, err := ParseVersion(bad); err == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

func FuzzParseTaskID(f *testing.F) {
	for id := range taskIDs {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		ref, ok := ParseTaskID(id)
		if !ok {
			return
		}
		next := TaskRef{ref.Instance, ref.Container, ref.Incarnation/2 + 1}
		if got, ok := ParseTaskID(TaskID(next.Instance, next.Container, next.Incarnation)); !ok || got != next || got.RunID() == "" {
			t.Fatalf("a relaunch of %s reads as %+v", id, got)
		}
	})
}
