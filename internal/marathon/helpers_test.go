package marathon

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// TestMain fixes the seed of the property tests, unless the command line gives one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// permissive is a cluster with a role of its own and every feature.
var permissive = Options{MesosRole: "prod", Features: []string{FeatureSecrets, FeatureGPUs, FeatureExternalVolumes}}

// appWith returns a minimal app. Fields that are repeated override its own.
func appWith(fields string) string { return join(`{"id":"/a","cmd":"x"`, fields) }

// podWith returns a minimal pod with these fields in its container and beside it.
func podWith(containerFields, fields string) string {
	return join(`{"id":"/p","containers":[`+join(`{"name":"c","resources":{}`, containerFields)+`]`, fields)
}

func join(open, fields string) string {
	if fields == "" {
		return open + "}"
	}
	return open + "," + fields + "}"
}

func parseRun(body []byte, opts Options) (*spec.Run, []Warning, error) {
	if header, _ := ReadHeader(body); header.Kind == PodKind {
		return ParsePod(body, "", opts)
	}
	return ParseApp(body, "", nil, opts)
}

func mustRun(t testing.TB, body string) *spec.Run {
	t.Helper()
	run, _, err := parseRun([]byte(body), permissive)
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return run
}

func asError(t testing.TB, err error) *spec.Error {
	t.Helper()
	var e *spec.Error
	if !errors.As(err, &e) {
		t.Fatalf("got %v, want an *Error", err)
	}
	return e
}

func faultPaths(e *spec.Error) []string {
	var paths []string
	for _, d := range e.Details {
		paths = append(paths, d.Path)
	}
	return paths
}

type fataler interface{ Fatalf(string, ...any) }

// checkRoundTrips holds for every accepted definition: what a GET shows can be
// sent back, whole or merged, and what is stored comes back, with no change.
func checkRoundTrips(t fataler, run *spec.Run, opts Options) {
	run = run.At(3000, 1000, 2000)
	shown := run.JSON()
	again, warnings, err := parseRun(shown, opts)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("sending back %s: %v %v", shown, err, warnings)
	}
	copies := map[string]*spec.Run{"sent back": again.At(3000, 1000, 2000)}
	if run.App != nil {
		for name, body := range map[string][]byte{"merged": shown, "patched with nothing": []byte("{}")} {
			merged, _, err := ParseApp(body, run.ID, run.App, opts)
			if err != nil {
				t.Fatalf("%s %s: %v", name, shown, err)
			}
			copies[name] = merged.At(3000, 1000, 2000)
		}
	}
	if copies["stored"], err = spec.DecodeRun(run.Encode()); err != nil {
		t.Fatalf("storing %s: %v", shown, err)
	}
	copies["recorded"] = new(spec.Run)
	if err := json.Unmarshal(AppendJSON(nil, run), copies["recorded"]); err != nil {
		t.Fatalf("recording %s: %v", shown, err)
	}
	for name, c := range copies {
		if spec.Compare(run, c) != spec.Same || !reflect.DeepEqual(run.Encode(), c.Encode()) || spec.CheckUpdate(run, c, false) != nil {
			t.Fatalf("%s, %s became %s", name, shown, c.JSON())
		}
	}
}

func checkDiffAgrees(t fataler, old, next *spec.Run) {
	difference, changes := spec.Compare(old, next), spec.Diff(old, next)
	restarts := slices.ContainsFunc(changes, func(c spec.Change) bool { return c.Restarts })
	if (difference == spec.Same) != (len(changes) == 0) || (difference == spec.Restart) != restarts || spec.Compare(next, old) != difference {
		t.Fatalf("%s to %s is %v, but the changes are %s", old.JSON(), next.JSON(), difference, AppendJSON(nil, changes))
	}
}

func testHash(s string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s))) }
