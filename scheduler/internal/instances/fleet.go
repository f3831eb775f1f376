// Package instances keeps each service's instances in line with its target.
//
// It owns the Instance and Agent records and the indexes over them. It follows
// Mesos's status updates and the members' verdicts, decides what to kill, and
// says what to launch. It does not choose targets: a deployment does that, and
// passes its [Orders] down. What differs between replicated, resident and daemon
// services is in one file for each, behind the interface in mode.go.
package instances

import (
	"maps"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/probing"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Config has the fields of scheduler.Config with the same names.
type Config struct {
	Principal, EnvPrefix, BridgeName                                        string
	ConfirmLaunch, LaunchTimeout, ReservationTimeout, KillRetry, StopMargin time.Duration
	VolumeRetention                                                         time.Duration
	AcceptPolicy                                                            spec.AcceptPolicy
	Fair, OwnOperators                                                      bool
	EvictionsPerMinute                                                      int
	Defaults                                                                spec.Defaults
	HealthKillPercent, KnownTerms                                           int
	LabelTasks, KeepInstances, LeaveGoneAgents                              bool
	NoSecretResolver, KeepEndings                                           bool
}

// Fleet is all services and their instances.
type Fleet struct {
	Memory
	// Sieve has what the services' patterns make of the agents.
	Sieve   *placement.Sieve
	config  Config
	step    *step.Context
	mesos   *subscription.Subscription
	probing *probing.Assignments

	services  map[string]*Service
	instances map[string]*Instance
	agents    map[string]*agent

	watched []*Instance // those with a due time
	// uncalled has the services that are left of a roll call, in its order.
	uncalled []*Service
	// latest is a bound on the times from which instances' timers count.
	latest  state.Time
	alarmed map[string]*Service
	// quietUntil is a bound before which no alarm is due.
	quietUntil state.Time
	// tombstones have ended or are lost, and have a reservation to release.
	tombstones  map[string]*Instance
	alive       int // instances that are not idle
	unconfirmed int
	evacuating  int // instances that leave for maintenance
	// freed counts the instances that have ended and may have a claim, and booked has the services with bookings.
	freed  int
	booked map[string]*Service
	// priorities counts the services that have a target, by priority.
	priorities [spec.MaxPriority + 1]int
	// searches counts those for victims.
	searches uint32
	// roles counts the instances by role, and may have zeros.
	roles map[string]int
	// seenOrder has the ids that were in Seen when it was last sorted.
	seenOrder []string
	// neighbours are by id.
	neighbours map[string]*neighbour
	// held names the services with unconfirmed instances, and heldCopy is nil or a copy of it for readers.
	held, heldCopy map[string]bool
	// doomedStrays counts the Strays that are to be destroyed, and straysCopy is nil or a copy of all for readers.
	doomedStrays int
	straysCopy   map[string]Stray

	// The rest lasts for one step.
	touched []*Service
	settled int // how many of touched have been handed out
	urgent  []*Instance
	asks    []ask
}

func newFleet(records *state.State) *Fleet {
	return &Fleet{
		Memory: Memory{Strays: map[string]Stray{}}, Sieve: placement.NewSieve(), step: step.New(records, 0),
		services:   map[string]*Service{},
		instances:  make(map[string]*Instance, records.NumInstances()),
		agents:     map[string]*agent{},
		alarmed:    map[string]*Service{},
		tombstones: map[string]*Instance{},
		held:       map[string]bool{},
		booked:     map[string]*Service{},
		neighbours: map[string]*neighbour{},
		roles:      map[string]int{},
	}
}

// Service returns nil if there is none with this id.
func (f *Fleet) Service(id string) *Service { return f.services[id] }

// Instance returns nil if there is none with this id.
func (f *Fleet) Instance(id string) *Instance { return f.instances[id] }

// Alive counts the instances whose tasks have not all ended.
func (f *Fleet) Alive() int { return f.alive }

// Roles returns those of all instances, in no particular order.
func (f *Fleet) Roles() []string {
	maps.DeleteFunc(f.roles, func(_ string, n int) bool { return n == 0 })
	return slices.Collect(maps.Keys(f.roles))
}

// Tick does what has become due.
func (f *Fleet) Tick() {
	f.sift()
	f.forgetRooms()
	if f.step.Now >= f.quietUntil {
		f.soundAlarms()
	}
	f.attendAll()
}

func (f *Fleet) soundAlarms() {
	f.quietUntil = never
	for _, s := range matching(f.alarmed, func(s *Service) bool {
		f.quietUntil = min(f.quietUntil, s.Alarm)
		return s.Alarm <= f.step.Now
	}) {
		f.Touch(s)
	}
}

// Touch has the service settled before the step ends.
func (f *Fleet) Touch(s *Service) {
	if !s.touched {
		s.touched = true
		f.touched = append(f.touched, s)
	}
}

// TouchAll is Touch for every service.
func (f *Fleet) TouchAll() {
	for record := range f.step.State.Services(spec.Root) {
		f.Touch(f.services[record.ID])
	}
}

// NextTouched returns the next service to settle, or nil once the step has no more work.
func (f *Fleet) NextTouched() *Service {
	f.followSieve()
	for f.catchUp(); f.settled < len(f.touched); {
		s := f.touched[f.settled]
		f.touched[f.settled], s.touched = nil, false
		if f.settled++; f.services[s.ID] == s {
			return s
		}
	}
	f.touched, f.settled = f.touched[:0], 0
	return nil
}

// catchUp does the work that changes have left for later, so that no handler is entered twice.
func (f *Fleet) catchUp() {
	f.FollowProbing()
	for n := 0; n < len(f.urgent); n++ {
		f.attend(f.urgent[n])
	}
	clear(f.urgent)
	f.urgent = f.urgent[:0]
}

// SetAlarm has the service touched at that time, or never if it is 0.
func (f *Fleet) SetAlarm(s *Service, at state.Time) {
	if at == s.Alarm {
		return
	}
	if s.Alarm = at; at != 0 {
		f.alarmed[s.ID], f.quietUntil = s, min(f.quietUntil, at)
	} else {
		delete(f.alarmed, s.ID)
	}
}

// matching returns the values that pass the test, in key order.
func matching[V any](table map[string]V, test func(V) bool) []V {
	var keys []string
	for key, value := range table {
		if test(value) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	values := make([]V, len(keys))
	for i, key := range keys {
		values[i] = table[key]
	}
	return values
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
