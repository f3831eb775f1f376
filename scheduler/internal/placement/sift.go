package placement

import (
	"bytes"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file applies a sieve's answers to the bundles of a round.

// stillSifting explains a run that is pending.
const stillSifting = "its patterns are slow, and are still being matched with the agents"

// sift reports whether the run's patterns have been matched with all that the round offers.
func (r *Round) sift(run *spec.Run) bool {
	for field := range patterns(run) {
		if _, known := r.columns[field]; known {
			continue
		}
		if r.columns == nil {
			r.columns = map[string][]int32{}
		}
		if r.columns[field] = nil; field == diskPaths {
			r.noteDiskPaths()
		} else if r.anyHas(field) {
			r.columns[field] = r.sieve.column(field, slices.Collect(r.Agents()))
		}
	}
	return r.sieve.catchUp(run)
}

// anyHas keeps the work on columns within the size of the offers, whatever fields the runs name.
func (r *Round) anyHas(field string) bool {
	if r.fields == nil {
		r.fields = map[string]bool{spec.HostnameField: true, spec.RegionField: true, spec.ZoneField: true}
		for agent := range r.Agents() {
			for _, attribute := range agent.Attributes {
				r.fields[attribute.Name] = true
			}
		}
	}
	return r.fields[field]
}

func (r *Round) noteDiskPaths() {
	paths, disks := r.sieve.field(diskPaths), 0
	for _, b := range r.bundles {
		for i := range b.pieces {
			if p := &b.pieces[i].Piece; p.Kind == offers.SourceDisk {
				paths.number(diskPath(p))
				disks++
			}
		}
	}
	paths.Peak = max(paths.Peak, disks)
}

// candidates returns, in order, bundles among which are all that pass the
// constraints. Where one of those admits few values, it looks at no others.
func (r *Round) candidates(b *base, constraints []spec.Constraint) []*bundle {
	if i := slices.IndexFunc(constraints, spec.Constraint.Exact); i >= 0 {
		return b.index(constraints[i].Field)[constraints[i].Value]
	}
	const few = 8 // at most one value in so many
	for i := range constraints {
		c := &constraints[i]
		if c.Operator != spec.Like {
			continue
		}
		f := r.sieve.Fields[c.Field]
		answers := f.Answers[c.Key()]
		matches := bytes.Count(answers, []byte{spec.Match})
		if matches*few > len(answers) {
			continue
		}
		var found []*bundle
		for n := 0; matches > 0; n, matches = n+1, matches-1 {
			n += bytes.IndexByte(answers[n:], spec.Match)
			found = append(found, b.index(c.Field)[f.Values[n]]...)
		}
		slices.SortFunc(found, func(x, y *bundle) int { return x.position - y.position })
		return found
	}
	return b.bundles
}

// passing returns a new list of the bundles that suit the constraints.
func (r *Round) passing(bundles []*bundle, constraints []spec.Constraint) []*bundle {
	bundles = slices.Clone(bundles)
	for i := range constraints {
		c := &constraints[i]
		if !c.HasPattern() {
			bundles = slices.DeleteFunc(bundles, func(b *bundle) bool { return !r.sieve.suits(c, b.agent) })
			continue
		}
		numbers, answers, wanted := r.columns[c.Field], r.sieve.Fields[c.Field].Answers[c.Key()], c.Wants()
		bundles = slices.DeleteFunc(bundles, func(b *bundle) bool {
			if numbers != nil && numbers[b.position] >= 0 {
				return answers[numbers[b.position]] != wanted
			}
			return c.Operator == spec.Like
		})
	}
	return bundles
}
