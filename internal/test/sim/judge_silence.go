package sim

import (
	"slices"
	"strings"
	"time"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// maxAsks is the most tasks that one RECONCILE may name.
	maxAsks = 1000
	// askAgainWithin and surveyWithin are how long a question may wait to be repeated, and the implicit one to be put.
	askAgainWithin = 30 * time.Second
	surveyWithin   = 10 * time.Second
	// maxStrayKills is how many unknown tasks may be killed in one step.
	maxStrayKills = 2
)

// reconciliation is what one subscription has asked of Mesos and been told.
type reconciliation struct {
	open bool
	// safeUntil is when silent instances stop holding up their apps.
	safeUntil state.Time
	surveyBy  state.Time
	silent    []*silence
	// strays are the live tasks without a record that it was told of; true once an operator has released one.
	strays map[string]bool
	killed map[string]bool
}

// silence is an instance of which Mesos has said nothing, in this subscription or since its launch.
type silence struct {
	instance string
	// inherited is false for an instance that this subscription launched.
	inherited    bool
	since, askBy state.Time
	asks         int
}

func (j *judge) beginReconciliation() {
	j.reconciliation = reconciliation{
		open: true, safeUntil: j.now.Add(j.config.SafeModeTimeout), surveyBy: j.now.Add(surveyWithin),
		strays: map[string]bool{}, killed: map[string]bool{},
	}
	for i := range j.records.AllInstances() {
		if !i.Idle() {
			j.reconciliation.silent = append(j.reconciliation.silent, &silence{instance: i.ID, inherited: true, since: j.now, askBy: j.now})
		}
	}
}

func (j *judge) expectNews(i *state.Instance) {
	j.reconciliation.silent = append(j.reconciliation.silent, &silence{instance: i.ID, since: j.now, askBy: j.now.Add(j.config.ConfirmLaunch)})
}

func (h *reconciliation) find(instanceID string) int {
	return slices.IndexFunc(h.silent, func(s *silence) bool { return s.instance == instanceID })
}

func (j *judge) heardOf(taskID string, alive bool) {
	h, instance := &j.reconciliation, j.records.Instance(instanceOf(taskID))
	switch {
	case holdsAlive(instance, taskID):
		if at := h.find(instance.ID); at >= 0 {
			h.silent = slices.Delete(h.silent, at, at+1)
		}
	case !alive:
		delete(h.strays, taskID)
	case !h.strays[taskID]:
		h.strays[taskID] = false
	}
}

// unconfirmed reports whether the instance still holds its app in safe mode.
func (j *judge) unconfirmed(i *state.Instance) bool {
	h := &j.reconciliation
	at := h.find(i.ID)
	return !h.open || j.now < h.safeUntil && present(i) && at >= 0 && h.silent[at].inherited
}

// judgeQuestions judges a step's calls, and at a tick those that are missing.
func (j *judge) judgeQuestions(calls []mesosclient.Call) {
	strayKills := 0
	for _, call := range calls {
		switch message := call.Message; message.Type {
		case mesosapi.Call_RECONCILE:
			j.asked(message.Reconcile.Tasks)
		case mesosapi.Call_KILL:
			if id := message.Kill.TaskID.Value; !holdsAlive(j.records.Instance(instanceOf(id)), id) {
				strayKills++
				j.killedUnknown(id)
			}
		}
	}
	if strayKills > maxStrayKills {
		j.w.fail(Silence, "%d unknown tasks were killed at once", strayKills)
	}
	if _, tick := j.cause.(scheduler.Tick); !tick || !j.reconciliation.open {
		return
	}
	if j.now > j.reconciliation.surveyBy.Add(idleHeartbeat) {
		j.w.fail(Silence, "implicit reconciliation is overdue")
	}
	for _, s := range j.reconciliation.silent {
		if i := j.records.Instance(s.instance); j.now >= s.askBy && i != nil && !i.Idle() {
			rule := TaskIDs
			if s.inherited {
				rule = Silence
			}
			j.w.fail(rule, "%s has been silent for %s, and was asked about %d times", s.instance, j.now.Sub(s.since), s.asks)
		}
	}
}

func (j *judge) asked(tasks []mesosapi.Call_Reconcile_Task) {
	h := &j.reconciliation
	if len(tasks) == 0 {
		h.surveyBy = j.now.Add(j.config.ReconcileInterval + surveyWithin)
	} else if len(tasks) > maxAsks {
		j.w.fail(Silence, "one RECONCILE named %d tasks", len(tasks))
	}
	for _, task := range tasks {
		i := j.records.Instance(instanceOf(task.TaskID.Value))
		if i != nil && task.AgentID.GetValue() != i.LastAgent() {
			j.w.fail(Silence, "the question about %s does not name its agent", task.TaskID.Value)
		}
		if i == nil || task.TaskID.Value != i.Tasks[0].ID && holdsAlive(i, i.Tasks[0].ID) || h.find(i.ID) < 0 {
			continue
		}
		s := h.silent[h.find(i.ID)]
		s.askBy, s.asks = j.now.Add(askAgainWithin), s.asks+1
		if s.asks > 6+int(j.now.Sub(s.since)/(10*time.Second)) {
			j.w.fail(Silence, "%s was asked about %d times in %s", i.ID, s.asks, j.now.Sub(s.since))
		}
	}
}

// killedUnknown judges the first KILL of a task that lives and has no record.
func (j *judge) killedUnknown(id string) {
	h := &j.reconciliation
	if h.killed[id] || h.strays[id] || !j.w.mesos.lives(id) {
		return
	}
	h.killed[id] = true
	j.w.tally["unknown task killed"]++
	if strings.HasPrefix(id, strayPrefix) {
		j.w.fail(Silence, "%s was killed unasked, and the store has never known it", id)
	}
	unknown, known := 0, 0
	for stray := range h.strays {
		unknown += one(j.w.mesos.lives(stray))
	}
	for i := range j.records.AllInstances() {
		if known += one(!i.Idle()); j.unconfirmed(i) {
			j.w.fail(Silence, "%s was killed as unknown in safe mode", id)
		}
	}
	if unknown > known {
		j.w.fail(Silence, "%s was killed unasked, with %d tasks unknown and %d instances known", id, unknown, known)
	}
}
