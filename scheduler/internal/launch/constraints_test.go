package launch_test

import (
	"bytes"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func offerConstraints(t *testing.T, constraints ...string) []byte {
	t.Helper()
	var runs []*spec.Run
	for _, c := range constraints {
		runs = append(runs, parse(t, `"cmd":"x","constraints":[`+c+`]`))
	}
	return launch.OfferConstraints(scheduler.Call_UPDATE_FRAMEWORK, runs)
}

func TestOfferConstraintsOnTheWire(t *testing.T) {
	// update_framework { offer_constraints { role_constraints { "web": groups { attribute_constraints {
	// selector { attribute_name: "rack" } predicate { text_equals { value: "a" } } } } } } }
	const want = "\x9a\x01\x1e\x1a\x1c\x0a\x1a\x0a\x03web\x12\x13\x0a\x11\x0a\x0f\x0a\x06\x12\x04rack\x12\x05\x1a\x03\x0a\x01a"
	if got := offerConstraints(t, `["rack","IS","a"]`); string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestOfferConstraintsNeverRuleOutTooMuch(t *testing.T) {
	const isA, exists = `["rack","IS","a"]`, `["rack","UNIQUE"]`
	for name, c := range map[string]struct{ got, want []string }{
		"a run that goes anywhere":         {[]string{isA, ``}, nil},
		"order and repeats":                {[]string{isA, exists, isA}, []string{exists, isA}},
		"a number with several spellings":  {[]string{`["rack","IS","1.0"]`}, []string{exists}},
		"a pattern too large for a master": {[]string{`["rack","LIKE",".{30}"]`}, []string{exists}},
		"the same, negated":                {[]string{`["rack","UNLIKE",".{30}"]`}, nil},
		"a lookahead":                      {[]string{`["rack","LIKE","(?!a).*"]`}, []string{exists}},
	} {
		if got, want := offerConstraints(t, c.got...), offerConstraints(t, c.want...); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	if got := offerConstraints(t, `["rack","LIKE","rack-[1-3].*"]`); !bytes.Contains(got, []byte("rack-[1-3].*")) {
		t.Errorf("an everyday pattern is missing from %q", got)
	}
}
