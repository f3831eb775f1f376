package dns

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// An agent's name is looked up again after keepAddresses, or after keepFailure if it has never had an address.
	keepAddresses = time.Minute
	keepFailure   = 2 * time.Second
	// forgetAfter is how long a name is remembered that nothing has asked for.
	forgetAfter = time.Hour
	// resolveWithin is the longest that a query waits for the resolver.
	resolveWithin = time.Second
	resolveAtOnce = 64
)

// hosts remembers the addresses of agents' names. One that the resolver stops answering for keeps those that it had.
type hosts struct {
	lookUp func(context.Context, string) ([]netip.Addr, error)

	mu    sync.Mutex
	known map[string]host
	swept time.Time
}

type host struct {
	addresses []netip.Addr
	expires   time.Time
}

func newHosts(lookUp func(context.Context, string) ([]netip.Addr, error)) *hosts {
	if lookUp == nil {
		lookUp = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	return &hosts{lookUp: lookUp, known: map[string]host{}}
}

// resolve returns the addresses of the names, and when the first of them should be asked for again.
func (h *hosts) resolve(names []string) (found map[string][]netip.Addr, expires time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), resolveWithin)
	defer cancel()
	var lookups errgroup.Group
	lookups.SetLimit(resolveAtOnce)
	for name := range h.due(names) {
		lookups.Go(func() error {
			addresses, _ := h.lookUp(ctx, name) // a failure leaves none
			h.note(name, addresses)
			return nil
		})
	}
	_ = lookups.Wait()

	h.mu.Lock()
	defer h.mu.Unlock()
	found, expires = map[string][]netip.Addr{}, time.Now().Add(keepAddresses)
	for _, name := range names {
		known := h.known[name]
		if found[name] = known.addresses; known.expires.Before(expires) {
			expires = known.expires
		}
	}
	return found, expires
}

func (h *hosts) due(names []string) map[string]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, due := time.Now(), map[string]bool{}
	if now.Sub(h.swept) > forgetAfter {
		h.swept = now
		maps.DeleteFunc(h.known, func(_ string, known host) bool { return now.Sub(known.expires) > forgetAfter })
	}
	for _, name := range names {
		if !now.Before(h.known[name].expires) {
			due[name] = true
		}
	}
	return due
}

func (h *hosts) note(name string, addresses []netip.Addr) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known, keep := h.known[name], keepAddresses
	if len(addresses) > 0 {
		known.addresses = nil
		for _, address := range addresses {
			known.addresses = append(known.addresses, address.Unmap())
		}
	} else if len(known.addresses) == 0 {
		keep = keepFailure
	}
	known.expires = time.Now().Add(keep)
	h.known[name] = known
}
