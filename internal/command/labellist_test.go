package command

import (
	"maps"
	"strings"
	"testing"
)

func TestDefaultLabels(t *testing.T) {
	for text, want := range map[string]labelList{
		"":                                      nil,
		"ekiden.min_healthy=0s,ekiden.drain=0s": {"ekiden.min_healthy": "0s", "ekiden.drain": "0s"},
		" ekiden.live_labels=A_,B_, ekiden.drain = 1s,\n": {"ekiden.live_labels": "A_,B_", "ekiden.drain": "1s"},
		`ekiden.prefer=[["rack","IS","a"]]`:               {"ekiden.prefer": `[["rack","IS","a"]]`},
	} {
		var got labelList
		if err := got.UnmarshalText([]byte(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"ekiden.drain":                    "must be KEY=VALUE",
		"ekiden.drain=1s,ekiden.drain=2s": "each key once",
		"ekiden.drain=5":                  "ekiden.drain must be a duration",
		"ekiden.drain=5s,team=shop":       "team is not a known label",
		"ekiden.mode=daemon":              "cannot have a default",
	} {
		if err := new(labelList).UnmarshalText([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
