package state

import "github.com/ekiden-mesos/ekiden/scheduler/spec"

// Scaling is a version that differs from the Definition at Base only in its count.
// Views give it out as a definition like any other. Base is stored first, and removed last.
type Scaling struct {
	ID            string
	Version, Base spec.Version
	Instances     int
}

func (r *Scaling) apply(s *State, remove bool) {
	entry := definitionEntry{id: r.ID, version: r.Version, scaling: r}
	if remove {
		s.definitions.Delete(entry)
	} else {
		if base := s.RunAt(r.ID, r.Base); base != nil {
			entry.run = base.Scaled(r.Instances).At(r.Version, base.ConfigVersion, r.Version)
		}
		s.definitions.Set(entry)
	}
	s.indexRun(r.ID)
}

// Scaling returns the record of a version that is one, and otherwise nil.
func (v *View) Scaling(id string, version spec.Version) *Scaling {
	entry, _ := v.definitions.Get(definitionEntry{id: id, version: version})
	return entry.scaling
}

func (e definitionEntry) record() Record {
	if e.scaling != nil {
		return e.scaling
	}
	return (*Definition)(e.run)
}
