package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// zooKeeper is the store's memory tree, with sessions and an election.
type zooKeeper struct {
	w          *world
	tree       store.Tree
	candidates []*process // in order of succession
	joined     uint64
}

func newZooKeeper(w *world) *zooKeeper {
	z := &zooKeeper{w: w, tree: store.NewMemoryTree()}
	z.administer(zkconn.Create("/members", nil))
	return z
}

func (z *zooKeeper) administer(op zkconn.Op) {
	_, err := z.tree.Multi(context.Background(), op)
	z.w.noError(err)
}

func (z *zooKeeper) join(p *process) {
	z.joined++
	p.candidacy = election.Term{Number: z.joined, Member: p.address, Node: fmt.Sprint("/members/", z.joined)}
	z.administer(zkconn.Create(p.candidacy.Node, nil))
	z.candidates = append(z.candidates, p)
	z.announce()
}

// absent expires the session of a process that will be silent for long enough.
func (z *zooKeeper) absent(p *process, d time.Duration) {
	if timeout := z.w.weather.sessionTimeout; d > timeout {
		z.w.after(timeout, func() { z.expire(p) })
	}
}

// removeEarly is the standbys' removal of a leader's node, which can overtake its last requests.
func (z *zooKeeper) removeEarly(p *process, kind string) {
	z.w.after(z.w.upTo(z.w.weather.sessionTimeout/10), func() {
		if len(z.candidates) > 1 && z.candidates[0] == p {
			z.w.note(kind, p.String())
			z.expire(p)
		}
	})
}

// expire ends a session. Its process can take seconds to find out, and acts on meanwhile.
func (z *zooKeeper) expire(p *process) {
	at := slices.Index(z.candidates, p)
	if at < 0 {
		return
	}
	z.w.note("session ended", p.String())
	z.candidates = slices.Delete(z.candidates, at, at+1)
	z.administer(zkconn.Delete(p.candidacy.Node))
	p.after(0, func() { p.after(z.w.upTo(5*time.Second), func() { p.exit(election.ErrLost) }) })
	z.announce()
}

func (z *zooKeeper) announce() {
	for i, p := range z.candidates {
		if i == 0 {
			z.elect(p)
		}
		p.at(max(p.noZK, z.w.now), func() {
			if p.term != nil {
				p.term.sendMembers()
			}
		})
	}
}

func (z *zooKeeper) elect(p *process) {
	p.after(z.w.upTo(z.w.weather.zkLatency), func() {
		if !p.elected {
			p.elected = true
			p.after(0, p.wake)
		}
	})
}

// wake gets a standby to notice its election, even if it is in the middle of reading.
func (p *process) wake() {
	if p.term == nil && !p.main.parked {
		p.after(100*time.Millisecond, p.wake)
	}
	p.main.nudge()
}

func (z *zooKeeper) roster() (addresses []string) {
	for _, p := range z.candidates {
		addresses = append(addresses, p.address)
	}
	return addresses
}

func (z *zooKeeper) write(p *process, ops []zkconn.Op) ([]int32, error) {
	versions, err := z.tree.Multi(context.Background(), ops...)
	if err == nil {
		z.w.ledger.wrote(p, slices.Contains(z.candidates, p))
	}
	return versions, err
}

// remoteTree is the tree as one process reaches it.
type remoteTree struct {
	store.Tree
	p *process
}

func (t *remoteTree) travel() {
	w := t.p.w
	t.p.sleep(max(0, t.p.noZK.Sub(w.now)) + w.upTo(w.weather.zkLatency))
}

// GetAll takes time, so a compaction can overtake a reader.
func (t *remoteTree) GetAll(ctx context.Context, paths []string) ([]zkconn.Node, error) {
	t.travel()
	return t.Tree.GetAll(ctx, paths)
}

func (t *remoteTree) Multi(_ context.Context, ops ...zkconn.Op) ([]int32, error) {
	p, w := t.p, t.p.w
	p.boundary("before a write", 1)
	t.travel()
	switch {
	case w.strikes(w.weather.lostRequest):
		w.note("lost request", p.String())
		return nil, zkconn.ErrUnknownOutcome
	case w.strikes(w.weather.late):
		w.note("late request", p.String())
		w.after(w.upTo(pick(w.dice, w.weather.zkLatency, 5*time.Second)), func() { _, _ = w.zk.write(p, ops) })
		p.boundary("during a write", 10)
		return nil, zkconn.ErrUnknownOutcome
	}
	versions, err := w.zk.write(p, ops)
	p.boundary("after a write", 1)
	if w.strikes(w.weather.lostReply) {
		w.note("lost reply", p.String())
		return nil, zkconn.ErrUnknownOutcome
	}
	return versions, err
}
