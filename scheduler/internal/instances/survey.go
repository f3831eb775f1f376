package instances

import (
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A store can go back between two terms. What it then lacks may be running, perhaps under the
// very task id that a relaunch would take. So a service that wants launches on the word of
// the store alone waits, once in a term, until Mesos has listed the framework's tasks.
//
// Mesos does not mark the end of that list. It answers in order, so a question about a task
// that does not exist marks it. Without an agent id, it answers only when all agents are back.

const (
	agentsMark, surveyMark = "ekiden-agents-are-back", "ekiden-survey-has-ended"
	// surveyPatience bounds the wait for each of the two marks.
	surveyPatience = 15 * time.Second
	markRetry      = time.Second
)

// Survey is how far the term has come in comparing its store with Mesos.
type Survey struct {
	// Awaited is the mark that has been asked for, or "". It is asked again at RetryAt, if that is set.
	Awaited         string     `json:",omitempty"`
	RetryAt, GiveUp state.Time `json:",omitempty"`
	// Waiting has the ids of the services that launch nothing meanwhile.
	Waiting map[string]bool `json:",omitempty"`
	Done    bool            `json:",omitempty"`
}

// Surveyed reports whether Mesos has listed the framework's tasks in this term.
func (f *Fleet) Surveyed() bool { return f.Survey.Done || f.config.KnownTerms == 0 }

// DoubtDemand is for a new subscription. It has the services wait that have something to launch.
func (f *Fleet) DoubtDemand() {
	if f.Surveyed() {
		return
	}
	if f.Survey.Awaited != "" {
		f.awaitMark(agentsMark)
	}
	for record := range f.step.State.Services(spec.Root) {
		if s := f.services[record.ID]; s.Deployment != "" || f.Demand(s).Total() > 0 {
			f.doubt(s)
		}
	}
}

func (f *Fleet) doubt(s *Service) {
	if f.Surveyed() {
		return
	}
	if f.Survey.Waiting == nil {
		f.Survey.Waiting = map[string]bool{}
	}
	if f.Survey.Waiting[s.ID] = true; f.Survey.Awaited == "" {
		f.awaitMark(agentsMark)
	}
}

func (f *Fleet) awaitMark(mark string) {
	f.Survey.Awaited, f.Survey.RetryAt, f.Survey.GiveUp = mark, 0, f.step.Now.Add(surveyPatience)
	f.askMark()
}

func (f *Fleet) askMark() {
	question := ask{TaskID: mesos.TaskID{Value: f.Survey.Awaited}}
	if f.Survey.Awaited == surveyMark {
		f.mesos.Reconcile(nil)
		question.AgentID = &mesos.AgentID{Value: surveyMark}
	} else {
		f.Survey.RetryAt = f.step.Now.Add(markRetry)
	}
	f.mesos.Reconcile([]ask{question})
}

// OnMark moves the survey on, if the task id is the mark that it waits for.
func (f *Fleet) OnMark(taskID string) {
	switch {
	case taskID != f.Survey.Awaited:
	case taskID == agentsMark:
		f.awaitMark(surveyMark)
	case taskID == surveyMark:
		f.EndSurvey()
	}
}

// WatchSurvey does what has become due. It needs a subscription.
func (f *Fleet) WatchSurvey() {
	switch survey := &f.Survey; {
	case survey.Awaited == "":
	case f.step.Now >= survey.GiveUp:
		f.OnMark(survey.Awaited)
	case survey.RetryAt != 0 && f.step.Now >= survey.RetryAt:
		f.askMark()
	}
}

// EndSurvey lets all services launch, and asks for the offers that they have had to pass over.
func (f *Fleet) EndSurvey() {
	if f.Surveyed() {
		return
	}
	if len(f.Survey.Waiting) > 0 {
		f.mesos.ReviveAllNow()
	}
	f.Survey = Survey{Done: true}
}
