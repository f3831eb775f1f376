package scheduler

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// leaderWeight is the leader's share of the shards against a standby's 1: a sixth of them in a group of three.
	leaderWeight    = 0.4
	stalledBench    = time.Minute
	keptRevocations = 2 * state.NumShards
)

// peer is a member of the group, as the leader sees it.
type peer struct {
	Address string
	// Round is its counter, which last moved at Heard.
	Round uint64
	Heard state.Time
	// Benched is until when it gets no shards.
	Benched   state.Time
	Overruled int
}

func (c *Core) peer(address string) *peer {
	if at := slices.IndexFunc(c.mem.Peers, func(p peer) bool { return p.Address == address }); at >= 0 {
		return &c.mem.Peers[at]
	}
	return nil
}

func (in Members) handle(c *Core) {
	addresses := append(slices.Clone(in.Addresses), c.config.Member)
	slices.Sort(addresses)
	var peers []peer
	for _, address := range slices.Compact(addresses) {
		peers = append(peers, *cmp.Or(c.peer(address), &peer{Address: address, Heard: c.mem.Now}))
	}
	first := c.mem.Peers == nil
	c.mem.Peers = peers
	for _, token := range slices.Collect(c.state.Tokens()) {
		if first || c.peer(token.Member) == nil {
			c.withdraw(token)
		}
	}
	c.assignShards(first)
}

func (c *Core) responsive(p *peer) bool { return c.mem.Now < p.Heard.Add(c.config.TokenTimeout) }
func (c *Core) eligible(p *peer) bool   { return c.responsive(p) && c.mem.Now >= p.Benched }

// assignShards gives each shard to the member that it hashes to. A new term
// issues every token afresh; otherwise only shards with a new owner move.
func (c *Core) assignShards(newTerm bool) {
	var owners []string
	for i := range c.mem.Peers {
		if p := &c.mem.Peers[i]; c.config.ShareProbes && c.eligible(p) {
			owners = append(owners, p.Address)
		}
	}
	if len(owners) == 0 {
		owners = []string{c.config.Member}
	}
	changed := !slices.Equal(owners, c.mem.Owners)
	c.mem.Owners = owners
	var moved [state.NumShards]bool
	for number := range state.NumShards {
		old := c.state.Shard(number)
		revoked := old == nil || !old.Claimed && c.state.Token(old.Generation) == nil
		if !newTerm && !changed && !revoked {
			continue
		}
		if owner := c.ownerOf(number); newTerm || revoked || old.Member != owner {
			moved[number] = old != nil && old.Member != owner
			c.moveShard(number, old, owner)
		}
	}
	if slices.Contains(moved[:], true) {
		c.forgetDoubts(&moved)
	}
}

// ownerOf is weighted rendezvous hashing: a member that joins or leaves moves only its own share.
func (c *Core) ownerOf(shard int) (owner string) {
	best := math.Inf(1)
	for _, address := range c.mem.Owners {
		sum := sha256.Sum256(append([]byte{byte(shard)}, address...))
		cost := -math.Log((float64(binary.BigEndian.Uint32(sum[:])) + 0.5) / (1 << 32))
		if address == c.config.Member {
			cost /= leaderWeight
		}
		if cost < best {
			best, owner = cost, address
		}
	}
	return owner
}

func (c *Core) moveShard(number int, old *state.Shard, owner string) {
	for _, token := range slices.Collect(c.state.Tokens()) {
		if token.Shard == number && (!token.Stop || token.Member == owner && token.RunID == "") {
			c.withdraw(token)
		}
	}
	if old != nil {
		c.mem.Generation = max(c.mem.Generation, old.Generation)
		if p := c.peer(old.Member); p != nil && old.Member != owner && c.responsive(p) {
			c.issue(state.Token{Shard: number, Member: old.Member, Stop: true})
		}
	}
	c.put(&state.Shard{Number: number, Member: owner, Generation: c.issue(state.Token{Shard: number, Member: owner})})
}

func (c *Core) issue(token state.Token) uint64 {
	// Claimed tokens leave no trace, so the clock is what keeps a late claim from an earlier term from matching.
	c.mem.Generation = max(c.mem.Generation+1, uint64(c.mem.Now)*1000)
	token.Term, token.Generation, token.Issuer, token.Issued = c.config.Term, c.mem.Generation, c.config.Member, c.mem.Now
	c.put(&token)
	c.tokens[token.RunID]++
	return token.Generation
}

// issueFor asks the owner of a run's shard to start or stop its checks.
func (c *Core) issueFor(run *spec.Run, stop bool) {
	shard := c.state.Shard(state.ShardOf(run.ID))
	if c.tokens[run.ID] > 0 {
		for _, token := range slices.Collect(c.state.Tokens()) {
			if token.RunID == run.ID && !token.Stop {
				c.withdraw(token)
			}
		}
	}
	if shard != nil && probed(run) {
		c.issue(state.Token{Shard: shard.Number, RunID: run.ID, Member: shard.Member, Stop: stop})
	}
}

func (c *Core) withdraw(token *state.Token) {
	c.remove(token)
	c.mem.Generation = max(c.mem.Generation, token.Generation)
	if c.tokens[token.RunID]--; c.tokens[token.RunID] == 0 {
		delete(c.tokens, token.RunID)
	}
	if s := c.services[token.RunID]; s != nil {
		c.touch(s)
	}
}

func (c *Core) claim(member string, generations []uint64) {
	shards := false
	for _, generation := range generations {
		token := c.state.Token(generation)
		if token == nil || token.Member != member {
			continue
		}
		c.withdraw(token)
		if shard := c.state.Shard(token.Shard); shard != nil && shard.Generation == generation {
			c.put(&state.Shard{Number: shard.Number, Member: member, Generation: generation, Claimed: true})
			shards = true
		}
	}
	if shards {
		c.touchSteps()
	}
}

func probed(run *spec.Run) bool { return len(run.Probes) > 0 || run.Readiness != nil }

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

func (c *Core) owns(member string, m *member) bool {
	shard := c.state.Shard(state.ShardOf(m.RunID))
	return shard != nil && shard.Member == member && shard.Claimed
}

// trusted reports whether somebody has taken on the service's checks, so that their verdicts are current.
func (c *Core) trusted(s *service) bool {
	if c.tokens[s.ID] > 0 {
		return false
	}
	if s.target == nil || !probed(s.target) {
		return true
	}
	shard := c.state.Shard(state.ShardOf(s.ID))
	return shard == nil || shard.Claimed
}

// nextConfirmer returns the member after the present Confirmer that does not own
// the instance's shard, preferring those in good standing, or "" if there is none.
func (c *Core) nextConfirmer(m *member) string {
	shard := c.state.Shard(state.ShardOf(m.RunID))
	if !c.config.ShareProbes || shard == nil {
		return ""
	}
	others := slices.DeleteFunc(slices.Clone(c.mem.Peers), func(p peer) bool { return p.Address == shard.Member })
	if len(others) == 0 {
		return ""
	}
	merit := func(p peer) int {
		return 4*count(p.Address != m.Confirmer) + 2*count(c.responsive(&p)) + count(c.eligible(&p))
	}
	return slices.MaxFunc(others, func(a, b peer) int {
		return cmp.Or(cmp.Compare(merit(a), merit(b)), strings.Compare(b.Address, a.Address))
	}).Address
}

// watchMembers benches those whose round counter has stalled or who let a token lapse.
func (c *Core) watchMembers() {
	if c.mem.Peers == nil {
		return
	}
	for i := range c.mem.Peers {
		if p := &c.mem.Peers[i]; !c.responsive(p) && c.mem.Now >= p.Benched && slices.Contains(c.mem.Owners, p.Address) {
			c.bench(p, stalledBench, "its round counter has stalled")
		}
	}
	for token := c.lapsedToken(); token != nil; token = c.lapsedToken() {
		c.bench(c.peer(token.Member), stalledBench, "it did not claim its token in time")
	}
	c.assignShards(false)
}

func (c *Core) lapsedToken() *state.Token {
	var slowest *[state.NumShards]time.Duration
	for token := range c.state.Tokens() {
		deadline := token.Issued.Add(c.config.TokenTimeout)
		if c.mem.Now < deadline {
			break
		}
		if slowest == nil {
			slowest = new([state.NumShards]time.Duration)
			for id, s := range c.services {
				if s.target != nil {
					slowest[state.ShardOf(id)] = max(slowest[state.ShardOf(id)], probeTimeout(s.target))
				}
			}
		}
		if token.Stop || c.mem.Now >= deadline.Add(slowest[token.Shard%state.NumShards]) {
			return token
		}
	}
	return nil
}

// bench revokes a member's tokens and has its shards moved.
func (c *Core) bench(p *peer, period time.Duration, why string) {
	p.Benched, p.Overruled = c.mem.Now.Add(period), 0
	c.notice(TokenRevoked, "", p.Address, why)
	revoke := func(token state.Token) { c.put(&state.Revocation{Token: token, At: c.mem.Now, Reason: why}) }
	for _, shard := range slices.Collect(c.state.Shards()) {
		if shard.Member == p.Address && shard.Claimed {
			revoke(state.Token{Term: c.config.Term, Generation: shard.Generation, Shard: shard.Number, Issuer: c.config.Member, Member: p.Address})
		}
	}
	for _, token := range slices.Collect(c.state.Tokens()) {
		if token.Member == p.Address {
			c.withdraw(token)
			revoke(*token)
		}
	}
	revocations := slices.Collect(c.state.Revocations())
	slices.SortStableFunc(revocations, func(a, b *state.Revocation) int { return cmp.Compare(a.At, b.At) })
	for _, revocation := range revocations[:max(0, len(revocations)-keptRevocations)] {
		c.remove(revocation)
	}
	c.assignShards(false)
}
