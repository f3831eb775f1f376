// Package step is what all parts of the core share: the records, the time, and
// the effects of the input that is being handled.
package step

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Context is the only way for a part of the core to change a record or to reach Mesos.
type Context struct {
	Memory
	// State is for reading. Changes go through Put and Remove.
	State *state.State

	seed    uint64
	effects Effects
}

// Memory is the core's sense of time.
type Memory struct {
	// Now never runs backwards.
	Now state.Time
	// Clock is the time in the last UUID.
	Clock uint64
}

// Effects are what one input has led to.
type Effects struct {
	Changes []state.Change
	Calls   []mesosclient.Call
	Events  []news.Event
	Notices []news.Notice
}

// New takes ownership of the records. The seed keeps ids unique between terms.
func New(records *state.State, seed uint64) *Context { return &Context{State: records, seed: seed} }

// Put stores a record, which must not change afterwards.
func (c *Context) Put(record state.Record) { c.Apply(state.Change{Record: record}) }

// Remove deletes the record with the same key.
func (c *Context) Remove(record state.Record) { c.Apply(state.Change{Record: record, Remove: true}) }

// Apply makes a change, which State shows at once.
func (c *Context) Apply(change state.Change) {
	c.State.Apply(change)
	c.effects.Changes = push(c.effects.Changes, change)
}

// Send queues calls for Mesos.
func (c *Context) Send(calls ...mesosclient.Call) {
	c.effects.Calls = append(c.effects.Calls, calls...)
}

// Emit queues an event, dated now.
func (c *Context) Emit(event news.Event) {
	event.At = c.Now
	c.effects.Events = push(c.effects.Events, event)
}

// Notice queues a line for the log.
func (c *Context) Notice(kind news.NoticeKind, subject, host, text string) {
	c.effects.Notices = append(c.effects.Notices, news.Notice{Kind: kind, Subject: subject, Host: host, Text: text})
}

// Finish returns the effects since the last call.
func (c *Context) Finish() Effects {
	e := &c.effects
	done := Effects{Changes: carve(&e.Changes), Calls: carve(&e.Calls), Events: carve(&e.Events), Notices: e.Notices}
	e.Notices = nil
	return done
}

// carve hands out what has been appended and keeps the spare capacity, so that
// many small frames share one allocation.
func carve[T any](buffer *[]T) []T {
	const block, reserve = 128, 4
	n := len(*buffer)
	if n == 0 {
		return nil
	}
	taken := (*buffer)[:n:n]
	if *buffer = (*buffer)[n:]; cap(*buffer) < reserve || n > block {
		*buffer = make([]T, 0, block)
	}
	return taken
}

// push doubles a full slice. Append adds a quarter, which copies a large frame five times over.
func push[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = slices.Grow(items, len(items))
	}
	return append(items, item)
}

// NewUUID returns a time-based UUID. Its clock never repeats within a term.
func (c *Context) NewUUID() (id [16]byte) {
	const ticksPerMilli, ticksBefore1970 = 10_000, 122_192_928_000_000_000
	c.Clock = max(c.Clock+1, uint64(c.Now)*ticksPerMilli+ticksBefore1970)
	binary.BigEndian.PutUint32(id[0:], uint32(c.Clock))
	binary.BigEndian.PutUint16(id[4:], uint16(c.Clock>>32))
	binary.BigEndian.PutUint16(id[6:], uint16(c.Clock>>48)&0x0fff|0x1000)
	binary.BigEndian.PutUint64(id[8:], c.Seed())
	return id
}

// Seed returns the second half of this term's UUIDs, which begins with their variant.
func (c *Context) Seed() uint64 { return c.seed&(1<<62-1) | 1<<63 }

// TickInterval is how often time passes when nothing else happens.
const TickInterval = 250 * time.Millisecond

// HarmlessSkew is how far the last leader's clock may have been ahead before records are rewritten.
const HarmlessSkew = 5 * time.Second

// Postponed returns a past time moved later, but not into the future. An unset one stays unset.
func (c *Context) Postponed(t state.Time, by time.Duration) state.Time {
	if t == 0 {
		return 0
	}
	return min(t.Add(by), c.Now)
}
