package instances

import (
	"maps"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A roll call asks Mesos about every instance, in the order of their ids and at a steady pace.
//
// So that its beginning does not have to visit them all, the instances of a service in which nothing
// is going on get their questions only when the first is due, or just before any of them changes.
// That decides nothing differently.

// rollCall is one service's place in a roll call.
type rollCall struct {
	began state.Time
	// ahead counts the tasks that are asked about first.
	ahead int
	doubt bool
}

func (c rollCall) at() state.Time {
	return c.began.Add(time.Duration(c.ahead/asksPerTick) * step.TickInterval)
}

// quiet reports whether an instance is steady, and takes up one place in a roll call.
func quiet(i *state.Instance) bool { return len(i.Tasks) == 1 && steady(i) }

// AskAboutAll asks about every task that has not ended, and returns when the last question goes
// out. With doubt, each is unconfirmed until the answer has come.
func (f *Fleet) AskAboutAll(doubt bool) (last state.Time) {
	f.callUntil(never)
	busy := map[*Service]bool{}
	for _, i := range f.watched {
		busy[i.service] = true
	}
	next := rollCall{began: f.step.Now, doubt: doubt}
	for _, s := range f.inOrderOfInstances() {
		if s.quiet < s.records || busy[s] {
			last = max(last, f.handOutQuestions(s, &next))
			continue
		}
		s.uncalled, f.uncalled = new(next), append(f.uncalled, s)
		f.countUnconfirmed(s, s.records*count(doubt))
		next.ahead += s.records - 1
		last = next.at()
		next.ahead++
	}
	f.attendAll()
	return max(last, f.step.Now)
}

// inOrderOfInstances returns the services that have any.
func (f *Fleet) inOrderOfInstances() []*Service {
	byPrefix := make(map[string]*Service, len(f.services))
	for id, s := range f.services {
		if s.records > 0 {
			byPrefix[spec.InstancePrefix(id)] = s
		}
	}
	ordered := make([]*Service, 0, len(byPrefix))
	for _, prefix := range slices.Sorted(maps.Keys(byPrefix)) {
		ordered = append(ordered, byPrefix[prefix])
	}
	return ordered
}

// handOutQuestions moves next past the service's instances, and returns when the last of them is asked about, or 0.
func (f *Fleet) handOutQuestions(s *Service, next *rollCall) (last state.Time) {
	for _, i := range f.instancesOf(s) {
		if !i.Idle() || i.vacated() || f.awaitsVolumes(i) {
			last = next.at()
			next.ahead += len(i.Tasks)
			i.AskAt, i.Asks = last, 0
		}
		if next.doubt {
			// A master that has just started forgets a KILL for an agent that is not back yet.
			i.SignalAt, i.Signals = 0, 0
			f.setUnconfirmed(i, i.presence() <= Dying)
		}
		f.rewatch(i)
	}
	return last
}

// call comes before every change to a service's instances or to their questions.
func (f *Fleet) call(s *Service) {
	if place := s.uncalled; place != nil {
		s.uncalled = nil
		f.handOutQuestions(s, place)
		// They are now counted one by one.
		f.countUnconfirmed(s, -s.records*count(place.doubt))
	}
}

// callUntil calls the services whose first question is due by then.
func (f *Fleet) callUntil(t state.Time) {
	for len(f.uncalled) > 0 {
		s := f.uncalled[0]
		if s.uncalled != nil && s.uncalled.at() > t {
			return
		}
		f.uncalled = f.uncalled[1:]
		f.call(s)
	}
	f.uncalled = nil
}
