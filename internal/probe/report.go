package probe

import (
	"context"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
)

const (
	// A report goes out every reportEvery, and reportSoon after news.
	reportEvery, reportSoon = 500 * time.Millisecond, 10 * time.Millisecond
	// repeatAfter is how long a result may take to show in the view before it is sent again.
	repeatAfter = time.Second
	// reportTimeout lets a member give up on a frozen leader, and reach the next within its TokenTimeout.
	reportTimeout = 3 * time.Second
	// maxResults keeps a report below 32 MiB, even if each has a kept response of escaped characters.
	maxResults = 1000
	// Reports fail during every election, so only a longer run of failures is logged.
	complainAfter = 5 * time.Second
)

// reporter is the part of a prober that talks to the leader.
type reporter struct {
	// differing are the checks whose results the view lacks.
	differing map[*check]struct{}
	round     uint64
	wedged    bool
	// sending is set while a report is under way; the next is not before reportAt.
	sending  bool
	reportAt time.Time
	// failingSince is zero unless the last report failed.
	failingSince time.Time
	complained   bool
}

func (r *reporter) reportEarly(now time.Time) { r.reportAt = earlier(r.reportAt, now.Add(reportSoon)) }

func (r *reporter) compare(c *check, now time.Time) {
	if !c.differs() {
		delete(r.differing, c)
		return
	}
	r.differing[c] = struct{}{}
	if now.Sub(c.reported) >= repeatAfter {
		r.reportEarly(now)
	}
}

// compose makes the next report, which counts as under way.
func (p *Prober) compose(now time.Time) scheduler.Report {
	p.sending, p.reportAt = true, now.Add(reportEvery)
	p.countRound(now)
	report := scheduler.Report{Member: p.config.Member, Round: p.round}
	claims, believed := p.claims()
	if !p.wedged {
		report.Claims = claims
	}
	results := 0
	for c := range p.differing {
		if now.Sub(c.reported) < repeatAfter || c.kind != secondOpinion && !believed[c.of.shard] {
			continue
		}
		if results++; results > maxResults {
			p.reportEarly(now)
			break
		}
		p.include(&report, c, now)
	}
	return report
}

func (r *reporter) include(report *scheduler.Report, c *check, now time.Time) {
	c.reported = now
	switch launch := c.of.launch(); c.kind {
	case healthCheck:
		report.Verdicts = append(report.Verdicts, scheduler.ProbeVerdict{Launch: launch, Probe: c.index, Health: c.verdict()})
	case readinessCheck:
		report.Readiness = append(report.Readiness, scheduler.ReadinessVerdict{Launch: launch, Readiness: c.readiness})
	case secondOpinion:
		report.Opinions = append(report.Opinions, scheduler.Opinion{Launch: launch, Alive: c.alive})
		c.judged = false
		delete(r.differing, c)
	}
}

func (p *Prober) countRound(now time.Time) {
	c := p.stuck(now)
	switch {
	case c == nil:
		p.round++
		p.rounds.Inc()
	case !p.wedged:
		p.config.Log.Warn("a probe has outlasted its timeout, so this member will lose its health checks; is it out of file descriptors?",
			"member", p.config.Member, "instance", c.of.ID)
	}
	p.wedged = c != nil
}

func (p *Prober) send(ctx context.Context, report scheduler.Report) error {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	return p.config.Send(ctx, report)
}

func (p *Prober) delivered(err error, now time.Time) {
	p.sending = false
	if err == nil {
		p.failingSince, p.complained = time.Time{}, false
		return
	}
	p.unsent.Inc()
	if p.failingSince.IsZero() {
		p.failingSince = now
	}
	if !p.complained && now.Sub(p.failingSince) >= complainAfter {
		p.complained = true
		p.config.Log.Warn("health reports are not reaching the leader", "member", p.config.Member, "err", err)
	}
}
