package mesosclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// A Subscription is one event stream and the connection for its calls, both to
// the same master. When either fails, both end. One goroutine at a time may
// call Next; every other method is safe for concurrent use.
type Subscription struct {
	client *Client
	master endpoint
	ctx    context.Context
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup // all end with ctx

	info   *mesos.MasterInfo
	events *eventStream
	sink   *sink
	begun  bool // Next has returned SUBSCRIBED
	ending ending
}

// newSubscription returns a subscription that is not yet connected, and that
// ends with either parent or reign.
func newSubscription(parent, reign context.Context, client *Client, master endpoint) *Subscription {
	s := &Subscription{client: client, master: master}
	s.ctx, s.cancel = context.WithCancelCause(parent)
	s.tasks.Go(func() {
		select {
		case <-reign.Done():
			s.end(ErrMasterChanged)
		case <-s.ctx.Done():
		}
	})
	return s
}

// hold closes conn when the subscription ends.
func (s *Subscription) hold(conn net.Conn) {
	s.tasks.Go(func() {
		<-s.ctx.Done()
		hangUp(conn)
	})
}

func (s *Subscription) start(events *eventStream) {
	s.events, s.info = events, events.subscribed.Subscribed.MasterInfo
	s.sink = newSink(s, events.id, events.subscribed.Subscribed.FrameworkID)
	s.tasks.Go(s.sink.run)
}

// end ends the subscription. The first cause is the one that is kept.
func (s *Subscription) end(cause error) { s.cancel(disconnected(cause)) }

func disconnected(cause error) error {
	if cause == nil || errors.Is(cause, ErrDisconnected) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrDisconnected, cause)
}

// FrameworkID returns the id that the master confirmed or assigned.
func (s *Subscription) FrameworkID() string { return s.sink.frameworkID }

// Master returns the URL, without a path, of the master that answered.
func (s *Subscription) Master() string { return s.master.base() }

// MasterInfo is how the master described itself in SUBSCRIBED. It may be nil, and must not be changed.
func (s *Subscription) MasterInfo() *mesos.MasterInfo { return s.info }

// Context returns a context that is done when the subscription has ended.
func (s *Subscription) Context() context.Context { return s.ctx }

// Err returns nil while the subscription lasts, and afterwards an error that
// wraps ErrDisconnected and the cause.
func (s *Subscription) Err() error {
	if s.ctx.Err() == nil {
		return nil
	}
	return disconnected(context.Cause(s.ctx))
}

// Close ends the subscription and waits until every call has its result. It
// does not wait for replies: Flush and Finish do. The framework stays registered for
// its failover timeout.
func (s *Subscription) Close() {
	s.end(ErrClosed)
	s.tasks.Wait()
}

// Next returns the next event, which the caller may keep. The first is
// SUBSCRIBED; heartbeats and types newer than mesos-go are included. An ERROR
// event is returned as an error that wraps a *Refusal.
//
// Every error is final and is that of Err: even a cancelled ctx ends the
// subscription, since half an event may have been read.
func (s *Subscription) Next(ctx context.Context) (*scheduler.Event, error) {
	if ctx.Err() != nil {
		s.end(context.Cause(ctx))
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	event := s.events.subscribed
	if s.begun {
		defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
		var err error
		if event, err = s.events.next(); err != nil {
			if s.ending.begun.Load() {
				// The last calls may still be answered, and Finish then ends the subscription.
				<-s.ctx.Done()
			}
			s.end(err)
			return nil, s.Err()
		}
	}
	s.begun = true
	s.client.count.events.add(event.GetType())
	return event, nil
}

// Send queues call behind those sent before it, and returns as soon as the
// window has room for it. By then the call is marshalled, with the framework id
// added if it has none. If Send returns an error the call was not sent.
//
// If the master rejects the call, that is logged and counted.
func (s *Subscription) Send(ctx context.Context, call Call) error {
	return s.sink.send(ctx, call, nil)
}

// SendFunc is Send with a result. Unless SendFunc returns an error, done is
// called once with the call and nil if the master accepted it, a *StatusError
// if it rejected it, or an error that wraps ErrDisconnected if the subscription
// ended first and the master may or may not have seen it.
//
// Results come in the order of the calls, one at a time. They hold up the
// window, so done must not block, send, or close the subscription.
func (s *Subscription) SendFunc(ctx context.Context, call Call, done func(Call, error)) error {
	return s.sink.send(ctx, call, done)
}

// Do sends call and waits for its result, which is as for SendFunc. If ctx
// ends first, the call may still be delivered.
func (s *Subscription) Do(ctx context.Context, call Call) error {
	result := make(chan error, 1)
	if err := s.SendFunc(ctx, call, func(_ Call, err error) { result <- err }); err != nil {
		return err
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return s.interruption(ctx)
	}
}

// Flush waits until every call sent so far has its result, and returns Err.
func (s *Subscription) Flush(ctx context.Context) error {
	if err := s.sink.acquire(ctx, s.sink.size); err != nil {
		return err
	}
	s.sink.window.Release(s.sink.size)
	return s.Err()
}

// interruption says why a wait under ctx, which is done, was given up.
func (s *Subscription) interruption(ctx context.Context) error {
	if err := s.Err(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
