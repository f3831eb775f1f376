package spec

import (
	"maps"
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/manual"
)

func TestTheManualHasTheLabels(t *testing.T) {
	text := "\n" + manual.Head("Label", "Value", "Effect")
	for _, key := range slices.Sorted(maps.Keys(extensionLabels)) {
		text += manual.Row("`"+key+"`", extensionLabels[key].value, extensionLabels[key].effect)
	}
	manual.Generated(t, "../../docs/reference/definitions.md", "labels", text)
}
