package election

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// A Witness returns nil once it has been in touch with the process that has this address and
// [Fingerprint], and has then seen that it is gone. Silence is no evidence, and nor is a failure to
// get in touch at all. After an error, such as the end of ctx, it is not asked about that process again.
type Witness func(ctx context.Context, member, fingerprint string) error

// OnZooKeeperWithWitness is OnZooKeeperWithKey for a group that replaces a dead leader before its session expires.
//
// A standby whose witness has seen the leader go writes its own address in the leader's node, and a
// leader that is alive wipes that. The node is removed if it names every standby and then stays unchanged
// for a twenty-fifth of the session timeout. So one standby without a witness leaves the group to wait
// for the expiry. A leader that stalls just then can be removed while it lives: its writes must be fenced.
func OnZooKeeperWithWitness(conn *Conn, member, key string, witness Witness) Elector {
	return &latch{conn: conn, member: member, process: Fingerprint(key), witness: witness}
}

// missedBy returns the standbys that a candidate node names. They follow the line with its own address.
func missedBy(data []byte) []string { return strings.Split(string(data), "\n")[1:] }

// watchLeaders keeps the witness on whoever else leads, until ctx ends.
func (l *latch) watchLeaders(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	leader, stop := candidate{}, func() {}
	defer func() { stop() }()
	_ = l.watchQueue(ctx, func(all []candidate) { // the campaign meets the same error
		if len(all) == 0 || all[0] == leader {
			return
		}
		stop()
		if leader = all[0]; leader.member != l.member {
			term, cancel := context.WithCancel(ctx)
			stop = cancel
			watching.Go(func() { l.watchLeader(term, all[0]) })
		}
	})
}

// watchLeader needs new evidence for each report, so one that was denied is not repeated.
func (l *latch) watchLeader(ctx context.Context, leader candidate) {
	for l.witness(ctx, leader.member, leader.process) == nil {
		if err := l.reportGone(ctx, leader); err != nil && ctx.Err() == nil {
			l.conn.Log().Info("the leader was not removed", "member", leader.member, "reason", err)
		}
	}
}

// reportGone names this member in the leader's node. The last standby to do so removes the node.
func (l *latch) reportGone(ctx context.Context, leader candidate) error {
	began := time.Now()
	node, err := l.sign(ctx, leader)
	if err != nil {
		return err
	}
	// A ZooKeeper that is slow for us is slow for the leader's denial too.
	state, _ := l.conn.State()
	patience := time.After(state.Timeout/25 + 2*time.Since(began))
	all, err := l.candidates(ctx)
	if err != nil {
		return err
	}
	// A process that has taken the leader's address never knew it, and has no say.
	agreed := append(missedBy(node.Data), leader.member)
	if slices.ContainsFunc(all, func(c candidate) bool { return !slices.Contains(agreed, c.member) }) {
		l.conn.Log().Info("the leader seems gone, but not yet to every standby", "member", leader.member)
		return nil
	}
	if err := wait(ctx, patience); err != nil {
		return err
	}
	l.conn.Log().Warn("removing the leader unless it has answered, since every standby has seen it go", "member", leader.member)
	_, err = l.conn.Multi(ctx, zkconn.Check(leader.path, node.Version), zkconn.Delete(leader.path))
	return err
}

// sign returns the leader's node as it was just after this member was named in it.
func (l *latch) sign(ctx context.Context, leader candidate) (zkconn.Node, error) {
	for {
		node, err := l.conn.Get(ctx, leader.path)
		if err != nil {
			return node, err
		}
		if !slices.Contains(missedBy(node.Data), l.member) {
			node.Data = append(node.Data, "\n"+l.member...)
		}
		versions, err := l.conn.Multi(ctx, zkconn.Set(leader.path, node.Data, node.Version))
		if err == nil {
			node.Version = versions[0]
		}
		if !errors.Is(err, zkconn.ErrBadVersion) && !errors.Is(err, zkconn.ErrUnknownOutcome) {
			return node, err
		}
	}
}

// deny wipes the standbys' reports from our own node, if it has any.
func (l *latch) deny(ctx context.Context, path string) error {
	for {
		node, err := l.conn.Get(ctx, path)
		if err != nil || len(missedBy(node.Data)) == 0 {
			return err
		}
		_, err = l.conn.Multi(ctx, zkconn.Set(path, []byte(l.member), zkconn.AnyVersion))
		if !errors.Is(err, zkconn.ErrUnknownOutcome) {
			l.conn.Log().Warn("standbys cannot reach this leader's port", "members", missedBy(node.Data))
			return err
		}
	}
}
