package instances

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Every change to an Instance record goes through this file, which keeps the indexes in line.

func (f *Fleet) newInstance(s *Service, record *state.Instance, run *spec.Run) *Instance {
	i := &Instance{Instance: record, service: s, run: run}
	f.instances[record.ID] = i
	s.records++
	f.board(i)
	return i
}

// install stores an instance on an agent, in place of any record with its id. See enter for counted.
func (f *Fleet) install(s *Service, record *state.Instance, run *spec.Run, on *offers.Agent, counted bool) *Instance {
	f.call(s)
	former := f.instances[record.ID]
	abandoned := former != nil && f.forget(former) && former.AgentID != on.ID
	f.storeAgent(on)
	f.step.Put(record)
	i := f.newInstance(s, record, run)
	f.enter(i, counted)
	f.announce(i, nil, "")
	f.Touch(s)
	if abandoned {
		f.dropAgent(former.agent)
	}
	return i
}

// update stores a changed copy of an instance's record, with the same agent and version.
func (f *Fleet) update(i *Instance, change func(*state.Instance)) {
	next := i.Clone()
	change(next)
	f.replace(i, next, "")
}

// replace is update for a copy that is already made, with Mesos's message for the events.
func (f *Fleet) replace(i *Instance, next *state.Instance, message string) {
	old, s := i.Instance, i.service
	f.call(s)
	if next.Condition() != old.Condition() {
		next.Since = f.step.Now
	}
	f.stampGood(i, next)
	f.step.Put(next)
	placed := i.placed()
	f.tally(i, -1)
	i.Instance = next
	f.tally(i, 1)
	if old.Retired != next.Retired {
		s.seat(i, !next.Retired)
	} else if !next.Retired {
		s.review(next.Index)
	}
	if placed != i.placed() {
		f.place(i, !placed)
	}
	f.rewatch(i)
	f.announce(i, old, message)
	if old.Condemned == 0 && next.Condemned != 0 {
		f.countFailure(i, f.failure(i, 0, mesos.TASK_RUNNING, "fails its health check: "+i.sickness()))
	}
	f.Touch(s)
}

// drop removes an instance's record.
func (f *Fleet) drop(i *Instance) {
	f.call(i.service)
	f.step.Remove(i.Instance)
	if unused := f.forget(i); unused {
		f.dropAgent(i.agent)
	}
}

// forget takes an instance out of all indexes, and reports whether its agent is left without any.
func (f *Fleet) forget(i *Instance) (agentUnused bool) {
	f.setUnconfirmed(i, false)
	f.watch(i, 0)
	f.Touch(i.service)
	return f.unindex(i)
}

// unindex is the part of forget that a standby needs too.
func (f *Fleet) unindex(i *Instance) (agentUnused bool) {
	s := i.service
	f.tally(i, -1)
	if !i.Retired {
		s.seat(i, false)
	}
	if i.placed() {
		f.place(i, false)
	}
	delete(f.instances, i.ID)
	s.records--
	return i.leave()
}

// enter indexes a new instance. Counted says that placement has already added it to its spread.
func (f *Fleet) enter(i *Instance, counted bool) {
	f.tally(i, 1)
	if !i.Retired {
		i.service.seat(i, true)
	}
	if i.placed() && !counted {
		f.place(i, true)
	}
	f.rewatch(i)
}

// tally adds an instance to the counts and sets that are not about slots, or takes it out.
func (f *Fleet) tally(i *Instance, n int) {
	s, presence := i.service, i.presence()
	f.roles[i.Role] += n
	f.evacuating += n * count(i.leavesForMaintenance())
	f.alive += n * count(presence != Idle)
	s.alive += n * count(presence != Idle)
	s.placed += n * count(i.placed())
	s.quiet += n * count(quiet(i.Instance))
	f.latest = max(f.latest, latestTime(i.Instance))
	if len(f.neighbours) > 0 && f.neighbours[s.ID] != nil {
		f.neighbours[s.ID].tally(i.Instance, n)
	}
	if presence == Idle && i.freed() {
		f.freed, i.agent.freed = f.freed+n, i.agent.freed+n
	}
	if i.Part != nil {
		s.tallyPart(i, n)
		return
	}
	if !i.Retired {
		if i.Reservation != nil && (presence == Idle || i.unreachable()) {
			if s.awaited == nil {
				s.awaited = map[string]int{}
			}
			s.awaited[i.Role] += n
			if i.marooned() {
				f.mesos.Want(i.Role, n)
			}
		}
		return
	}
	s.retained += n * count(i.Retained())
	s.retiring += n * count(presence <= Dying)
	switch {
	case i.releasing() && presence >= Lost:
		f.mesos.Want(i.Role, n)
		include(&f.tombstones, i, n > 0)
	case i.Reserved() && i.Reservation.Confirmed:
		include(&s.suspended, i, n > 0)
	}
}

func include(set *map[string]*Instance, i *Instance, in bool) {
	switch {
	case !in:
		delete(*set, i.ID)
	case *set == nil:
		*set = map[string]*Instance{i.ID: i}
	default:
		(*set)[i.ID] = i
	}
}

func (f *Fleet) place(i *Instance, placed bool) {
	s := i.service
	spreads := [...]*placement.Spread{s.spreads[i.Config], s.others}
	for _, spread := range spreads[:1+count(i.Config != s.othersThan)] {
		switch {
		case spread == nil:
		case placed:
			spread.Add(i.agent.Agent)
		default:
			spread.Remove(i.agent.Agent)
		}
	}
}

// announce emits the events that follow from a change of record.
func (f *Fleet) announce(i *Instance, old *state.Instance, message string) {
	event := news.Event{Run: i.run, Instance: i.Instance, Text: message}
	readied := old != nil && old.Unready() && !i.Unready()
	for t := range i.Tasks {
		if old == nil || readied || old.Shown(t) != i.Shown(t) {
			event.Kind, event.Index = news.TaskChanged, t
			f.step.Emit(event)
		}
	}
	event.Index = 0
	if old == nil || old.Condition() != i.Condition() || old.Inactive != i.Inactive {
		event.Kind = news.InstanceChanged
		f.step.Emit(event)
	}
	if verdict := i.Verdict(); old != nil && verdict != old.Verdict() && (verdict == state.Healthy || verdict == state.Unhealthy) {
		event.Kind = news.HealthChanged
		f.step.Emit(event)
	}
}
