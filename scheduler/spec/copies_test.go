package spec

import (
	"bytes"
	"reflect"
	"testing"
)

func TestSharingWithAnEarlierVersionChangesNothing(t *testing.T) {
	version := func(env map[string]EnvValue, labels map[string]string) *Run {
		return &Run{App: &App{Env: env, Labels: labels}, Labels: labels}
	}
	earlier := version(map[string]EnvValue{"KEPT": {Value: "1"}, "CHANGED": {Value: "2"}, "GONE": {}}, map[string]string{"team": "a"})
	before := earlier.JSON()
	for name, next := range map[string]*Run{
		"other variables": version(map[string]EnvValue{"KEPT": {Value: "1"}, "CHANGED": {Secret: "2"}, "NEW": {}}, map[string]string{"team": "a"}),
		"no variables":    version(nil, map[string]string{"team": "b"}),
		"no labels":       version(map[string]EnvValue{"GONE": {}}, map[string]string{}),
	} {
		if got := next.Sharing(earlier); !reflect.DeepEqual(got, next) || !bytes.Equal(earlier.JSON(), before) {
			t.Errorf("%s: got %s from %s, and the earlier version is %s", name, got.JSON(), next.JSON(), earlier.JSON())
		}
	}
	same := version(nil, map[string]string{"team": "a"}).Sharing(earlier)
	if reflect.ValueOf(same.Labels).Pointer() != reflect.ValueOf(earlier.Labels).Pointer() {
		t.Error("equal labels are held twice")
	}
}
