package marathon

import "github.com/ekiden-mesos/ekiden/scheduler/spec"

// Dependent is an app, a pod or a group with the absolute ids that it depends on.
type Dependent struct {
	ID           string
	Dependencies []string
}

// DependentOf returns that of an app or pod.
func DependentOf(run *spec.Run) Dependent { return Dependent{run.ID, run.Dependencies} }

// MissingDependencies warns of dependencies on ids that do not exist, which order nothing.
func MissingDependencies(dependents []Dependent, missing func(id string) bool) []Warning {
	var r findings
	for _, dependent := range dependents {
		for _, id := range dependent.Dependencies {
			if missing(id) {
				r.warn(Warning{Path: "/dependencies", Dependent: dependent.ID, Missing: id})
			}
		}
	}
	return r.warnings
}
