package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	maxAffected = 10
	maxWaits    = 1000
)

// deploymentsWhere returns those in progress first, and otherwise the newest first.
func deploymentsWhere(view *state.View, keep func(*state.Deployment) bool) []*state.Deployment {
	list := slices.DeleteFunc(slices.Collect(view.Deployments()), func(d *state.Deployment) bool { return !keep(d) })
	slices.SortFunc(list, func(a, b *state.Deployment) int {
		return cmp.Or(cmp.Compare(min(a.Outcome, 1), min(b.Outcome, 1)), cmp.Compare(b.Version, a.Version))
	})
	return list
}

func inProgress(d *state.Deployment) bool { return d.Outcome == state.InProgress }

func (s *Server) getDeployments(r *request) (*response, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	return ok(each(deploymentsWhere(view, inProgress), func(d *state.Deployment) render.Deployment { return render.DeploymentOf(view, d) }))
}

func (s *Server) deleteDeployment(r *request) (*response, error) {
	command := scheduler.Steer{ID: r.param("deploymentId"), Move: scheduler.RollBack}
	if r.on("force") {
		command.Move = scheduler.Cancel
	}
	reply, err := s.submit(r, command)
	switch {
	case errors.Is(err, scheduler.ErrNotFound):
		return nil, missing("Deployment", command.ID)
	case err != nil:
		return nil, err
	case command.Move == scheduler.Cancel:
		return empty(http.StatusAccepted)
	default:
		return deployed(reply.Deployment), nil
	}
}

func steer(move scheduler.Move) handler {
	return func(s *Server, r *request) (*response, error) {
		id := r.param("deploymentId")
		reply, err := s.submit(r, scheduler.Steer{ID: id, Move: move})
		if errors.Is(err, scheduler.ErrNotFound) {
			return nil, s.notInProgress(r, id)
		}
		if err != nil {
			return nil, err
		}
		return ok(summarize(reply.Deployment))
	}
}

func (s *Server) notInProgress(r *request, id string) error {
	if view, err := s.view(r.ctx); err == nil && view.Deployment(id) != nil {
		return refuse(http.StatusConflict, "Deployment '%s' has already ended: %s.", id, view.Deployment(id).Outcome)
	}
	return missing("Deployment", id)
}

func summarize(d *state.Deployment) wire.Deployment {
	return wire.Deployment{
		ID: d.ID, Version: d.Version, Outcome: d.Outcome.String(), Ended: d.Ended, Reason: d.Reason,
		Paused: d.Paused, Promoted: d.Promoted, Reverts: d.Reverts, Successor: d.Successor,
		CurrentStep: render.CurrentStep(d), TotalSteps: len(d.Steps),
		Affected: each(first(d.Runs, maxAffected), func(c state.RunChange) string { return c.ID }), NumAffected: len(d.Runs),
	}
}

func (s *Server) getHistory(r *request) (*response, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	service, active := r.idParameter("service"), r.on("active")
	return paged(r, state.ListOf(deploymentsWhere(view, func(d *state.Deployment) bool {
		return (!active || inProgress(d)) &&
			(service == "" || slices.ContainsFunc(d.Runs, func(c state.RunChange) bool { return c.ID == service }))
	})), summarize)
}

func (s *Server) getDeployment(r *request) (*response, error) {
	view, outlook, err := s.outlook(r.ctx)
	if err != nil {
		return nil, err
	}
	d := view.Deployment(r.param("deploymentId"))
	if d == nil {
		return nil, missing("Deployment", r.param("deploymentId"))
	}
	waits := outlook.Waits(view, d, now())
	detail := wire.DeploymentDetail{Deployment: summarize(d), Steps: render.Steps(d), Progress: []wire.Progress{}, NumWaits: len(waits)}
	detail.Waits = each(first(waits, maxWaits), func(w scheduler.Wait) wire.Wait {
		return wire.Wait{Kind: string(w.Kind), Service: w.RunID, Subject: w.Subject, Host: w.Host, Since: w.Since, Text: w.Text}
	})
	if inProgress(d) {
		detail.Progress = each(d.Runs, func(c state.RunChange) wire.Progress { return progress(view, c) })
	}
	return ok(detail)
}

func progress(view *state.View, change state.RunChange) wire.Progress {
	target := view.RunAt(change.ID, change.After)
	counts := view.Progress(change.ID, cmp.Or(target, &spec.Run{}).ConfigVersion)
	p := wire.Progress{ID: change.ID, Old: counts.Old + counts.Leaving, Updated: counts.Updated, Ready: counts.Ready}
	switch {
	case target == nil:
	case target.Ext.Daemon:
		p.Wanted = max(p.Updated, p.Old)
	default:
		p.Wanted = target.Instances
	}
	return p
}
