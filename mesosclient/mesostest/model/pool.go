package model

import (
	"cmp"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// A piece is an amount of one kind of resource. Its slices and traits are never
// changed in place, so pieces can be copied freely.
type piece struct {
	name   string
	typ    mesos.Value_Type
	traits *traits // nil when unreserved and not a special disk
	milli  int64
	ranges []mesos.Value_Range // sorted, neither overlapping nor touching
	items  []string            // sorted
}

// traits are what keeps two resources of one name apart.
type traits struct {
	key          string // equal keys mean equal traits
	reservations []mesos.Resource_ReservationInfo
	disk         *mesos.Resource_DiskInfo
}

func (p *piece) key() string {
	if p.traits == nil {
		return ""
	}
	return p.traits.key
}

func (p *piece) reservations() []mesos.Resource_ReservationInfo {
	if p.traits == nil {
		return nil
	}
	return p.traits.reservations
}

// reservation is the innermost one, or nil.
func (p *piece) reservation() *mesos.Resource_ReservationInfo {
	if all := p.reservations(); len(all) > 0 {
		return &all[len(all)-1]
	}
	return nil
}

func (p *piece) dynamic() bool {
	return p.reservation().GetType() == mesos.Resource_ReservationInfo_DYNAMIC
}

func (p *piece) disk() *mesos.Resource_DiskInfo {
	if p.traits == nil {
		return nil
	}
	return p.traits.disk
}

func (p *piece) volume() bool { return p.disk().GetPersistence() != nil }

// indivisible pieces are used whole or not at all.
func (p *piece) indivisible() bool {
	return p.volume() || p.disk().GetSource().GetType() == mesos.Resource_DiskInfo_Source_MOUNT
}

func (p *piece) empty() bool { return p.milli <= 0 && len(p.ranges) == 0 && len(p.items) == 0 }

// unreserved is p without its innermost reservation.
func (p piece) unreserved() piece {
	all := p.reservations()
	p.traits = newTraits(all[:len(all)-1], p.disk())
	return p
}

// bare is the disk space that the volume p was created from.
func (p piece) bare() piece {
	var disk *mesos.Resource_DiskInfo
	if source := p.disk().GetSource(); source != nil {
		disk = &mesos.Resource_DiskInfo{Source: source}
	}
	p.traits = newTraits(p.reservations(), disk)
	return p
}

func (p *piece) covers(q *piece) bool {
	if q.milli > p.milli || q.milli != p.milli && p.indivisible() {
		return false
	}
	for _, r := range q.ranges {
		i, _ := slices.BinarySearchFunc(p.ranges, r.Begin, func(have mesos.Value_Range, n uint64) int {
			return cmp.Compare(have.End, n)
		})
		if i == len(p.ranges) || p.ranges[i].Begin > r.Begin || p.ranges[i].End < r.End {
			return false
		}
	}
	for _, item := range q.items {
		if _, found := slices.BinarySearch(p.items, item); !found {
			return false
		}
	}
	return true
}

// A pool holds at most one piece of each kind, and no empty piece.
type pool []piece

func (p pool) find(q *piece) int {
	for i := range p {
		if p[i].name == q.name && p[i].typ == q.typ && p[i].key() == q.key() {
			return i
		}
	}
	return -1
}

func (p pool) contains(other pool) bool {
	for i := range other {
		if at := p.find(&other[i]); at < 0 || !p[at].covers(&other[i]) {
			return false
		}
	}
	return true
}

func (p *pool) add(pieces ...piece) {
	for i := range pieces {
		q := &pieces[i]
		if q.empty() {
			continue
		}
		at := p.find(q)
		if at < 0 {
			*p = append(*p, *q)
			continue
		}
		have := &(*p)[at]
		have.milli += q.milli
		if len(q.ranges) > 0 {
			have.ranges = coalesce(slices.Concat(have.ranges, q.ranges))
		}
		if len(q.items) > 0 {
			have.items = sortedSet(slices.Concat(have.items, q.items))
		}
	}
}

// subtract takes away as much of the pieces as p has.
func (p *pool) subtract(pieces ...piece) {
	for i := range pieces {
		q := &pieces[i]
		at := p.find(q)
		if at < 0 {
			continue
		}
		have := &(*p)[at]
		have.milli -= q.milli
		if len(q.ranges) > 0 {
			have.ranges = without(have.ranges, q.ranges)
		}
		if len(q.items) > 0 {
			have.items = slices.DeleteFunc(slices.Clone(have.items), func(s string) bool { return slices.Contains(q.items, s) })
		}
		if have.empty() {
			*p = slices.Delete(*p, at, at+1)
		}
	}
}

// total sums the scalars of one name, in thousandths.
func (p pool) total(name string) (milli int64) {
	for i := range p {
		if p[i].name == name {
			milli += p[i].milli
		}
	}
	return milli
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}

// coalesce sorts and joins ranges in place.
func coalesce(ranges []mesos.Value_Range) []mesos.Value_Range {
	slices.SortFunc(ranges, func(a, b mesos.Value_Range) int { return cmp.Compare(a.Begin, b.Begin) })
	out := ranges[:0]
	for _, r := range ranges {
		if last := len(out) - 1; last >= 0 && (r.Begin <= out[last].End || r.Begin-1 == out[last].End) {
			out[last].End = max(out[last].End, r.End)
			continue
		}
		out = append(out, r)
	}
	return out
}

func without(have, taken []mesos.Value_Range) []mesos.Value_Range {
	out := make([]mesos.Value_Range, 0, len(have)+len(taken))
next:
	for _, r := range have {
		for ; len(taken) > 0 && taken[0].Begin <= r.End; taken = taken[1:] {
			hole := taken[0]
			if hole.Begin > r.Begin {
				out = append(out, mesos.Value_Range{Begin: r.Begin, End: hole.Begin - 1})
			}
			if hole.End >= r.End {
				continue next
			}
			r.Begin = max(r.Begin, hole.End+1)
		}
		out = append(out, r)
	}
	return out
}
