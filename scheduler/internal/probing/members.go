package probing

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	stalledBench = time.Minute
	// A member whose failing verdicts are overruled overruledLimit times in a row loses its shards for blindBench.
	overruledLimit  = 3
	blindBench      = 10 * time.Minute
	keptRevocations = 2 * state.NumShards
)

// member is one process of the group, as the leader sees it.
type member struct {
	Address string
	// Round is its counter, which last moved at Heard.
	Round uint64
	Heard state.Time
	// Benched is until when it gets no shards.
	Benched   state.Time
	Overruled int
}

func (a *Assignments) member(address string) *member {
	if at := slices.IndexFunc(a.Members, func(m member) bool { return m.Address == address }); at >= 0 {
		return &a.Members[at]
	}
	return nil
}

// HasRoster reports whether the leader has heard who the members are.
func (a *Assignments) HasRoster() bool { return a.Members != nil }

// SetRoster spreads the shards over these members and the leader.
func (a *Assignments) SetRoster(addresses []string) {
	addresses = append(slices.Clone(addresses), a.config.Member)
	slices.Sort(addresses)
	var members []member
	for _, address := range slices.Compact(addresses) {
		members = append(members, *cmp.Or(a.member(address), &member{Address: address, Heard: a.step.Now}))
	}
	first := !a.HasRoster()
	a.Members = members
	for _, token := range slices.Collect(a.step.State.Tokens()) {
		if first || a.member(token.Member) == nil {
			a.withdraw(token)
		}
	}
	a.assignShards(first)
}

// Hear notes a member's round counter, and reports whether it is on the roster.
func (a *Assignments) Hear(address string, round uint64) bool {
	m := a.member(address)
	if m != nil && round != m.Round {
		m.Round, m.Heard = round, a.step.Now
	}
	return m != nil
}

func (a *Assignments) responsive(m *member) bool {
	return a.step.Now < m.Heard.Add(a.config.TokenTimeout)
}

func (a *Assignments) eligible(m *member) bool { return a.responsive(m) && a.step.Now >= m.Benched }

// NextConfirmer returns a member that does not own the run's shard, or "" if there
// is none, and how long to wait for its opinion. It prefers another one than the
// last that was asked, and then one in good standing.
func (a *Assignments) NextConfirmer(run *spec.Run, last string) (string, time.Duration) {
	shard := a.shardOf(run.ID)
	if !a.config.ShareProbes || shard == nil {
		return "", 0
	}
	others := slices.DeleteFunc(slices.Clone(a.Members), func(m member) bool { return m.Address == shard.Member })
	if len(others) == 0 {
		return "", 0
	}
	merit := func(m member) (points int) {
		for _, good := range [...]bool{m.Address != last, a.responsive(&m), a.eligible(&m)} {
			if points *= 2; good {
				points++
			}
		}
		return points
	}
	best := slices.MaxFunc(others, func(x, y member) int {
		return cmp.Or(cmp.Compare(merit(x), merit(y)), strings.Compare(y.Address, x.Address))
	})
	return best.Address, a.config.TokenTimeout + probeTimeout(run)
}

// Judge notes whether a second member has overruled a failing verdict of the one that checks a run.
func (a *Assignments) Judge(runID string, overruled bool) {
	shard := a.shardOf(runID)
	if shard == nil {
		return
	}
	switch owner := a.member(shard.Member); {
	case owner == nil:
	case !overruled:
		owner.Overruled = 0
	case owner.Overruled+1 < overruledLimit:
		owner.Overruled++
	default:
		a.bench(owner, blindBench, "it cannot reach tasks that another member can")
	}
}

// Tick benches the members whose round counter has stalled or who let a token lapse.
func (a *Assignments) Tick() {
	if !a.HasRoster() {
		return
	}
	for i := range a.Members {
		if m := &a.Members[i]; !a.responsive(m) && a.step.Now >= m.Benched && slices.Contains(a.Owners, m.Address) {
			a.bench(m, stalledBench, "its round counter has stalled")
		}
	}
	for token := a.lapsedToken(); token != nil; token = a.lapsedToken() {
		a.bench(a.member(token.Member), stalledBench, "it did not claim its token in time")
	}
	a.assignShards(false)
}

// bench revokes a member's tokens and has its shards moved.
func (a *Assignments) bench(m *member, period time.Duration, why string) {
	m.Benched, m.Overruled = a.step.Now.Add(period), 0
	a.step.Notice(news.TokenRevoked, "", m.Address, why)
	revoke := func(token state.Token) { a.step.Put(&state.Revocation{Token: token, At: a.step.Now, Reason: why}) }
	for _, shard := range slices.Collect(a.step.State.Shards()) {
		if shard.Member == m.Address && shard.Claimed {
			revoke(state.Token{Term: a.config.Term, Generation: shard.Generation, Shard: shard.Number, Issuer: a.config.Member, Member: m.Address})
		}
	}
	for _, token := range slices.Collect(a.step.State.Tokens()) {
		if token.Member == m.Address {
			a.withdraw(token)
			revoke(*token)
		}
	}
	revocations := slices.Collect(a.step.State.Revocations())
	slices.SortStableFunc(revocations, func(x, y *state.Revocation) int { return cmp.Compare(x.At, y.At) })
	for _, revocation := range revocations[:max(0, len(revocations)-keptRevocations)] {
		a.step.Remove(revocation)
	}
	a.assignShards(false)
}
