package election

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// MembersPath holds the candidate nodes, under the URL's path.
const MembersPath = "/members"

// candidate is a child of MembersPath. Its name is member,process,session,sequence,
// so that one listing tells who stands, in what order, and which nodes are ours.
type candidate struct {
	path                     string
	member, process, session string
	sequence                 uint64
}

// prefix is the path without the sequence number, which ZooKeeper appends.
func (c candidate) prefix() string {
	return MembersPath + "/" + url.PathEscape(c.member) + "," + c.process + "," + c.session + ","
}

// queue puts candidates in order of succession. Other children take no part.
func queue(names []string) []candidate {
	var candidates []candidate
	for _, name := range names {
		fields := strings.Split(name, ",")
		if len(fields) != 4 {
			continue
		}
		member, badMember := url.PathUnescape(fields[0])
		sequence, badSequence := strconv.ParseUint(fields[3], 10, 32)
		if badMember == nil && badSequence == nil {
			candidates = append(candidates, candidate{MembersPath + "/" + name, member, fields[1], fields[2], sequence})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.sequence, b.sequence) })
	return candidates
}

func rosterOf(candidates []candidate) Roster {
	var r Roster
	for _, c := range candidates {
		r.Fingerprints = append(r.Fingerprints, c.process)
		// A member that has restarted stands twice until its old session expires.
		if !slices.Contains(r.Members, c.member) {
			r.Members = append(r.Members, c.member)
		}
	}
	if len(r.Members) > 0 {
		r.Leader = r.Members[0]
	}
	return r
}

func (l *latch) candidates(ctx context.Context) ([]candidate, error) {
	if err := l.conn.Sync(ctx); err != nil {
		return nil, err
	}
	names, err := l.conn.Children(ctx, MembersPath)
	if errors.Is(err, zkconn.ErrNoNode) {
		return nil, nil
	}
	return queue(names), err
}

func (l *latch) Roster(ctx context.Context) (Roster, error) {
	candidates, err := l.candidates(ctx)
	return rosterOf(candidates), err
}

func (l *latch) Watch(ctx context.Context, changed func(Roster)) error {
	first, last := true, []string(nil)
	return l.watchQueue(ctx, func(all []candidate) {
		if roster := rosterOf(all); first || !slices.Equal(roster.Fingerprints, last) {
			first, last = false, slices.Clone(roster.Fingerprints)
			changed(roster)
		}
	})
}

// watchQueue calls listed with the candidates now, and whenever they may have changed.
func (l *latch) watchQueue(ctx context.Context, listed func([]candidate)) error {
	for {
		names, event, err := l.conn.WatchChildren(ctx, MembersPath)
		if err != nil {
			return err
		}
		listed(queue(names))
		if err := wait(ctx, event); err != nil {
			return err
		}
	}
}
