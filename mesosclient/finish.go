package mesosclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// ErrFinished is the result of a Finish that went well. Run returns nil for it.
var ErrFinished = errors.New("the framework has finished")

// ending is the state of a subscription's Finish.
type ending struct {
	begun  atomic.Bool
	once   sync.Once
	result error
}

// Finish sends the last calls, waits until the master has answered these and all
// earlier ones, and ends the subscription. Run then does not subscribe again.
//
// The result is never nil, so that a stream's sink stops its stream by returning it.
// It is ErrFinished, or says that one of last was refused or that a call may be lost.
// Only the first Finish sends anything; later ones return its result.
//
// A TEARDOWN belongs in last. It ends the event stream before it is answered, which
// anywhere else looks like a lost master.
func (s *Subscription) Finish(ctx context.Context, last ...Call) error {
	s.ending.begun.Store(true)
	s.ending.once.Do(func() {
		s.ending.result = ErrFinished
		if err := s.sendAndFlush(ctx, last); err != nil {
			s.ending.result = fmt.Errorf("finishing: %w", err)
		}
		s.end(ErrClosed)
	})
	return s.ending.result
}

func (s *Subscription) sendAndFlush(ctx context.Context, calls []Call) error {
	for _, call := range calls {
		if err := s.Do(ctx, call); err != nil {
			return fmt.Errorf("%v call: %w", call.Message.GetType(), err)
		}
	}
	if len(calls) > 0 {
		// Results come in order, so every earlier call has its own.
		return nil
	}
	return s.Flush(ctx)
}

// finished returns Run's result for a subscription on which Finish was called, and whose handler returned err.
func (s *Subscription) finished(err error) error {
	fromTheEnd := err == nil || errors.Is(err, ErrFinished) || errors.Is(err, ErrDisconnected) || errors.Is(err, s.ctx.Err())
	if !fromTheEnd {
		return err
	}
	if result := s.Finish(s.ctx); !errors.Is(result, ErrFinished) {
		return result
	}
	return nil
}
