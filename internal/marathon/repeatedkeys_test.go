package marathon

import (
	"slices"
	"testing"
)

func TestRepeatedKeysAreNamed(t *testing.T) {
	paths := func(warnings []Warning, err error) (found []string) {
		if err != nil {
			t.Fatal(err)
		}
		for _, w := range warnings {
			found = append(found, w.Path)
		}
		return found
	}
	for body, want := range map[string][]string{
		appWith(`"env":{"cmd":"\":","B":"{"},"labels":{"B":""}`):               nil,
		byteOrderMark + appWith(`"cmd":"y","env":{"A":"1","\u0041":"2"}`):      {"/cmd", "/env/A"},
		appWith(`"portDefinitions":[{"port":1},{"port":2,"port":3}],"cpus":1`): {"/portDefinitions(1)/port"},
		podWith(`"name":"d"`, ""): {"/containers(0)/name"},
	} {
		_, warnings, err := parseRun([]byte(body), permissive)
		if got := paths(warnings, err); !slices.Equal(got, want) {
			t.Errorf("%s: warnings at %q, want %q", body, got, want)
		}
	}
	g, warnings, err := ParseGroup([]byte(`{"apps":[{"id":"a","cmd":"x"}],"apps":[{"id":"b","cmd":"x"}]}`), "/g", Options{})
	if got := paths(warnings, err); !slices.Equal(got, []string{"/apps"}) || g.Apps[0].ID != "/g/b" {
		t.Errorf("warnings at %q, and the app %s", got, g.Apps[0].ID)
	}
}
