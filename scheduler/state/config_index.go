package state

import (
	"hash/maphash"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// configPrint is a sum of hashes, one of each instance's Config. It tells whether a service's
// instances all have one configuration, without a visit to any of them.
type configPrint uint64

var printSeed = maphash.MakeSeed()

func printOf(config spec.Version) configPrint {
	return configPrint(maphash.Comparable(printSeed, config))
}

// indexConfigs follows a change from old to next, either of which may be nil.
func (s *State) indexConfigs(runID string, old, next *Instance) {
	if old != nil && next != nil && old.Config == next.Config {
		return
	}
	s.configs.change(runID, func(sum configPrint) configPrint {
		if old != nil {
			sum -= printOf(old.Config)
		}
		if next != nil {
			sum += printOf(next.Config)
		}
		return sum
	})
}

// allHave reports whether every instance of an app or pod, listed or not, has a configuration.
func (v *View) allHave(runID string, config spec.Version) bool {
	sum := v.configs.get(runID)
	return sum != nil && *sum == configPrint(v.Counts(runID).Records)*printOf(config)
}
