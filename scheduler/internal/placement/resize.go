package placement

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Holding is one instance's reservation, as far as an agent's offers show it. They may show none of it.
type Holding struct {
	// Offered is how much they have of it.
	Offered    Size
	HasVolumes bool

	instanceID, role string
	bundle           *bundle
	held             *reservation
}

// growth is a RESERVE that Answer has yet to write.
type growth struct {
	template         *launch.Template
	instanceID, role string
	shares           []launch.Share
}

// Holding returns false unless the agent is on offer to the role, and not declined.
func (r *Round) Holding(instanceID, agentID, role string) (Holding, bool) {
	for _, b := range r.bundlesOn(agentID) {
		if !b.serves(role) || b.declined(true) {
			continue
		}
		h := Holding{instanceID: instanceID, role: role, bundle: b}
		for _, held := range r.byInstance[instanceID] {
			if held.bundle == b {
				h.held, h.Offered, h.HasVolumes = held, held.free[reserved], held.hasVolumes()
			}
		}
		return h, true
	}
	return Holding{}, false
}

// Offers reports whether the round has any offer of the agent.
func (r *Round) Offers(agentID string) bool { return len(r.bundlesOn(agentID)) > 0 }

func (r *Round) bundlesOn(agentID string) []*bundle {
	if r.byAgent == nil {
		r.byAgent = make(map[string][]*bundle, len(r.bundles))
		for _, b := range r.bundles {
			r.byAgent[b.agent.ID] = append(r.byAgent[b.agent.ID], b)
		}
	}
	return r.byAgent[agentID]
}

// Revisit asks for the agent's offers again shortly.
func (h Holding) Revisit() { h.bundle.soon = true }

// Grow reserves more for the instance, if all of that is free. Only a later offer shows whether Mesos has done so.
func (h Holding) Grow(template *launch.Template, owner Claim, more Size) bool {
	b := h.bundle
	if slices.ContainsFunc(b.grown, func(g growth) bool { return g.instanceID == h.instanceID }) ||
		!b.free[unreserved].Covers(&more) || b.withholds(owner.Run.ID, owner.Priority, &more, nil, unreserved) != offers.None {
		return false
	}
	b.grown = append(b.grown, growth{template, h.instanceID, h.role, b.takeAmounts(nil, more, unreserved)})
	h.Revisit()
	return true
}

// Shrink unreserves a part of what is offered.
func (h Holding) Shrink(less Size) {
	if less.None() {
		return
	}
	for _, share := range h.held.takeAmounts(nil, less, reserved) {
		part := *share.Resource
		part.Scalar = &mesos.Value_Scalar{Value: float64(share.Amount) / 1000}
		h.bundle.released = append(h.bundle.released, part)
	}
}
