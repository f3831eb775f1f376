package v1

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	maxAffected = 10
	maxWaits    = 1000
)

func steer(move scheduler.Move) rest.Handler {
	return func(r *rest.Request) (*rest.Response, error) {
		id := r.Param("deploymentId")
		step, err := r.Number("step", 0, 1, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		if err := requireInProgress(r, id); err != nil {
			return nil, err
		}
		reply, err := r.Submit(scheduler.Steer{ID: id, Move: move, Step: int(step), Force: move == scheduler.Promote && r.On("force")})
		if errors.Is(err, scheduler.ErrNotFound) {
			err = cmp.Or(requireInProgress(r, id), err)
		}
		if err != nil {
			return nil, err
		}
		return rest.OK(summarize(reply.Deployment))
	}
}

func requireInProgress(r *rest.Request, id string) error {
	view, err := r.View()
	if err != nil {
		return err
	}
	switch d := view.Deployment(id); {
	case d == nil:
		return rest.Missing("Deployment", id)
	case !lookup.InProgress(d):
		return rest.Refuse(http.StatusConflict, "Deployment '%s' has already ended: %s.", id, d.Outcome)
	default:
		return nil
	}
}

func summarize(d *state.Deployment) wire.Deployment {
	return wire.Deployment{
		ID: d.ID, Version: d.Version, Outcome: d.Outcome.String(), Ended: d.Ended, Reason: d.Reason, Failure: failureOf(d.Failure),
		Paused: d.Paused, Promoted: d.Promoted, Reverts: d.Reverts, Successor: d.Successor,
		Authorship:  wire.Authorship{Author: d.Author, Message: d.Message},
		Scaling:     len(d.Runs) > 0 && !slices.ContainsFunc(d.Runs, func(c state.RunChange) bool { return !c.Scaled }),
		CurrentStep: render.CurrentStep(d), TotalSteps: len(d.Steps),
		Affected: rest.Each(rest.First(d.Runs, maxAffected), func(c state.RunChange) string { return c.ID }), NumAffected: len(d.Runs),
	}
}

func getHistory(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	service, active := idParameter(r, "service"), r.On("active")
	return rest.Sorted(r, deploymentOrders, state.ListOf(lookup.Deployments(view, func(d *state.Deployment) bool {
		return (!active || lookup.InProgress(d)) &&
			(service == "" || d.Change(service) != nil)
	})), summarize)
}

func getDeployment(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	d, err := lookup.Deployment(view, r.Param("deploymentId"))
	if err != nil {
		return nil, err
	}
	waits := outlook.Waits(view, d, outlook.Now)
	detail := wire.DeploymentDetail{Deployment: summarize(d), Steps: render.Steps(d), Progress: []wire.Progress{}, NumWaits: len(waits)}
	detail.Promotable, detail.AtCanary = news.CanaryHold(waits)
	detail.Waits = rest.Each(rest.First(waits, maxWaits), func(w news.Wait) wire.Wait {
		return wire.Wait{Kind: string(w.Kind), Service: w.RunID, Subject: w.Subject, Host: w.Host, Since: w.Since, Text: w.Text}
	})
	if lookup.InProgress(d) {
		detail.Deadline = outlook.Deadline(view, d)
		detail.Progress = rest.Each(d.Runs, func(c state.RunChange) wire.Progress { return progress(view, c) })
		if s := view.FailingIn(d); s != nil {
			detail.Failing, detail.Reason, detail.Failure = true, s.ID+": "+s.Trial.Sentence(), failureOf(s.Trial.Last)
		} else if job := view.StuckJob(d); job != "" && (!d.Guarded || d.Paused || view.Standing(job) == state.Doubtful) {
			reason, failure := view.Obstacle(job)
			detail.Failing, detail.Reason, detail.Failure = true, reason, failureOf(failure)
		}
	}
	return rest.OK(detail)
}

func progress(view *state.View, c state.RunChange) wire.Progress {
	// That is After, or a later scaling of it.
	target := view.Run(c.ID)
	counts := view.Progress(c.ID, cmp.Or(target, &spec.Run{}).ConfigVersion)
	p := wire.Progress{ID: c.ID, Old: counts.Old + counts.Leaving, Updated: counts.Updated, Ready: counts.Ready}
	if c.Beside {
		p.Updated, p.Ready, p.Old = counts.Updated+counts.Old, view.Counts(c.ID).Running, counts.Leaving
	}
	switch {
	case target == nil:
	case target.Ext.IsJob:
		p = wire.Progress{ID: c.ID}
		if c.Completes {
			p.Wanted, p.Updated, p.Ready = target.Instances, counts.Updated, finished(view, target)
		}
	case target.Ext.Daemon:
		p.Wanted = max(p.Updated, p.Old)
	default:
		p.Wanted = target.Instances
	}
	return p
}
