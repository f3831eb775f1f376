package marathon

import (
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Release is a version of Mesos or Marathon, such as 1.9.0-rc1.
type Release string

// The releases of Mesos that matter.
const (
	// OldestMesos is the first that takes UPDATE_FRAMEWORK.
	OldestMesos         Release = "1.9"
	mesosWithLimits     Release = "1.10"
	mesosWithCSI        Release = "1.11"
	MesosWithEveryField         = mesosWithCSI
)

// Before compares the first two numbers. It is false if r cannot be read.
func (r Release) Before(other Release) bool {
	numbers := r.numbers()
	return numbers != nil && slices.Compare(numbers, other.numbers()) < 0
}

func (r Release) numbers() []int {
	var major, minor int
	if _, err := fmt.Sscanf(string(r), "%d.%d", &major, &minor); err != nil {
		return nil
	}
	return []int{major, minor}
}

// TooNewFor names the fields of a definition that a master of this release does not know.
func TooNewFor(mesos Release, run *spec.Run) []Warning {
	var r findings
	warnOfTooNew(r.top(), mesos, run)
	return r.warnings
}

func warnOfTooNew(at *site, mesos Release, run *spec.Run) {
	needs := func(at *site, used bool, first Release) {
		if used && mesos.Before(first) {
			at.ignore(fmt.Sprintf("it needs Mesos %s, and the master is %+q", first, mesos))
		}
	}
	if run.Pod != nil {
		for i, c := range run.Pod.Containers {
			needs(at.field("containers").item(i).field("resourceLimits"), c.ResourceLimits != nil, mesosWithLimits)
		}
		return
	}
	needs(at.field("resourceLimits"), run.App.ResourceLimits != nil, mesosWithLimits)
	for i, v := range run.App.Volumes() {
		needs(at.field("container").field("volumes").item(i).field("external"), isCSI(v), mesosWithCSI)
	}
}

func isCSI(v spec.Volume) bool { return v.External != nil && v.External.Provider == spec.CSIProvider }
