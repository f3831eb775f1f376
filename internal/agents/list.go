// Package agents finds out what only Mesos knows of the machines: what they have and have
// free, from the master's operator API, and what tasks use, from each agent's statistics.
//
// It asks only when it is asked, and shares each answer among all callers for a moment, so
// that no number of them adds to the load on Mesos. No decision of the scheduler depends on it.
package agents

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

const (
	listLasts     = time.Second
	masterTimeout = 5 * time.Second
)

// Agent is one that is registered with the master.
type Agent struct {
	*offers.Agent
	Active bool
	// Total and Used are in thousandths, by offers.Kind. Used counts all frameworks.
	Total, Used Amounts
}

// Amounts are by offers.Kind.
type Amounts [offers.Ports]int64

// Directory lists the agents. It is safe for concurrent use.
type Directory struct {
	// Query is mesosclient.Client's.
	Query func(context.Context, master.Call_Type) (*master.Response, error)

	mu     sync.Mutex
	asked  time.Time
	agents []Agent
	err    error
}

// List returns the agents by hostname. The result must not be changed.
func (d *Directory) List(ctx context.Context) ([]Agent, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.asked) < listLasts {
		return d.agents, d.err
	}
	// Other callers get this answer too, so it does not end with this one.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), masterTimeout)
	defer cancel()
	answer, err := d.Query(ctx, master.Call_GET_AGENTS)
	listed := answer.GetGetAgents().GetAgents()
	d.asked, d.agents, d.err = time.Now(), make([]Agent, len(listed)), err
	for n := range listed {
		a := &listed[n]
		info := &offers.Agent{ID: a.AgentInfo.GetID().GetValue(), Hostname: a.AgentInfo.Hostname, Attributes: offers.ConvertAttributes(a.AgentInfo.Attributes)}
		d.agents[n] = Agent{info, a.Active && !a.GetDeactivated(), sum(a.TotalResources), sum(a.AllocatedResources)}
	}
	slices.SortFunc(d.agents, func(a, b Agent) int { return cmp.Or(cmp.Compare(a.Hostname, b.Hostname), cmp.Compare(a.ID, b.ID)) })
	return d.agents, d.err
}

func sum(resources []mesos.Resource) (amounts Amounts) {
	for n := range resources {
		switch piece := offers.ConvertResource(&resources[n]); piece.Kind {
		case offers.CPUs, offers.Mem, offers.Disk, offers.GPUs:
			amounts[piece.Kind] += piece.Amount
		case offers.SourceDisk, offers.Volume:
			amounts[offers.Disk] += piece.Amount
		default:
		}
	}
	return amounts
}
