// Package cache keeps the latest answers to lists of apps and tasks, and rewrites
// only the parts that have changed. No answer is older than its request.
package cache

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	maxListings     = 32
	maxListingBytes = 64 << 20
	listingIdle     = 45 * time.Second
)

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
	body    *rest.Body
	// blocks is never changed, only replaced, so that other listings may read it.
	blocks atomic.Pointer[map[string]*block]

	// These belong to the listings' mutex.
	// query is the part of the key that does not depend on the caller.
	query  string
	size   int
	used   time.Time
	expiry *time.Timer
}

// List answers a query.
func (c *Listings) List(r *rest.Request, q Query) (*rest.Response, error) {
	q.memory = r.Memory
	l := c.get(q.Key, fmt.Sprint(r.Caller.Grants))
	q.viewAtHand, q.others = r.ViewAtHand != nil, func() []map[string]*block { return c.blocksBeside(l) }
	b, err := l.answer(r.Ctx, q, r.View)
	if err != nil {
		return nil, err
	}
	c.account(l, b.Size())
	return &rest.Response{Status: http.StatusOK, Body: b, Kept: q.Key != ""}, nil
}

// ListOne answers a query about the app in the path. Only a large app's is kept: small ones would crowd the others out.
func (c *Listings) ListOne(r *rest.Request, q Query) (*rest.Response, error) {
	view, app, err := lookup.InPath(r, lookup.App)
	if err != nil {
		return nil, err
	}
	if view.Counts(app.ID).Records < SplitInstances {
		b, err := (&assembly{Query: q, view: view}).body(slices.Values([]*spec.Run{app}))
		if err != nil {
			return nil, err
		}
		return rest.OKBody(b)
	}
	q.Apps = func(view *state.View) (iter.Seq[*spec.Run], error) {
		app, err := lookup.App(view, r.ID())
		return slices.Values([]*spec.Run{app}), err
	}
	return c.List(r, q)
}

func (l *listing) answer(ctx context.Context, q Query, read func() (*state.View, error)) (*rest.Body, error) {
	arrived := l.started.Load()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, rest.Unavailable("Timed out waiting for the store.")
	}
	// Only a round that read its view after this request came has every write that the caller knows of.
	if l.round > arrived {
		return l.body, nil
	}
	round := l.started.Add(1)
	view, err := read()
	if err != nil {
		return nil, err
	}
	if view.Whole() != l.view {
		apps, err := q.Apps(view.Unmasked())
		if err != nil {
			return nil, err
		}
		a := assembly{Query: q, view: view, old: l.lastBlocks()}
		if q.others != nil {
			a.others = q.others()
		}
		body, err := a.body(apps)
		if err != nil {
			return nil, err
		}
		l.body, l.view = body, view.Whole()
		l.blocks.Store(&a.blocks)
	}
	// A view that was read before the round began is too old for those who came in between.
	if l.round = round; q.viewAtHand {
		l.round = 0
	}
	return l.body, nil
}

func (l *listing) lastBlocks() map[string]*block {
	if blocks := l.blocks.Load(); blocks != nil {
		return *blocks
	}
	return nil
}

// Listings keeps those that were used lately, within a budget that one alone may exceed.
type Listings struct {
	mu    sync.Mutex
	byKey map[string]*listing
}

// get returns the listing for a query, as callers with these grants see it.
func (c *Listings) get(query, grants string) *listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := grants + "\n" + query
	l := c.byKey[key]
	if l == nil {
		l = &listing{turn: make(chan struct{}, 1), query: query}
		if query == "" {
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

// blocksBeside returns the blocks of the other listings for the same query.
func (c *Listings) blocksBeside(own *listing) (others []map[string]*block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.byKey {
		if l != own && l.query == own.query {
			others = append(others, l.lastBlocks())
		}
	}
	return others
}

func (c *Listings) account(l *listing, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.size = size
	c.trim()
}

func (c *Listings) trim() {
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
