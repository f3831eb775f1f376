package spec_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestCompare(t *testing.T) {
	const one, other = `{"protocol":"COMMAND","command":{"value":"a"}}`, `{"protocol":"COMMAND","command":{"value":"b"}}`
	for _, c := range []struct {
		old, next string
		want      spec.Difference
	}{
		{appWith(""), appWith(`"env":{},"args":[],"tty":false,"cpus":1.0`), spec.Same},
		{appWith(`"dependencies":["x","y"],"constraints":[["a","UNIQUE"],["b","UNIQUE"]]`), appWith(`"dependencies":["y","x"],"constraints":[["b","UNIQUE"],["a","UNIQUE"]]`), spec.Same},
		{appWith(`"healthChecks":[{},` + one + `]`), appWith(`"healthChecks":[` + one + `,{}]`), spec.Same},
		{appWith(`"healthChecks":[` + one + `,` + other + `]`), appWith(`"healthChecks":[` + other + `,` + one + `]`), spec.Restart},
		{appWith(""), appWith(`"labels":{"ekiden.drain":"1s"}`), spec.Cosmetic},
		{podWith("", ""), podWith("", `"labels":{"ekiden.drain":"1s"}`), spec.Cosmetic},
		{appWith(residentFields), appWith(residentFields + `,"residency":{"relaunchEscalationTimeoutSeconds":1}`), spec.Cosmetic},
		{appWith(""), appWith(`"instances":2,"labels":{"ekiden.drain":"1s"}`), spec.Scale},
		{podWith("", ""), podWith("", `"scaling":{"instances":2}`), spec.Scale},
		{appWith(""), appWith(`"instances":2,"labels":{"a":"b"}`), spec.Restart},
		{appWith(""), appWith(`"backoffSeconds":2,"backoffFactor":2,"maxLaunchDelaySeconds":9,"killSelection":"OLDEST_FIRST"`), spec.Cosmetic},
		{appWith(""), appWith(`"upgradeStrategy":{"minimumHealthCapacity":0,"maximumOverCapacity":0},"dependencies":["/b"]`), spec.Cosmetic},
		{appWith(""), appWith(`"unreachableStrategy":"disabled"`), spec.Cosmetic},
		{podWith("", ""), podWith("", `"scheduling":{"backoff":{"backoff":5},"killSelection":"OLDEST_FIRST"}`), spec.Cosmetic},
		{podWith("", ""), podWith("", `"scheduling":{"placement":{"acceptedResourceRoles":["*"]}}`), spec.Restart},
		{appWith(`"labels":{"LB_A":"1","ekiden.live_labels":"LB_"}`), appWith(`"labels":{"LB_B":"2","ekiden.live_labels":"X,LB_"}`), spec.Cosmetic},
		{appWith(""), appWith(`"labels":{"B_LB_":"2","ekiden.live_labels":"LB_"}`), spec.Restart},
		{appWith(`"cmd":null,"args":["a","b"]`), appWith(`"cmd":null,"args":["b","a"]`), spec.Restart},
		{appWith(""), podWith("", `"id":"/a"`), spec.Restart},
	} {
		old, next := mustRun(t, c.old).At(1, 1, 1), mustRun(t, c.next)
		if got := spec.Compare(old, next); got != c.want {
			t.Errorf("%s to %s: %v, want %v", c.old, c.next, got, c.want)
		}
		changes := spec.Diff(old, next)
		restarts := slices.ContainsFunc(changes, func(c spec.Change) bool { return c.Restarts })
		if (len(changes) == 0) != (c.want == spec.Same) || restarts != (c.want == spec.Restart) || spec.Compare(next, old) != c.want {
			t.Errorf("%s to %s is %v, but the changes are %s", c.old, c.next, c.want, marathon.AppendJSON(nil, changes))
		}
	}
}

func TestDiff(t *testing.T) {
	old := mustRun(t, appWith(`"env":{"A":"1","B":"2"},"ports":[1]`))
	next := mustRun(t, appWith(`"cmd":"a && b","env":{"A":"1"},"ports":[2],"instances":3`))
	var got []string
	for _, c := range spec.Diff(old, next) {
		got = append(got, fmt.Sprintf("%s|%s|%s|%t", c.Path, c.Old, c.New, c.Restarts))
	}
	want := []string{`/cmd|"x"|"a && b"|true`, `/env/B|"2"||true`, `/instances|1|3|false`, `/portDefinitions(0)/port|1|2|true`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	created := spec.Diff(nil, next)
	if len(created) < 10 || slices.ContainsFunc(created, func(c spec.Change) bool { return c.Old != nil || c.Restarts }) {
		t.Errorf("creating gives %s", marathon.AppendJSON(nil, created))
	}
}
