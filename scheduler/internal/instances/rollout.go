package instances

import (
	"math"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/rollout"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file answers how far a service may go in its deployment's action, and how far it has come.

const unlimited = math.MaxInt32

func (s *Service) size() int     { return s.mode.size(s) }
func (s *Service) rolling() bool { return s.aiming.rollingTo != 0 }
func (s *Service) paused() bool  { return s.rolling() && s.Orders.Paused }

func (s *Service) bounds() rollout.Bounds {
	if s.rolling() || s.total.evacuating > 0 {
		return rollout.Rolling(s.TargetRun, s.size(), s.overlaps)
	}
	return rollout.Capacity(s.TargetRun, s.size())
}

// cramped reports whether the bounds leave no room for one instance more.
func (s *Service) cramped() bool { return s.bounds().Ceiling <= s.size() }

// holding reports whether a trial, a pause or a canary keeps the rollout from replacing old instances.
func (s *Service) holding() bool { return s.aiming.guarded || s.paused() || s.allowance() == 0 }

// room returns how many more instances may be alive.
func (s *Service) room() int {
	alive := int(s.total.staying + s.total.leaving + s.total.dying)
	// Outside a rollout, what a scale-down leaves behind only holds up an app that must never overlap.
	if s.rolling() || s.TargetRun.Upgrade.MaximumOverCapacity == 0 {
		alive += s.retiring
	}
	return max(0, s.bounds().Ceiling-alive)
}

// canaries returns how many slots a rollout holds at, or unlimited.
func (s *Service) canaries() int {
	if !s.rolling() || s.Orders.Promoted || !s.canFallBack() {
		return unlimited
	}
	if n := s.TargetRun.Ext.Canary.Of(s.size()); n > 0 && n < s.size() {
		return n
	}
	return unlimited
}

func (s *Service) canFallBack() bool {
	return s.Orders.Stable != nil && s.Orders.Stable.ConfigVersion != s.TargetRun.ConfigVersion
}

// allowance returns how many more slots may be given the target version.
func (s *Service) allowance() int {
	if s.paused() && s.canFallBack() {
		return 0
	}
	if limit := s.canaries(); limit != unlimited {
		return max(0, limit-int(s.total.filled))
	}
	return unlimited
}

// HasCanary reports whether the rollout is to hold for an operator.
func (s *Service) HasCanary() bool { return s.canaries() != unlimited }

// AtCanary reports whether the rollout has only an operator left to wait for.
func (s *Service) AtCanary() bool {
	return s.Action != state.NoAction && s.Trial == nil && int(s.total.served) >= s.canaries()
}

// allServing reports whether each slot that the service should have has a good instance.
func (s *Service) allServing() bool { return int(s.total.serving) >= s.size() }

// emptied reports whether the service is scaled to 0 and has no slot left.
func (s *Service) emptied() bool { return len(s.byIndex) == 0 && s.TargetRun.Instances == 0 }

// grows reports whether that size is more than the service had before the deployment, or last ran in full.
func (s *Service) grows(size int) bool {
	before, stable := s.Orders.Before, s.Orders.Stable
	return before == nil || stable == nil || size > min(before.Instances, stable.Instances)
}

// AtRisk reports whether the action has anything left that could fail. A scale-down or a change
// of labels has not. Nor has a release that is all up, and only waits for what it replaced to end.
func (s *Service) AtRisk() bool {
	if s.TargetRun == nil || s.Action == state.Scale && !s.grows(s.TargetRun.Instances) {
		return false
	}
	return s.total.old > 0 || !s.allServing() || s.onTrial()
}

// Done reports whether the service has carried out its action. If time alone can change the answer, it also says when.
func (f *Fleet) Done(s *Service) (bool, state.Time) {
	if s.Orders.Paused || s.retiring > 0 || s.onTrial() || !f.trusted(s) {
		return false, 0
	}
	return s.mode.done(f, s)
}

// Scaled reports whether the service has reached its count, whatever the versions. Grew says that the count was raised.
func (f *Fleet) Scaled(s *Service, grew bool) bool {
	return s.TargetRun == nil || !f.Holds(s) && s.retiring == 0 && len(s.byIndex) <= s.size() && (!grew || s.allServing())
}

// WaiveReadiness is for the end of an action, after which nobody checks readiness.
func (f *Fleet) WaiveReadiness(s *Service) {
	if s.TargetRun == nil || s.TargetRun.Readiness == nil {
		return
	}
	for _, i := range f.instancesOf(s) {
		if i.Unready() && i.presence() == Active {
			f.update(i, func(next *state.Instance) { next.Readiness = nil })
		}
	}
}

// RunningConfig returns the ConfigVersion of instances that already run this
// configuration, or 0. Going back to one in the middle of a rollout leaves them alone.
func (f *Fleet) RunningConfig(run *spec.Run) (config spec.Version) {
	seen := map[spec.Version]bool{}
	for _, i := range f.instancesOf(f.services[run.ID]) {
		if i.presence() == Active && !seen[i.Config] {
			if seen[i.Config] = true; i.Runs(i.run, run) {
				config = max(config, i.Config)
			}
		}
	}
	return config
}

// Prevailing returns the version to fall back on. That is the target, unless a rollout
// was cancelled and more good instances run an earlier configuration, or the target is unproven and any do.
func (f *Fleet) Prevailing(s *Service) *spec.Run {
	if s.mode.traits().finite {
		return s.TargetRun
	}
	good := map[spec.Version]int{}
	for _, i := range f.instancesOf(s) {
		good[i.Config] += count(i.rank().good() && (s.Trial == nil || i.Config != s.TargetRun.ConfigVersion))
	}
	best := s.TargetRun
	for _, run := range slices.Backward(slices.Collect(f.step.State.Versions(s.ID))) {
		if good[run.ConfigVersion] > good[best.ConfigVersion] {
			best = run
		}
	}
	return best
}
