package probe

import (
	"maps"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// heldToken is a token of this member's, with the checks that stand between it and its claim.
type heldToken struct {
	*state.Token
	// awaited is fixed when the token is first seen, so that a stream of new tasks cannot hold the claim up.
	awaited []*check
}

// readTokens must follow the services, so that the checks are those of the tokens' own view.
func (p *Prober) readTokens(now time.Time) {
	maps.DeleteFunc(p.tokens, func(generation uint64, _ *heldToken) bool { return p.view.Token(generation) == nil })
	for token := range p.view.Tokens() {
		if token.Member != p.config.Member || p.tokens[token.Generation] != nil {
			continue
		}
		held := &heldToken{Token: token}
		switch {
		case token.Stop:
			held.awaitDropped(p.inFlight)
		case token.RunID != "":
			held.awaitFirstProbes(p.services[token.RunID])
		default:
			for _, s := range p.services {
				if s.shard == token.Shard {
					held.awaitFirstProbes(s)
				}
			}
		}
		p.tokens[token.Generation] = held
		p.reportEarly(now)
	}
}

func (held *heldToken) awaitDropped(inFlight map[*check]struct{}) {
	for c := range inFlight {
		if c.dropped && c.of.shard == held.Shard && (held.RunID == "" || held.RunID == c.of.RunID) {
			held.awaited = append(held.awaited, c)
		}
	}
}

func (held *heldToken) awaitFirstProbes(s *service) {
	if s == nil {
		return
	}
	for _, i := range s.instances {
		held.awaited = append(held.awaited, i.health...)
		if i.readiness != nil {
			held.awaited = append(held.awaited, i.readiness)
		}
	}
}

// honoured reports whether each awaited check has had a probe, or has ended for good. One that
// is kept waiting is excused, or an app with too many slow probes would cost the member its shards.
func (held *heldToken) honoured() bool {
	for ; len(held.awaited) > 0; held.awaited = held.awaited[1:] {
		if c := held.awaited[0]; c.dropped && c.cancel != nil || !c.dropped && !c.probed && !c.keptWaiting() {
			return false
		}
	}
	held.awaited = nil
	return true
}

// claims returns the tokens that are honoured, and the shards whose verdicts
// the leader will take once it has them.
func (p *Prober) claims() (generations []uint64, believed [state.NumShards]bool) {
	believed = p.claimed
	for generation, held := range p.tokens {
		if !held.honoured() {
			continue
		}
		generations = append(generations, generation)
		if shard := p.view.Shard(held.Shard); shard != nil && shard.Generation == generation {
			believed[held.Shard] = true
		}
	}
	slices.Sort(generations)
	return generations, believed
}
