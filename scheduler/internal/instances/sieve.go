package instances

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// sieveSweep is how often the answers of patterns that nothing waits for are forgotten.
const sieveSweep = 10 * time.Second

// sift goes on matching the patterns that were too slow for one step.
func (f *Fleet) sift() {
	f.Sieve.Continue(func(id string, version spec.Version) *spec.Run {
		for _, run := range f.placeable(f.services[id]) {
			if run.Version == version {
				return run
			}
		}
		return nil
	})
	if len(f.Sieve.Fields) == 0 || f.step.Now < f.SieveSwept.Add(sieveSweep) {
		return
	}
	f.SieveSwept = f.step.Now
	f.Sieve.Keep(func(yield func(*spec.Run) bool) {
		for _, s := range f.services {
			for _, run := range f.placeable(s) {
				if !yield(run) {
					return
				}
			}
		}
	})
}

// placeable returns the versions of a service whose constraints may be asked about as things stand.
func (f *Fleet) placeable(s *Service) []*spec.Run {
	switch {
	case s == nil || f.Need(s) == Need{}:
		return nil
	case s.Orders.Stable == nil:
		return []*spec.Run{s.TargetRun}
	}
	return []*spec.Run{s.TargetRun, s.Orders.Stable}
}

// followSieve touches the services that have begun or ceased to wait for their patterns.
func (f *Fleet) followSieve() {
	for _, id := range f.Sieve.Changed() {
		if s := f.services[id]; s != nil {
			// A daemon has yet to see the offers that it could not judge.
			s.LastChange = f.step.Now
			f.Touch(s)
		}
	}
}

func agentsOf(instances []*Instance) []*offers.Agent {
	agents := make([]*offers.Agent, len(instances))
	for n, i := range instances {
		agents[n] = i.agent.Agent
	}
	return agents
}
