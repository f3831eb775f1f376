package v1

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/agents"
	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// usageTimeout is how long the agents have in all. Those that take longer count as unmeasured.
	usageTimeout = 15 * time.Second
	// useBytes is about what one instance adds to a request's memory.
	useBytes = 256
)

// reading is one agent's answer.
type reading struct {
	uses map[string]agents.Use
	err  error
}

// getUsage sums up by app and pod for a group, and lists the instances of an app or pod.
func (h *handlers) getUsage(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	view = view.Unmasked() // nothing of a definition is shown but its size
	id := cmp.Or(idParameter(r, "within"), spec.Root)
	runs, single := slices.Collect(view.Runs(id)), view.Group(id) == nil
	if single {
		run, err := lookup.Service(view, id)
		if err != nil {
			return nil, err
		}
		runs = []*spec.Run{run}
	}
	var running []*state.Instance
	for _, run := range runs {
		running = slices.AppendSeq(running, matching(view.Listed(run.ID).All(), (*state.Instance).Serving).All())
	}
	if err := r.Memory.Grow(useBytes * len(running)); err != nil {
		return nil, err
	}
	readings, usage := h.readAgents(r.Ctx, view, running), wire.Usage{Items: []wire.Use{}}
	for _, i := range running {
		run, reading := view.RunAt(i.RunID, i.Version), readings[i.AgentID]
		ref, _ := spec.ParseTaskID(i.Tasks[0].ID)
		executor, inherited := executorOf(ref, i.Tasks[0].ID, run)
		use, measured := reading.uses[executor]
		if !measured {
			use, measured = reading.uses[inherited]
		}
		if !measured {
			if usage.Unmeasured++; reading.err != nil {
				usage.Cause = fmt.Sprintf("the agent on %s did not answer: %v", i.Host, reading.err)
			}
			continue
		}
		if single {
			usage.Items = append(usage.Items, wire.Use{ID: i.RunID, Index: &i.Index, Host: i.Host})
		} else if n := len(usage.Items); n == 0 || usage.Items[n-1].ID != i.RunID {
			usage.Items = append(usage.Items, wire.Use{ID: i.RunID})
		}
		sum := &usage.Items[len(usage.Items)-1]
		sum.Instances, sum.CPUs, sum.Mem = sum.Instances+1, sum.CPUs+use.CPUs, sum.Mem+float64(use.Mem)/(1<<20)
		sum.RequestedCPUs, sum.RequestedMem = sum.RequestedCPUs+float64(run.Need.CPUs)/1000, sum.RequestedMem+float64(run.Need.Mem)/1000
	}
	if usage.Unmeasured > 0 {
		usage.Cause = cmp.Or(usage.Cause, "they have only just started, or their agents do not measure them")
	}
	return rest.OK(usage)
}

// readAgents asks each agent that has one of the instances.
func (h *handlers) readAgents(ctx context.Context, view *state.View, instances []*state.Instance) map[string]*reading {
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	var asking sync.WaitGroup
	defer asking.Wait()
	readings := map[string]*reading{}
	for _, i := range instances {
		if readings[i.AgentID] == nil {
			answer := new(reading)
			readings[i.AgentID] = answer
			asking.Go(func() { answer.uses, answer.err = h.meter.Read(ctx, view.Agent(i.AgentID).URL, view.Framework().ID) })
		}
	}
	return readings
}
