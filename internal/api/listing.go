package api

import (
	"bytes"
	"context"
	"hash/crc32"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// A block of a listing ends after one app in blockApps, chosen by its id, and
	// after any app with blockInstances. A change therefore moves no distant boundary.
	blockApps      = 32
	blockInstances = 32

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
	// write adds an app's elements to a list. They may depend only on what a stamp covers.
	write func(buf []byte, view *state.View, app *spec.Run) []byte
}

// stamp differs whenever something about an app does.
type stamp struct {
	run     *spec.Run
	service *state.Service
	counts  *state.Counts
}

// block holds the elements of neighbouring apps.
type block struct {
	stamps []stamp
	piece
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
		l.rebuild(q, view, apps)
	}
	l.round = round
	return l.body, nil
}

var comma = literal(",")

func (l *listing) rebuild(q query, view *state.View, apps iter.Seq[*spec.Run]) {
	pieces, blocks := []*piece{literal(q.head)}, make(map[string]*block, len(l.blocks))
	for stamps := range inBlocks(view, apps) {
		id := stamps[0].run.ID
		b := l.blocks[id]
		if b == nil || !slices.Equal(b.stamps, stamps) {
			b = newBlock(q, view, stamps)
		}
		blocks[id] = b
		if len(b.plain) == 0 {
			continue
		}
		if len(pieces) > 1 {
			pieces = append(pieces, comma)
		}
		pieces = append(pieces, &b.piece)
	}
	l.view, l.blocks, l.body = view, blocks, newBody(append(pieces, literal(q.tail))...)
}

var scratches = sync.Pool{New: func() any { return new([]byte) }}

func newBlock(q query, view *state.View, stamps []stamp) *block {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = (*scratch)[:0]
	for _, s := range stamps {
		*scratch = q.write(*scratch, view, s.run)
	}
	return &block{stamps: slices.Clone(stamps), piece: piece{plain: bytes.Clone(*scratch)}}
}

// inBlocks reuses the slice that it yields.
func inBlocks(view *state.View, apps iter.Seq[*spec.Run]) iter.Seq[[]stamp] {
	return func(yield func([]stamp) bool) {
		var (
			stamps []stamp
			id     []byte
		)
		for app := range apps {
			counts := view.Counts(app.ID)
			stamps, id = append(stamps, stamp{app, view.Service(app.ID), counts}), append(id[:0], app.ID...)
			if counts.Records >= blockInstances || crc32.ChecksumIEEE(id)%blockApps == 0 {
				if !yield(stamps) {
					return
				}
				stamps = stamps[:0]
			}
		}
		if len(stamps) > 0 {
			yield(stamps)
		}
	}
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
