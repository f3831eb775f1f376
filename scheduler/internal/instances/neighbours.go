package instances

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file follows the hosts of the services that ekiden.near and ekiden.apart concern.

// tenancy counts a service's instances on one host: those that take up a place there, and those of them that are to stay.
type tenancy struct{ placed, active int }

func (t *tenancy) add(i *state.Instance, n int) {
	t.placed += n * count(Placed(i))
	t.active += n * count(PresenceOf(i) == Active && !i.Evacuating)
}

// neighbour is a service, which need not exist, whose hosts matter to some.
type neighbour struct {
	hosts map[string]tenancy
	// digest changes with the hosts that it is placed or active on. told is the digest that the watchers know of.
	digest, told uint64
	watchers     map[string]*Service
}

func (n *neighbour) tally(i *state.Instance, by int) {
	t, hash := n.hosts[i.Host], xxhash.Sum64String(i.Host)
	weight := func() uint64 { return hash * uint64(min(t.placed, 1)+2*min(t.active, 1)) }
	n.digest -= weight()
	t.add(i, by)
	n.digest += weight()
	if n.hosts[i.Host] = t; t == (tenancy{}) {
		delete(n.hosts, i.Host)
	}
}

// watched has the service itself if it keeps apart from others, because they avoid its hosts in turn.
func (s *Service) watched() []string {
	if s.apart == nil {
		return s.near
	}
	return slices.Concat(s.near, s.apart, []string{s.ID})
}

// meetNeighbours follows a change of target.
func (f *Fleet) meetNeighbours(s *Service) {
	before := s.watched()
	if s.near, s.apart = nil, nil; s.TargetRun != nil {
		s.near, s.apart = s.TargetRun.Near(), s.TargetRun.Apart()
	}
	now := s.watched()
	for _, id := range now {
		f.neighbour(id).watchers[s.ID] = s
	}
	for _, id := range before {
		if n := f.neighbours[id]; n != nil && !slices.Contains(now, id) {
			if delete(n.watchers, s.ID); len(n.watchers) == 0 {
				delete(f.neighbours, id)
			}
		}
	}
}

func (f *Fleet) neighbour(id string) *neighbour {
	n := f.neighbours[id]
	if n != nil {
		return n
	}
	n = &neighbour{watchers: map[string]*Service{}}
	f.neighbours[id] = n
	f.recount(id, n)
	return n
}

// recount takes a neighbour's hosts from the records, as its watchers will.
func (f *Fleet) recount(id string, n *neighbour) {
	n.hosts, n.digest = map[string]tenancy{}, 0
	if s := f.services[id]; s != nil && s.records > 0 {
		for i := range f.step.State.Instances(id) {
			n.tally(i, 1)
		}
	}
	n.told = n.digest
}

// tellNeighbours has those settled that depend on the service's hosts, if these have changed.
func (f *Fleet) tellNeighbours(s *Service) {
	if n := f.neighbours[s.ID]; n != nil && n.told != n.digest {
		n.told = n.digest
		for _, watcher := range matching(n.watchers, func(w *Service) bool { return w != s }) {
			f.Touch(watcher)
		}
	}
}

// neighbourhood changes when any service that this one names comes to a host or leaves it.
func (f *Fleet) neighbourhood(s *Service) (digest uint64) {
	for _, ids := range [...][]string{s.near, s.apart} {
		for _, id := range ids {
			digest = 31*digest + f.neighbours[id].digest
		}
	}
	return digest
}

func (f *Fleet) tenancy(id, host string) tenancy { return f.neighbours[id].hosts[host] }

func tenancyIn(view *state.View, ids []string) func(id, host string) tenancy {
	byID := map[string]*neighbour{}
	for _, id := range ids {
		byID[id] = &neighbour{hosts: map[string]tenancy{}}
		for i := range view.Instances(id) {
			byID[id].tally(i, 1)
		}
	}
	return func(id, host string) tenancy { return byID[id].hosts[host] }
}

// unwelcome returns the function for placement.Terms.
func unwelcome(near, apart []string, on func(id, host string) tenancy) func(*offers.Agent) string {
	return func(a *offers.Agent) string {
		switch {
		case near != nil && !slices.ContainsFunc(near, func(id string) bool { return on(id, a.Hostname).active > 0 }):
			return spec.NearLabel
		case slices.ContainsFunc(apart, func(id string) bool { return on(id, a.Hostname).placed > 0 }):
			return spec.ApartLabel
		}
		return ""
	}
}

// shunned adds to own, which may be nil, the hosts of those that keep apart from the service. It
// returns nil if there are none. That is only a wish, or anybody could shut any service out.
func (f *Fleet) shunned(s *Service, own func(*offers.Agent) string) func(*offers.Agent) string {
	var ids []string
	if n := f.neighbours[s.ID]; n != nil {
		for id, watcher := range n.watchers {
			if slices.Contains(watcher.apart, s.ID) && !slices.Contains(s.apart, id) {
				ids = append(ids, id)
			}
		}
	}
	if ids == nil {
		return nil
	}
	theirs := unwelcome(nil, ids, f.tenancy)
	return func(a *offers.Agent) string {
		if own != nil && own(a) != "" {
			return own(a)
		}
		return theirs(a)
	}
}
