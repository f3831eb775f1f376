package probing

import (
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (a *Assignments) issue(token state.Token) uint64 {
	// Claimed tokens leave no trace, so the clock is what keeps a late claim from an earlier term from matching.
	a.Generation = max(a.Generation+1, uint64(a.step.Now)*1000)
	token.Term, token.Generation, token.Issuer, token.Issued = a.config.Term, a.Generation, a.config.Member, a.step.Now
	a.step.Put(&token)
	a.unclaimed[token.RunID]++
	return token.Generation
}

// Start asks the owner of a run's shard to begin its checks.
func (a *Assignments) Start(run *spec.Run) { a.issueFor(run, false) }

// Stop asks the owner of a run's shard to end its checks.
func (a *Assignments) Stop(run *spec.Run) { a.issueFor(run, true) }

func (a *Assignments) issueFor(run *spec.Run, stop bool) {
	if a.unclaimed[run.ID] > 0 {
		for _, token := range slices.Collect(a.step.State.Tokens()) {
			if token.RunID == run.ID && !token.Stop {
				a.withdraw(token)
			}
		}
	}
	if shard := a.shardOf(run.ID); shard != nil && Probed(run) {
		a.issue(state.Token{Shard: shard.Number, RunID: run.ID, Member: shard.Member, Stop: stop})
	}
}

func (a *Assignments) withdraw(token *state.Token) {
	a.step.Remove(token)
	a.Generation = max(a.Generation, token.Generation)
	if a.unclaimed[token.RunID]--; a.unclaimed[token.RunID] == 0 {
		delete(a.unclaimed, token.RunID)
	}
	if token.RunID != "" {
		a.changes.Runs = append(a.changes.Runs, token.RunID)
	}
}

// Claim takes the tokens that a member has honoured, and reports whether any was for a whole shard.
func (a *Assignments) Claim(member string, generations []uint64) (shards bool) {
	for _, generation := range generations {
		token := a.step.State.Token(generation)
		if token == nil || token.Member != member {
			continue
		}
		a.withdraw(token)
		if shard := a.step.State.Shard(token.Shard); shard != nil && shard.Generation == generation {
			a.step.Put(&state.Shard{Number: shard.Number, Member: member, Generation: generation, Claimed: true})
			shards = true
		}
	}
	return shards
}

// Trusted reports whether somebody has taken on a service's checks, so that
// their verdicts are current. The target is nil if nothing should run.
func (a *Assignments) Trusted(runID string, target *spec.Run) bool {
	if a.unclaimed[runID] > 0 {
		return false
	}
	if target == nil || !Probed(target) {
		return true
	}
	shard := a.shardOf(runID)
	return shard == nil || shard.Claimed
}

// Probed reports whether members run any of a run's checks.
func Probed(run *spec.Run) bool { return len(run.Probes) > 0 || run.Readiness != nil }

// probeTimeout is the longest that one round of a run's checks can take.
func probeTimeout(run *spec.Run) time.Duration {
	seconds := 0
	for _, check := range run.Probes {
		seconds = max(seconds, check.TimeoutSeconds)
	}
	if run.Readiness != nil {
		seconds = max(seconds, run.Readiness.TimeoutSeconds)
	}
	return time.Duration(seconds) * time.Second
}

func (a *Assignments) lapsedToken() *state.Token {
	var slowest *[state.NumShards]time.Duration
	for token := range a.step.State.Tokens() {
		deadline := token.Issued.Add(a.config.TokenTimeout)
		if a.step.Now < deadline {
			break
		}
		if slowest == nil {
			slowest = a.slowestProbes()
		}
		if token.Stop || a.step.Now >= deadline.Add(slowest[token.Shard%state.NumShards]) {
			return token
		}
	}
	return nil
}

// slowestProbes returns the longest probeTimeout in each shard.
func (a *Assignments) slowestProbes() *[state.NumShards]time.Duration {
	var slowest [state.NumShards]time.Duration
	for s := range a.step.State.Services(spec.Root) {
		if target := a.step.State.RunAt(s.ID, s.Target); target != nil {
			slowest[state.ShardOf(s.ID)] = max(slowest[state.ShardOf(s.ID)], probeTimeout(target))
		}
	}
	return &slowest
}
