package wire

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// AgentState says whether an agent takes work.
type AgentState string

// The states. The first that applies is given.
const (
	AgentUnreachable AgentState = "unreachable" // the master does not list it
	AgentInactive    AgentState = "inactive"    // disconnected, or deactivated at the master
	AgentDraining    AgentState = "draining"
	AgentDrained     AgentState = "drained" // nothing is left that will leave by itself
	AgentActive      AgentState = "active"
)

// Resources are in cores, MiB and numbers of devices.
type Resources struct {
	CPUs float64 `json:"cpus"`
	Mem  float64 `json:"mem"`
	Disk float64 `json:"disk"`
	GPUs float64 `json:"gpus"`
}

// Agent is a line in the list of agents. ID is absent for a drained host that has no agent.
type Agent struct {
	ID         string            `json:"id,omitempty"`
	Host       string            `json:"host"`
	State      AgentState        `json:"state"`
	Attributes map[string]string `json:"attributes,omitempty"`
	// Free is what no framework's tasks use, reserved or not.
	Total Resources `json:"total"`
	Free  Resources `json:"free"`
	// Instances counts ours that have not ended or have volumes there.
	Instances int    `json:"instances"`
	Drain     *Drain `json:"drain,omitempty"`
}

// Drain is the order to empty a host.
type Drain struct {
	Since  state.Time `json:"since"`
	Author string     `json:"author,omitempty"`
}

// Agents is a page of agents. The sums are over all that match, and count as free only what active agents have.
type Agents struct {
	Page[Agent]
	Capacity Resources `json:"capacity"`
	Free     Resources `json:"free"`
	// MasterError is set if the master did not answer. The list then has only what the records tell, without states or resources.
	MasterError string `json:"masterError,omitempty"`
}

// Host is a machine's agents, of which there is usually one, and our instances on them.
type Host struct {
	Host      string   `json:"host"`
	Agents    []Agent  `json:"agents"`
	Drain     *Drain   `json:"drain,omitempty"`
	Instances []Tenant `json:"instances"`
	// MasterError is as in Agents.
	MasterError string `json:"masterError,omitempty"`
}

// Tenant is an instance on a host. Tie is absent if a drain moves it.
type Tenant struct {
	Instance
	Tie Tie `json:"tie,omitempty"`
	// Alive is false if only its volumes are left.
	Alive bool `json:"alive"`
}

// Tie is what keeps an instance on its host.
type Tie string

// The ties.
const (
	TiedAsDaemon Tie = "daemon"
	TiedByVolume Tie = "volume"
	TiedAsJob    Tie = "job" // until it has ended
)

// Usage is what apps and pods use, or the instances of one.
type Usage struct {
	Items []Use `json:"items"`
	// Unmeasured counts the running instances that their agents gave no figures for, and Cause is the reason for one of them.
	Unmeasured int    `json:"unmeasured"`
	Cause      string `json:"cause,omitempty"`
}

// Use sums up the instances that were measured. Index and Host are set for a single one.
type Use struct {
	ID        string `json:"id"`
	Index     *int   `json:"index,omitempty"`
	Host      string `json:"host,omitempty"`
	Instances int    `json:"instances"`
	// These are in cores and MiB.
	CPUs          float64 `json:"cpus"`
	RequestedCPUs float64 `json:"requestedCpus"`
	Mem           float64 `json:"mem"`
	RequestedMem  float64 `json:"requestedMem"`
}
