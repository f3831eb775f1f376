package v2

import (
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func allPods[T any](r *rest.Request, convert func(*state.View, *spec.Run) T) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	return rest.List(r, "[", "]", view.Pods(), func(pod *spec.Run) T { return convert(view, pod) })
}

func onePod[T any](r *rest.Request, convert func(*state.View, *spec.Run) T) (*rest.Response, error) {
	view, pod, err := lookup.InPath(r, lookup.Pod)
	if err != nil {
		return nil, err
	}
	return rest.OK(convert(view, pod))
}

func podOf(_ *state.View, run *spec.Run) *spec.Pod { return run.Pod }

func getPods(r *rest.Request) (*rest.Response, error) { return allPods(r, podOf) }

func getPodStatuses(r *rest.Request) (*rest.Response, error) {
	return allPods(r, render.StatusOf)
}

func getPod(r *rest.Request) (*rest.Response, error) { return onePod(r, podOf) }

func getPodStatus(r *rest.Request) (*rest.Response, error) { return onePod(r, render.StatusOf) }

func getPodVersions(r *rest.Request) (*rest.Response, error) { return onePod(r, lookup.Versions) }

func getPodVersion(r *rest.Request) (*rest.Response, error) {
	run, err := lookup.VersionInPath(r, lookup.Pod)
	if err != nil {
		return nil, err
	}
	return rest.OK(run.Pod)
}

func podAnswer(c *change.Draft) *rest.Response {
	return &rest.Response{Status: http.StatusOK, Body: rest.JSONBody(c.Reply.Runs[0].Pod), Deployment: c.Reply.Deployment.ID}
}

func (h *handlers) createPod(r *rest.Request) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error { return c.Create(marathon.ParsePod(r.Content, "", c.Options)) })
	if err != nil {
		return nil, err
	}
	return podAnswer(c).Created("/v2/pods" + c.Put[0].ID), nil
}

func (h *handlers) updatePod(r *rest.Request) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error {
		c.Options.KeepCounts = true
		return c.Set(marathon.ParsePod(r.Content, r.ID(), c.Options))
	})
	if err != nil {
		return nil, err
	}
	return podAnswer(c), nil
}

func (h *handlers) deletePod(r *rest.Request) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error {
		c.Remove = []string{r.ID()}
		return c.Require(lookup.Pod, r.ID())
	})
	if err != nil {
		return nil, err
	}
	return &rest.Response{Status: http.StatusAccepted, Deployment: c.Reply.Deployment.ID}, nil
}

func killPodInstance(r *rest.Request) (*rest.Response, error) {
	killed, err := killInstances(r, []string{r.Param("instanceId")})
	if err != nil {
		return nil, err
	}
	if len(killed) == 0 {
		return nil, rest.Missing("Instance", r.Param("instanceId"))
	}
	return rest.OK(killed[0])
}

func killPodInstances(r *rest.Request) (*rest.Response, error) {
	var ids []string
	if err := r.Decode(&ids); err != nil {
		return nil, err
	}
	killed, err := killInstances(r, ids)
	if err != nil {
		return nil, err
	}
	return rest.OK(killed)
}

func killInstances(r *rest.Request, ids []string) ([]render.KilledInstance, error) {
	for _, id := range ids {
		if _, valid := spec.ParseInstanceID(id); !valid {
			return nil, spec.Invalid("/", "%q is not an instance id", rest.Clip(id))
		}
	}
	podID := r.ID()
	view, found, err := kill(r, func(view *state.View) (found []*state.Instance, err error) {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			if instance := listedInstance(view, id); instance != nil && instance.RunID == podID {
				found = append(found, instance)
			}
		}
		_, err = lookup.Pod(view, podID)
		return found, err
	})
	return rest.Each(found, func(instance *state.Instance) render.KilledInstance {
		return render.Killed(view, view.Run(podID).Pod, instance)
	}), err
}
