package election

import (
	"context"
	"sync/atomic"
	"time"
)

// Solo returns the election of a group of one, which member wins at once. With
// nothing to count terms, it numbers its term by the clock, in Unix milliseconds.
func Solo(member string) Elector { return &solo{member: member} }

type solo struct {
	member string
	stood  atomic.Bool
}

func (s *solo) Lead(ctx context.Context, lead func(context.Context, Term) error) error {
	if s.stood.Swap(true) {
		return errLedBefore
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(ErrNotLeader)
	return lead(ctx, Term{Number: uint64(time.Now().UnixMilli()), Member: s.member})
}

func (s *solo) Roster(context.Context) (Roster, error) {
	return Roster{Leader: s.member, Members: []string{s.member}}, nil
}

func (s *solo) Watch(ctx context.Context, changed func(Roster)) error {
	roster, _ := s.Roster(ctx)
	changed(roster)
	<-ctx.Done()
	return context.Cause(ctx)
}
