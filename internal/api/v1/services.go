package v1

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// idParameter returns an id from the query in canonical form, or "".
func idParameter(r *rest.Request, name string) string {
	if id := r.Query.Get(name); id != "" {
		return spec.Canonical(spec.Root, id)
	}
	return ""
}

// groupParameter reads a view and finds in it the group that the query names, or else the root.
func groupParameter(r *rest.Request) (*state.View, *state.Group, error) {
	return lookup.InPath(r, func(view *state.View, _ string) (*state.Group, error) {
		return lookup.Group(view, cmp.Or(idParameter(r, "group"), spec.Root))
	})
}

func getServices(r *rest.Request) (*rest.Response, error) {
	view, group, err := groupParameter(r)
	if err != nil {
		return nil, err
	}
	search, jobs, at := strings.ToLower(r.Query.Get("q")), r.On("jobs"), rest.Now()
	meets, err := conditionFilter(r, view, at)
	if err != nil {
		return nil, err
	}
	found := view.RunList(group.ID)
	if r.On("direct") {
		found = view.ChildRuns(group.ID)
	}
	if search != "" || jobs || meets != nil {
		found = matching(found.All(), func(run *spec.Run) bool {
			return mentions(run, search) && (!jobs || run.Ext.IsJob) && (meets == nil || meets(run))
		})
	}
	return rest.Sorted(r, serviceOrders(view, at), found, func(run *spec.Run) wire.Service { return serviceOf(view, run, at) })
}

// conditionFilter returns nil if the request names no condition. A service shows only the first
// condition that applies, such as deploying, but is found wherever the cluster's totals count it.
func conditionFilter(r *rest.Request, view *state.View, at state.Time) (func(*spec.Run) bool, error) {
	condition := wire.Condition(r.Query.Get("condition"))
	shows := func(run *spec.Run) bool { return conditionOf(view, run, at) == condition }
	switch condition {
	case "":
		return nil, nil
	case wire.Unhealthy:
		return func(run *spec.Run) bool { return view.Counts(run.ID).Unhealthy > 0 }, nil
	case wire.Delayed:
		return func(run *spec.Run) bool {
			return shows(run) || view.Service(run.ID).Deployment != "" && view.Service(run.ID).DelayedUntil > at
		}, nil
	case wire.Waiting:
		_, outlook, err := r.Outlook()
		return func(run *spec.Run) bool { return shows(run) || outlook.Waiting(run.ID) != nil }, err
	default:
		return shows, nil
	}
}

func matching[T any](records iter.Seq[T], keep func(T) bool) state.List[T] {
	var found []T
	for record := range records {
		if keep(record) {
			found = append(found, record)
		}
	}
	return state.ListOf(found)
}

// mentions takes its text in lower case.
func mentions(run *spec.Run, text string) bool {
	return strings.Contains(run.ID, text) || labelled(run.Labels, text)
}

func labelled(labels map[string]string, text string) bool {
	for key, value := range labels {
		if strings.Contains(strings.ToLower(key+"="+value), text) {
			return true
		}
	}
	return false
}

func conditionOf(view *state.View, run *spec.Run, at state.Time) wire.Condition {
	if run.Ext.IsJob {
		return jobCondition(view, run, at)
	}
	service, counts := view.Service(run.ID), view.Counts(run.ID)
	wanted := run.Instances
	if run.Ext.Daemon {
		wanted = max(1, counts.Staged+counts.Running)
	}
	switch {
	case service.Deployment != "":
		return wire.Deploying
	case run.Instances == 0:
		return wire.Suspended
	case counts.Running < wanted && service.DelayedUntil > at:
		return wire.Delayed
	case counts.Running < wanted:
		return wire.Waiting
	case counts.Unhealthy > 0:
		return wire.Unhealthy
	default:
		return wire.Running
	}
}

func countsOf(c *state.Counts) marathon.Counts {
	return marathon.Counts{Staged: c.Staged, Running: c.Running, Healthy: c.Healthy, Unhealthy: c.Unhealthy}
}

func serviceOf(view *state.View, run *spec.Run, at state.Time) wire.Service {
	return wire.Service{
		ID: run.ID, Kind: wire.KindOf(run), Version: run.Version, Condition: conditionOf(view, run, at),
		Instances: run.Instances, Daemon: run.Ext.Daemon, CPUs: float64(run.Need.CPUs) / 1000, Mem: float64(run.Need.Mem) / 1000,
		HealthChecked: run.HealthChecked(), Deployment: view.Service(run.ID).Deployment, Counts: countsOf(view.Counts(run.ID)),
		Restarts: view.Restarts(run), Unreachable: view.Counts(run.ID).Unreachable,
		Stale: view.Stale(run), Job: jobOf(view, run, at), OneHost: oneHost(view, run),
	}
}

func getService(r *rest.Request) (*rest.Response, error) {
	view, run, err := lookup.InPath(r, lookup.Service)
	if err != nil {
		return nil, err
	}
	record, at := view.Service(run.ID), rest.Now()
	detail := wire.ServiceDetail{Service: serviceOf(view, run, at), App: run.App, Pod: run.Pod, Versions: lookup.Versions(view, run)}
	if record.DelayedUntil > at {
		detail.DelayedUntil = record.DelayedUntil
	}
	detail.LastFailure, detail.Authors = failureOf(record.LastFailure), authors(view, run.ID, detail.Versions)
	detail.Endings = rest.Each(slices.Collect(view.Endings(run.ID)), endingOf)
	detail.Evictions, detail.Rebalance = evictionsOf(record, readable(r)), rebalanceOf(record.Rebalance)
	return rest.OK(detail)
}

func failureOf(f *state.Failure) *wire.Failure {
	if f == nil {
		return nil
	}
	return &wire.Failure{TaskID: f.TaskID, Host: f.Host, State: f.State.String(), Message: f.Explained(), Version: f.Version, At: f.At}
}

func getSubgroups(r *rest.Request) (*rest.Response, error) {
	view, parent, err := groupParameter(r)
	if err != nil {
		return nil, err
	}
	return rest.Sorted(r, groupOrders(view), view.ChildGroups(parent.ID), func(group *state.Group) wire.Group {
		sum := view.Totals(group.ID)
		return wire.Group{ID: group.ID, Services: sum.Apps + sum.Pods, Instances: sum.Instances, Counts: countsOf(&sum.Counts)}
	})
}

func getInstances(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	found := view.AllListed()
	if service := idParameter(r, "service"); service != "" {
		if view.Service(service) == nil {
			return nil, rest.Missing("App or pod", service)
		}
		found = view.Listed(service)
	}
	if search := r.Query.Get("q"); search != "" {
		found = matching(found.All(), func(i *state.Instance) bool {
			return strings.Contains(i.Tasks[0].ID, search) || strings.Contains(i.Host, search)
		})
	}
	return rest.Sorted(r, instanceOrders, found, func(instance *state.Instance) wire.Instance { return instanceOf(view, instance) })
}

var verdicts = map[state.Verdict]string{
	state.Unchecked: "unchecked", state.Healthy: "healthy", state.Undecided: "unknown", state.Unhealthy: "unhealthy",
}

func instanceOf(view *state.View, i *state.Instance) wire.Instance {
	launched, current := view.RunAt(i.RunID, i.Version), view.Run(i.RunID)
	out := wire.Instance{
		ID: i.ID, Service: i.RunID, Index: i.Index, Version: i.Version, Outdated: i.Part == nil && (current == nil || i.Config != current.ConfigVersion),
		Host: i.Host, AgentID: i.AgentID, Ports: marathon.List(i.Ports), State: render.ShownState(i).String(), Since: i.Since,
		Health: verdicts[i.ShownVerdict()], Unready: i.Unready(),
	}
	out.Address, out.ContainerPorts = ownAddress(launched, i)
	for _, probe := range i.Probes {
		if probe.Failures > 0 {
			out.HealthCause = probe.Cause
		} else if !probe.Known() {
			out.HealthCause = cmp.Or(out.HealthCause, probe.Cause)
		}
	}
	if i.Kill != nil {
		out.KillReason = i.Kill.Reason.String()
	}
	if i.Reservation != nil {
		out.Volumes = i.Reservation.Volumes
	}
	for t, task := range i.Tasks {
		out.Tasks = append(out.Tasks, wire.Task{ID: task.ID, State: i.Shown(t).String(), StartedAt: task.StartedAt, Message: task.Message})
		if launched.Pod != nil {
			out.Tasks[t].Container = launched.Containers[t]
		}
		if task.Health != nil && task.Health.Failures > 0 {
			out.HealthCause = cmp.Or(out.HealthCause, task.Health.Cause)
		}
	}
	return out
}
