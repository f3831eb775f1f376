package deploy

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// keptDeployments is how many ended deployments stay on record.
const keptDeployments = 200

// history knows which ended deployments are kept, and which versions any deployment names.
type history struct {
	// ended is sorted by endedBefore.
	ended []*state.Deployment
	pins  map[pin]int
}

type pin struct {
	id      string
	version spec.Version
}

func endedBefore(a, b *state.Deployment) int {
	return cmp.Or(cmp.Compare(a.Ended, b.Ended), cmp.Compare(a.Version, b.Version))
}

func (h *history) sort() { slices.SortFunc(h.ended, endedBefore) }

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

// remember keeps an ended deployment, and forgets the oldest.
func (p *Deployer) remember(d *state.Deployment) {
	h := &p.history
	at, _ := slices.BinarySearchFunc(h.ended, d, endedBefore)
	h.ended = slices.Insert(h.ended, at, d)
	for len(h.ended) > keptDeployments {
		oldest := h.ended[0]
		h.ended = slices.Delete(h.ended, 0, 1)
		p.step.Remove(oldest)
		h.pin(oldest, -1)
		for _, change := range oldest.Runs {
			p.PruneVersions(change.ID)
		}
	}
}

// PruneVersions removes the versions beyond the limit that nothing names. A deleted app keeps only those that are named.
func (p *Deployer) PruneVersions(id string) {
	s, keep := p.step.State.Service(id), 0
	if s != nil && s.Spec != 0 {
		keep = max(1, p.config.MaxVersions)
	}
	versions := slices.Collect(p.step.State.Versions(id))
	versions = slices.DeleteFunc(versions[:max(0, len(versions)-keep)], func(run *spec.Run) bool {
		return p.history.pins[pin{id, run.Version}] > 0 || s != nil && run.Version == s.Target
	})
	if len(versions) == 0 {
		return
	}
	launched := map[spec.Version]bool{}
	for instance := range p.step.State.Instances(id) {
		launched[instance.Version] = true
	}
	for _, run := range versions {
		if !launched[run.Version] {
			p.step.Remove((*state.Definition)(run))
		}
	}
}
