package api

import (
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The envelopes of /v2/apps.
type (
	appList struct {
		Apps []render.App `json:"apps"`
	}
	appsBelow struct {
		Apps []render.App `json:"*"`
	}
	oneApp struct {
		App render.App `json:"app"`
	}
	versionList struct {
		Versions []spec.Version `json:"versions"`
	}
)

// singleEmbeds are always part of an app that was asked for by its id.
const singleEmbeds = render.EmbedCounts | render.EmbedDeployments | render.EmbedTasks | render.EmbedLastFailure

func (r *request) embeds() render.Embeds { return render.ParseEmbeds(r.query["embed"]) }

// appsIn selects the apps below a group. keep may be nil.
func appsIn(groupID string, keep func(*spec.Run) bool) func(*state.View) (iter.Seq[*spec.Run], error) {
	return func(view *state.View) (iter.Seq[*spec.Run], error) {
		_, err := findGroup(view, groupID)
		return func(yield func(*spec.Run) bool) {
			for run := range view.Runs(groupID) {
				if run.App != nil && (keep == nil || keep(run)) && !yield(run) {
					return
				}
			}
		}, err
	}
}

// ofApps completes a query whose elements are apps.
func (q query) ofApps(r *request, embeds render.Embeds) query {
	at := now()
	q.app = func(buf []byte, view *state.View, app *spec.Run) []byte {
		return render.AppendApp(buf, view, app, embeds&^render.EmbedTasks, at)
	}
	if embeds.Has(render.EmbedTasks) {
		q.tasks = allTasks
	}
	q.key = fmt.Sprintf("%s %d %q", r.path, embeds, q.key)
	if embeds.Has(render.EmbedTaskStats) {
		q.key = "" // they change with the time
	}
	return q
}

func (s *Server) getApps(r *request) (*response, error) {
	id, cmd, label := strings.ToLower(r.query.Get("id")), strings.ToLower(r.query.Get("cmd")), r.query.Get("label")
	labels, err := parseSelector(label)
	if err != nil {
		return nil, refuse(http.StatusUnprocessableEntity, "The label selector %q is not valid: %v", clip(label), err)
	}
	keep := func(app *spec.Run) bool {
		return strings.Contains(app.ID, id) && labels.matches(app.Labels) &&
			(cmd == "" || strings.Contains(strings.ToLower(app.App.Cmd), cmd))
	}
	q := query{key: fmt.Sprintf("%q %q %q", id, cmd, label), head: `{"apps":[`, tail: `]}`, apps: appsIn(spec.Root, keep)}
	return s.list(r, q.ofApps(r, r.embeds()|render.EmbedCounts|render.EmbedDeployments))
}

func (s *Server) getAppsBelow(r *request) (*response, error) {
	return s.list(r, query{head: `{"*":[`, tail: `]}`, apps: appsIn(r.id(), nil)}.ofApps(r, r.embeds()|singleEmbeds))
}

func (s *Server) getApp(r *request) (*response, error) {
	return s.listOne(r, query{head: `{"app":`, tail: `}`}.ofApps(r, r.embeds()|singleEmbeds))
}

func (s *Server) getAppVersions(r *request) (*response, error) {
	view, app, err := lookup(s, r, findApp)
	if err != nil {
		return nil, err
	}
	return ok(versionList{versionsOf(view, app)})
}

func (s *Server) getAppVersion(r *request) (*response, error) {
	run, err := lookupVersion(s, r, findApp)
	if err != nil {
		return nil, err
	}
	return ok(run.App)
}

func (s *Server) createApp(r *request) (*response, error) {
	c, err := s.deploy(r, func(c *change) error { return c.create(marathon.ParseApp(r.body, "", nil, c.options)) })
	if err != nil {
		return nil, err
	}
	run, id := c.reply.Runs[0], c.reply.Deployment.ID
	return (&response{body: jsonBody(render.Created(run, id)), deployment: id}).created("/v2/apps" + run.ID), nil
}

func (r *request) updateMode() updateMode {
	patch := r.Method == http.MethodPatch
	return updateMode{merge: patch || !r.off("partialUpdate"), mustExist: patch}
}

func (s *Server) updateApp(r *request) (*response, error) {
	c, err := s.deploy(r, func(c *change) error { return c.updateApp(r.id(), r.body, r.updateMode()) })
	if err != nil {
		return nil, err
	}
	answer := deployed(c.reply.Deployment)
	if c.view.Run(r.id()) == nil {
		answer.created(r.path)
	}
	return answer, nil
}

func (s *Server) updateApps(r *request) (*response, error) {
	return s.deployResult(r, func(c *change) error {
		return c.forEach(r.body, func(body []byte) error { return c.updateApp("", body, r.updateMode()) })
	})
}

func (s *Server) deleteApp(r *request) (*response, error) {
	return s.deployResult(r, func(c *change) error {
		c.Remove, c.Force = []string{r.id()}, !r.off("force")
		return c.require(findApp, r.id())
	})
}

func (s *Server) restartApp(r *request) (*response, error) {
	return s.deployResult(r, func(c *change) error {
		c.Restart = []string{r.id()}
		return c.require(findApp, r.id())
	})
}
