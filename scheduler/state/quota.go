package state

import (
	"iter"
	"math"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Quota limits what the definitions at and below an id may ask for together. It does not depend on a group being there.
type Quota struct {
	ID string
	// Limits has each resource at most once. One that it lacks has no limit.
	Limits []Limit
}

// Limit is in thousandths.
type Limit struct {
	Resource string
	Amount   int64
}

// QuotaResources names what a quota can limit.
var QuotaResources = [...]string{"cpus", "mem", "disk", "gpus", "instances"}

// Usage has thousandths of each of QuotaResources. Its sums saturate.
type Usage [len(QuotaResources)]int64

// Of returns the amount of one resource.
func (u Usage) Of(resource string) int64 {
	if i := slices.Index(QuotaResources[:], resource); i >= 0 {
		return u[i]
	}
	return 0
}

// Plus adds two usages.
func (u Usage) Plus(other Usage) Usage {
	for i := range u {
		u[i] += min(other[i], math.MaxInt64-u[i])
	}
	return u
}

// Max returns the larger amount of each resource.
func (u Usage) Max(other Usage) Usage {
	for i := range u {
		u[i] = max(u[i], other[i])
	}
	return u
}

// UsageOf returns what n instances of a run need, with their persistent volumes.
func UsageOf(run *spec.Run, n int) Usage {
	one := Usage{run.Need.CPUs, run.Need.Mem, run.Need.Disk, run.Need.GPUs, 1000}
	for _, volume := range run.Volumes {
		one = one.Plus(Usage{2: times(volume.SizeMiB, 1000)})
	}
	for i := range one {
		one[i] = times(one[i], int64(n))
	}
	return one
}

func times(amount, n int64) int64 {
	if n > 0 && (amount < 0 || amount > math.MaxInt64/n) {
		return math.MaxInt64
	}
	return amount * n
}

// Quota returns the quota on exactly this id.
func (v *View) Quota(id string) *Quota { return lookup(v.quotas, id) }

// Quotas returns all quotas.
func (v *View) Quotas() iter.Seq[*Quota] { return all(v.quotas) }

// QuotasOver returns those that apply to an id, the nearest first.
func (v *View) QuotasOver(id string) (quotas []*Quota) {
	for more := v.quotas.Len() > 0; more; id, more = spec.Parent(id), id != spec.Root {
		if quota := v.Quota(id); quota != nil {
			quotas = append(quotas, quota)
		}
	}
	return quotas
}

// Asks returns what a definition, which may be nil, asks for. A daemon asks for an
// instance on each agent that it has one on, and for one at least.
func (v *View) Asks(run *spec.Run) Usage {
	switch {
	case run == nil:
		return Usage{}
	case !run.Ext.Daemon || run.Instances == 0:
		return UsageOf(run, run.Instances)
	}
	agents := map[string]bool{}
	for instance := range v.Instances(run.ID) {
		if !instance.Retired {
			agents[instance.AgentID] = true
		}
	}
	return UsageOf(run, max(1, len(agents)))
}

// Fallback returns what a rollback of the service's deployment would return to, or nil.
func (v *View) Fallback(s *Service) *spec.Run {
	if s.Deployment == "" {
		return nil
	}
	run := v.RunAt(s.ID, v.stableOf(s))
	if run != nil && s.Rescaled && run.Version != s.Spec {
		return run.Scaled(s.Count)
	}
	return run
}

// Holds returns what an app or pod counts for against a quota: its definition or, if
// that is more, the one that its deployment may yet be rolled back to.
// Runs of a job that overlap, and one-offs, count while they are in progress.
func (v *View) Holds(s *Service) Usage {
	var running Usage
	for run := range v.OpenRuns(s.ID) {
		running = running.Plus(UsageOf(v.RunAt(s.ID, s.Target), run.Instances))
	}
	return v.Asks(v.Run(s.ID)).Max(v.Asks(v.Fallback(s))).Max(running)
}

// Used sums up what the apps and pods at and below an id hold, except those that are keys of without.
func (v *View) Used(id string, without map[string]*spec.Run) (sum Usage) {
	add := func(s *Service) {
		if _, left := without[s.ID]; !left {
			sum = sum.Plus(v.Holds(s))
		}
	}
	if s := v.Service(id); s != nil {
		add(s)
	}
	for s := range v.Services(id) {
		add(s)
	}
	return sum
}

// Room returns how many more instances of a run fit, and the quota that allows the fewest. That is nil if none limits them.
func (v *View) Room(run *spec.Run) (n int, tightest *Quota) {
	n = math.MaxInt32
	for _, quota := range v.QuotasOver(run.ID) {
		used, one := v.Used(quota.ID, nil), UsageOf(run, 1)
		for _, limit := range quota.Limits {
			if each := one.Of(limit.Resource); each > 0 {
				if fit := max(0, limit.Amount-used.Of(limit.Resource)) / each; fit < int64(n) {
					n, tightest = int(fit), quota
				}
			}
		}
	}
	return n, tightest
}

func (q *Quota) apply(s *State, remove bool) { store(s.quotas, q.ID, q, remove) }
