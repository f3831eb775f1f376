package scheduler

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Config is all that the core knows besides its state and its inputs. Start from
// [DefaultConfig]. It holds no credentials, and survives a round trip through JSON.
type Config struct {
	// Member is this process's host:port, and Term the number of its term.
	Member string
	Term   uint64
	// Seed must be random, and new for each term. It keeps ids unique between leaders.
	Seed uint64

	// FrameworkName and User apply to a new framework; a stored one keeps its own
	// unless Rename is set. Role is the role of apps that name none.
	FrameworkName, User, Role string
	Rename                    bool
	Principal                 string
	Hostname, WebUI           string
	FailoverTimeout           time.Duration
	Checkpoint                bool
	// GPUs asks for offers from agents that have them.
	GPUs bool
	// ShareGPUHosts lets work that needs no GPU run on agents that have some.
	ShareGPUHosts bool
	// OfferConstraints lets the master filter offers by the waiting apps' constraints.
	OfferConstraints bool
	// OperatorAttributes are those that offer operators set, which the master cannot filter by.
	OperatorAttributes []string `json:",omitzero"`
	// OwnOperators says that there are offer operators besides the built-in ones.
	OwnOperators bool `json:",omitzero"`
	// KeepOffers turns SUPPRESS off.
	KeepOffers bool

	AcceptPolicy spec.AcceptPolicy
	// Fair serves repairs before growth, keeps freed room for its successor, lets constraints count
	// on agents that are not on offer and on other versions, and lets a reservation be resized.
	Fair bool `json:",omitzero"`
	// EvictionsPerMinute bounds the evictions in the whole cluster. With 0 there are none.
	EvictionsPerMinute int `json:",omitzero"`
	// MaxPerOffer limits the instances launched on one offer; 0 is no limit.
	MaxPerOffer           int
	EnvPrefix, BridgeName string
	// LabelTasks gives each task the label ConfigLabel.
	LabelTasks bool `json:",omitzero"`
	// NoSecretResolver makes an app wait for a secret that is not set, where its source would go to the agent's resolver.
	NoSecretResolver bool `json:",omitzero"`
	// MinServicePort and MaxServicePort bound the service ports that are assigned.
	MinServicePort, MaxServicePort int
	// MaxVersions is how many versions of an app or pod are kept, besides those in use, and as many scalings.
	MaxVersions int
	// Defaults apply where a definition has no ekiden.* label of its own.
	Defaults spec.Defaults `json:",omitzero"`
	// MaxDeployments limits those in progress; 0 is no limit.
	MaxDeployments int
	// EnforceNewGroups turns enforceRole on for top-level groups that are created implicitly.
	EnforceNewGroups bool

	// DeclineFor is the filter on unused resources. MinRevive spaces REVIVE calls
	// for a role that is not suppressed.
	DeclineFor, MinRevive time.Duration
	// ConfirmLaunch is how long a launch may stay silent before Mesos is asked
	// about it, and LaunchTimeout how long it may take to run before it is killed.
	ConfirmLaunch, LaunchTimeout time.Duration
	// ReservationTimeout is how long a reservation that was never seen is waited for.
	ReservationTimeout time.Duration
	// VolumeRetention is how long the volumes of a service that was not deleted by its own id
	// are kept. With 0 they are destroyed at once, a scale-up takes suspended ones by index,
	// and new constraints may rule out the machines that have them.
	VolumeRetention time.Duration `json:",omitzero"`
	// KillRetry is the longest pause between KILL calls for one task.
	KillRetry time.Duration
	// StopMargin is how long after its grace period a Docker task that is stopping gets KILL again. With 0 it does not wait.
	StopMargin        time.Duration `json:",omitzero"`
	ReconcileInterval time.Duration
	// KeepInstances relaunches a pod, and an instance that a user has killed, under the same id once
	// its tasks have ended. A wipe then hides the instance at once, and its successor gets a new id.
	KeepInstances bool `json:",omitzero"`
	// LeaveGoneAgents gives up a reservation whose agent is marked gone, if no offer shows it within ReservationTimeout.
	LeaveGoneAgents bool `json:",omitzero"`
	// KeepEndings stores how each app's latest tasks ended.
	KeepEndings bool `json:",omitzero"`
	// KnownTerms is for how many terms the store keeps which instances they launched. With 0 the
	// store is never doubted: any task without a record is one that it has given up on.
	KnownTerms int `json:",omitzero"`
	// SafeModeTimeout must outlast the master's agent_reregister_timeout.
	SafeModeTimeout time.Duration
	// Maintenance moves instances off an agent, starting MaintenanceLead before its window.
	Maintenance     bool
	MaintenanceLead time.Duration
	// HealthKillPercent of an app's instances, and at least one, may be killed as
	// unhealthy in a minute without a healthy successor.
	HealthKillPercent int
	// ShareProbes spreads the scheduler-run checks over all members.
	ShareProbes bool
	// TokenTimeout is how long a member may take to claim a token, on top of its
	// probes' timeouts, or to raise its round counter.
	TokenTimeout time.Duration
	// StallAfter is how long a deployment waits for one thing before a notice says so.
	StallAfter time.Duration
}

// DefaultConfig returns the defaults, which lack Member, Term and Seed.
func DefaultConfig() Config {
	return Config{
		FrameworkName:      "marathon",
		Role:               spec.Unreserved,
		FailoverTimeout:    10 * 365 * 24 * time.Hour,
		Checkpoint:         true,
		BridgeName:         "mesos-bridge",
		Fair:               true,
		EvictionsPerMinute: 30,
		LabelTasks:         true,
		MinServicePort:     10000,
		MaxServicePort:     20000,
		Defaults:           spec.SafeDefaults(),
		MaxVersions:        50,
		DeclineFor:         2 * time.Minute,
		MinRevive:          time.Second,
		ConfirmLaunch:      15 * time.Second,
		LaunchTimeout:      5 * time.Minute,
		ReservationTimeout: 20 * time.Second,
		VolumeRetention:    7 * 24 * time.Hour,
		KillRetry:          30 * time.Second,
		StopMargin:         30 * time.Second,
		ReconcileInterval:  10 * time.Minute,
		KeepInstances:      true,
		LeaveGoneAgents:    true,
		KeepEndings:        true,
		KnownTerms:         16,
		SafeModeTimeout:    15 * time.Minute,
		Maintenance:        true,
		MaintenanceLead:    15 * time.Minute,
		HealthKillPercent:  10,
		ShareProbes:        true,
		TokenTimeout:       10 * time.Second,
		StallAfter:         time.Minute,
	}
}
