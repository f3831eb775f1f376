package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Deploying holds the flags of the commands that start a deployment.
type Deploying struct {
	Forcing    `embed:""`
	Revealing  `embed:""`
	Explaining `embed:""`
	Waiting    `embed:""`
}

func (d *Deploying) query() url.Values { return d.explained(d.Forcing.query()) }

type applyCommand struct {
	Files     `embed:""`
	Deploying `embed:""`
}

func (a *applyCommand) Run(ctx context.Context, t *Terminal) error {
	return a.run(t, func(s session) error {
		definitions, err := a.load(s.output)
		if err != nil {
			return err
		}
		return a.deploy(ctx, s, func() (wire.Plan, error) { return s.define(ctx, "/apply", definitions, a.query()) })
	})
}

// deploy makes a change and follows it. A repeated command changes nothing, and
// would pass for a success while the first one's rollout is failing, so the
// deployments that hold what it names are followed too.
func (d *Deploying) deploy(ctx context.Context, s session, change func() (wire.Plan, error)) error {
	plan, err := change()
	if err != nil {
		return err
	}
	d.concealPlan(s.Terminal, plan)
	s.showChanges(plan.Changes, false)
	s.showVolumes(plan.Volumes)
	ids := plan.Ongoing
	if plan.DeploymentID != "" {
		ids = slices.Insert(ids, 0, plan.DeploymentID)
	}
	return d.await(ctx, s, plan.Changes, ids...)
}

type scaleCommand struct {
	ID        serviceID `arg:"" help:"An app or pod."`
	Instances uint      `arg:"" help:"How many there are to be."`
	Deploying `embed:""`
}

func (c *scaleCommand) Run(ctx context.Context, t *Terminal) error {
	query := c.query()
	query.Set("instances", strconv.FormatUint(uint64(c.Instances), 10))
	return c.post(ctx, t, "/scale"+string(c.ID), query)
}

type restartCommand struct {
	ID        serviceID `arg:"" help:"An app or pod."`
	Deploying `embed:""`
}

func (c *restartCommand) Run(ctx context.Context, t *Terminal) error {
	return c.post(ctx, t, "/restart"+string(c.ID), c.query())
}

func (d *Deploying) post(ctx context.Context, t *Terminal, route string, query url.Values) error {
	return d.run(t, func(s session) error {
		return d.deploy(ctx, s, func() (wire.Plan, error) { return post[wire.Plan](ctx, s.client, v1+route, query, nil) })
	})
}

type deleteCommand struct {
	ID        serviceID `arg:"" help:"An app, a pod or a group."`
	Recursive bool      `short:"r" help:"Needed for a group that holds apps or pods."`
	Deploying `embed:""`
}

func (d *deleteCommand) Run(ctx context.Context, t *Terminal) error {
	if d.ID == spec.Root {
		return usagef("the root group cannot be deleted from here; name what is in it")
	}
	return d.run(t, func(s session) error {
		route, doomed, err := d.find(ctx, s.client)
		if err != nil {
			return err
		}
		force := Forcing{d.Force || s.onlyFailingLocks(ctx, doomed)}
		header, err := s.do(ctx, call{method: http.MethodDelete, path: route + string(d.ID), query: d.explained(force.query())}, nil)
		if err != nil {
			return err
		}
		var changes []wire.Change
		for _, service := range doomed {
			changes = append(changes, wire.Change{ID: service.ID, Kind: service.Kind, Effect: wire.Delete, From: service.Instances, Fields: []spec.Change{}})
		}
		s.showChanges(changes, false)
		return d.await(ctx, s, changes, header.Get("Marathon-Deployment-Id"))
	})
}

// onlyFailingLocks reports whether deployments hold the services, and all of those are failing.
// As for apply, they are then no obstacle.
func (c *client) onlyFailingLocks(ctx context.Context, services []wire.Service) bool {
	seen := map[string]bool{}
	for _, service := range services {
		if id := service.Deployment; id != "" && !seen[id] {
			if d, err := c.deployment(ctx, id); err != nil || !d.Failing {
				return false
			}
			seen[id] = true
		}
	}
	return len(seen) > 0
}

// find returns the route that deletes the id, and the apps and pods that go with it.
func (d *deleteCommand) find(ctx context.Context, c *client) (route string, doomed []wire.Service, _ error) {
	below, err := c.services(ctx, url.Values{"group": {string(d.ID)}}, everything)
	if isMissing(err) {
		detail, err := c.service(ctx, d.ID)
		return "/v2/" + string(detail.Kind) + "s", []wire.Service{detail.Service}, err
	}
	if err == nil && below.Total > 0 && !d.Recursive {
		err = fmt.Errorf("%s is a group, and its apps and pods number %d; add --recursive to delete them all", d.ID, below.Total)
	}
	return "/v2/groups", below.Items, err
}
