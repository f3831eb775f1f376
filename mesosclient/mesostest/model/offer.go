package model

import (
	"slices"
	"strconv"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// The least that is worth an offer, and that an executor may ask for, in thousandths.
const (
	minCPUs = 10
	minMem  = 32_000
)

type offer struct {
	id        mesos.OfferID
	role      *role
	agent     *agent
	resources pool
	inverse   bool
	timeout   timer
}

// A filter withholds an agent from a role while it has no more than was refused.
type filter struct {
	framework *framework
	role      string
	refused   pool
	inverse   bool
	expiry    timer
}

// touch has the next allocation look at the agent. Nothing else is looked at.
func (m *Master) touch(a *agent) {
	if !a.changed {
		a.changed = true
		m.changed = append(m.changed, a)
	}
	if !m.allocation.pending() {
		interval := m.cfg.AllocationInterval
		m.after(&m.allocation, interval-time.Duration(m.now)%interval, m.allocate)
	}
}

func (m *Master) allocateNow() { m.after(&m.allocation, 0, m.allocate) }

func (m *Master) allocate() {
	var subscribed, hungry []*role
	for _, f := range m.frameworks {
		if f.stream == "" || len(f.roles) == 0 {
			continue
		}
		subscribed = append(subscribed, f.roles[0])
		for _, r := range f.roles {
			if !r.suppressed {
				hungry = append(hungry, r)
			}
		}
	}
	offers := map[*framework][]mesos.Offer{}
	inverse := map[*framework][]mesos.InverseOffer{}
	for _, a := range m.changed {
		a.changed = false
		if a.state != Registered || a.deactivated {
			continue
		}
		a.turn++
		for i := range hungry {
			r := hungry[(a.turn+i)%len(hungry)]
			if resources := m.offerable(a, r); resources != nil {
				offers[r.framework] = append(offers[r.framework], m.makeOffer(a, r, resources))
			}
		}
		for _, r := range subscribed {
			if a.wantsBack(r.framework) {
				inverse[r.framework] = append(inverse[r.framework], m.makeInverseOffer(a, r))
			}
		}
	}
	m.changed = m.changed[:0]
	for _, r := range subscribed {
		m.sendOffers(r.framework, offers[r.framework], inverse[r.framework])
	}
}

func (m *Master) sendOffers(f *framework, offers []mesos.Offer, inverse []mesos.InverseOffer) {
	if len(offers) > 0 {
		m.send(f, &scheduler.Event{Type: scheduler.Event_OFFERS, Offers: &scheduler.Event_Offers{Offers: offers}})
	}
	if len(inverse) > 0 {
		m.send(f, &scheduler.Event{Type: scheduler.Event_INVERSE_OFFERS, InverseOffers: &scheduler.Event_InverseOffers{InverseOffers: inverse}})
	}
}

// offerable is what the role may be offered of the agent now, or nil.
func (m *Master) offerable(a *agent, r *role) pool {
	f := r.framework
	remote := a.cfg.Region != "" && a.cfg.Region != m.cfg.Region
	if len(a.free) == 0 || !r.constraints.admit(a) ||
		remote && !f.can(mesos.FrameworkInfo_Capability_REGION_AWARE) ||
		a.hasGPUs && !f.can(mesos.FrameworkInfo_Capability_GPU_RESOURCES) {
		return nil
	}
	resources := slices.DeleteFunc(slices.Clone(a.free), func(p piece) bool {
		owner := p.reservation().GetRole()
		return owner != "" && owner != r.name && !strings.HasPrefix(r.name, owner+"/") ||
			len(p.reservations()) > 1 && !f.can(mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT)
	})
	if resources.total("cpus") < minCPUs && resources.total("mem") < minMem {
		return nil
	}
	for _, x := range a.filters {
		if x.framework == f && x.role == r.name && x.refused.contains(resources) {
			return nil
		}
	}
	return resources
}

// wantsBack says whether the framework is due an inverse offer for the agent.
func (a *agent) wantsBack(f *framework) bool {
	if a.window == nil ||
		slices.ContainsFunc(a.offers, func(o *offer) bool { return o.inverse && o.role.framework == f }) ||
		slices.ContainsFunc(a.filters, func(x *filter) bool { return x.inverse && x.framework == f }) {
		return false
	}
	return slices.ContainsFunc(a.offers, func(o *offer) bool { return o.role.framework == f }) ||
		slices.ContainsFunc(a.tasks, func(t *task) bool { return t.framework == f && !terminal(t.state) })
}

func (m *Master) openOffer(o *offer) {
	o.id.Value = m.id + "-O" + strconv.FormatUint(m.offerCount, 10)
	m.offerCount++
	m.offers[o.id.Value] = o
	o.agent.offers = append(o.agent.offers, o)
	if m.cfg.OfferTimeout > 0 {
		m.after(&o.timeout, m.cfg.OfferTimeout, func() { m.rescind(o) })
	}
}

func (m *Master) makeOffer(a *agent, r *role, resources pool) mesos.Offer {
	f := r.framework
	o := &offer{role: r, agent: a, resources: resources}
	m.openOffer(o)
	a.free.subtract(resources...)
	m.stats.OffersMade++
	m.stats.Offers++
	wire := mesos.Offer{
		ID: o.id, FrameworkID: f.id, AgentID: a.id, Hostname: a.cfg.Hostname, URL: a.url,
		Domain: a.domain, Attributes: a.attributes, Unavailability: a.window, AllocationInfo: r.allocation,
		Resources: resources.wire(f.can(mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT), r.allocation),
	}
	for _, e := range a.executors {
		if e.framework == f {
			wire.ExecutorIDs = append(wire.ExecutorIDs, e.id)
		}
	}
	return wire
}

func (m *Master) makeInverseOffer(a *agent, r *role) mesos.InverseOffer {
	o := &offer{role: r, agent: a, inverse: true}
	m.openOffer(o)
	m.stats.InverseOffers++
	return mesos.InverseOffer{OfferID: o.id, URL: a.url, FrameworkID: r.framework.id, AgentID: &a.id, Unavailability: *a.window}
}

// closeOffer leaves the offer's resources to the caller.
func (m *Master) closeOffer(o *offer) {
	delete(m.offers, o.id.Value)
	m.stop(&o.timeout)
	at := slices.Index(o.agent.offers, o)
	o.agent.offers = slices.Delete(o.agent.offers, at, at+1)
	if o.inverse {
		m.stats.InverseOffers--
	} else {
		m.stats.Offers--
	}
}

func (m *Master) release(a *agent, resources pool) {
	a.free.add(resources...)
	m.touch(a)
}

func (m *Master) rescind(o *offer) {
	m.closeOffer(o)
	m.release(o.agent, o.resources)
	event := &scheduler.Event{Type: scheduler.Event_RESCIND, Rescind: &scheduler.Event_Rescind{OfferID: o.id}}
	if o.inverse {
		event = &scheduler.Event{
			Type:                scheduler.Event_RESCIND_INVERSE_OFFER,
			RescindInverseOffer: &scheduler.Event_RescindInverseOffer{InverseOfferID: o.id},
		}
	}
	m.send(o.role.framework, event)
}

func (m *Master) rescindWhere(a *agent, match func(*offer) bool) {
	for _, o := range slices.Clone(a.offers) {
		if match(o) {
			m.rescind(o)
		}
	}
}

func (m *Master) rescindAll(a *agent) {
	m.rescindWhere(a, func(o *offer) bool { return !o.inverse })
	m.rescindWhere(a, func(*offer) bool { return true })
}

// RescindOffers takes back the agent's outstanding offers.
func (m *Master) RescindOffers(agentID string) error { return m.withAgent(agentID, m.rescindAll) }

func (m *Master) decline(f *framework, ids []mesos.OfferID, filters *mesos.Filters, inverse bool) {
	for _, id := range ids {
		if o := m.offers[id.Value]; o != nil && o.role.framework == f && o.inverse == inverse {
			m.closeOffer(o)
			m.refuse(o, o.resources, filters)
		}
	}
}

// refuse returns what was left of a closed offer, behind a filter.
func (m *Master) refuse(o *offer, left pool, filters *mesos.Filters) {
	a := o.agent
	m.release(a, left)
	seconds := filters.GetRefuseSeconds()
	if seconds < 0 {
		seconds = mesos.Default_Filters_RefuseSeconds
	}
	if seconds == 0 || len(left) == 0 && !o.inverse {
		return
	}
	x := &filter{framework: o.role.framework, role: o.role.name, refused: left, inverse: o.inverse}
	a.filters = append(a.filters, x)
	m.after(&x.expiry, max(Seconds(seconds), m.cfg.AllocationInterval), func() {
		m.dropFilters(a, func(other *filter) bool { return other == x })
	})
}

func (m *Master) dropFilters(a *agent, match func(*filter) bool) {
	a.filters = slices.DeleteFunc(a.filters, func(x *filter) bool {
		if !match(x) {
			return false
		}
		m.stop(&x.expiry)
		return true
	})
	m.touch(a)
}

func (m *Master) revive(f *framework, names []string) {
	for _, r := range f.rolesNamed(names) {
		r.suppressed = false
		for _, a := range m.agents {
			m.dropFilters(a, func(x *filter) bool { return x.framework == f && (x.inverse || x.role == r.name) })
		}
		m.allocateNow()
	}
}
