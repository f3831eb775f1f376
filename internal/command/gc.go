package command

import (
	"os"
	"runtime/debug"
)

// memberGCPercent trades a little CPU for a lower peak: a member's heap is mostly its long-lived state.
const memberGCPercent = 65

// collectAt sets the garbage collector's target, unless GOGC does.
func collectAt(percent int) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	before := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(before) }
}
