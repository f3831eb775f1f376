package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// serviceID is an argument that names an app, a pod or a group. It is canonical.
type serviceID string

// UnmarshalText refuses what an unset shell variable would leave, such as "" or
// "/shop/", since that names more than was meant.
func (id *serviceID) UnmarshalText(text []byte) error {
	path := "/" + strings.TrimPrefix(string(text), "/")
	if len(text) == 0 || !spec.ValidPath(path) {
		return fmt.Errorf("%q is not an id such as /shop/web", text)
	}
	*id = serviceID(path)
	return nil
}

// target is an argument that names a deployment, or else what a serviceID does.
type target struct {
	deployment string
	id         serviceID
}

func (t *target) UnmarshalText(text []byte) error {
	if parsed, err := uuid.ParseBytes(text); err == nil && parsed.String() == string(text) {
		t.deployment = string(text)
		return nil
	}
	return t.id.UnmarshalText(text)
}

var errNoDeployment = errors.New("no deployment is in progress")

// activeDeployment returns the id of the deployment that a target names, or of the one that works on it.
func (c *client) activeDeployment(ctx context.Context, t target) (string, error) {
	if t.deployment != "" {
		return t.deployment, nil
	}
	own, err := c.deployments(ctx, url.Values{"service": {string(t.id)}, "active": {"true"}}, everything)
	if err != nil {
		return "", err
	}
	if len(own.Items) > 0 {
		// A scaling beside a release is not what is meant.
		return own.Items[max(0, slices.IndexFunc(own.Items, isRelease))].ID, nil
	}
	below, err := c.deploying(ctx, t.id)
	if isMissing(err) {
		_, err = c.service(ctx, t.id)
	}
	switch ids := deploymentsOf(below); {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", fmt.Errorf("%w for %s", errNoDeployment, t.id)
	case len(ids) > 1:
		return "", fmt.Errorf("several deployments are in progress below %s, so name one: %s", t.id, abridge(ids, len(ids)))
	default:
		return ids[0], nil
	}
}

func isRelease(d wire.Deployment) bool { return !d.Scaling }

func deploymentsOf(services []wire.Service) (ids []string) {
	for _, service := range services {
		ids = append(ids, service.Deployment)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// deploying returns the apps and pods below a group that a deployment holds.
func (c *client) deploying(ctx context.Context, group serviceID) ([]wire.Service, error) {
	page, err := c.services(ctx, url.Values{"group": {string(group)}, "condition": {string(wire.Deploying)}}, everything)
	return page.Items, err
}

func (c *client) services(ctx context.Context, query url.Values, limit int) (wire.Page[wire.Service], error) {
	return list[wire.Service](ctx, c, v1+"/services", query, limit)
}

func (c *client) service(ctx context.Context, id serviceID) (wire.ServiceDetail, error) {
	if id == spec.Root {
		return wire.ServiceDetail{}, &refusal{http.StatusNotFound, wire.Error{Message: "/ is the root group, and not an app or pod"}}
	}
	return get[wire.ServiceDetail](ctx, c, v1+"/services"+string(id), nil)
}

func (c *client) instances(ctx context.Context, id serviceID, search string, limit int) (wire.Page[wire.Instance], error) {
	return list[wire.Instance](ctx, c, v1+"/instances", url.Values{"service": {string(id)}, "q": {search}}, limit)
}

func (c *client) deployments(ctx context.Context, query url.Values, limit int) (wire.Page[wire.Deployment], error) {
	return list[wire.Deployment](ctx, c, v1+"/deployments", query, limit)
}

func (c *client) deployment(ctx context.Context, id string) (wire.DeploymentDetail, error) {
	return get[wire.DeploymentDetail](ctx, c, v1+"/deployments/"+id, nil)
}
