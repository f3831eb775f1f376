// Package election lets one process of a group lead, on ZooKeeper or alone.
//
// Leadership is a context that is cancelled on loss. A process leads at most
// once: when Lead returns it should exit, and its supervisor start a new one.
//
// An election alone does not fence. A leader that is paused can wake up after
// its successor has started, and run for a moment before it notices. Writes that
// must not happen then have to check Term.Node in the same ZooKeeper transaction.
package election

import (
	"context"
	"errors"
	"fmt"
)

// ErrNotLeader marks all work attempted outside its term. Test for it with errors.Is.
var ErrNotLeader = errors.New("not the leader")

// ErrLost is the ErrNotLeader of a term that was ended from outside.
var ErrLost = fmt.Errorf("%w: leadership lost", ErrNotLeader)

var errLedBefore = fmt.Errorf("%w: a process stands for election only once", ErrNotLeader)

// Term is one spell of leadership. The zero Term may do nothing.
type Term struct {
	// Number is never 0, and rises from each term of a group to the next, with gaps.
	// Numbers of different groups, or of a group and a Solo, are not comparable.
	Number uint64
	// Member is the leader's host:port.
	Member string
	// Node is the leader's candidate node, relative to the URL's path. No later
	// term starts while it exists. It is empty for Solo.
	Node string
}

// Roster is who stands for election.
type Roster struct {
	// Leader is the first of Members, or empty. It may not have started its work
	// yet, and a dead leader is listed until its session expires or its witnesses remove it.
	Leader string
	// Members holds each candidate's host:port once, in order of succession.
	Members []string
	// Fingerprints has one for each candidate. That of a process with a key is its [Fingerprint].
	Fingerprints []string
}

// Elector is an election seen from one member.
type Elector interface {
	// Lead waits to be elected, runs lead, and hands over as soon as lead returns.
	// The context of lead ends with ctx or with the leadership, and Lead always waits
	// for lead. It returns ErrLost if the leadership was lost, ctx's cause if ctx ended
	// before the election was won, and otherwise what lead returned.
	Lead(ctx context.Context, lead func(context.Context, Term) error) error
	// Roster reads the current roster.
	Roster(ctx context.Context) (Roster, error)
	// Watch calls changed with the roster now and after each change, until ctx ends.
	// While ZooKeeper is out of reach it reports nothing.
	Watch(ctx context.Context, changed func(Roster)) error
}
