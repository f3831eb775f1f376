package api

import (
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func allPods[T any](s *Server, r *request, convert func(*state.View, *spec.Run) T) (*response, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	items := []T{}
	for pod := range view.Pods() {
		items = append(items, convert(view, pod))
	}
	return ok(items)
}

func onePod[T any](s *Server, r *request, convert func(*state.View, *spec.Run) T) (*response, error) {
	view, pod, err := lookup(s, r, findPod)
	if err != nil {
		return nil, err
	}
	return ok(convert(view, pod))
}

func podOf(_ *state.View, run *spec.Run) *spec.Pod { return run.Pod }

func (s *Server) getPods(r *request) (*response, error) { return allPods(s, r, podOf) }

func (s *Server) getPodStatuses(r *request) (*response, error) {
	return allPods(s, r, render.StatusOf)
}

func (s *Server) getPod(r *request) (*response, error) { return onePod(s, r, podOf) }

func (s *Server) getPodStatus(r *request) (*response, error) { return onePod(s, r, render.StatusOf) }

func (s *Server) getPodVersions(r *request) (*response, error) { return onePod(s, r, versionsOf) }

func (s *Server) getPodVersion(r *request) (*response, error) {
	run, err := lookupVersion(s, r, findPod)
	if err != nil {
		return nil, err
	}
	return ok(run.Pod)
}

func (c *change) podAnswer() *response {
	return &response{status: http.StatusOK, body: jsonBody(c.reply.Runs[0].Pod), deployment: c.reply.Deployment.ID}
}

func (s *Server) createPod(r *request) (*response, error) {
	c, err := s.deploy(r, func(c *change) error { return c.create(marathon.ParsePod(r.body, "", c.options)) })
	if err != nil {
		return nil, err
	}
	return c.podAnswer().created("/v2/pods" + c.Put[0].ID), nil
}

func (s *Server) updatePod(r *request) (*response, error) {
	c, err := s.deploy(r, func(c *change) error { return c.put(marathon.ParsePod(r.body, r.id(), c.options)) })
	if err != nil {
		return nil, err
	}
	return c.podAnswer(), nil
}

func (s *Server) deletePod(r *request) (*response, error) {
	c, err := s.deploy(r, func(c *change) error {
		c.Remove = []string{r.id()}
		return c.require(findPod, r.id())
	})
	if err != nil {
		return nil, err
	}
	return &response{status: http.StatusAccepted, deployment: c.reply.Deployment.ID}, nil
}

func (s *Server) killPodInstance(r *request) (*response, error) {
	killed, err := s.killInstances(r, []string{r.param("instanceId")})
	if err != nil {
		return nil, err
	}
	if len(killed) == 0 {
		return nil, missing("Instance", r.param("instanceId"))
	}
	return ok(killed[0])
}

func (s *Server) killPodInstances(r *request) (*response, error) {
	var ids []string
	if err := r.decode(&ids); err != nil {
		return nil, err
	}
	killed, err := s.killInstances(r, ids)
	if err != nil {
		return nil, err
	}
	return ok(killed)
}

func (s *Server) killInstances(r *request, ids []string) ([]render.KilledInstance, error) {
	for _, id := range ids {
		if _, valid := spec.ParseInstanceID(id); !valid {
			return nil, spec.Invalid("/", "%q is not an instance id", clip(id))
		}
	}
	podID := r.id()
	view, found, err := s.kill(r, func(view *state.View) (found []*state.Instance, err error) {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			if instance := listedInstance(view, id); instance != nil && instance.RunID == podID {
				found = append(found, instance)
			}
		}
		_, err = findPod(view, podID)
		return found, err
	})
	return each(found, func(instance *state.Instance) render.KilledInstance {
		return render.Killed(view, view.Run(podID).Pod, instance)
	}), err
}
