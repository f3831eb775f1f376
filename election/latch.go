package election

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// Conn is a ZooKeeper connection that opens a new session when one expires.
// Its owner calls Close.
type Conn = zkconn.Conn

// Options are the settings of a Conn. All are optional.
type Options struct {
	SessionTimeout time.Duration // 10 s if zero
	TLS            *tls.Config   // nil for plain TCP
	Log            *slog.Logger
}

// Connect starts connecting to zk://[user:password@]host:port[,host:port...]/path
// and returns at once. With credentials, only their holder may use the nodes it makes.
func Connect(zkURL string, opts Options) (*Conn, error) {
	parsed, err := zkconn.ParseURL(zkURL)
	if err != nil {
		return nil, err
	}
	return zkconn.Open(zkconn.Config{URL: parsed, SessionTimeout: opts.SessionTimeout, TLS: opts.TLS, Log: opts.Log})
}

// OnZooKeeper returns the election held at conn's path, as seen by member, a host:port.
//
// Candidates queue, and each watches only the one before it. One that waits rides
// out any ZooKeeper trouble, and queues again if its session expires. The leader
// loses when its node goes, or when a dropped connection is not back with the same
// session within a third of the session timeout.
func OnZooKeeper(conn *Conn, member string) Elector {
	return OnZooKeeperWithKey(conn, member, rand.Text())
}

// OnZooKeeperWithKey is OnZooKeeper for a process that will prove to the others that it is a
// candidate, by showing them key. The key must be random and its own. Only its Fingerprint is published.
func OnZooKeeperWithKey(conn *Conn, member, key string) Elector {
	return OnZooKeeperWithWitness(conn, member, key, nil)
}

// Fingerprint identifies a key without giving it away.
func Fingerprint(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

type latch struct {
	conn    *Conn
	member  string
	process string  // tells our nodes from those of another process at the same address
	witness Witness // may be nil
	stood   atomic.Bool
}

func (l *latch) Lead(ctx context.Context, lead func(context.Context, Term) error) error {
	if l.stood.Swap(true) {
		return errLedBefore
	}
	defer l.withdraw(ctx)
	won, session, err := l.campaign(ctx)
	if err != nil {
		return err
	}

	leading, end := context.WithCancelCause(ctx)
	var guards sync.WaitGroup
	defer guards.Wait()
	defer end(ErrNotLeader)
	lose := func(why error) { end(fmt.Errorf("%w: %w", ErrLost, why)) }
	guards.Go(func() { lose(l.conn.Hold(leading, session)) })
	guards.Go(func() { lose(l.holdNode(leading, won.path)) })

	err = lead(leading, Term{Number: won.sequence + 1, Member: l.member, Node: won.path})
	if cause := context.Cause(leading); errors.Is(cause, ErrLost) {
		return cause
	}
	return err
}

// campaign returns once our node is first in the queue. Each round starts from a
// fresh listing, which also settles any write of the last round that got no answer.
func (l *latch) campaign(ctx context.Context) (won candidate, session int64, err error) {
	if l.witness != nil {
		waiting, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		defer watcher.Wait()
		defer stop()
		watcher.Go(func() { l.watchLeaders(waiting) })
	}
	for err == nil || errors.Is(err, zkconn.ErrUnknownOutcome) || errors.Is(err, zkconn.ErrNoNode) {
		var state zkconn.State
		if state, err = l.conn.Await(ctx); err != nil {
			break
		}
		var all []candidate
		if all, err = l.candidates(ctx); err != nil {
			break
		}
		if now, _ := l.conn.State(); now.Session != state.Session {
			continue
		}
		self := candidate{member: l.member, process: l.process, session: strconv.FormatUint(uint64(state.Session), 16)}
		place := slices.IndexFunc(all, func(c candidate) bool { return c.prefix() == self.prefix() })
		// A node of an earlier session, or a second one of this session, would block the queue.
		stray := slices.IndexFunc(all, func(c candidate) bool { return c.process == l.process && (place < 0 || c != all[place]) })
		switch {
		case stray >= 0:
			_, err = l.conn.Multi(ctx, zkconn.Delete(all[stray].path))
		case place < 0:
			err = l.join(ctx, self)
		case place > 0:
			err = l.awaitChange(ctx, all[place-1].path)
		default:
			return all[0], state.Session, nil
		}
	}
	return candidate{}, 0, err
}

func (l *latch) join(ctx context.Context, self candidate) error {
	if err := l.conn.Ensure(ctx, MembersPath); err != nil {
		return err
	}
	_, err := l.conn.Multi(ctx, zkconn.Enqueue(self.prefix(), []byte(l.member)))
	return err
}

// awaitChange waits until a node or the session changes. It returns ErrNoNode if the node is gone.
func (l *latch) awaitChange(ctx context.Context, path string) error {
	exists, event, err := l.conn.Watch(ctx, path)
	if err != nil {
		return err
	}
	if !exists {
		return zkconn.ErrNoNode
	}
	return wait(ctx, event)
}

// holdNode answers for our node until it is gone.
func (l *latch) holdNode(ctx context.Context, path string) error {
	for {
		_, changed, err := l.conn.Watch(ctx, path)
		if err == nil {
			err = l.deny(ctx, path)
		}
		if err == nil {
			err = wait(ctx, changed)
		}
		if err != nil {
			return fmt.Errorf("candidate node %s: %w", path, err)
		}
	}
}

// withdraw removes our nodes, so that the successor need not wait for an expiry.
// If ZooKeeper is out of reach they go with the session.
func (l *latch) withdraw(ctx context.Context) {
	state, _ := l.conn.State()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), state.Timeout/3)
	defer cancel()
	for state.Connected {
		all, err := l.candidates(ctx)
		ours := slices.IndexFunc(all, func(c candidate) bool { return c.process == l.process })
		if err != nil || ours < 0 {
			return
		}
		if _, err := l.conn.Multi(ctx, zkconn.Delete(all[ours].path)); err != nil && !errors.Is(err, zkconn.ErrUnknownOutcome) {
			return
		}
	}
}

func wait[T any](ctx context.Context, event <-chan T) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
