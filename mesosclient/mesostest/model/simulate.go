package model

import (
	"fmt"
	"net/http"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// Behaviour is what a simulated task does. With the zero value it starts at
// once, passes its checks, and runs until it is killed.
type Behaviour struct {
	// Lost makes the launch vanish: the offer is used up, and no update comes.
	Lost bool
	// StartDelay is the time spent STAGING.
	StartDelay time.Duration
	// LaunchError makes the task fail with this text instead of starting.
	LaunchError string
	// If RunFor or ExitCode is set, the task exits with that code after that time.
	RunFor   time.Duration
	ExitCode int
	// StopDelay is the time that it takes to exit after SIGTERM.
	StopDelay time.Duration
	// ExecutorExitDelay is how long the executor of its group keeps its own
	// resources, if this is the last of its tasks to end.
	ExecutorExitDelay time.Duration
	// IgnoreTerm makes it live until the grace period ends.
	IgnoreTerm bool
	// LoseKills is how many KILL calls for it have no effect.
	LoseKills int
	// CheckDelay is the time until its checks first run. The checks' own
	// delay_seconds is ignored.
	CheckDelay time.Duration
	// Unhealthy makes its health check fail, and CheckFails its general check.
	Unhealthy, CheckFails bool
}

func (m *Master) simulateStart(t *task) {
	b, p := &t.behaviour, Process{t}
	if b.LaunchError != "" {
		m.FailedToStart(p, b.LaunchError)
		return
	}
	m.Started(p)
	if b.RunFor > 0 || b.ExitCode != 0 {
		m.after(&t.step, b.RunFor, func() { m.Exited(p, Exit{Code: b.ExitCode}) })
	}
	if t.healthCheck != nil || t.check != nil {
		m.after(&t.probe, b.CheckDelay, func() { m.simulateChecks(t) })
	}
}

// simulateChecks repeats only while the health check fails: more of the same
// success would say nothing.
func (m *Master) simulateChecks(t *task) {
	passed, failed := 0, 1
	if t.check.GetType() == mesos.CheckInfo_HTTP {
		passed, failed = http.StatusOK, http.StatusServiceUnavailable
	}
	if t.behaviour.CheckFails {
		m.Checked(Process{t}, failed)
	} else {
		m.Checked(Process{t}, passed)
	}
	m.HealthChecked(Process{t}, !t.behaviour.Unhealthy)
	if t.behaviour.Unhealthy && t.healthCheck != nil && t.checkable() {
		interval := max(Seconds(t.healthCheck.GetIntervalSeconds()), time.Millisecond)
		m.after(&t.probe, interval, func() { m.simulateChecks(t) })
	}
}

func (m *Master) simulateSignal(t *task, force bool) {
	switch {
	case force:
		m.Exited(Process{t}, Exit{Signal: "Killed"})
	case !t.behaviour.IgnoreTerm:
		m.soon(&t.step, t.behaviour.StopDelay, func() { m.Exited(Process{t}, Exit{Signal: "Terminated"}) })
	}
}

// withTask acts on a task that is on its agent and has not ended.
func (m *Master) withTask(id string, act func(*task)) error {
	t := m.findTask(id)
	if t == nil || t.undelivered || terminal(t.state) {
		return fmt.Errorf("there is no live task %q", id)
	}
	act(t)
	return nil
}

// ExitTask makes a task's process exit by itself: FINISHED for 0, else FAILED.
func (m *Master) ExitTask(taskID string, code int) error {
	return m.withTask(taskID, func(t *task) {
		m.signal(t, true)
		m.Exited(Process{t}, Exit{Code: code})
	})
}

// SetHealthy sets the result of a simulated task's health check, and runs it.
func (m *Master) SetHealthy(taskID string, healthy bool) error {
	return m.withTask(taskID, func(t *task) {
		t.behaviour.Unhealthy = !healthy
		m.simulateChecks(t)
	})
}

// SetCheck sets the result of a simulated task's general check, and runs it.
func (m *Master) SetCheck(taskID string, passes bool) error {
	return m.withTask(taskID, func(t *task) {
		t.behaviour.CheckFails = !passes
		m.simulateChecks(t)
	})
}

// ResendUpdates sends every task's oldest unacknowledged update again, now.
func (m *Master) ResendUpdates() {
	for _, a := range m.agents {
		for _, t := range a.tasks {
			m.forward(t)
		}
	}
}
