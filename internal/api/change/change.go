// Package change works out a deployment from a request and a view, and hands it to
// the core. The core applies it only if what was read is unchanged, and otherwise
// the work starts again.
package change

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Draft is a Deploy being worked out from a view. Whatever it reads there, it
// names in Expect, so that no concurrent write is lost.
type Draft struct {
	scheduler.Deploy
	View     *state.View
	Options  marathon.Options
	Warnings []marathon.Warning
	// Reply is set once the core has taken the change.
	Reply *scheduler.Reply

	// emptySegment is that of the request's path.
	emptySegment bool
}

// Deployer works changes out and hands them to the core.
type Deployer struct {
	// Options holds the flags that definitions depend on. Deploy sets its two functions.
	Options marathon.Options
	// EnforceNewGroups is scheduler.Config's setting of the same name.
	EnforceNewGroups bool
	// Refused hears of each change that the core turned down.
	Refused func(groupID string, reason error)

	precedence precedence
}

// Deploy builds a change and submits it, and starts again if it lost a race.
func (d *Deployer) Deploy(r *rest.Request, build func(*Draft) error) (*Draft, error) {
	var own *claim
	defer func() { d.precedence.release(own) }()
	for {
		view, err := r.View()
		if err != nil {
			return nil, err
		}
		c := &Draft{Deploy: scheduler.Deploy{Force: r.On("force"), Origin: r.Origin()}, View: view, Options: d.Options, emptySegment: r.HasEmptySegment()}
		c.Supersede = strings.FieldsFunc(r.Query.Get("supersede"), func(c rune) bool { return c == ',' })
		c.Options.Current, c.Options.MesosRole = view.Run, cmp.Or(c.Options.MesosRole, view.Framework().Role)
		c.Options.OwnSecrets = c.Options.OwnSecrets || view.NumSecrets() > 0
		c.Options.HoldsSecret = func(id string) bool { return view.Secret(id) != nil }
		c.Options.EnforceRole = func(id string) bool {
			if group := view.Group(id); group != nil {
				return group.EnforceRole
			}
			return d.EnforceNewGroups
		}
		err = build(c)
		if r.Warnings = c.Warnings; err != nil {
			return nil, err
		}
		c.Warnings = append(c.Warnings, c.missingDependencies()...)
		r.Warnings, c.Zones = c.Warnings, marathon.Zones(c.Put)
		if err := d.precedence.await(r.Ctx, own, c); err != nil {
			return nil, err
		}
		if c.Reply, err = r.Submit(c.Deploy); errors.Is(err, scheduler.ErrStale) {
			own = d.precedence.claim(own, c)
			continue
		}
		if c.Reply != nil && err != nil && !c.DryRun {
			d.Refused(nearestGroup(view, r.ID()), err)
		}
		return c, err
	}
}

func nearestGroup(view *state.View, id string) string {
	for view.Group(id) == nil {
		id = spec.Parent(id)
	}
	return id
}

// ExpectRun makes the change depend on the version of an app or pod, or on its absence.
func (c *Draft) ExpectRun(id string) {
	c.Expect = append(c.Expect, scheduler.Expectation{ID: id, Version: cmp.Or(c.View.Run(id), &spec.Run{}).Version})
}

// ExpectGroup covers all that is below the group.
func (c *Draft) ExpectGroup(id string) {
	c.Expect = append(c.Expect, scheduler.Expectation{ID: id, Group: true, Version: cmp.Or(c.View.Group(id), &state.Group{}).Version})
}

// Require makes the change depend on an app or pod that find must find.
func (c *Draft) Require(find func(*state.View, string) (*spec.Run, error), id string) error {
	c.ExpectRun(id)
	_, err := find(c.View, id)
	return err
}

// Set takes the results of a parser.
func (c *Draft) Set(run *spec.Run, warnings []marathon.Warning, err error) error {
	if c.Warnings = append(c.Warnings, warnings...); err != nil {
		return err
	}
	c.ExpectRun(run.ID)
	c.Put = append(c.Put, run)
	return nil
}

// Create is put for an id that must be free.
func (c *Draft) Create(run *spec.Run, warnings []marathon.Warning, err error) error {
	if err := c.Set(run, warnings, err); err != nil {
		return err
	}
	return c.RequireFree(run.ID)
}

// RequireFree refuses an id that an app, pod or group has.
func (c *Draft) RequireFree(id string) error {
	what := "A group"
	switch run := c.View.Run(id); {
	case run != nil && run.App != nil:
		what = "An app"
	case run != nil:
		what = "A pod"
	case c.View.Group(id) == nil:
		return nil
	}
	return rest.Refuse(http.StatusConflict, "%s with id [%s] already exists.", what, id)
}

// UpdateMode says how a body applies to an app.
type UpdateMode struct{ Merge, MustExist bool }

// UpdateApp takes the id from the body if it is given none.
func (c *Draft) UpdateApp(id string, body []byte, mode UpdateMode) error {
	header, err := marathon.ReadHeader(body)
	if err != nil {
		return err
	}
	if id = cmp.Or(id, header.ID); id == "" {
		return spec.Invalid("/id", "is required")
	}
	old, err := lookup.App(c.View, id)
	if err != nil && (mode.MustExist || header.Rollback != 0) {
		return err
	}
	if header.Rollback != 0 {
		run, err := lookup.Version(c.View, old, header.Rollback)
		return c.Set(run, nil, err)
	}
	var base *spec.App
	if old != nil && mode.Merge {
		base = old.App
	}
	return c.Set(marathon.ParseApp(body, id, base, c.Options))
}

// ForEach runs add on each element of a JSON list, and puts the position in front of the paths that it reports.
func (c *Draft) ForEach(list []byte, add func(body []byte) error) error {
	bodies, err := marathon.SplitList(list)
	if err != nil {
		return err
	}
	for i, body := range bodies {
		known := len(c.Warnings)
		err := add(body)
		locate := func(path *string) { *path = fmt.Sprintf("(%d)%s", i, strings.TrimSuffix(*path, "/")) }
		for w := known; w < len(c.Warnings); w++ {
			locate(&c.Warnings[w].Path)
		}
		if invalid, ok := errors.AsType[*spec.Error](err); ok {
			for d := range invalid.Details {
				locate(&invalid.Details[d].Path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Define adds an app, a pod or a group, whichever the body is. A count that is left out stays as it is.
func (c *Draft) Define(body []byte) error {
	c.Options.KeepCounts = true
	header, err := marathon.ReadHeader(body)
	switch {
	case err != nil:
		return err
	case header.ID == "":
		// For a group this would mean the root, and replace everything.
		return spec.Invalid("/id", "is required")
	case header.Kind == marathon.PodKind:
		return c.Set(marathon.ParsePod(body, "", c.Options))
	case header.Kind == marathon.GroupKind || header.Rollback != 0 && c.View.Group(header.ID) != nil:
		_, err = c.UpdateGroup(spec.Root, body)
		return err
	case header.Rollback != 0:
		current, err := lookup.Service(c.View, header.ID)
		if err != nil {
			return err
		}
		run, err := lookup.Version(c.View, current, header.Rollback)
		return c.Set(run, nil, err)
	default:
		return c.Set(marathon.ParseApp(body, "", nil, c.Options))
	}
}
