package probe

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// A task that has yet to pass in its grace period is probed more often than
	// its interval says, since a deployment waits for it and failures cost it nothing.
	soonestRetry, latestRetry = 250 * time.Millisecond, 5 * time.Second
	// An opinion that the leader has not taken is formed anew, never repeated.
	opinionEvery = 2 * time.Second
	// The leader stores each cause that it hears of in a grace period. So an ordinary start
	// sends none, and one that changes with every probe is sent less and less often.
	soonestCause, latestCause = time.Second, time.Minute
)

type kind uint8

const (
	healthCheck kind = iota
	readinessCheck
	secondOpinion
)

// check is something that is probed again and again on one instance.
type check struct {
	kind kind
	of   *instance
	// targets never change, so a probe's goroutine may read them.
	targets  []target
	interval time.Duration

	due, started time.Time
	// lostBefore is the time that the member had lost when the probe started.
	lostBefore time.Duration
	// These are its places in turns. At most one is set.
	inLater, inDue int
	inUnderWay     *list.Element
	cancel         context.CancelFunc // set while a probe is under way
	probed         bool
	dropped        bool
	// late is set once a probe has begun well after it was due.
	late bool
	// judged is set while the result below is this member's own, and is not yet spent.
	judged bool
	// reported is when that result was last sent.
	reported time.Time

	// index is a health check's position in its run's Probes.
	index     int
	health    state.Health
	readiness state.Readiness
	alive     bool // the opinion
	// cause says why probes fail in the grace period. It was taken when the instance had the age causeAge.
	cause    string
	causeAge time.Duration
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func newHealthCheck(of *instance, index int) *check {
	definition := &of.run.Probes[index]
	c := &check{
		kind: healthCheck, of: of, index: index, health: of.Probes[index],
		targets: []target{healthTarget(of.run, of.Instance, definition)}, interval: seconds(definition.IntervalSeconds),
	}
	if c.predates(c.health) {
		c.health.Failures = 0
	}
	if c.health.LastFailure == 0 {
		c.health.Cause = "" // it is from the grace period, and so no part of a verdict
	}
	return c
}

func newReadinessCheck(of *instance) *check {
	return &check{
		kind: readinessCheck, of: of,
		targets: []target{readinessTarget(of.run, of.Instance)}, interval: seconds(max(1, of.run.Readiness.IntervalSeconds)),
	}
}

// newOpinion probes the checks that would get the instance killed, and if there are none, those that fail.
func newOpinion(of *instance) *check {
	var fatal, failing []target
	for index, health := range of.Probes {
		if definition := &of.run.Probes[index]; atLimit(health, definition) {
			fatal = append(fatal, healthTarget(of.run, of.Instance, definition))
		} else if health.Failures > 0 {
			failing = append(failing, healthTarget(of.run, of.Instance, definition))
		}
	}
	if fatal != nil {
		failing = fatal
	}
	return &check{kind: secondOpinion, of: of, targets: failing, interval: opinionEvery}
}

func atLimit(health state.Health, definition *spec.HealthCheck) bool {
	return definition.MaxConsecutiveFailures > 0 && health.Failures >= definition.MaxConsecutiveFailures
}

func (c *check) definition() *spec.HealthCheck { return &c.of.run.Probes[c.index] }

// predates reports whether the failures are from before the instance was last unreachable.
func (c *check) predates(health state.Health) bool { return health.LastFailure < c.of.Since }

// longest is how long a probe may take.
func (c *check) longest() (total time.Duration) {
	for i := range c.targets {
		total += c.targets[i].timeout
	}
	return total
}

// keptWaiting reports whether the check's app has, or has had, no room to probe it on time.
func (c *check) keptWaiting() bool { return c.inDue > 0 || c.late }

// record takes a probe's result, and reports whether there is to be another, at c.due.
func (c *check) record(r result, now time.Time) (again bool) {
	first := !c.probed
	c.probed, c.due = true, c.due.Add(c.interval)
	if r.outcome != passed {
		// Waiting for a timeout misses no round, and a late probe does not hasten the next failure.
		c.due = now.Add(max(0, c.interval-now.Sub(c.started)))
	}
	switch {
	case r.outcome == ignored:
	case c.kind == secondOpinion:
		c.judged, c.alive = true, r.outcome == passed
	case c.kind == readinessCheck:
		c.judged, c.readiness = true, r.response
		c.readiness.Ready = r.outcome == passed
		return !c.readiness.Ready
	case r.outcome == failed:
		c.fail(r, now)
	default:
		c.pass(now)
		if first { // checks that began together must not stay in step
			c.due = now.Add(c.interval - rand.N(c.interval))
		}
	}
	return true
}

// stamp gives a result the leader's time, so that no jump of a wall clock ends a grace period.
func (c *check) stamp(now time.Time) state.Time { return c.of.Since.Add(now.Sub(c.of.began)) }

func (c *check) pass(now time.Time) {
	h := &c.health
	c.judged, h.Failures, h.LastSuccess = true, 0, c.stamp(now)
	h.FirstSuccess = cmp.Or(h.FirstSuccess, h.LastSuccess)
}

func (c *check) fail(r result, now time.Time) {
	h, definition := &c.health, c.definition()
	if age := c.stamp(now).Sub(c.of.Since); h.LastSuccess < c.of.Since && age < seconds(definition.GracePeriodSeconds) {
		c.due = earlier(c.due, now.Add(min(max(age/4, soonestRetry), latestRetry)))
		c.noteCause(r, age)
		return
	}
	h.Failures = min(h.Failures+1, max(1, definition.MaxConsecutiveFailures))
	c.judged, h.LastFailure, h.Cause = true, c.stamp(now), r.cause
}

func (c *check) noteCause(r result, age time.Duration) {
	cause := r.cause
	if r.status != 0 {
		cause = clip(fmt.Sprintf("%d from /%s", r.status, strings.TrimPrefix(c.targets[0].path, "/")), maxLine)
	}
	if cause != c.cause && age-c.causeAge >= min(max(c.causeAge, soonestCause), latestCause) {
		c.cause, c.causeAge = cause, age
	}
}

// follow takes a change of the stored verdict into account. If that is alive while
// this member counts failures, a second opinion has overruled them.
func (c *check) follow(stored state.Health) {
	if stored.Alive() && !c.health.Alive() {
		c.judged, c.health = false, stored
	}
}

// differs reports whether the leader needs to hear the result.
func (c *check) differs() bool {
	switch {
	case !c.judged:
		return c.cause != "" && !c.of.Probes[c.index].Known() && c.cause != c.of.Probes[c.index].Cause
	case c.kind == secondOpinion:
		return true
	case c.kind == readinessCheck:
		return c.readiness != *c.of.Readiness
	}
	stored := c.of.Probes[c.index]
	switch {
	case c.health.Alive():
		return !stored.Alive()
	case atLimit(c.health, c.definition()):
		return !atLimit(stored, c.definition()) || c.predates(stored)
	default:
		return stored.Failures == 0
	}
}

// verdict is a health check's result for the leader, who takes an unchanged count for a repeat.
func (c *check) verdict() state.Health {
	if !c.judged {
		return state.Health{Cause: c.cause}
	}
	health := c.health
	if health.Failures > 0 && health.Failures == c.of.Probes[c.index].Failures {
		health.Failures++
	}
	return health
}
