package scheduler

import (
	"cmp"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A member whose failing verdicts are overruled this many times in a row loses its shards.
const (
	overruledLimit = 3
	blindBench     = 10 * time.Minute
)

// observeHealth counts a result of a Mesos-run check into next, and reports
// whether that changed it. Mesos is told never to kill, so that kills can be bounded.
func (c *Core) observeHealth(m *member, next *state.Instance, index int, status *mesos.TaskStatus) bool {
	task := &next.Tasks[index]
	if task.Health == nil || status.Healthy == nil || status.GetState() != mesos.TASK_RUNNING {
		return false
	}
	health := *task.Health
	at := cmp.Or(state.Time(status.GetTimestamp()*1000), c.mem.Now)
	switch {
	case *status.Healthy && health.Alive():
		return false
	case *status.Healthy:
		health.Failures, health.LastSuccess, health.FirstSuccess = 0, at, cmp.Or(health.FirstSuccess, at)
	case health.Failures == 0:
		health.Failures, health.LastFailure = 1, at
	// A resent update is not a new failure, nor is one that was held up in a partition.
	case reason(status) != mesos.REASON_TASK_HEALTH_CHECK_STATUS_UPDATED || at <= health.LastFailure,
		m.unreachable(), m.Since > task.StartedAt && at < m.Since, health.Failures >= max(2, m.run.MesosMaxFailures[index]):
		return false
	case m.Since > task.StartedAt && health.LastFailure < m.Since:
		health.Failures, health.LastFailure = 1, at
	default:
		health.Failures, health.LastFailure = health.Failures+1, at
	}
	task.Health = &health
	limit := m.run.MesosMaxFailures[index]
	if limit > 0 && health.Failures >= limit && !m.unreachable() && next.Condemned == 0 {
		next.Condemned = c.mem.Now
	}
	acquitIfRecovered(next)
	return true
}

func acquitIfRecovered(i *state.Instance) {
	if i.Verdict() != state.Unhealthy {
		i.Condemned, i.Confirmer = 0, ""
	}
}

// forgiveFailures lets an instance that cannot be reached start counting afresh when it is back.
func forgiveFailures(i *state.Instance) {
	i.Condemned, i.Confirmer = 0, ""
	i.Probes = slices.Clone(i.Probes)
	for p := range i.Probes {
		i.Probes[p].Failures = min(i.Probes[p].Failures, 1)
	}
	for t := range i.Tasks {
		if health := i.Tasks[t].Health; health != nil && health.Failures > 1 {
			i.Tasks[t].Health = new(*health)
			i.Tasks[t].Health.Failures = 1
		}
	}
}

// forgetDoubts withdraws the failing verdicts that still wait for a second opinion,
// in shards that have a new owner. Otherwise the old owner could confirm its own.
func (c *Core) forgetDoubts(moved *[state.NumShards]bool) {
	var doubted []*member
	for _, m := range c.watched {
		if m.Confirmer != "" && moved[state.ShardOf(m.RunID)] {
			doubted = append(doubted, m)
		}
	}
	slices.SortFunc(doubted, byID)
	for _, m := range doubted {
		c.update(m, func(i *state.Instance) {
			i.Confirmer, i.Probes = "", slices.Clone(i.Probes)
			for p := range i.Probes {
				if h := &i.Probes[p]; h.Failures > 0 {
					h.Failures, h.LastSuccess = 0, 0
				}
			}
		})
	}
}

func (r Report) handle(c *Core) {
	p := c.peer(r.Member)
	if p == nil {
		return
	}
	if r.Round != p.Round {
		p.Round, p.Heard = r.Round, c.mem.Now
	}
	c.claim(r.Member, r.Claims)
	for _, v := range r.Verdicts {
		if m := c.serving(v.Launch); m != nil && c.owns(r.Member, m) && v.Probe >= 0 && v.Probe < len(m.Probes) {
			c.onVerdict(m, v.Probe, v.Health)
		}
	}
	for _, v := range r.Readiness {
		if m := c.serving(v.Launch); m != nil && c.owns(r.Member, m) && m.Unready() && *m.Readiness != v.Readiness {
			v.Readiness.Body, v.Readiness.ContentType = clip(v.Readiness.Body), clip(v.Readiness.ContentType)
			c.update(m, func(i *state.Instance) { i.Readiness = &v.Readiness })
		}
	}
	for _, o := range r.Opinions {
		if m := c.serving(o.Launch); m != nil && m.Confirmer == r.Member {
			c.onOpinion(m, o.Alive)
		}
	}
}

func (c *Core) serving(launch Launch) *member {
	if m := c.members[launch.Instance]; m != nil && m.Incarnation == launch.Incarnation && m.Serving() {
		return m
	}
	return nil
}

func (c *Core) onVerdict(m *member, probe int, health state.Health) {
	old := m.Probes[probe]
	health.Cause, health.FirstSuccess = clip(health.Cause), cmp.Or(old.FirstSuccess, health.FirstSuccess)
	health.LastSuccess = cmp.Or(health.LastSuccess, old.LastSuccess)
	if !health.Known() || health.Failures < 0 || old.Known() && old.Failures == health.Failures {
		return
	}
	c.update(m, func(i *state.Instance) {
		i.Probes = slices.Clone(i.Probes)
		i.Probes[probe] = health
		acquitIfRecovered(i)
		if health.Failures > 0 && i.Condemned == 0 && i.Confirmer == "" {
			m.Blip = health.LastSuccess != old.LastSuccess
			c.seekOpinion(m, i)
		}
	})
	if health.Failures > 0 {
		c.emit(Event{Kind: ProbeFailed, Run: m.run, Instance: m.Instance, Index: probe})
	}
}

// seekOpinion names the next member to check failing probes. With no second member, the verdict stands.
func (c *Core) seekOpinion(m *member, next *state.Instance) {
	next.Confirmer = c.nextConfirmer(m)
	m.OpinionBy = c.mem.Now.Add(c.config.TokenTimeout + probeTimeout(m.run))
	if next.Confirmer == "" {
		c.condemnAtLimit(m, next)
	}
}

func (m *member) opinionDue() state.Time {
	if m.Confirmer == "" || m.Kill != nil {
		return 0
	}
	// A new leader has no deadline yet, and asks again.
	return max(m.OpinionBy, 1)
}

func (c *Core) condemnAtLimit(m *member, next *state.Instance) {
	for p, check := range m.run.Probes {
		if check.MaxConsecutiveFailures > 0 && next.Probes[p].Failures >= check.MaxConsecutiveFailures {
			next.Condemned = cmp.Or(next.Condemned, c.mem.Now)
		}
	}
}

func (c *Core) onOpinion(m *member, alive bool) {
	blameless := alive && m.Blip
	c.update(m, func(i *state.Instance) {
		if i.Confirmer = ""; !alive {
			c.condemnAtLimit(m, i)
			return
		}
		i.Probes = slices.Clone(i.Probes)
		for p := range i.Probes {
			if h := &i.Probes[p]; h.Failures > 0 {
				h.Failures, h.LastSuccess, h.FirstSuccess = 0, c.mem.Now, cmp.Or(h.FirstSuccess, c.mem.Now)
			}
		}
		acquitIfRecovered(i)
	})
	shard := c.state.Shard(state.ShardOf(m.RunID))
	if blameless || shard == nil || c.peer(shard.Member) == nil {
		return
	}
	owner := c.peer(shard.Member)
	if owner.Overruled = (owner.Overruled + 1) * count(alive); owner.Overruled >= overruledLimit {
		c.bench(owner, blindBench, "it cannot reach tasks that another member can")
	}
}

func (c *Core) killUnhealthy(m *member) {
	cause := "the Mesos health check failed"
	for _, health := range m.Probes {
		if health.Failures > 0 {
			cause = health.Cause
		}
	}
	c.notice(HealthKill, m.ID, m.Host, cause)
	c.emit(Event{Kind: UnhealthyKilled, Run: m.run, Instance: m.Instance, Text: cause})
	c.noteFailure(m, 0, mesos.TASK_KILLED, "Task was killed since health check failed. Reason: "+cause)
	c.kill(m, state.FailedHealth)
}
