package v2

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/cache"
	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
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

func embedsOf(r *rest.Request) render.Embeds { return render.ParseEmbeds(r.Query["embed"]) }

// ofApps completes a query whose elements are apps.
func ofApps(r *rest.Request, q cache.Query, embeds render.Embeds) cache.Query {
	at := rest.Now()
	q.App = func(buf []byte, view *state.View, app *spec.Run) []byte {
		return render.AppendApp(buf, view, app, embeds&^render.EmbedTasks, at)
	}
	if embeds.Has(render.EmbedTasks) {
		q.Tasks = cache.AllTasks
	}
	q.Key = fmt.Sprintf("%s %d %q", r.Path, embeds, q.Key)
	if embeds.Has(render.EmbedTaskStats) {
		q.Key = "" // they change with the time
	}
	return q
}

func (h *handlers) getApps(r *rest.Request) (*rest.Response, error) {
	id, cmd, label := strings.ToLower(r.Query.Get("id")), strings.ToLower(r.Query.Get("cmd")), r.Query.Get("label")
	labels, err := parseSelector(label)
	if err != nil {
		return nil, rest.Refuse(http.StatusUnprocessableEntity, "The label selector %q is not valid: %v", rest.Clip(label), err)
	}
	// Load balancers ask for the tasks too. A job with a copy of an app's labels would claim that app's routes.
	jobs := !embedsOf(r).Has(render.EmbedTasks)
	keep := func(app *spec.Run) bool {
		return (jobs || !app.Ext.IsJob) && strings.Contains(app.ID, id) && labels.matches(app.Labels) &&
			(cmd == "" || strings.Contains(strings.ToLower(app.App.Cmd), cmd))
	}
	q := cache.Query{Key: fmt.Sprintf("%q %q %q", id, cmd, label), Head: `{"apps":[`, Tail: `]}`, Apps: cache.AppsIn(spec.Root, keep)}
	return h.listings.List(r, ofApps(r, q, embedsOf(r)|render.EmbedCounts|render.EmbedDeployments))
}

func (h *handlers) getAppsBelow(r *rest.Request) (*rest.Response, error) {
	return h.listings.List(r, ofApps(r, cache.Query{Head: `{"*":[`, Tail: `]}`, Apps: cache.AppsIn(r.ID(), nil)}, embedsOf(r)|singleEmbeds))
}

func (h *handlers) getApp(r *rest.Request) (*rest.Response, error) {
	return h.listings.ListOne(r, ofApps(r, cache.Query{Head: `{"app":`, Tail: `}`}, embedsOf(r)|singleEmbeds))
}

func getAppVersions(r *rest.Request) (*rest.Response, error) {
	view, app, err := lookup.InPath(r, lookup.App)
	if err != nil {
		return nil, err
	}
	return rest.OK(versionList{lookup.Versions(view, app)})
}

func getAppVersion(r *rest.Request) (*rest.Response, error) {
	run, err := lookup.VersionInPath(r, lookup.App)
	if err != nil {
		return nil, err
	}
	return rest.OK(run.App)
}

func (h *handlers) createApp(r *rest.Request) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error { return c.Create(marathon.ParseApp(r.Content, "", nil, c.Options)) })
	if err != nil {
		return nil, err
	}
	run, id := c.Reply.Runs[0], c.Reply.Deployment.ID
	return (&rest.Response{Body: rest.JSONBody(render.Created(run, id)), Deployment: id}).Created("/v2/apps" + run.ID), nil
}

func updateModeOf(r *rest.Request) change.UpdateMode {
	patch := r.Method == http.MethodPatch
	return change.UpdateMode{Merge: patch || !r.Off("partialUpdate"), MustExist: patch}
}

func (h *handlers) updateApp(r *rest.Request) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error { return c.UpdateApp(r.ID(), r.Content, updateModeOf(r)) })
	if err != nil {
		return nil, err
	}
	answer := deployed(c.Reply.Deployment)
	if c.View.Run(r.ID()) == nil {
		answer.Created(r.Path)
	}
	return answer, nil
}

func (h *handlers) updateApps(r *rest.Request) (*rest.Response, error) {
	return h.deployResult(r, func(c *change.Draft) error {
		return c.ForEach(r.Content, func(body []byte) error { return c.UpdateApp("", body, updateModeOf(r)) })
	})
}

func (h *handlers) deleteApp(r *rest.Request) (*rest.Response, error) {
	return h.deployResult(r, func(c *change.Draft) error {
		c.Remove, c.Force = []string{r.ID()}, !r.Off("force")
		return c.Require(lookup.App, r.ID())
	})
}

func (h *handlers) restartApp(r *rest.Request) (*rest.Response, error) {
	return h.deployResult(r, func(c *change.Draft) error {
		c.Restart = []string{r.ID()}
		return c.Require(lookup.App, r.ID())
	})
}
