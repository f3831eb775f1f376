package deploy

import (
	"cmp"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// An ended deployment stays on record while it is among the cluster's recentDeployments,
	// or among the deploymentsPerService of any service that it did more to than scale.
	recentDeployments     = 200
	deploymentsPerService = 10
	// restorableFor is how long a group's versions can bring back a service that was deleted as a side effect.
	restorableFor = 7 * 24 * time.Hour
)

// history knows which ended deployments are kept, and which versions are named by those that are recent or in progress.
type history struct {
	// recent and the lists in byService are sorted by endedBefore.
	recent    []*state.Deployment
	byService map[string][]*state.Deployment
	// claims counts the lists that each deployment is in, by id.
	claims map[string]int
	pins   map[pin]int
	// active counts, by service, the deployments in progress that name its versions.
	active map[string]int
	// restorable says until when the definitions of a deleted service are kept.
	restorable map[string]state.Time
}

type pin struct {
	id      string
	version spec.Version
}

func newHistory() history {
	return history{
		byService: map[string][]*state.Deployment{}, claims: map[string]int{},
		pins: map[pin]int{}, active: map[string]int{}, restorable: map[string]state.Time{},
	}
}

func endedBefore(a, b *state.Deployment) int {
	return cmp.Or(cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.Version, b.Version))
}

func (h *history) pin(d *state.Deployment, n int) {
	for _, change := range d.Runs {
		for _, version := range [...]spec.Version{change.Before, change.After, change.Stable} {
			key := pin{change.ID, version}
			if h.pins[key] += n; h.pins[key] == 0 || version == 0 {
				delete(h.pins, key)
			}
		}
	}
}

// begin takes in a deployment that is in progress. Its versions stay even if their service is deleted.
func (h *history) begin(d *state.Deployment) {
	h.pin(d, 1)
	for _, change := range d.Runs {
		h.active[change.ID]++
	}
}

// index takes in the ended ones among the stored deployments. A deletion that is no
// longer among them has emptied its service's list, which the records still show.
func (h *history) index(records *state.View) {
	for _, d := range slices.Backward(slices.Collect(records.NewestDeployments())) {
		if d.Outcome != state.InProgress {
			h.pin(d, 1)
			h.add(d, func(id string) bool {
				s := records.Service(id)
				return s != nil && (s.Spec != 0 || s.Deployment != "")
			})
		}
	}
}

// add takes in a deployment that has ended and is pinned. It returns the one that is no
// longer recent, if any, and those that are no longer kept.
func (h *history) add(d *state.Deployment, exists func(id string) bool) (aged, dropped []*state.Deployment) {
	release := func(old []*state.Deployment) {
		for _, d := range old {
			if h.claims[d.ID]--; h.claims[d.ID] == 0 {
				delete(h.claims, d.ID)
				dropped = append(dropped, d)
			}
		}
	}
	enter := func(list []*state.Deployment, limit int) (kept, old []*state.Deployment) {
		at, _ := slices.BinarySearchFunc(list, d, endedBefore)
		list = slices.Insert(list, at, d)
		h.claims[d.ID]++
		excess := max(0, len(list)-limit)
		old = slices.Clone(list[:excess])
		return slices.Delete(list, 0, excess), old
	}
	h.recent, aged = enter(h.recent, recentDeployments)
	for _, change := range d.Runs {
		if change.Scaled {
			continue
		}
		if delete(h.restorable, change.ID); change.Omitted {
			h.restorable[change.ID] = d.Ended.Add(restorableFor)
		}
		var old []*state.Deployment
		if change.After == 0 || change.Before == 0 {
			release(h.byService[change.ID])
			delete(h.byService, change.ID)
		}
		if change.After != 0 && exists(change.ID) {
			h.byService[change.ID], old = enter(h.byService[change.ID], deploymentsPerService)
			release(old)
		}
	}
	for _, old := range aged {
		h.pin(old, -1)
	}
	release(aged)
	return aged, dropped
}

// remember keeps an ended deployment, and forgets what that pushes out.
func (p *Deployer) remember(d *state.Deployment) {
	aged, dropped := p.history.add(d, func(string) bool { return true })
	for _, old := range dropped {
		p.step.Remove(old)
	}
	for _, old := range aged {
		for _, change := range old.Runs {
			p.PruneVersions(change.ID)
		}
	}
	for _, change := range d.Runs {
		if p.history.active[change.ID]--; p.history.active[change.ID] == 0 {
			delete(p.history.active, change.ID)
		}
		if p.step.State.Run(change.ID) == nil {
			p.PruneVersions(change.ID)
		}
	}
}

// Tick forgets the definitions of deleted services whose time is up.
func (p *Deployer) Tick() {
	var due []string
	for id, until := range p.history.restorable {
		if p.step.Now >= until {
			due = append(due, id)
		}
	}
	slices.Sort(due)
	for _, id := range due {
		delete(p.history.restorable, id)
		if p.step.State.Run(id) == nil {
			p.PruneVersions(id)
		}
	}
}
