package render

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// DeploymentResult answers a request that started a deployment.
type DeploymentResult struct {
	Version      spec.Version `json:"version"`
	DeploymentID string       `json:"deploymentId"`
}

// Deployment is one that is in progress. CurrentStep counts from 1.
type Deployment struct {
	Plan
	AffectedApps   []string        `json:"affectedApps"`
	AffectedPods   []string        `json:"affectedPods"`
	CurrentActions []CurrentAction `json:"currentActions"`
	CurrentStep    int             `json:"currentStep"`
	TotalSteps     int             `json:"totalSteps"`
}

// Plan is what a deployment is to do.
type Plan struct {
	ID      string          `json:"id"`
	Version spec.Version    `json:"version"`
	Steps   []marathon.Step `json:"steps"`
}

// eventPlan is a plan in an event. marathon-python fails on one without the
// root group before and after, so those are named, without their contents.
type eventPlan struct {
	Plan
	Original groupVersion `json:"original"`
	Target   groupVersion `json:"target"`
}

type groupVersion struct {
	ID      string       `json:"id"`
	Version spec.Version `json:"version"`
}

// CurrentAction is an action that has begun and not finished.
type CurrentAction struct {
	marathon.Action
	ReadinessCheckResults []ReadinessResult `json:"readinessCheckResults"`
}

// DeploymentOf describes a deployment that is in progress in the view.
func DeploymentOf(view *state.View, d *state.Deployment) Deployment {
	out := Deployment{
		Plan: planOf(d).Plan, AffectedApps: []string{}, AffectedPods: []string{}, CurrentActions: []CurrentAction{},
		CurrentStep: CurrentStep(d), TotalSteps: len(d.Steps),
	}
	for step, actions := range d.Steps {
		for _, a := range actions {
			if a.Pod {
				out.AffectedPods = append(out.AffectedPods, a.RunID)
			} else {
				out.AffectedApps = append(out.AffectedApps, a.RunID)
			}
			if service := view.Service(a.RunID); step == d.Step && service != nil && service.Action != state.NoAction {
				out.CurrentActions = append(out.CurrentActions, CurrentAction{action(a), readinessResults(view, a.RunID)})
			}
		}
	}
	slices.Sort(out.AffectedApps)
	slices.Sort(out.AffectedPods)
	out.AffectedApps, out.AffectedPods = slices.Compact(out.AffectedApps), slices.Compact(out.AffectedPods)
	return out
}

// CurrentStep counts from 1, and is 0 for a plan without steps.
func CurrentStep(d *state.Deployment) int { return min(d.Step+1, len(d.Steps)) }

func planOf(d *state.Deployment) eventPlan {
	return eventPlan{Plan{d.ID, d.Version, Steps(d)}, groupVersion{spec.Root, d.Parent}, groupVersion{spec.Root, d.Version}}
}

// Steps returns a deployment's steps.
func Steps(d *state.Deployment) []marathon.Step {
	steps := make([]marathon.Step, len(d.Steps))
	for i, actions := range d.Steps {
		steps[i].Actions = make([]marathon.Action, len(actions))
		for j, a := range actions {
			steps[i].Actions[j] = action(a)
		}
	}
	return steps
}

func action(a state.Action) marathon.Action {
	if a.Pod {
		return marathon.Action{Action: a.String(), Pod: a.RunID}
	}
	return marathon.Action{Action: a.String(), App: a.RunID}
}
