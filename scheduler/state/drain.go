package state

import "iter"

// Drain is an operator's order to move everything off a machine. It goes by the
// hostname, so that it outlasts a reboot which gives the agent a new id.
type Drain struct {
	Host   string
	Since  Time
	Author string
}

func (d *Drain) apply(s *State, remove bool) { store(s.drains, d.Host, d, remove) }

// Drain returns nil for a host that is not drained.
func (v *View) Drain(host string) *Drain { return lookup(v.drains, host) }

// Drains returns all of them.
func (v *View) Drains() iter.Seq[*Drain] { return all(v.drains) }

// NumDrains is the length of Drains.
func (v *View) NumDrains() int { return v.drains.Len() }
