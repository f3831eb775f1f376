package scheduler

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Memory is what a core knows besides its records, as JSON. It is not stored: a
// new leader learns it again. A recording needs it to start in the middle of a term.
type Memory = json.RawMessage

type memory struct {
	Core      coreMemory
	Services  map[string]serviceMemory `json:",omitempty"`
	Instances map[string]memberMemory  `json:",omitempty"`
}

type coreMemory struct {
	Now state.Time
	// Clock is the time in the last UUID, and Generation that of the last token.
	Clock, Generation uint64

	Subscribed   bool
	SubscribedAt state.Time
	Master       string
	// Roles are the framework's, sorted by name.
	Roles []role
	// Constraints are the offer constraints that the master has.
	Constraints []byte

	// ToConfirm is how many instances safe mode began with.
	ToConfirm int
	// SurveyAt is when to reconcile implicitly, and Surveyed when that was last done.
	SurveyAt, Surveyed state.Time
	ReconcileAt        state.Time
	// Adopted and SurplusNoticed are about a takeover.
	Adopted        bool
	SurplusNoticed bool `json:",omitempty"`

	Unknown     map[string]unknownTask
	UnknownHeld bool
	// LastUnknown is when the latest one turned up.
	LastUnknown state.Time
	// StrayVolumes are the instance ids of volumes that a notice has named.
	StrayVolumes map[string]bool

	// Windows are by agent id.
	Windows map[string]window
	// Peers are the members, sorted by address; Owners those that shards are spread over.
	Peers  []peer
	Owners []string
}

func newCoreMemory() coreMemory {
	return coreMemory{Unknown: map[string]unknownTask{}, StrayVolumes: map[string]bool{}, Windows: map[string]window{}}
}

// Memory returns the core's memory. Its cost follows the number of services and unsettled instances.
func (c *Core) Memory() Memory {
	all := memory{c.mem, map[string]serviceMemory{}, map[string]memberMemory{}}
	for id, s := range c.services {
		if s.serviceMemory != (serviceMemory{}) {
			all.Services[id] = s.serviceMemory
		}
	}
	for _, m := range c.watched {
		all.Instances[m.ID] = m.memberMemory
	}
	data, err := json.Marshal(all)
	if err != nil {
		panic(err) // Every field is a plain value.
	}
	return data
}

// Restore returns a core that decides exactly as the one that had this state and memory.
func Restore(config Config, st *state.State, data Memory) (*Core, error) {
	c, err := load(config, st)
	if err != nil {
		return nil, err
	}
	all := memory{Core: newCoreMemory()}
	if err := json.Unmarshal(data, &all); err != nil {
		return nil, fmt.Errorf("the core's memory is unreadable: %w", err)
	}
	if all.Core.Unknown == nil || all.Core.StrayVolumes == nil || all.Core.Windows == nil {
		return nil, errors.New("the core's memory is incomplete")
	}
	c.mem = all.Core
	for _, id := range slices.Sorted(maps.Keys(all.Services)) {
		s, saved := c.services[id], all.Services[id]
		if s == nil {
			return nil, fmt.Errorf("the core's memory names %q, which the state lacks", id)
		}
		s.serviceMemory = saved
		c.setAlarm(s, s.Alarm)
		if s.Queued != 0 {
			c.queue.Set(s)
			c.wanted[s.Role]++
		}
		if s.FormerRole != "" {
			c.wanted[s.FormerRole]++
		}
		c.outlook.touch(s)
	}
	for id, m := range c.members {
		saved := all.Instances[id]
		c.setUnconfirmed(m, saved.Unconfirmed)
		m.memberMemory = saved
		c.rewatch(m)
	}
	return c, nil
}
