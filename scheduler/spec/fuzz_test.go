package spec

import (
	"slices"
	"testing"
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
				if !ValidPath(run.ID) || Parent(run.ID) != g.ID {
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
		if run, err := DecodeRun(data); err == nil && Compare(run, run.Redacted(itself).Scaled(run.Instances+1)) < Scale {
			t.Fatalf("scaling %s changed nothing", run.JSON())
		}
	})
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

func FuzzPattern(f *testing.F) {
	for _, c := range javaPatterns {
		f.Add(c.pattern, c.yes)
	}
	f.Fuzz(func(t *testing.T, java, value string) {
		like, err := NewConstraint("f", Like, java)
		if err != nil {
			return
		}
		if unlike, _ := NewConstraint("f", Unlike, java); like.Matches(value) && unlike.Matches(value) {
			t.Fatalf("%q is both like and unlike %s", value, java)
		}
	})
}
