// Package model is a Mesos master and its agents as a plain value: calls and
// time go in, events come out.
//
// It has no goroutine, clock, I/O or global randomness, so the same inputs
// always give the same events. A Master is not safe for concurrent use; package
// mesostest puts it behind a lock and HTTP.
//
// It follows Mesos 1.12 as a scheduler sees it. It has no quotas, weights,
// revocable or shared resources, or resource providers, and roles take turns
// at an agent instead of being sorted by dominant share.
package model

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Config holds the master's settings. The zero value works.
type Config struct {
	// Seed decides every id.
	Seed uint64
	// Start is the time until the first Advance. Default: the Unix epoch.
	Start time.Time
	// AllocationInterval spaces the rounds of offers. SUBSCRIBE, REVIVE and a
	// new agent start a round at once. Default 10 ms; a real master's is 1 s.
	AllocationInterval time.Duration
	// HeartbeatInterval defaults to 15 s.
	HeartbeatInterval time.Duration
	// ResendInterval is the wait before an unacknowledged update is sent again.
	// It doubles each time, up to ten minutes. Default 10 s.
	ResendInterval time.Duration
	// OfferTimeout rescinds offers left unanswered for this long. Zero: never.
	OfferTimeout time.Duration
	// PingTimeout is how long a Cut goes unnoticed. Default 75 s.
	PingTimeout time.Duration
	// ReregisterTimeout is how long a new master waits for an agent before it
	// calls it unreachable. Default ten minutes.
	ReregisterTimeout time.Duration
	// Region and Zone are the master's fault domain. Agents of another region
	// are offered only to REGION_AWARE frameworks.
	Region, Zone string
	// ForbiddenRoles and ForbiddenUsers stand in for ACLs.
	ForbiddenRoles, ForbiddenUsers []string
	// Policy is whatever else is refused.
	Policy Policy
	// Behave decides what each task does on a simulated agent. Nil: tasks start
	// at once, pass their checks and run until they are killed.
	Behave func(*mesos.TaskInfo) Behaviour
	// ForgetTaskInfo leaves Task.Info nil, which saves most of a task's memory.
	ForgetTaskInfo bool
}

// Output is one thing that the master does to a subscription.
type Output struct {
	Stream string
	// Event is nil when the stream ends. It shares memory with the master and
	// with other events, and must not be changed.
	Event *scheduler.Event
	// Broken says that the stream ended with the master's death, and so
	// without HTTP's final chunk.
	Broken bool
}

// Master is one cluster. Failover replaces the process that leads it.
type Master struct {
	cfg    Config
	random *rand.Rand
	now    int64 // Unix nanoseconds
	timers timers
	out    []Output

	id      string
	address *mesos.Address

	agents     []*agent // in the order added; never shrinks
	agentByID  map[string]*agent
	recovering int // agents that this master still waits for

	frameworks    []*framework // in the order first seen; never shrinks
	frameworkByID map[string]*framework

	offers     map[string]*offer
	offerCount uint64
	changed    []*agent // those that the next allocation looks at
	allocation timer

	volumeCount uint64
	stats       Stats
	ended       recent[Task]
	refusals    recent[string]
}

// New returns a master with no agents.
func New(cfg Config) *Master {
	cfg.AllocationInterval = cmp.Or(cfg.AllocationInterval, 10*time.Millisecond)
	cfg.HeartbeatInterval = cmp.Or(cfg.HeartbeatInterval, 15*time.Second)
	cfg.ResendInterval = cmp.Or(cfg.ResendInterval, 10*time.Second)
	cfg.PingTimeout = cmp.Or(cfg.PingTimeout, 75*time.Second)
	cfg.ReregisterTimeout = cmp.Or(cfg.ReregisterTimeout, 10*time.Minute)
	m := &Master{
		cfg:           cfg,
		random:        rand.New(rand.NewPCG(cfg.Seed, 0)),
		agentByID:     map[string]*agent{},
		frameworkByID: map[string]*framework{},
		offers:        map[string]*offer{},
	}
	if !cfg.Start.IsZero() {
		m.now = cfg.Start.UnixNano()
	}
	m.id = m.newUUID().String()
	m.SetAddress("127.0.0.1", 5050)
	return m
}

// SetAddress sets the address that SUBSCRIBED events give for the master.
func (m *Master) SetAddress(ip string, port int) {
	m.address = &mesos.Address{Hostname: &ip, IP: &ip, Port: int32(port)}
}

// SetBehave replaces Config.Behave for tasks launched from now on.
func (m *Master) SetBehave(behave func(*mesos.TaskInfo) Behaviour) { m.cfg.Behave = behave }

// Now is the time of the last Advance. Every other method acts at this time.
func (m *Master) Now() time.Time { return time.Unix(0, m.now) }

// Advance moves time forward and does, in order, whatever falls due. Time never
// goes back.
func (m *Master) Advance(now time.Time) {
	until := max(now.UnixNano(), m.now)
	for len(m.timers.queue) > 0 && m.timers.queue[0].at <= until {
		t := m.timers.queue[0]
		m.now = t.at
		fire := t.fire
		m.stop(t)
		fire()
	}
	m.now = until
}

// Next is the earliest time at which Advance has work. It can be Now.
func (m *Master) Next() (time.Time, bool) {
	if len(m.timers.queue) == 0 {
		return time.Time{}, false
	}
	return time.Unix(0, m.timers.queue[0].at), true
}

// Outputs appends to buf, in order, what the master has sent since the last
// call to Outputs.
func (m *Master) Outputs(buf []Output) []Output {
	buf = append(buf, m.out...)
	clear(m.out)
	m.out = m.out[:0]
	return buf
}

// Inject sends an event of the caller's making to every subscribed framework.
// The master's own state does not change.
func (m *Master) Inject(event *scheduler.Event) {
	for _, f := range m.frameworks {
		m.send(f, event)
	}
}

// Failover kills the master and starts another. Streams break, offers and
// filters are void, and removed frameworks are forgotten. Each agent
// re-registers after the time that reregister gives for it; nil means at once.
// Until then the new master says nothing about the agent's tasks.
func (m *Master) Failover(reregister func(agentID string) time.Duration) {
	m.id = m.newUUID().String()
	m.stats.Failovers++
	for _, f := range m.frameworks {
		if f.stream != "" {
			m.out = append(m.out, Output{Stream: f.stream, Broken: true})
			m.detach(f)
		}
		// A new master starts no failover timer for a framework that it has
		// only heard of from agents.
		m.stop(&f.expiry)
		if f.removed && m.frameworkByID[f.id.Value] == f {
			delete(m.frameworkByID, f.id.Value)
		}
	}
	for _, a := range m.agents {
		if a.state != Registered && a.state != Recovering {
			continue
		}
		var wait time.Duration
		if reregister != nil {
			wait = reregister(a.id.Value)
		}
		m.awaitReregistration(a, wait)
	}
}

func (m *Master) send(f *framework, event *scheduler.Event) {
	if f.stream != "" {
		m.out = append(m.out, Output{Stream: f.stream, Event: event})
	}
}

func (m *Master) newUUID() (id uuid.UUID) {
	binary.LittleEndian.PutUint64(id[:8], m.random.Uint64())
	binary.LittleEndian.PutUint64(id[8:], m.random.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	return id
}

func (m *Master) info() *mesos.MasterInfo {
	return &mesos.MasterInfo{
		ID:       m.id,
		Port:     new(uint32(m.address.Port)),
		Hostname: m.address.Hostname,
		Version:  new(Version),
		Address:  m.address,
		Domain:   domain(m.cfg.Region, m.cfg.Zone),
		Capabilities: []mesos.MasterInfo_Capability{
			{Type: mesos.MasterInfo_Capability_AGENT_UPDATE},
			{Type: mesos.MasterInfo_Capability_AGENT_DRAINING},
		},
	}
}

// Version is the release of Mesos that the model follows.
const Version = "1.12.0"

func domain(region, zone string) *mesos.DomainInfo {
	if region == "" {
		return nil
	}
	return &mesos.DomainInfo{FaultDomain: &mesos.DomainInfo_FaultDomain{
		Region: mesos.DomainInfo_FaultDomain_RegionInfo{Name: region},
		Zone:   mesos.DomainInfo_FaultDomain_ZoneInfo{Name: zone},
	}}
}
