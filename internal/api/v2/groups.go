package v2

import (
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/cache"
	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The bodies of /v2/groups that have no other home.
type (
	groupPatch struct {
		EnforceRole *bool `json:"enforceRole" schema:"required"`
	}
	dryRun struct {
		Steps []marathon.Step `json:"steps"`
	}
)

const groupParts = render.EmbedGroups | render.EmbedApps | render.EmbedPods

func groupEmbedsOf(r *rest.Request) render.Embeds {
	if r.Query.Has("embed") {
		return embedsOf(r)
	}
	return groupParts
}

func getGroup(r *rest.Request) (*rest.Response, error) {
	view, group, err := lookup.InPath(r, lookup.Group)
	if err != nil {
		return nil, err
	}
	return groupAnswer(r, view, render.TreeOf(view, group, groupEmbedsOf(r)), groupEmbedsOf(r))
}

func groupAnswer(r *rest.Request, view *state.View, tree state.Tree, embeds render.Embeds) (*rest.Response, error) {
	text, err := render.WriteGroup(view, tree, embeds, rest.Now(), r.Memory.Grow)
	if err != nil {
		return nil, err
	}
	return rest.OKBody(rest.RawBody(text))
}

func (h *handlers) getGroupApps(r *rest.Request) (*rest.Response, error) {
	return h.listings.List(r, ofApps(r, cache.Query{Head: "[", Tail: "]", Apps: cache.AppsIn(r.ID(), nil)}, embedsOf(r)))
}

func getGroupVersions(r *rest.Request) (*rest.Response, error) {
	view, group, err := lookup.InPath(r, lookup.Group)
	if err != nil {
		return nil, err
	}
	return rest.OK(marathon.List(view.GroupVersions(group.ID)))
}

func getGroupVersion(r *rest.Request) (*rest.Response, error) {
	version, err := rest.ParseVersion(r.Param("version"))
	if err != nil {
		return nil, err
	}
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	tree, found := view.TreeAt(r.ID(), version)
	if !found {
		return nil, rest.MissingVersion("Group", r.ID(), version)
	}
	return groupAnswer(r, view, tree, groupEmbedsOf(r)&groupParts)
}

func (h *handlers) createGroup(r *rest.Request) (*rest.Response, error) {
	var id string
	answer, err := h.deployResult(r, func(c *change.Draft) (err error) {
		if id, err = c.UpdateGroup(r.ID(), r.Content); err != nil {
			return err
		}
		return c.RequireFree(id)
	})
	if err != nil {
		return nil, err
	}
	return answer.Created("/v2/groups" + id), nil
}

func (h *handlers) updateGroup(r *rest.Request) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error {
		c.DryRun = r.On("dryRun")
		_, err := c.UpdateGroup(r.ID(), r.Content)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case c.DryRun:
		return rest.OK(dryRun{render.Steps(c.Reply.Deployment)})
	default:
		return deployed(c.Reply.Deployment), nil
	}
}

// restoreGroup is the rollback as marathon-python asks for it.
func (h *handlers) restoreGroup(r *rest.Request) (*rest.Response, error) {
	version, err := rest.ParseVersion(r.Param("version"))
	if err != nil {
		return nil, err
	}
	if r.HasEmptySegment() && !r.On("force") {
		return nil, rest.Unnamed("roll back everything in", r.ID())
	}
	return h.deployResult(r, func(c *change.Draft) error {
		c.ExpectGroup(r.ID())
		return c.RestoreGroup(r.ID(), version)
	})
}

func patchGroup(r *rest.Request) (*rest.Response, error) {
	var patch groupPatch
	if err := r.Decode(&patch); err != nil {
		return nil, err
	}
	if patch.EnforceRole == nil {
		return nil, spec.Invalid("/enforceRole", "is required")
	}
	if !change.TopLevel(r.ID()) {
		return nil, spec.Invalid("/enforceRole", "can be set only on a top-level group")
	}
	if _, err := r.Submit(scheduler.EnforceRole{GroupID: r.ID(), Enforce: *patch.EnforceRole}); err != nil {
		return nil, err
	}
	return rest.Empty(http.StatusOK)
}

func (h *handlers) deleteGroup(r *rest.Request) (*rest.Response, error) {
	if (r.ID() == spec.Root || r.HasEmptySegment()) && !r.On("force") {
		return nil, rest.Unnamed("delete everything in", r.ID())
	}
	return h.deployResult(r, func(c *change.Draft) error {
		c.RemoveGroups = []string{r.ID()}
		_, err := lookup.Group(c.View, r.ID())
		return err
	})
}
