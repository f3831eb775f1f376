package state

import "time"

// Evictions is a service's part in evictions, on either side.
type Evictions struct {
	// Recent are the latest, oldest first.
	Recent []Eviction
	// Agents has an id for each of its instances that room is being cleared for.
	Agents []string
	// Since is when those evictions were decided. Without Agents, it is when the last ones ended.
	Since Time
	// Misses counts the times in a row that it did not get the room.
	Misses int
}

// Eviction is one instance that was killed for another service's sake.
type Eviction struct {
	At Time
	// Victim and For are the ids of the two services.
	Victim, For string
	// Index and Host are the victim's.
	Index int
	Host  string
}

// The pause after a miss doubles between these.
const (
	FirstEvictionPause   = time.Minute
	LongestEvictionPause = 6 * time.Hour
)

// PausedUntil returns when the service may evict again after a miss, or 0. The record may be nil.
func (e *Evictions) PausedUntil() Time {
	if e == nil || e.Misses == 0 || len(e.Agents) > 0 {
		return 0
	}
	return e.Since.Add(min(FirstEvictionPause<<min(e.Misses-1, 20), LongestEvictionPause))
}

// Clearing returns Agents. The record may be nil.
func (e *Evictions) Clearing() []string {
	if e == nil {
		return nil
	}
	return e.Agents
}

// History returns Recent. The record may be nil.
func (e *Evictions) History() []Eviction {
	if e == nil {
		return nil
	}
	return e.Recent
}
