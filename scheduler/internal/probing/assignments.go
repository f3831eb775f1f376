// Package probing decides which member runs which health and readiness checks.
//
// Apps are hashed into shards, and shards are spread over the members. A member
// owes a token for each duty that it is given, and its verdicts count only once
// it has claimed that. The package does not judge instances.
package probing

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// leaderWeight is the leader's share of the shards against a standby's 1: a sixth of them in a group of three.
const leaderWeight = 0.4

// Config has the fields of scheduler.Config with the same names.
type Config struct {
	Member       string
	Term         uint64
	ShareProbes  bool
	TokenTimeout time.Duration
}

// Assignments owns the Shard, Token and Revocation records.
type Assignments struct {
	Memory
	config Config
	step   *step.Context
	// unclaimed counts the tokens of each app.
	unclaimed map[string]int
	changes   Changes
}

// Memory is what the leader has heard from the members. Only this package changes it.
type Memory struct {
	// Generation is that of the last token.
	Generation uint64
	// Members is sorted by address, and nil until the roster has come.
	Members []member `json:"Peers"`
	// Owners are the members that shards are spread over.
	Owners []string
}

// Changes is what the instances have to follow.
type Changes struct {
	// Runs have had a token claimed or withdrawn.
	Runs []string
	// Moved marks the shards that have gone from one member to another, and is nil if none has.
	Moved *[state.NumShards]bool
}

// New indexes the records.
func New(config Config, step *step.Context) *Assignments {
	a := &Assignments{config: config, step: step, unclaimed: map[string]int{}}
	for token := range step.State.Tokens() {
		a.unclaimed[token.RunID]++
	}
	return a
}

// TakeChanges returns the changes since the last call.
func (a *Assignments) TakeChanges() Changes {
	changes := a.changes
	a.changes = Changes{}
	return changes
}

// Owns reports whether a member's verdicts on an app or pod count.
func (a *Assignments) Owns(member, runID string) bool {
	shard := a.shardOf(runID)
	return shard != nil && shard.Member == member && shard.Claimed
}

func (a *Assignments) shardOf(runID string) *state.Shard {
	return a.step.State.Shard(state.ShardOf(runID))
}

// assignShards gives each shard to the member that it hashes to. A new term
// issues every token afresh; otherwise only shards with a new owner move.
func (a *Assignments) assignShards(newTerm bool) {
	var owners []string
	for i := range a.Members {
		if m := &a.Members[i]; a.config.ShareProbes && a.eligible(m) {
			owners = append(owners, m.Address)
		}
	}
	if len(owners) == 0 {
		owners = []string{a.config.Member}
	}
	changed := !slices.Equal(owners, a.Owners)
	a.Owners = owners
	for number := range state.NumShards {
		old := a.step.State.Shard(number)
		revoked := old == nil || !old.Claimed && a.step.State.Token(old.Generation) == nil
		if !newTerm && !changed && !revoked {
			continue
		}
		if owner := a.ownerOf(number); newTerm || revoked || old.Member != owner {
			a.moveShard(number, old, owner)
		}
	}
}

// ownerOf is weighted rendezvous hashing: a member that joins or leaves moves only its own share.
func (a *Assignments) ownerOf(shard int) (owner string) {
	best := math.Inf(1)
	for _, address := range a.Owners {
		sum := sha256.Sum256(append([]byte{byte(shard)}, address...))
		cost := -math.Log((float64(binary.BigEndian.Uint32(sum[:])) + 0.5) / (1 << 32))
		if address == a.config.Member {
			cost /= leaderWeight
		}
		if cost < best {
			best, owner = cost, address
		}
	}
	return owner
}

func (a *Assignments) moveShard(number int, old *state.Shard, owner string) {
	for _, token := range slices.Collect(a.step.State.Tokens()) {
		if token.Shard == number && (!token.Stop || token.Member == owner && token.RunID == "") {
			a.withdraw(token)
		}
	}
	if old != nil {
		a.Generation = max(a.Generation, old.Generation)
	}
	if old != nil && old.Member != owner {
		a.changes.Moved = cmp.Or(a.changes.Moved, new([state.NumShards]bool))
		a.changes.Moved[number] = true
		if m := a.member(old.Member); m != nil && a.responsive(m) {
			a.issue(state.Token{Shard: number, Member: old.Member, Stop: true})
		}
	}
	a.step.Put(&state.Shard{Number: number, Member: owner, Generation: a.issue(state.Token{Shard: number, Member: owner})})
}
