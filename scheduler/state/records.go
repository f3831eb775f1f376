package state

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Framework is our identity toward Mesos.
type Framework struct {
	ID, Name, Role, User string
	// Takeover is set from an import until every task that Mesos reports under
	// this id is accounted for. Meanwhile no unknown task is killed unasked.
	Takeover bool
	// ClockLag is how far the times that the term ClockTerm stores are behind its leader's wall clock.
	ClockLag  time.Duration `json:",omitzero"`
	ClockTerm uint64        `json:",omitzero"`
	// Doubted is the latest version that the store had when it was last put back, or 0.
	// Definitions up to it may be out of date.
	Doubted spec.Version
	// Restores counts how often that has happened.
	Restores int `json:",omitzero"`
	// Lineage is nil until something has been launched.
	Lineage *Lineage
}

// Lineage has the latest terms that launched anything, oldest first.
type Lineage struct {
	Terms []Term
}

// Terms returns those of the lineage, if there is one.
func (f Framework) Terms() []Term {
	if f.Lineage == nil {
		return nil
	}
	return f.Lineage.Terms
}

// Term says which instance ids of one term the store has seen. See spec.InstanceBirth.
type Term struct {
	Seed, Until uint64
}

// Doubt begins a takeover of tasks that are newer than the view, whose Framework it returns.
func (v *View) Doubt() *Framework {
	framework := v.Framework()
	framework.Takeover, framework.Doubted = true, v.Group(spec.Root).Version
	framework.Restores++
	return &framework
}

// Group is a node of the tree of ids. Its apps, pods and subgroups are the records below its id.
type Group struct {
	ID string
	// Version is that of the last deployment that changed anything in or below the group.
	Version      spec.Version
	Dependencies []string
	EnforceRole  bool
}

// Definition is one version of an app or pod.
type Definition spec.Run

// Service is an app or pod through all its versions. It outlives deletion until
// its last instance and reservation are gone.
type Service struct {
	ID string
	// Spec is the version that the API shows; 0 once deleted.
	Spec spec.Version
	// Target is the version that is kept running. It lags behind Spec while a
	// deployment is at an earlier step, and is 0 if nothing should run.
	Target spec.Version
	// Deployment is the id of the deployment that has the service locked.
	Deployment string
	// Action is what that deployment is doing to the service now, and Since when.
	Action ActionKind
	Since  Time
	// Delay is the backoff that the next failure earns; 0 after a reset.
	// Nothing is launched before DelayedUntil.
	DelayMillis  int64
	DelayedUntil Time
	LastFailure  *Failure
	// RetainVolumes means that it was deleted as a side effect, and not by its own id.
	RetainVolumes bool
	// These are the same for the stable version, where it stands in for the target.
	StandInDelayMillis int64
	StandInsUntil      Time

	// Trial is nil unless the target's configuration has yet to prove itself.
	Trial *Trial
	// Interrupted means that its rollout was superseded, and stands still until the new deployment comes to it.
	Interrupted bool
	// Rescaled means that it was scaled to Count after the versions that it may fall back on were stored.
	// Until the lock ends, that count holds for a rollback, and for a target that lags behind.
	Rescaled bool
	Count    int
	// ScaledBy is the id of a deployment that waits for a new count, beside the one that has the lock.
	ScaledBy string

	// These are nil until there has been one.
	Evictions *Evictions
	Rebalance *Rebalance
}

// Failure describes a task that ended without being asked to. In a Trial, it may also be
// one that is unhealthy or never started, and Message then completes a sentence about it.
type Failure struct {
	TaskID, AgentID, Host, Message string
	State                          TaskState
	Version                        spec.Version
	At                             Time
	// AgentURL outlasts the Agent record, so that the task's logs can still be read.
	AgentURL string
}

// Agent is a machine that has instances of ours.
type Agent offers.Agent

// Shard is one part of the scheduler-run checks, and the member that runs it.
type Shard struct {
	Number int
	Member string
	// Generation is that of the token that gave the shard to Member.
	Generation uint64
	Claimed    bool
}

// Token is the receipt that a member owes for starting or stopping checks.
// Claiming it removes it.
type Token struct {
	Term uint64
	// Generation identifies the token, and rises across terms.
	Generation uint64
	Shard      int
	// RunID is empty if the token covers the whole shard.
	RunID          string
	Stop           bool
	Issuer, Member string
	Issued         Time
}

// Revocation is a token that its member did not honour.
type Revocation struct {
	Token  Token
	At     Time
	Reason string
}
