package v1

import (
	"cmp"
	"math"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// This file has what each list can be sorted by. A name is that of the field in the answer, where there is one.

func serviceOrders(view *state.View, at state.Time) rest.Orders[*spec.Run] {
	job := func(run *spec.Run) *wire.Job { return cmp.Or(jobOf(view, run, at), &wire.Job{}) }
	return rest.Orders[*spec.Run]{
		"id":        rest.By(func(run *spec.Run) string { return run.ID }),
		"condition": rest.By(func(run *spec.Run) wire.Condition { return conditionOf(view, run, at) }),
		"running":   rest.By(func(run *spec.Run) int { return view.Counts(run.ID).Running }),
		"unhealthy": rest.By(func(run *spec.Run) int { return view.Counts(run.ID).Unhealthy }),
		"restarts":  rest.By(view.Restarts),
		"cpus":      rest.By(func(run *spec.Run) int64 { return run.Need.CPUs }),
		"mem":       rest.By(func(run *spec.Run) int64 { return run.Need.Mem }),
		"version":   rest.By(func(run *spec.Run) spec.Version { return run.Version }),
		"nextDue":   rest.By(func(run *spec.Run) state.Time { return cmp.Or(job(run).NextDue, math.MaxInt64) }),
		"lastEnded": rest.By(func(run *spec.Run) state.Time { return job(run).LastEnded }),
	}
}

func groupOrders(view *state.View) rest.Orders[*state.Group] {
	return rest.Orders[*state.Group]{
		"id":        rest.By(func(g *state.Group) string { return g.ID }),
		"running":   rest.By(func(g *state.Group) int { return view.Totals(g.ID).Running }),
		"unhealthy": rest.By(func(g *state.Group) int { return view.Totals(g.ID).Unhealthy }),
	}
}

var instanceOrders = rest.Orders[*state.Instance]{
	"index":   rest.By(func(i *state.Instance) int { return i.Index }),
	"state":   rest.By(func(i *state.Instance) string { return render.ShownState(i).String() }),
	"health":  rest.By((*state.Instance).ShownVerdict),
	"host":    rest.By(func(i *state.Instance) string { return i.Host }),
	"version": rest.By(func(i *state.Instance) spec.Version { return i.Version }),
	"since":   rest.By(func(i *state.Instance) state.Time { return i.Since }),
}

var deploymentOrders = rest.Orders[*state.Deployment]{
	"version": rest.By(func(d *state.Deployment) spec.Version { return d.Version }),
	"outcome": rest.By(func(d *state.Deployment) string { return d.Outcome.String() }),
	"author":  rest.By(func(d *state.Deployment) string { return d.Author }),
	"affected": rest.By(func(d *state.Deployment) string {
		if len(d.Runs) == 0 {
			return ""
		}
		return d.Runs[0].ID
	}),
}

var runOrders = rest.Orders[*state.JobRun]{
	"number":  rest.By(func(run *state.JobRun) int { return run.Number }),
	"outcome": rest.By(func(run *state.JobRun) string { return run.Outcome.String() }),
	"cause":   rest.By(func(run *state.JobRun) string { return run.Cause.String() }),
	"started": rest.By(func(run *state.JobRun) state.Time { return run.Started }),
}

var volumeOrders = rest.Orders[wire.Volume]{
	"service": rest.By(func(v wire.Volume) string { return v.Service }),
	"state":   rest.By(func(v wire.Volume) wire.VolumeState { return v.State }),
	"host":    rest.By(func(v wire.Volume) string { return v.Host }),
	"sizeMiB": rest.By(func(v wire.Volume) int64 { return v.SizeMiB }),
}

var auditOrders = rest.Orders[*state.AuditEntry]{
	"at":     rest.By(func(e *state.AuditEntry) state.Time { return e.At }),
	"caller": rest.By(func(e *state.AuditEntry) string { return e.Caller }),
	"status": rest.By(func(e *state.AuditEntry) int { return e.Status }),
}

var problemOrders = rest.Orders[news.Problem]{
	"id":    rest.By(func(p news.Problem) string { return p.RunID }),
	"kind":  rest.By(func(p news.Problem) news.ProblemKind { return p.Kind }),
	"since": rest.By(func(p news.Problem) state.Time { return p.Since }),
}

var agentOrders = rest.Orders[wire.Agent]{
	"host":      rest.By(func(a wire.Agent) string { return a.Host }),
	"state":     rest.By(func(a wire.Agent) wire.AgentState { return a.State }),
	"instances": rest.By(func(a wire.Agent) int { return a.Instances }),
	"cpus":      rest.By(func(a wire.Agent) float64 { return a.Free.CPUs }),
	"mem":       rest.By(func(a wire.Agent) float64 { return a.Free.Mem }),
	"disk":      rest.By(func(a wire.Agent) float64 { return a.Free.Disk }),
}
