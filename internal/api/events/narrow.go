package events

import (
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// shown returns an event as a narrowed view shows it: the same one, a copy with less in it, or nil.
func shown(view *state.View, e *news.Event) *news.Event {
	switch {
	case e.Instance != nil:
		return shownOfInstance(view, e)
	case e.Deployment != nil:
		return shownOfDeployment(view, e)
	case e.Run != nil:
		run := view.ShowRun(e.Run)
		if run == nil {
			return nil
		}
		return unlessSame(e, run == e.Run, func(part *news.Event) { part.Run = run })
	case e.Kind == news.UnknownTerminated:
		ref, _ := spec.ParseTaskID(e.Detail.TaskID)
		return onlyIf(e, view.Sees(ref.RunID()))
	case e.Kind == news.Registered, e.Kind == news.Reregistered, e.Kind == news.Unsubscribed:
		return e
	default:
		// An executor's message is like its log, and does not say whose it is.
		return nil
	}
}

func shownOfInstance(view *state.View, e *news.Event) *news.Event {
	if id := e.Instance.RunID; !view.Sees(id) || !view.Masks(id) || e.Text == "" {
		return onlyIf(e, view.Sees(id))
	}
	text := e.Text
	if scrub := state.Scrubber(e.Run); scrub != nil {
		text = scrub(text)
	}
	return unlessSame(e, text == e.Text, func(part *news.Event) { part.Text = text })
}

func shownOfDeployment(view *state.View, e *news.Event) *news.Event {
	// One that changes nothing names nothing, and scripts wait for its end.
	if len(e.Deployment.Runs)+len(e.Deployment.Groups) == 0 {
		return e
	}
	d := view.ShowDeployment(e.Deployment)
	if d == nil {
		return nil
	}
	return unlessSame(e, d == e.Deployment, func(part *news.Event) {
		if part.Deployment = d; e.Kind == news.GroupChanged {
			part.Detail = &news.EventDetail{GroupID: d.CommonGroup()}
		}
	})
}

func onlyIf(e *news.Event, visible bool) *news.Event {
	if visible {
		return e
	}
	return nil
}

func unlessSame(e *news.Event, same bool, change func(*news.Event)) *news.Event {
	if same {
		return e
	}
	part := *e
	change(&part)
	return &part
}
