package state

import (
	"cmp"
	"strings"

	"github.com/tidwall/btree"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Record is a pointer to one of the types that fields.go lists. That file also says how to add a record type, or a field to one.
type Record interface {
	tag() tag
	// codeKey codes what identifies the record, and codeBody the rest.
	codeKey(*coder)
	codeBody(*coder)
	apply(s *State, remove bool)
}

// Change puts a record, or removes the one with its key.
type Change struct {
	Record Record
	Remove bool
}

// State is the one mutable copy of the records. It belongs to one goroutine,
// which hands out views.
type State struct {
	View
}

// New returns an empty state.
func New() *State {
	return &State{View{
		groups:      btree.NewMap[string, *Group](degree),
		definitions: btree.NewBTreeGOptions(definitionBefore, btree.Options{Degree: degree, NoLocks: true}),
		services:    btree.NewMap[string, *Service](degree),
		instances:   btree.NewMap[string, *Instance](degree),
		counts:      newSums[Counts](),
		configs:     newSums[configPrint](),
		agents:      btree.NewMap[string, *Agent](degree),
		plans:       newDeploymentIndex(),
		shards:      btree.NewMap[int, *Shard](degree),
		tokens:      btree.NewMap[uint64, *Token](degree),
		revocations: btree.NewMap[uint64, *Revocation](degree),
		secrets:     btree.NewMap[string, *Secret](degree),
		quotas:      btree.NewMap[string, *Quota](degree),
		endings:     btree.NewMap[string, []*Ending](degree),
		drains:      btree.NewMap[string, *Drain](degree),
		tree:        newTreeIndex(),
		large:       newLargeIndex(),
		jobs:        newJobIndex(),

		accessTokens: btree.NewMap[string, *AccessToken](degree),
		audit:        newAuditIndex(),
	}}
}

// degree is small because each write after a Freeze copies the nodes on its path.
const degree = 16

type definitionEntry struct {
	id      string
	version spec.Version
	// run is nil only for a scaling whose base is missing.
	run     *spec.Run
	scaling *Scaling
}

func definitionBefore(a, b definitionEntry) bool {
	if order := strings.Compare(a.id, b.id); order != 0 {
		return order < 0
	}
	return a.version < b.version
}

// Apply makes the changes in order.
func (s *State) Apply(changes ...Change) {
	for _, change := range changes {
		change.Record.apply(s, change.Remove)
	}
}

// Freeze returns the present records in constant time. Later changes do not affect the view.
func (s *State) Freeze() *View {
	return &View{
		framework:   s.framework,
		groups:      s.groups.Copy(),
		definitions: s.definitions.Copy(),
		services:    s.services.Copy(),
		instances:   s.instances.Copy(),
		counts:      s.counts.copy(),
		configs:     s.configs.copy(),
		agents:      s.agents.Copy(),
		plans:       s.plans.copy(),
		shards:      s.shards.Copy(),
		tokens:      s.tokens.Copy(),
		revocations: s.revocations.Copy(),
		secrets:     s.secrets.Copy(),
		secretKey:   s.secretKey,
		quotas:      s.quotas.Copy(),
		endings:     s.endings.Copy(),
		drains:      s.drains.Copy(),
		tree:        s.tree.copy(),
		large:       s.large.copy(),
		jobs:        s.jobs.copy(),

		accessTokens: s.accessTokens.Copy(),
		audit:        s.audit.copy(),
	}
}

// Fork returns an independent state with the same records, in constant time.
func (s *State) Fork() *State { return &State{*s.Freeze()} }

func store[K cmp.Ordered, V any](table *btree.Map[K, V], key K, record V, remove bool) (old V) {
	if remove {
		old, _ = table.Delete(key)
	} else {
		old, _ = table.Set(key, record)
	}
	return old
}

func (f *Framework) apply(s *State, remove bool) {
	s.framework = *f
	if remove {
		s.framework = Framework{}
	}
}

func (d *Definition) apply(s *State, remove bool) {
	entry := definitionEntry{id: d.ID, version: d.Version, run: (*spec.Run)(d)}
	if remove {
		s.definitions.Delete(entry)
	} else {
		s.definitions.Descend(entry, func(earlier definitionEntry) bool {
			if earlier.id == d.ID {
				entry.run = entry.run.Sharing(earlier.run)
			}
			return false
		})
		s.definitions.Set(entry)
	}
	s.indexRun(d.ID)
}

func (v *Service) apply(s *State, remove bool) {
	if old := store(s.services, v.ID, v, remove); old == nil || remove || old.Spec != v.Spec {
		s.indexRun(v.ID)
	}
}

// indexRun does not depend on which of a service and its definition comes first.
func (s *State) indexRun(id string) {
	var run *spec.Run
	if service := s.Service(id); service != nil {
		run = s.RunAt(id, service.Spec)
	}
	s.tree.setRun(id, run)
}

func (g *Group) apply(s *State, remove bool) {
	if store(s.groups, g.ID, g, remove); g.ID != spec.Root {
		store(s.tree.childGroups, childKey(g.ID), g, remove)
	}
}

func (i *Instance) apply(s *State, remove bool) {
	old := store(s.instances, i.ID, i, remove)
	if old == nil && remove {
		return
	}
	runID, next := cmp.Or(old, i).RunID, i
	var change Counts
	if old != nil {
		change.add(old, -1)
	}
	if remove {
		next = nil
	} else {
		change.add(i, 1)
	}
	counts := s.counts.change(runID, change.plus)
	if change != (Counts{}) {
		s.tree.addAbove(runID, func(sum Totals) Totals {
			sum.Counts = sum.plus(change)
			return sum
		})
	}
	s.indexConfigs(runID, old, next)
	s.indexLarge(runID, old, next, counts.Records)
}

func (a *Agent) apply(s *State, remove bool) { store(s.agents, a.ID, a, remove) }
func (h *Shard) apply(s *State, remove bool) { store(s.shards, h.Number, h, remove) }
func (t *Token) apply(s *State, remove bool) { store(s.tokens, t.Generation, t, remove) }
func (r *Revocation) apply(s *State, remove bool) {
	store(s.revocations, r.Token.Generation, r, remove)
}
