package reconcile

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// An instance id holds the time of its first launch, and the seed of the term that made it. The
// store keeps how far it has seen each term launch, so it can tell a task that it has given
// up on from one that it never knew, however often it has been written to since.

// origin is what the store shows of a task that runs without a record.
type origin uint8

const (
	// givenUp means that it was on record, and has ended, been replaced or been removed there.
	givenUp origin = iota
	// unexplained means that the store shows nothing either way.
	unexplained
	// newer means that it was launched after all that the store knows: the store has gone back.
	newer
)

// NoteLaunches stores that this term has issued instance ids up to now.
func (r *Reconciler) NoteLaunches() {
	if r.config.KnownTerms == 0 {
		return
	}
	framework, term := r.step.State.Framework(), state.Term{Seed: r.step.Seed(), Until: r.step.Clock}
	terms := slices.DeleteFunc(slices.Clone(framework.Terms()), func(t state.Term) bool { return t.Seed == term.Seed })
	framework.Lineage = &state.Lineage{Terms: append(terms[max(0, len(terms)+1-r.config.KnownTerms):], term)}
	r.step.Put(&framework)
}

func (r *Reconciler) originOf(taskID string) origin {
	if r.config.KnownTerms == 0 {
		return givenUp
	}
	ref, _ := spec.ParseTaskID(taskID)
	if i := r.fleet.Instance(ref.Instance); i != nil && ref.Incarnation > i.Incarnation {
		return newer
	} else if i != nil {
		return givenUp
	}
	seed, at, ok := spec.InstanceBirth(ref.Instance)
	terms := r.step.State.Framework().Terms()
	known := slices.IndexFunc(terms, func(t state.Term) bool { return t.Seed == seed })
	switch {
	case !ok, known < 0 && len(terms) > 0 && at <= terms[0].Until:
		return unexplained
	case known < 0 || at > terms[known].Until:
		return newer
	case ref.Incarnation <= 1:
		return givenUp
	// The id does not date a relaunch. Its record may have gone only now, because the task before it had ended.
	case !r.fleet.Surveyed():
		return newer
	default:
		return unexplained
	}
}
