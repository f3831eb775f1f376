package v1

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/agents"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func (h *handlers) agentRoutes() []*rest.Route {
	return []*rest.Route{
		rest.Read("/ekiden/v1/agents", "List the agents with their free resources", h.getAgents, "q sort offset limit", wire.Agents{}).Needs(rest.AdminRoot),
		rest.Read("/ekiden/v1/agents/{host}", "Get a host with our instances on it", h.getHost, "", wire.Host{}).Needs(rest.AdminRoot),
		rest.Write("PUT /ekiden/v1/agents/{host}/drain", "Move everything off a host", h.drain, "", nil, rest.Answers{200: wire.Host{}}).Needs(rest.AdminRoot),
		rest.Write("DELETE /ekiden/v1/agents/{host}/drain", "Let a host take instances again", h.undrain, "", nil, rest.Answers{200: wire.Host{}}).Needs(rest.AdminRoot),
	}
}

// survey joins the master's list of agents with the records.
type survey struct {
	view *state.View
	// agents are by host.
	agents      []wire.Agent
	masterError string
}

// occupancy counts our instances on an agent, and those that a drain has yet to see leave.
type occupancy struct{ instances, leaving int }

func (h *handlers) survey(r *rest.Request) (s survey, err error) {
	listed, err := h.config.Directory.List(r.Ctx)
	if err != nil {
		s.masterError = err.Error()
	}
	if s.view, err = r.View(); err != nil {
		return s, err
	}
	ours := s.occupancies()
	s.agents = make([]wire.Agent, 0, len(listed))
	for _, a := range listed {
		agent := s.describe(a.Agent, ours[a.ID])
		if agent.Total, agent.Free = resourcesOf(a.Total, agents.Amounts{}), resourcesOf(a.Total, a.Used); !a.Active {
			agent.State = wire.AgentInactive
		}
		s.agents = append(s.agents, agent)
		delete(ours, a.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(ours)) {
		s.addUnlisted(s.view.Agent(id), ours[id])
	}
	hosts := map[string]bool{}
	for n := 0; n < len(s.agents) && s.view.NumDrains() > 0; n++ {
		hosts[s.agents[n].Host] = true
	}
	for drain := range s.view.Drains() {
		if !hosts[drain.Host] {
			s.addUnlisted(&offers.Agent{Hostname: drain.Host}, occupancy{})
		}
	}
	slices.SortStableFunc(s.agents, func(a, b wire.Agent) int { return strings.Compare(a.Host, b.Host) })
	return s, nil
}

func (s *survey) occupancies() map[string]occupancy {
	ours, drains := map[string]occupancy{}, s.view.NumDrains() > 0
	for i := range s.view.AllInstances() {
		if occupies(i) {
			sum := ours[i.AgentID]
			if sum.instances++; drains && s.view.Drain(i.Host) != nil {
				if tie := tieOf(s.view, i); tie == "" || tie == wire.TiedAsJob {
					sum.leaving++
				}
			}
			ours[i.AgentID] = sum
		}
	}
	return ours
}

// occupies is true of an instance that may still be running, or whose volumes are kept.
func occupies(i *state.Instance) bool {
	return i.Reservation != nil && !i.Reservation.Release || !i.Idle() && !i.Inactive
}

func tieOf(view *state.View, i *state.Instance) wire.Tie {
	switch target := view.RunAt(i.RunID, view.Service(i.RunID).Target); {
	case i.Reservation != nil && !i.Reservation.Release:
		return wire.TiedByVolume
	case i.Kill != nil:
		return ""
	case i.Part != nil:
		return wire.TiedAsJob
	case target != nil && target.Ext.Daemon:
		return wire.TiedAsDaemon
	default:
		return ""
	}
}

func (s *survey) describe(a *offers.Agent, ours occupancy) wire.Agent {
	agent := wire.Agent{ID: a.ID, Host: a.Hostname, State: wire.AgentActive, Instances: ours.instances, Drain: drainOf(s.view, a.Hostname)}
	if len(a.Attributes) > 0 {
		agent.Attributes = make(map[string]string, len(a.Attributes))
	}
	for _, attribute := range slices.Backward(a.Attributes) {
		agent.Attributes[attribute.Name] = attribute.Text
	}
	if agent.Drain != nil {
		if agent.State = wire.AgentDrained; ours.leaving > 0 {
			agent.State = wire.AgentDraining
		}
	}
	return agent
}

func (s *survey) addUnlisted(a *offers.Agent, ours occupancy) {
	agent := s.describe(a, ours)
	if agent.State = wire.AgentUnreachable; s.masterError != "" {
		agent.State = ""
	}
	s.agents = append(s.agents, agent)
}

func drainOf(view *state.View, host string) *wire.Drain {
	if drain := view.Drain(host); drain != nil {
		return &wire.Drain{Since: drain.Since, Author: drain.Author}
	}
	return nil
}

func resourcesOf(total, used agents.Amounts) wire.Resources {
	left := func(kind offers.Kind) float64 { return float64(max(0, total[kind]-used[kind])) / 1000 }
	return wire.Resources{CPUs: left(offers.CPUs), Mem: left(offers.Mem), Disk: left(offers.Disk), GPUs: left(offers.GPUs)}
}

func addResources(sum *wire.Resources, r wire.Resources) {
	sum.CPUs, sum.Mem, sum.Disk, sum.GPUs = sum.CPUs+r.CPUs, sum.Mem+r.Mem, sum.Disk+r.Disk, sum.GPUs+r.GPUs
}

func (h *handlers) getAgents(r *rest.Request) (*rest.Response, error) {
	s, err := h.survey(r)
	if err != nil {
		return nil, err
	}
	if search := strings.ToLower(r.Query.Get("q")); search != "" {
		s.agents = slices.DeleteFunc(s.agents, func(a wire.Agent) bool {
			return !strings.Contains(strings.ToLower(a.Host), search) && string(a.State) != search && !labelled(a.Attributes, search)
		})
	}
	sorted, err := agentOrders.Sort(r, state.ListOf(s.agents))
	if err != nil {
		return nil, err
	}
	page, err := rest.PageOf(r, sorted)
	if err != nil {
		return nil, err
	}
	answer := wire.Agents{Page: wire.Page[wire.Agent]{Total: len(s.agents), Items: slices.AppendSeq([]wire.Agent{}, page.All())}, MasterError: s.masterError}
	for _, agent := range s.agents {
		if addResources(&answer.Capacity, agent.Total); agent.State == wire.AgentActive {
			addResources(&answer.Free, agent.Free)
		}
	}
	return rest.OK(answer)
}

// findHost takes a hostname in either case, or an agent's id.
func (h *handlers) findHost(r *rest.Request) (wire.Host, error) {
	s, err := h.survey(r)
	if err != nil {
		return wire.Host{}, err
	}
	name := r.Param("host")
	at := slices.IndexFunc(s.agents, func(a wire.Agent) bool { return a.Host == name || a.ID == name })
	if at < 0 {
		at = slices.IndexFunc(s.agents, func(a wire.Agent) bool { return strings.EqualFold(a.Host, name) })
	}
	if at < 0 && s.masterError != "" {
		return wire.Host{}, rest.Refuse(http.StatusNotFound, "Nothing of ours is on '%s', and the master does not list its agents: %s", rest.Clip(name), s.masterError)
	} else if at < 0 {
		return wire.Host{}, rest.Missing("Agent", name)
	}
	host := wire.Host{Host: s.agents[at].Host, Drain: s.agents[at].Drain, Instances: []wire.Tenant{}, MasterError: s.masterError}
	host.Agents = slices.DeleteFunc(s.agents, func(a wire.Agent) bool { return a.Host != host.Host })
	for i := range s.view.AllInstances() {
		if i.Host == host.Host && occupies(i) {
			tenant := wire.Tenant{Instance: instanceOf(s.view, i), Tie: tieOf(s.view, i), Alive: !i.Idle()}
			tenant.Service = spec.Owner(tenant.Service)
			host.Instances = append(host.Instances, tenant)
		}
	}
	slices.SortFunc(host.Instances, func(a, b wire.Tenant) int { return cmp.Or(strings.Compare(a.Service, b.Service), a.Index-b.Index) })
	return host, nil
}

func (h *handlers) getHost(r *rest.Request) (*rest.Response, error) {
	host, err := h.findHost(r)
	if err != nil {
		return nil, err
	}
	return rest.OK(host)
}

func (h *handlers) drain(r *rest.Request) (*rest.Response, error) {
	return h.changeHost(r, "drain", func(host string) scheduler.Command { return scheduler.Drain{Host: host, Author: r.Caller.Name} })
}

func (h *handlers) undrain(r *rest.Request) (*rest.Response, error) {
	return h.changeHost(r, "undrain", func(host string) scheduler.Command { return scheduler.Undrain{Host: host} })
}

func (h *handlers) changeHost(r *rest.Request, verb string, command func(host string) scheduler.Command) (*rest.Response, error) {
	host, err := h.findHost(r)
	if err != nil {
		return nil, err
	}
	r.Note(spec.Root, verb+" "+host.Host)
	if _, err := r.Submit(command(host.Host)); err != nil {
		return nil, err
	}
	// A drained host that has no agent is gone from the list once it is undrained.
	if after, err := h.findHost(r); err == nil {
		return rest.OK(after)
	}
	host.Drain, host.Agents = nil, []wire.Agent{}
	return rest.OK(host)
}
