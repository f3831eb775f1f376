package probe

import (
	"container/list"
	"time"
)

// maxInterrupted bounds the probes that have been told to make room and have yet to end.
const maxInterrupted = 64

// turns decides which check is probed next. While there is room, each is probed when it is
// due. Otherwise the app with the fewest probes under way goes first, and takes the room of
// the app with the most. So one app may use all the room, and yet delays no other.
type turns struct {
	room int // how many more probes may begin
	// interrupted counts the probes that have given up their room and have yet to end.
	interrupted int
	later       indexedHeap[*check] // checks that are not due yet
	neediest    indexedHeap[*share] // apps with a check that is due
	busiest     indexedHeap[*share] // apps with a probe under way
}

// share is one app's part of the probing.
type share struct {
	due      indexedHeap[*check]
	underWay list.List // of *check, oldest first

	inNeediest, inBusiest int
}

func newTurns(room int) turns {
	return turns{
		room:  room,
		later: byDueTime(func(c *check) *int { return &c.inLater }),
		neediest: indexedHeap[*share]{position: func(s *share) *int { return &s.inNeediest }, less: func(a, b *share) bool {
			if a.underWay.Len() != b.underWay.Len() {
				return a.underWay.Len() < b.underWay.Len()
			}
			return a.due.first().due.Before(b.due.first().due)
		}},
		busiest: indexedHeap[*share]{position: func(s *share) *int { return &s.inBusiest }, less: func(a, b *share) bool {
			if a.underWay.Len() != b.underWay.Len() {
				return a.underWay.Len() > b.underWay.Len()
			}
			return a.newest().started.After(b.newest().started)
		}},
	}
}

func newShare() *share { return &share{due: byDueTime(func(c *check) *int { return &c.inDue })} }

func (s *share) newest() *check { return s.underWay.Back().Value.(*check) }

func byDueTime(position func(*check) *int) indexedHeap[*check] {
	return indexedHeap[*check]{position: position, less: func(a, b *check) bool { return a.due.Before(b.due) }}
}

// add lets a check wait for its due time, and then for its turn.
func (t *turns) add(c *check) { t.later.set(c, true) }

// remove takes out a check that waits.
func (t *turns) remove(c *check) {
	t.later.set(c, false)
	c.of.share.due.set(c, false)
	t.rank(c.of.share)
}

func (t *turns) rank(s *share) {
	t.neediest.set(s, s.due.Len() > 0)
	t.busiest.set(s, s.underWay.Len() > 0)
}

// next returns a check whose probe now counts as under way, or nil. If that took
// the room of another probe, it also returns that one, which must be cancelled.
func (t *turns) next(now time.Time) (begin, interrupt *check) {
	for t.later.Len() > 0 && !t.later.first().due.After(now) {
		c := t.later.first()
		t.later.set(c, false)
		c.of.share.due.set(c, true)
		t.rank(c.of.share)
	}
	if t.neediest.Len() == 0 {
		return nil, nil
	}
	s := t.neediest.first()
	if t.room == 0 {
		// With a lead of only one, the two apps would take the room from each other for ever.
		busiest := t.busiest.first()
		if busiest.underWay.Len() < s.underWay.Len()+2 || t.interrupted == maxInterrupted {
			return nil, nil
		}
		// The newest probe has the least to lose, and the older ones still reach their timeouts.
		interrupt = busiest.newest()
		t.end(interrupt)
		t.interrupted++
	}
	begin = s.due.first()
	s.due.set(begin, false)
	begin.started, begin.inUnderWay = now, s.underWay.PushBack(begin)
	t.room--
	t.rank(s)
	return begin, interrupt
}

// end is told of each probe that has ended, and reports whether it was interrupted.
func (t *turns) end(c *check) (interrupted bool) {
	if c.inUnderWay == nil {
		t.interrupted--
		return true
	}
	c.of.share.underWay.Remove(c.inUnderWay)
	c.inUnderWay = nil
	t.room++
	t.rank(c.of.share)
	return false
}

// nextDue returns when another check falls due, or limit if that is sooner.
func (t *turns) nextDue(limit time.Time) time.Time {
	if t.later.Len() == 0 {
		return limit
	}
	return earlier(limit, t.later.first().due)
}
