package api

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	maxListings     = 32
	maxListingBytes = 64 << 20
	listingIdle     = 45 * time.Second
)

// query is a request for a list that is made app by app.
type query struct {
	// key is equal for queries that have equal answers. An empty key is never cached.
	key string
	// head and tail are the JSON around the list's elements.
	head, tail string
	// apps selects from a view.
	apps func(*state.View) (iter.Seq[*spec.Run], error)
	// The elements are apps, tasks, or with both of these, apps that have their
	// tasks. They may depend only on what a stamp covers.
	app   func(buf []byte, view *state.View, app *spec.Run) []byte
	tasks func(view *state.View, app *spec.Run) *render.TaskWriter
}

// listing is the latest answer to a query. Load balancers ask for all apps and
// tasks after every event, so the next answer reuses each block that is
// unchanged, and requests that wait for it share it.
type listing struct {
	// turn is full while a request uses the fields from round down.
	turn chan struct{}
	// started counts the rounds that have begun, and round is the one that made body.
	started atomic.Uint64
	round   uint64
	view    *state.View
	body    *body
	blocks  map[string]*block

	// These belong to the listings' mutex.
	size   int
	used   time.Time
	expiry *time.Timer
}

// list answers a query.
func (s *Server) list(r *request, q query) (*response, error) {
	l := s.listings.get(q.key)
	b, err := l.answer(r.ctx, q, s.view)
	if err != nil {
		return nil, err
	}
	s.listings.account(l, b.size)
	return okBody(b)
}

// listOne answers a query about the app in the path. Only a large app's is kept: small ones would crowd the others out.
func (s *Server) listOne(r *request, q query) (*response, error) {
	view, app, err := lookup(s, r, findApp)
	if err != nil {
		return nil, err
	}
	if view.Counts(app.ID).Records < splitInstances {
		return okBody((&assembly{query: q, view: view}).body(slices.Values([]*spec.Run{app})))
	}
	q.apps = func(view *state.View) (iter.Seq[*spec.Run], error) {
		app, err := findApp(view, r.id())
		return slices.Values([]*spec.Run{app}), err
	}
	return s.list(r, q)
}

func (l *listing) answer(ctx context.Context, q query, read func(context.Context) (*state.View, error)) (*body, error) {
	arrived := l.started.Load()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, unavailable("Timed out waiting for the store.")
	}
	// Only a round that read its view after this request came has every write that the caller knows of.
	if l.round > arrived {
		return l.body, nil
	}
	round := l.started.Add(1)
	view, err := read(ctx)
	if err != nil {
		return nil, err
	}
	if view != l.view {
		apps, err := q.apps(view)
		if err != nil {
			return nil, err
		}
		a := assembly{query: q, view: view, old: l.blocks}
		l.body = a.body(apps)
		l.view, l.blocks = view, a.blocks
	}
	l.round = round
	return l.body, nil
}

// listings keeps those that were used lately, within a budget that one alone may exceed.
type listings struct {
	mu    sync.Mutex
	byKey map[string]*listing
}

func (c *listings) get(key string) *listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.byKey[key]
	if l == nil {
		l = &listing{turn: make(chan struct{}, 1)}
		if key == "" {
			return l
		}
		if c.byKey == nil {
			c.byKey = map[string]*listing{}
		}
		c.byKey[key] = l
		l.expiry = time.AfterFunc(listingIdle, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.byKey[key] == l {
				delete(c.byKey, key)
			}
		})
	}
	l.used = time.Now()
	l.expiry.Reset(listingIdle)
	c.trim()
	return l
}

func (c *listings) account(l *listing, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.size = size
	c.trim()
}

func (c *listings) trim() {
	for len(c.byKey) > 1 {
		total, oldest := 0, ""
		for key, l := range c.byKey {
			total += l.size
			if oldest == "" || l.used.Before(c.byKey[oldest].used) {
				oldest = key
			}
		}
		if total <= maxListingBytes && len(c.byKey) <= maxListings {
			return
		}
		c.byKey[oldest].expiry.Stop()
		delete(c.byKey, oldest)
	}
}
