package api

import (
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// The bodies of /v2/groups that have no other home.
type (
	groupUpdate struct {
		ID           string                `json:"id"`
		Apps         []marathon.AppRequest `json:"apps"`
		Groups       []groupUpdate         `json:"groups"`
		Dependencies []string              `json:"dependencies"`
		EnforceRole  bool                  `json:"enforceRole"`
		ScaleBy      float64               `json:"scaleBy"`
		Version      spec.Version          `json:"version"`
	}
	groupPatch struct {
		EnforceRole *bool `json:"enforceRole" schema:"required"`
	}
	dryRun struct {
		Steps []marathon.Step `json:"steps"`
	}
)

const groupParts = render.EmbedGroups | render.EmbedApps | render.EmbedPods

func (r *request) groupEmbeds() render.Embeds {
	if r.query.Has("embed") {
		return r.embeds()
	}
	return groupParts
}

func (s *Server) getGroup(r *request) (*response, error) {
	view, group, err := lookup(s, r, findGroup)
	if err != nil {
		return nil, err
	}
	return okBody(rawBody(render.AppendGroup(nil, view, render.TreeOf(view, group, r.groupEmbeds()), r.groupEmbeds(), now())))
}

func (s *Server) getGroupApps(r *request) (*response, error) {
	return s.list(r, query{head: "[", tail: "]", apps: appsIn(r.id(), nil)}.ofApps(r, r.embeds()))
}

func (s *Server) getGroupVersions(r *request) (*response, error) {
	view, group, err := lookup(s, r, findGroup)
	if err != nil {
		return nil, err
	}
	return ok(marathon.List(view.GroupVersions(group.ID)))
}

func (s *Server) getGroupVersion(r *request) (*response, error) {
	version, err := parseVersion(r.param("version"))
	if err != nil {
		return nil, err
	}
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	tree, found := view.TreeAt(r.id(), version)
	if !found {
		return nil, missingVersion("Group", r.id(), version)
	}
	return okBody(rawBody(render.AppendGroup(nil, view, tree, r.groupEmbeds()&groupParts, now())))
}

func (s *Server) createGroup(r *request) (*response, error) {
	var id string
	answer, err := s.deployResult(r, func(c *change) (err error) {
		if id, err = c.updateGroup(r.id(), r.body); err != nil {
			return err
		}
		return c.requireFree(id)
	})
	if err != nil {
		return nil, err
	}
	return answer.created("/v2/groups" + id), nil
}

func (s *Server) updateGroup(r *request) (*response, error) {
	c, err := s.deploy(r, func(c *change) error {
		c.DryRun = r.on("dryRun")
		_, err := c.updateGroup(r.id(), r.body)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case c.DryRun:
		return ok(dryRun{render.Steps(c.reply.Deployment)})
	default:
		return deployed(c.reply.Deployment), nil
	}
}

// restoreGroup is the rollback as marathon-python asks for it.
func (s *Server) restoreGroup(r *request) (*response, error) {
	version, err := parseVersion(r.param("version"))
	if err != nil {
		return nil, err
	}
	return s.deployResult(r, func(c *change) error {
		c.expectGroup(r.id())
		return c.restoreGroup(r.id(), version)
	})
}

func (s *Server) patchGroup(r *request) (*response, error) {
	var patch groupPatch
	if err := r.decode(&patch); err != nil {
		return nil, err
	}
	if patch.EnforceRole == nil {
		return nil, spec.Invalid("/enforceRole", "is required")
	}
	if !topLevel(r.id()) {
		return nil, spec.Invalid("/enforceRole", "can be set only on a top-level group")
	}
	if _, err := s.submit(r, scheduler.EnforceRole{GroupID: r.id(), Enforce: *patch.EnforceRole}); err != nil {
		return nil, err
	}
	return empty(http.StatusOK)
}

func (s *Server) deleteGroup(r *request) (*response, error) {
	return s.deployResult(r, func(c *change) error {
		c.RemoveGroups = []string{r.id()}
		_, err := findGroup(c.view, r.id())
		return err
	})
}
