// Package reconcile compares the records with what Mesos says is running. It times
// reconciliation and safe mode, deals with tasks that have no record, and ends a takeover.
package reconcile

import (
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// surveyDelay is how long implicit reconciliation waits for the explicit answers.
const surveyDelay = 5 * time.Second

// Config has the fields of scheduler.Config with the same names.
type Config struct {
	ReconcileInterval, SafeModeTimeout, KillRetry time.Duration
	KnownTerms                                    int
}

// Reconciler stores only in the Framework record: the terms, and the beginning and end of a takeover.
type Reconciler struct {
	Memory
	config Config
	step   *step.Context
	mesos  *subscription.Subscription
	fleet  *instances.Fleet
	// listed is nil, or a copy of Unknown for readers.
	listed map[string]UnknownTask
}

// Memory is what Mesos has shown in this subscription. Only this package changes it.
type Memory struct {
	// ToConfirm is how many instances safe mode began with.
	ToConfirm int
	// SurveyAt is when to reconcile implicitly, and Surveyed when that was last done.
	SurveyAt, Surveyed state.Time
	ReconcileAt        state.Time
	// AdoptedAt is when an instance was last adopted, which Mesos then has to confirm.
	AdoptedAt state.Time `json:",omitempty"`

	// Unknown is by task id. UnknownHeld means that those tasks wait for an operator.
	Unknown     map[string]UnknownTask
	UnknownHeld bool
	// LastUnknown is when the latest one turned up.
	LastUnknown state.Time
	// Undefined has the ids of services that had unknown tasks while they had no target.
	Undefined map[string]bool `json:",omitempty"`
	// SurplusNoticed means that notices have said what holds up the takeover.
	SurplusNoticed bool `json:",omitempty"`
}

// New returns a reconciler that waits for a subscription.
func New(config Config, step *step.Context, mesos *subscription.Subscription, fleet *instances.Fleet) *Reconciler {
	return &Reconciler{Memory: Memory{Unknown: map[string]UnknownTask{}, Undefined: map[string]bool{}}, config: config, step: step, mesos: mesos, fleet: fleet}
}

// EnterSafeMode holds every service until Mesos has answered for its tasks.
func (r *Reconciler) EnterSafeMode() {
	clear(r.Unknown)
	r.Surveyed, r.UnknownHeld, r.listed = 0, false, nil
	r.reconcile(true)
	r.fleet.DoubtDemand()
	if r.ToConfirm = r.fleet.Unconfirmed(); r.ToConfirm == 0 {
		r.survey()
	}
}

// SafeModeDeadline is when to stop waiting for Mesos.
func (r *Reconciler) SafeModeDeadline() state.Time {
	return max(r.mesos.SubscribedAt, r.AdoptedAt).Add(r.config.SafeModeTimeout)
}

// Tick does what has become due. It needs a subscription.
func (r *Reconciler) Tick() {
	r.fleet.WatchSurvey()
	r.fleet.WatchAdoption()
	r.watchSafeMode()
	if r.SurveyAt != 0 && r.step.Now >= r.SurveyAt {
		r.survey()
	}
	if r.step.Now >= r.ReconcileAt {
		r.reconcile(false)
	}
	r.watchUnknown()
}

func (r *Reconciler) watchSafeMode() {
	if r.step.Now >= r.SafeModeDeadline() && (r.fleet.Unconfirmed() > 0 || r.fleet.AwaitingAdoption() && r.fleet.AdoptBy == 0) {
		r.step.Notice(news.SafeModeTimedOut, "", "", fmt.Sprintf("Mesos has not answered for %d instances", r.fleet.Unconfirmed()))
		r.fleet.StopHolding()
	}
	if r.ToConfirm > 0 && r.fleet.Unconfirmed() == 0 {
		r.step.Notice(news.SafeModeEnded, "", "", fmt.Sprintf("%d instances", r.ToConfirm))
		r.ToConfirm = 0
		r.survey()
	}
}

// reconcile asks about every task that has not ended, and schedules the survey and the next time.
func (r *Reconciler) reconcile(doubt bool) {
	last := r.fleet.AskAboutAll(doubt)
	r.SurveyAt, r.ReconcileAt = last.Add(surveyDelay), last.Add(r.config.ReconcileInterval)
}

// survey reconciles implicitly, which brings up the tasks that we do not know of.
func (r *Reconciler) survey() {
	r.fleet.FlushAsks()
	r.mesos.Reconcile(nil)
	r.SurveyAt, r.Surveyed = 0, r.step.Now
	r.expectUnknownAgain()
}
