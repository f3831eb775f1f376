package instances

import (
	"errors"
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Memory is what the fleet knows besides its records, apart from single services and instances.
type Memory struct {
	// Adopted means that a takeover no longer waits for its first Adopt.
	Adopted bool
	// AdoptBy is when to stop waiting for an Adopt that became due in the middle of a subscription, or 0.
	AdoptBy state.Time `json:",omitempty"`
	Survey  Survey     `json:",omitzero"`
	// Strays are by the id of the instance that they are labelled for.
	Strays  map[string]Stray `json:",omitempty"`
	Keyring Keyring          `json:",omitzero"`
	// SieveSwept is when the sieve last forgot what it did not need.
	SieveSwept state.Time `json:",omitzero"`
	Census
	// EvictionsPaid is when the rate of evictions will have caught up with those so far.
	EvictionsPaid state.Time `json:",omitzero"`
	// Reranked is when a service's priority last changed.
	Reranked state.Time `json:",omitzero"`
}

// ServiceMemory is what the fleet knows of a service besides its records.
type ServiceMemory struct {
	// Alarm is when to settle again without any other cause.
	Alarm state.Time `json:",omitempty"`
	// Kills counts the health kills in the minute that began at KillWindow.
	Kills      int        `json:",omitempty"`
	KillWindow state.Time `json:",omitempty"`
	// LastChange is when a daemon last gained or lost a task.
	LastChange state.Time `json:"Stirred,omitempty"`
	// Untrimmed says that a daemon may have instances on agents where it should not.
	Untrimmed bool `json:",omitempty"`
	trialMemory
	roomMemory
}

// roomMemory is about the service's search for room.
type roomMemory struct {
	// HoldOut is until when it waits for agents that are known and not on offer.
	HoldOut state.Time `json:",omitempty"`
	// Scouting is when it asked to be shown all agents, or 0.
	Scouting state.Time `json:",omitempty"`
	// Searched is when it last found nothing to evict, and SearchAt the earliest time to go on with a search.
	Searched, SearchAt state.Time `json:",omitempty"`
	// BookingDue is since when the room that it has booked should have been offered, or 0.
	BookingDue state.Time `json:",omitempty"`
}

type trialMemory struct {
	// LookAt is the earliest time to go through the instances again. Postponed means that a stall has moved it.
	LookAt    state.Time `json:",omitempty"`
	Postponed bool       `json:",omitempty"`
	// Judged is the number of failures at the last look.
	Judged int `json:",omitempty"`
	// Untried is since when no instance has had the configuration, or 0.
	Untried state.Time `json:",omitempty"`
}

// InstanceMemory is zero unless the instance has a due time.
type InstanceMemory struct {
	// AskAt is when to reconcile, and Asks how often that has gone unanswered.
	AskAt state.Time `json:",omitempty"`
	// SignalAt is when to repeat KILL, and Signals how often it has been sent.
	SignalAt state.Time `json:",omitempty"`
	// RemindAt is when to announce again a drain that an earlier leader began.
	RemindAt state.Time `json:",omitempty"`
	// OpinionBy is when to stop waiting for the Confirmer.
	OpinionBy     state.Time `json:",omitempty"`
	Asks, Signals uint8      `json:",omitempty"`
	// PassedLately means that the owner had seen the failing probe pass since the stored
	// verdict. If it is overruled, the task may well have failed for a moment.
	PassedLately bool `json:"Blip,omitempty"`
	// Unconfirmed means that Mesos has not spoken of it in this subscription.
	Unconfirmed bool `json:",omitempty"`
}

// Save returns the memory of the services and instances that have any, by id.
func (f *Fleet) Save() (map[string]ServiceMemory, map[string]InstanceMemory) {
	services, instances := map[string]ServiceMemory{}, map[string]InstanceMemory{}
	for id, s := range f.services {
		if s.ServiceMemory != (ServiceMemory{}) {
			services[id] = s.ServiceMemory
		}
	}
	f.callUntil(never)
	for _, i := range f.watched {
		instances[i.ID] = i.InstanceMemory
	}
	return services, instances
}

// Restore gives a new fleet the memory of another with the same records.
func (f *Fleet) Restore(memory Memory, services map[string]ServiceMemory, instances map[string]InstanceMemory) error {
	if memory.Strays == nil {
		return errors.New("it is incomplete")
	}
	f.Memory = memory
	for _, stray := range f.Strays {
		f.tallyStray(stray, 1)
	}
	for id := range services {
		if f.services[id] == nil {
			return fmt.Errorf("it names %q, which the state lacks", id)
		}
	}
	for id, s := range f.services {
		f.SetAlarm(s, services[id].Alarm)
		s.ServiceMemory = services[id]
	}
	for id, i := range f.instances {
		saved := instances[id]
		f.setUnconfirmed(i, saved.Unconfirmed)
		i.InstanceMemory = saved
		f.watch(i, f.nextDue(i))
	}
	return nil
}
