package wire

import (
	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Status is one member's cluster context.
type Status struct {
	election.Context
	Member string `json:"member"`
	// LeaderAddress is the leader's host:port, if one is known.
	LeaderAddress string `json:"leaderAddress,omitempty"`
	Version       string `json:"version"`
}

// Cluster is the leader's status, with what it knows of Mesos.
type Cluster struct {
	Status
	FrameworkID string `json:"frameworkId,omitempty"`
	Subscribed  bool   `json:"subscribed"`
	Master      string `json:"master,omitempty"`
	// MasterError says why there is no subscription, to a caller who may read the root.
	MasterError string `json:"masterError,omitempty"`
	Suppressed  bool   `json:"suppressed"`
	// HeldServices counts the apps and pods that are still in safe mode.
	HeldServices     int  `json:"heldServices"`
	Takeover         bool `json:"takeover"`
	AwaitingAdoption bool `json:"awaitingAdoption"`
	UnknownTasks     int  `json:"unknownTasks"`
	UnknownHeld      bool `json:"unknownHeld"`
	Apps             int  `json:"apps"`
	Pods             int  `json:"pods"`
	Deployments      int  `json:"deployments"`
	// Waiting counts the instances that wait for an offer.
	Waiting int `json:"waiting"`
	marathon.Counts
}

// Members lists each member's host:port, in order of succession.
type Members struct {
	Leader  string   `json:"leader,omitempty"`
	Members []string `json:"members"`
}

// Assignments says which member runs which health checks.
type Assignments struct {
	Shards []Shard `json:"shards"`
	// Tokens have not been claimed yet.
	Tokens  []Token      `json:"tokens"`
	Revoked []Revocation `json:"revoked"`
}

// Shard is a part of the scheduler-run checks.
type Shard struct {
	Shard      int    `json:"shard"`
	Member     string `json:"member"`
	Generation uint64 `json:"generation"`
	Claimed    bool   `json:"claimed"`
}

// Token is a receipt that Member owes. Action is "start" or "stop". App is empty for a whole shard.
type Token struct {
	Term       uint64     `json:"term"`
	Generation uint64     `json:"generation"`
	Shard      int        `json:"shard"`
	App        string     `json:"app,omitempty"`
	Action     string     `json:"action"`
	Issuer     string     `json:"issuer"`
	Member     string     `json:"member"`
	IssuedAt   state.Time `json:"issuedAt"`
}

// Revocation is a token that its member did not honour.
type Revocation struct {
	Token
	RevokedAt state.Time `json:"revokedAt"`
	Reason    string     `json:"reason"`
}

// UnknownTasks run under our framework id but are not on record. While Held,
// none is killed without an operator's word.
type UnknownTasks struct {
	Held  bool          `json:"held"`
	Tasks []UnknownTask `json:"tasks"`
}

// UnknownTask is one of [UnknownTasks].
type UnknownTask struct {
	ID      string     `json:"id"`
	AgentID string     `json:"agentId"`
	Since   state.Time `json:"since"`
}
