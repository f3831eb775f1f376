package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Forcing is the flag of the commands that start a deployment.
type Forcing struct {
	Force bool `help:"Supersede any deployment that is in the way."`
}

func (f Forcing) query() url.Values { return url.Values{"force": {strconv.FormatBool(f.Force)}} }

type planCommand struct {
	Files     `embed:""`
	ExitCode  bool `name:"exit_code" help:"Exit with 2 if apply would change anything."`
	Forcing   `embed:""`
	Revealing `embed:""`
	Remote    `embed:""`
}

func (p *planCommand) Run(ctx context.Context, t *Terminal) error {
	return p.run(t, func(s session) error {
		definitions, err := p.load(s.output)
		if err != nil {
			return err
		}
		plan, err := s.define(ctx, "/plan", definitions, p.query())
		if err != nil {
			return err
		}
		p.concealPlan(t, plan)
		s.showChanges(plan.Changes, true)
		for _, id := range plan.Groups {
			s.paintf(yellow, "~ group %s", id)
		}
		s.showVolumes(plan.Volumes)
		s.showOrder(plan.Steps)
		for _, id := range plan.LockedBy {
			s.paintf(yellow, "Deployment %s is in the way: apply needs --force until it ends.", id)
		}
		if err := s.document(plan); err != nil || !p.ExitCode || !drifts(plan) {
			return err
		}
		return exitf(exitDrift, "the cluster differs from the files")
	})
}

func drifts(plan wire.Plan) bool {
	return len(plan.Groups) > 0 || slices.ContainsFunc(plan.Changes, func(c wire.Change) bool { return c.Effect != wire.Unchanged || c.Restarts > 0 })
}

// define sends definitions to the plan or apply route.
func (s session) define(ctx context.Context, route string, definitions []definition, query url.Values) (wire.Plan, error) {
	query.Set("strict", "true")
	plan, err := post[wire.Plan](ctx, s.client, v1+route, query, joinDefinitions(definitions))
	for _, warning := range plan.Warnings {
		s.notef("warning: %s", warning)
	}
	return plan, blameFiles(s.output, definitions, err)
}

// showChanges prints a line for each app or pod that changes, and a summary.
func (o *output) showChanges(changes []wire.Change, withFields bool) {
	effects, restarts := map[wire.Effect]int{}, 0
	for _, change := range changes {
		effects[change.Effect]++
		restarts += change.Restarts
		o.showChange(change)
		if withFields && change.Effect != wire.Create {
			o.showFields("    ", change.Fields)
		}
	}
	if effects[wire.Unchanged] == len(changes) {
		o.linef("No app or pod changes.")
		return
	}
	var parts []string
	for _, effect := range []wire.Effect{wire.Create, wire.Restart, wire.Scale, wire.Relabel, wire.Finish, wire.Delete} {
		if effects[effect] > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", effects[effect], effect))
		}
	}
	if n := effects[wire.Unchanged]; n > 0 {
		parts = append(parts, fmt.Sprint(n, " unchanged"))
	}
	if withFields || len(changes) > 1 {
		o.linef("%s; %s to replace.", strings.Join(parts, ", "), count(restarts, "running instance"))
	}
}

func (o *output) showChange(c wire.Change) {
	var details []string
	if c.From != c.To {
		details = append(details, fmt.Sprintf("%d -> %s", c.From, count(c.To, "instance")))
	}
	if c.Restarts > 0 || c.Effect == wire.Restart && !c.Job {
		details = append(details, "replaces "+count(c.Restarts, "instance"))
	}
	runs := map[bool]string{true: "the job runs now", false: "the job does not run now"}[c.Runs]
	if c.Job {
		details = append(details, runs)
	}
	switch c.Effect {
	case wire.Unchanged:
	case wire.Create:
		size := count(c.To, "instance")
		if c.Job {
			size += ", " + runs
		} else if c.To > 0 && slices.ContainsFunc(c.Fields, func(field spec.Change) bool { return field.Path == "/labels/ekiden.mode" }) {
			size = "an instance on every matching agent"
		}
		o.paintf(green, "+ create %s %s: %s", c.Kind, c.ID, size)
	case wire.Delete:
		o.paintf(red, "- delete %s %s: %s", c.Kind, c.ID, count(c.From, "instance"))
	case wire.Finish:
		o.paintf(yellow, "~ finish %s %s: its definition stays, but it has yet to run as that says", c.Kind, c.ID)
	default:
		o.paintf(yellow, "~ %s %s %s: %s", c.Effect, c.Kind, c.ID, cmp.Or(strings.Join(details, ", "), "no instance is touched"))
	}
}

func (o *output) showFields(indent string, fields []spec.Change) {
	for _, field := range fields {
		note := ""
		if field.Restarts {
			note = "  (restarts)"
		}
		o.linef("%s%s: %s -> %s%s", indent, field.Path, showValue(field.Old), showValue(field.New), note)
	}
}

// shellSigns undoes the escapes that would hide the <, > and & of a command.
var shellSigns = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func showValue(value []byte) string { return cmp.Or(shellSigns.Replace(string(value)), "(unset)") }

// showOrder prints the steps, if some apps wait for others.
func (o *output) showOrder(steps []marathon.Step) {
	// A start only makes an app known; a later step launches it.
	steps = slices.DeleteFunc(slices.Clone(steps), func(step marathon.Step) bool {
		return len(step.Actions) == 0 || strings.HasPrefix(step.Actions[0].Action, "Start")
	})
	if len(steps) < 2 {
		return
	}
	o.linef("Order:")
	for i, step := range steps {
		var ids []string
		for _, action := range step.Actions {
			ids = append(ids, cmp.Or(action.App, action.Pod))
		}
		o.linef("  %d. %s", i+1, abridge(ids, len(ids)))
	}
}

type diffCommand struct {
	ID        serviceID `arg:"" help:"An app or pod."`
	From      string    `placeholder:"VERSION" help:"Default: the version before --to."`
	To        string    `placeholder:"VERSION" help:"Default: the present version."`
	Revealing `embed:""`
	Remote    `embed:""`
}

func (d *diffCommand) Run(ctx context.Context, t *Terminal) error {
	return d.run(t, func(s session) error {
		diff, err := get[wire.Diff](ctx, s.client, v1+"/diff"+string(d.ID), url.Values{"from": {d.From}, "to": {d.To}})
		if err != nil {
			return err
		}
		if diff.From == 0 {
			s.linef("%s: %s is its earliest version", diff.ID, diff.To)
		} else {
			s.linef("%s: %s -> %s, %s", diff.ID, diff.From, diff.To, count(len(diff.Fields), "change"))
		}
		d.conceal(t, diff.Fields)
		if by := byline(diff.Authorship); by != "" {
			s.linef("by %s", by)
		}
		s.showFields("  ", diff.Fields)
		return s.document(diff)
	})
}
