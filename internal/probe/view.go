package probe

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// service is an app as the prober last read it.
type service struct {
	shard int
	share *share
	seen  serviceFacts
	// watched says that the last reading took in every serving instance, so one that is new has only just begun.
	watched bool
	// instances are those that have checks here.
	instances map[string]*instance
	// view is the last one that had the app.
	view *state.View
}

// serviceFacts is all that an app's checks depend on. While it is unchanged, its instances are not read.
type serviceFacts struct {
	counts *state.Counts
	// probing is set if the app is this member's to probe, and deploying if its readiness counts.
	probing, deploying bool
}

// instance is one stretch of an instance's life in which it serves at one address.
type instance struct {
	*state.Instance
	run   *spec.Run
	shard int
	share *share // its app's
	// began is Since on this member's monotonic clock.
	began time.Time
	// health is empty, or follows the run's Probes. The others may be nil.
	health             []*check
	readiness, opinion *check
	// seen is what held of its app when it was last found.
	seen serviceFacts
}

func (i *instance) launch() scheduler.Launch {
	return scheduler.Launch{Instance: i.ID, Incarnation: i.Incarnation}
}

func (i *instance) continuedBy(next *state.Instance) bool {
	return i.Incarnation == next.Incarnation && i.Since == next.Since && i.Version == next.Version &&
		i.Host == next.Host && slices.Equal(i.Ports, next.Ports) && slices.Equal(i.Tasks[0].IPs, next.Tasks[0].IPs)
}

// observe brings checks and tokens in line with a view.
func (p *Prober) observe(view *state.View, now time.Time) {
	p.view = view
	for number := range state.NumShards {
		shard := view.Shard(number)
		p.owned[number] = shard != nil && shard.Member == p.config.Member
		p.claimed[number] = p.owned[number] && shard.Claimed
	}
	found := 0
	for record := range view.Services(spec.Root) {
		s := p.services[record.ID]
		if s == nil {
			s = &service{shard: state.ShardOf(record.ID), share: newShare()}
			p.services[record.ID] = s
		}
		found, s.view = found+1, view
		next := serviceFacts{view.Counts(record.ID), p.owned[s.shard] && record.Target != 0, record.Deployment != ""}
		if next != s.seen {
			s.seen = next
			p.readService(s, record.ID, now)
		}
	}
	if found < len(p.services) {
		p.forgetServices()
	}
	p.readTokens(now)
}

func (p *Prober) forgetServices() {
	for id, s := range p.services {
		if s.view != p.view {
			s.seen = serviceFacts{}
			p.sweep(s)
			delete(p.services, id)
		}
	}
}

func (p *Prober) readService(s *service, id string, now time.Time) {
	// An opinion is only ever sought on an unhealthy instance.
	if (s.seen.probing || s.seen.counts.Unhealthy > 0) && p.everProbed(id) {
		for record := range p.view.Instances(id) {
			concerned := record.Confirmer == p.config.Member || s.seen.probing && (len(record.Probes) > 0 || record.Unready())
			if concerned && record.Serving() {
				p.readInstance(s, record, now)
			}
		}
	}
	s.watched = s.seen.probing
	p.sweep(s)
}

func (p *Prober) everProbed(id string) bool {
	for run := range p.view.Versions(id) {
		if len(run.Probes) > 0 || run.Readiness != nil {
			return true
		}
	}
	return false
}

// sweep drops the instances that the last reading did not find.
func (p *Prober) sweep(s *service) {
	for id, i := range s.instances {
		if i.seen != s.seen {
			p.dropInstance(i)
			delete(s.instances, id)
		}
	}
}

func (p *Prober) dropInstance(i *instance) {
	p.dropHealth(i)
	p.drop(i.readiness)
	p.drop(i.opinion)
}

func (p *Prober) dropHealth(i *instance) {
	for _, c := range i.health {
		p.drop(c)
	}
	i.health = nil
}

func (p *Prober) readInstance(s *service, record *state.Instance, now time.Time) {
	i := s.instances[record.ID]
	if i != nil && i.Instance == record && i.seen.probing == s.seen.probing && i.seen.deploying == s.seen.deploying {
		i.seen = s.seen
		return
	}
	if i != nil && !i.continuedBy(record) {
		p.dropInstance(i)
		i = nil
	}
	if i == nil {
		i = &instance{Instance: record, run: p.view.RunAt(record.RunID, record.Version), shard: s.shard, share: s.share, began: now}
		if !s.watched {
			i.began = now.Add(-max(0, p.wall(now).Sub(record.Since)-p.view.Framework().ClockLag))
		}
		if s.instances == nil {
			s.instances = map[string]*instance{}
		}
		s.instances[record.ID] = i
	}
	before := i.Probes
	i.Instance, i.seen = record, s.seen
	p.readHealth(i, before, now)

	// As in Marathon, readiness is asked of a task only once it is healthy.
	unready := s.seen.probing && s.seen.deploying && i.Unready() && i.Verdict() <= state.Healthy && i.run.Readiness != nil
	p.keep(&i.readiness, unready, i, newReadinessCheck, now)
	if !slices.Equal(before, i.Probes) {
		p.keep(&i.opinion, false, i, newOpinion, now)
	}
	p.keep(&i.opinion, i.Confirmer == p.config.Member, i, newOpinion, now)
}

func (p *Prober) readHealth(i *instance, before []state.Health, now time.Time) {
	switch {
	case !i.seen.probing:
		p.dropHealth(i)
	case i.health == nil:
		for index := range i.run.Probes {
			i.health = append(i.health, p.start(newHealthCheck(i, index), now))
		}
	default:
		for index, c := range i.health {
			if before[index] != i.Probes[index] {
				c.follow(i.Probes[index])
				c.reported = time.Time{}
				p.compare(c, now)
			}
		}
	}
}

// keep starts or drops the check in one of an instance's fields, so that it is there exactly if wanted.
func (p *Prober) keep(field **check, wanted bool, i *instance, create func(*instance) *check, now time.Time) {
	switch {
	case !wanted:
		p.drop(*field)
		*field = nil
	case *field == nil:
		*field = p.start(create(i), now)
	default:
		p.compare(*field, now)
	}
}
