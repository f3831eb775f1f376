package probe

import (
	"maps"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// duty is a token of this member's, with the checks that stand between it and its claim.
type duty struct {
	*state.Token
	// awaited is fixed when the token is first seen, so that a stream of new tasks cannot hold the claim up.
	awaited []*check
}

// readTokens must follow the services, so that the checks are those of the tokens' own view.
func (p *Prober) readTokens(now time.Time) {
	maps.DeleteFunc(p.tokens, func(generation uint64, _ *duty) bool { return p.view.Token(generation) == nil })
	for token := range p.view.Tokens() {
		if token.Member != p.config.Member || p.tokens[token.Generation] != nil {
			continue
		}
		d := &duty{Token: token}
		switch {
		case token.Stop:
			d.awaitDropped(p.flying)
		case token.RunID != "":
			d.awaitFirstProbes(p.services[token.RunID])
		default:
			for _, s := range p.services {
				if s.shard == token.Shard {
					d.awaitFirstProbes(s)
				}
			}
		}
		p.tokens[token.Generation] = d
		p.hurry(now)
	}
}

func (d *duty) awaitDropped(flying map[*check]struct{}) {
	for c := range flying {
		if c.dropped && c.of.shard == d.Shard && (d.RunID == "" || d.RunID == c.of.RunID) {
			d.awaited = append(d.awaited, c)
		}
	}
}

func (d *duty) awaitFirstProbes(s *service) {
	if s == nil {
		return
	}
	for _, i := range s.instances {
		d.awaited = append(d.awaited, i.health...)
		if i.readiness != nil {
			d.awaited = append(d.awaited, i.readiness)
		}
	}
}

// honoured reports whether each awaited check has had a probe, or has ended for good.
func (d *duty) honoured() bool {
	for ; len(d.awaited) > 0; d.awaited = d.awaited[1:] {
		if c := d.awaited[0]; c.dropped && c.cancel != nil || !c.dropped && !c.probed {
			return false
		}
	}
	d.awaited = nil
	return true
}

// claims returns the tokens that are honoured, and the shards whose verdicts
// the leader will take once it has them.
func (p *Prober) claims() (generations []uint64, heard [state.NumShards]bool) {
	heard = p.claimed
	for generation, d := range p.tokens {
		if !d.honoured() {
			continue
		}
		generations = append(generations, generation)
		if shard := p.view.Shard(d.Shard); shard != nil && shard.Generation == generation {
			heard[d.Shard] = true
		}
	}
	slices.Sort(generations)
	return generations, heard
}
