package spec_test

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestPriorityIsFrom0To100(t *testing.T) {
	if ext := spec.ParseExtensions(nil, nil); ext.Priority() != 50 {
		t.Errorf("without the label it is %d", ext.Priority())
	}
	const refused = -1
	for value, want := range map[string]int{"0": 0, "50": 50, "100": 100, "101": refused, "-1": refused, "": refused, "high": refused, "7.5": refused} {
		failed := false
		ext := spec.ParseExtensions(map[string]string{spec.PriorityLabel: value}, func(string, error) { failed = true })
		if failed != (want == refused) || !failed && ext.Priority() != want {
			t.Errorf("%q gives %d, refused %t", value, ext.Priority(), failed)
		}
	}
}
