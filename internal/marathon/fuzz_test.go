package marathon

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func seedBodies() []string {
	var bodies []string
	for _, c := range normalForms {
		bodies = append(bodies, c.body)
	}
	for _, c := range slices.Concat(malformedBodies, invalidBodies) {
		bodies = append(bodies, c.body)
	}
	return bodies
}

func checkRefusal(t *testing.T, err error) {
	if e := asError(t, err); e.Status/100 != 4 || len(e.Details) == 0 {
		t.Fatalf("unclear refusal %+v", e)
	}
}

func FuzzParseRun(f *testing.F) {
	for _, body := range seedBodies() {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if run, _, err := parseRun(body, permissive); err != nil {
			checkRefusal(t, err)
		} else {
			checkRoundTrips(t, run, permissive)
		}
	})
}

func FuzzMergeApp(f *testing.F) {
	for i, c := range normalForms[1:] {
		f.Add([]byte(normalForms[i].body), []byte(c.body))
	}
	f.Fuzz(func(t *testing.T, base, update []byte) {
		old, _, err := ParseApp(base, "", nil, permissive)
		if err != nil {
			return
		}
		if next, _, err := ParseApp(update, old.ID, old.App, permissive); err != nil {
			checkRefusal(t, err)
		} else {
			checkRoundTrips(t, next, permissive)
			checkDiffAgrees(t, old, next)
		}
	})
}

func FuzzParseGroup(f *testing.F) {
	f.Add([]byte(`{"scaleBy":2}`))
	f.Add([]byte(`{"id":"g","enforceRole":true,"pods":[],"groups":[{"id":"h","dependencies":["../i"],"apps":[{"id":"a","cmd":"x"}]}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		root, _, err := ParseGroup(body, "/", permissive)
		if err != nil {
			checkRefusal(t, err)
			return
		}
		for g := range root.All() {
			for _, run := range g.Apps {
				if !spec.ValidPath(run.ID) || spec.Parent(run.ID) != g.ID {
					t.Fatalf("%s is in %s", run.ID, g.ID)
				}
			}
		}
	})
}

func FuzzDecodeRun(f *testing.F) {
	for _, c := range normalForms {
		f.Add(mustRun(f, c.body).Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if run, err := spec.DecodeRun(data); err == nil && spec.Compare(run, run.Redacted(itself).Scaled(run.Instances+1)) < spec.Scale {
			t.Fatalf("scaling %s changed nothing", run.JSON())
		}
	})
}

// Apps are mixed from the fields of the other tests' apps, valid or not.
func TestMixedDefinitions(t *testing.T) {
	var fields []string
	for _, body := range seedBodies() {
		if rest, ok := strings.CutPrefix(body, `{"id":"/a","cmd":"x",`); ok {
			if _, _, err := parseRun([]byte(body), permissive); err == nil || asError(t, err).Message == spec.NotValid && len(fields)%3 == 0 {
				fields = append(fields, strings.TrimSuffix(rest, "}"))
			}
		}
	}
	body := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fields), 0, 3), func(picked []string) []byte { return []byte(appWith(strings.Join(picked, ","))) })
	rapid.Check(t, func(t *rapid.T) {
		old, _, err := ParseApp(body.Draw(t, "old"), "", nil, permissive)
		if err != nil {
			return
		}
		checkRoundTrips(t, old, permissive)
		next, _, err := ParseApp(body.Draw(t, "update"), "", old.App, permissive)
		if err != nil {
			return
		}
		checkRoundTrips(t, next, permissive)
		checkDiffAgrees(t, old, next)
		if spec.Compare(old.Redacted(testHash), next.Redacted(testHash)) != spec.Compare(old, next) {
			t.Fatalf("redacting changes the comparison")
		}
	})
}
