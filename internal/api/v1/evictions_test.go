package v1

import (
	"encoding/json"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestAnEvictionNamesOnlyWhatTheCallerMayRead(t *testing.T) {
	s := &state.Service{Evictions: &state.Evictions{Recent: []state.Eviction{{At: 1, Victim: "/a/low", For: "/b/vip", Host: "h"}}}}
	const at = `[{"at":"1970-01-01T00:00:00.001Z"`
	for path, want := range map[string]string{
		"/":  at + `,"victim":"/a/low","index":0,"host":"h","for":"/b/vip"}]`,
		"/a": at + `,"victim":"/a/low","index":0,"host":"h"}]`,
		"/b": at + `,"for":"/b/vip"}]`,
	} {
		var r rest.Request
		r.Caller.Grants = permit.Grants{{Path: path, Level: permit.Read}}
		if got, err := json.Marshal(evictionsOf(s, readable(&r))); err != nil || string(got) != want {
			t.Errorf("a reader of %s gets %s (%v), want %s", path, got, err, want)
		}
	}
}
