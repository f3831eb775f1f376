package change

import (
	"context"
	"slices"
	"sync"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// precedence keeps a change that is slow to work out from losing every race to quick
// ones. Once it has lost, it claims what it read, and writes to that wait until it is
// through. A claim waits only for older ones, so none waits for ever.
type precedence struct {
	mu sync.Mutex
	// claims are in the order of their age.
	claims []*claim
}

type claim struct {
	// ids belongs to the mutex.
	ids      map[string]bool
	released chan struct{}
}

// claim makes own, or a new claim if that is nil, cover what the draft read.
func (p *precedence) claim(own *claim, c *Draft) *claim {
	ids := make(map[string]bool, len(c.Expect))
	for _, expected := range c.Expect {
		ids[expected.ID] = true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if own == nil {
		own = &claim{released: make(chan struct{})}
		p.claims = append(p.claims, own)
	}
	own.ids = ids
	return own
}

func (p *precedence) release(own *claim) {
	if own == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = slices.DeleteFunc(p.claims, func(other *claim) bool { return other == own })
	close(own.released)
}

// await returns once no claim older than own, which may be nil, covers what the draft writes.
func (p *precedence) await(ctx context.Context, own *claim, c *Draft) error {
	if c.DryRun {
		return nil
	}
	// A write gives a new version to every group above it.
	written := withAncestors(slices.Concat(c.putIDs(), c.removedIDs(), c.Restart))
	for {
		ahead := p.ahead(own, written)
		if ahead == nil {
			return nil
		}
		select {
		case <-ahead.released:
		case <-ctx.Done():
			return rest.Unavailable("The request timed out behind another change to the same apps. Nothing was changed.")
		}
	}
}

func (p *precedence) ahead(own *claim, written map[string]bool) *claim {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, other := range p.claims {
		if other == own {
			break
		}
		for id := range written {
			if other.ids[id] {
				return other
			}
		}
	}
	return nil
}
