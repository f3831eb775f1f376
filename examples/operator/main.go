// This program is all of Ekiden with one more offer operator. It starts nothing on
// agents whose hostname or rack is a line of the file that QUARANTINE_FILE names.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ekiden-mesos/ekiden"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func main() {
	q := &quarantine{path: os.Getenv("QUARANTINE_FILE")}
	ekiden.Main(ekiden.Operator{Name: "quarantine", Mark: q.mark, Refresh: q.refresh})
}

type quarantine struct {
	path  string
	names atomic.Pointer[map[string]bool]
}

func (q *quarantine) mark(offer *offers.Offer) {
	names := *q.names.Load()
	if rack, _ := offer.Agent.Attribute("rack"); names[rack] || names[offer.Agent.Hostname] {
		offer.DeclineAs("Quarantined", offers.UnfulfilledConstraint)
	}
}

// refresh keeps the names that it has while the file cannot be read.
func (q *quarantine) refresh(context.Context) (changed bool, err error) {
	data, err := os.ReadFile(q.path)
	if err == nil {
		// Some editors begin a file with a byte order mark, which can also announce UTF-16.
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return false, fmt.Errorf("QUARANTINE_FILE must name a file with one hostname or rack a line: %w", err)
	}
	names := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		if name := strings.TrimSpace(line); name != "" {
			names[name] = true
		}
	}
	before := q.names.Swap(&names)
	return before == nil || !maps.Equal(*before, names), nil
}
