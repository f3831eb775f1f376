package v2

import (
	"errors"
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func getDeployments(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	return rest.List(r, "[", "]", view.ActiveDeployments(), func(d *state.Deployment) render.Deployment { return render.DeploymentOf(view, d) })
}

func deleteDeployment(r *rest.Request) (*rest.Response, error) {
	command := scheduler.Steer{ID: r.Param("deploymentId"), Move: scheduler.RollBack}
	if r.On("force") {
		command.Move = scheduler.Cancel
	}
	reply, err := r.Submit(command)
	switch {
	case errors.Is(err, scheduler.ErrNotFound):
		return nil, rest.Missing("Deployment", command.ID)
	case err != nil:
		return nil, err
	case command.Move == scheduler.Cancel:
		return rest.Empty(http.StatusAccepted)
	default:
		return deployed(reply.Deployment), nil
	}
}

// deployResult is deploy for the routes that answer with the deployment's id and version.
func (h *handlers) deployResult(r *rest.Request, build func(*change.Draft) error) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, build)
	if err != nil {
		return nil, err
	}
	return deployed(c.Reply.Deployment), nil
}

func deployed(d *state.Deployment) *rest.Response {
	result := render.DeploymentResult{Version: d.Version, DeploymentID: d.ID}
	return &rest.Response{Status: http.StatusOK, Body: rest.JSONBody(result), Deployment: d.ID}
}
