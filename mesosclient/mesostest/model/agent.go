package model

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// DefaultResources is what an agent has unless it is told otherwise.
const DefaultResources = "cpus:8;mem:16384;disk:100000;ports:[31000-32000]"

// AgentConfig describes an agent. The zero value works.
type AgentConfig struct {
	// ID defaults to one that the master issues.
	ID string
	// Hostname defaults to a loopback address that no other agent has. A
	// scheduler may probe its tasks there, so keep it on loopback.
	Hostname string
	// Resources is in the syntax of the agent flag:
	// "cpus:4;mem(web):1024;ports:[31000-31009]". Default: DefaultResources.
	Resources string
	// Extra adds what that syntax cannot say, such as PATH and MOUNT disks.
	Extra []mesos.Resource
	// Attributes is in the syntax of the agent flag: "rack:r1;generation:3".
	Attributes   string
	Region, Zone string
	// Endpoint is where offers say that the agent serves HTTP. Default: port
	// 5051 of the agent's address.
	Endpoint netip.AddrPort
	// HTTPCommandExecutor makes command tasks obey the grace period of a KILL.
	HTTPCommandExecutor bool
	// NoCgroups makes the agent drop tasks that have resource limits.
	NoCgroups bool
	// Reserved are the dynamic reservations and volumes of an earlier life.
	Reserved []mesos.Resource
	// Checkpoint is given all of the agent's dynamic reservations and volumes,
	// in the form that Reserved takes, before each change takes effect. An error
	// refuses the operation. It must not call the master.
	Checkpoint func(reserved []mesos.Resource) error
	// Runner runs the agent's tasks. Nil: they are simulated.
	Runner Runner
}

// AgentState is what the master believes about an agent.
type AgentState int

// The states of an agent. Only a Registered one is offered.
const (
	Registered  AgentState = iota
	Recovering             // not yet back after a master failover
	Unreachable            // may come back
	Gone                   // marked so by an operator
	Removed                // shut down for maintenance, or back under a new id
)

type agent struct {
	id         mesos.AgentID
	cfg        AgentConfig
	url        *mesos.URL
	domain     *mesos.DomainInfo
	attributes []mesos.Attribute
	network    []mesos.NetworkInfo
	hasGPUs    bool

	state         AgentState
	cut           bool // no message passes between it and the master
	replaced      bool // its host now runs an agent with another id
	deactivated   bool
	draining      bool
	unreachableAt int64
	window        *mesos.Unavailability
	silence       timer // marks it unreachable
	comeback      timer // re-registers it with a new master

	free      pool // neither offered nor used
	reserved  pool // every dynamic reservation and volume, free or not
	volumes   []*Volume
	tasks     []*task // task.slot is the index
	executors []*executor
	// exiting have no task left, and still hold their resources.
	exiting []*executor

	offers  []*offer
	filters []*filter
	changed bool // it is in Master.changed
	turn    int  // which role is served first
}

// linked says whether messages pass between the agent and the master.
func (a *agent) linked() bool { return a.state == Registered && !a.cut }

// AddAgent registers an agent and returns its id.
func (m *Master) AddAgent(cfg AgentConfig) (string, error) {
	a, err := m.addAgent(cfg)
	if err != nil {
		return "", err
	}
	return a.id.Value, nil
}

func (m *Master) addAgent(cfg AgentConfig) (*agent, error) {
	n := len(m.agents)
	id := cmp.Or(cfg.ID, fmt.Sprintf("%s-S%d", m.id, n))
	if m.agentByID[id] != nil {
		return nil, fmt.Errorf("agent %s is already there", id)
	}
	if cfg.Hostname == "" {
		cfg.Hostname = fmt.Sprintf("127.%d.%d.%d", 1+n/250/250, n/250%250, 1+n%250)
	}
	a := &agent{id: mesos.AgentID{Value: id}, cfg: cfg, domain: domain(cfg.Region, cfg.Zone)}
	var err error
	if a.attributes, err = parseAttributes(cfg.Attributes); err != nil {
		return nil, fmt.Errorf("agent attributes: %w", err)
	}
	if err := m.equip(a); err != nil {
		return nil, fmt.Errorf("agent resources: %w", err)
	}
	a.locate()
	m.agents = append(m.agents, a)
	m.agentByID[id] = a
	m.touch(a)
	m.allocateNow()
	return a, nil
}

func (a *agent) locate() {
	ip, err := netip.ParseAddr(a.cfg.Hostname)
	if err != nil {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	a.network = []mesos.NetworkInfo{{IPAddresses: []mesos.NetworkInfo_IPAddress{{IPAddress: new(ip.String())}}}}
	endpoint := cmp.Or(a.cfg.Endpoint, netip.AddrPortFrom(ip, 5051))
	host := endpoint.Addr().String()
	a.url = &mesos.URL{
		Scheme: "http", Path: new("/slave(1)"),
		Address: mesos.Address{Hostname: &host, IP: &host, Port: int32(endpoint.Port())},
	}
}

// equip gives the agent its resources and carves earlier reservations out of them.
func (m *Master) equip(a *agent) error {
	resources, err := parseResources(cmp.Or(a.cfg.Resources, DefaultResources))
	if err != nil {
		return err
	}
	if a.free, err = toPool(append(resources, a.cfg.Extra...), ""); err != nil {
		return err
	}
	a.hasGPUs = a.free.total("gpus") > 0
	if a.reserved, err = toPool(a.cfg.Reserved, ""); err != nil {
		return err
	}
	for _, p := range a.reserved {
		base := p.bare()
		for base.dynamic() {
			base = base.unreserved()
		}
		a.free.subtract(base)
		a.free.add(p)
		if p.volume() {
			m.addVolume(a, &p)
		}
	}
	return nil
}

// withAgent acts on an agent that may still come back.
func (m *Master) withAgent(id string, act func(*agent)) error {
	a := m.agentByID[id]
	if a == nil || a.state == Gone || a.state == Removed {
		return fmt.Errorf("there is no agent %q", id)
	}
	act(a)
	return nil
}

func (m *Master) setAgentState(a *agent, state AgentState) {
	if a.state == Recovering {
		m.recovering--
	}
	if state == Recovering {
		m.recovering++
	}
	a.state = state
}

// eachTask lets visit forget the task that it is given, or any other.
func (a *agent) eachTask(visit func(*task)) {
	for _, t := range slices.Clone(a.tasks) {
		if !t.forgotten {
			visit(t)
		}
	}
}
