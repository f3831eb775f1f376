// Package streams builds typed pipelines on go-streams, and adds what that
// library leaves out: cancellation, errors, and recovery from panics.
//
// A [Stream] only describes a pipeline; nothing runs until [Stream.Run]. Every
// stage keeps the order of its elements and holds a bounded number of them, so
// a sink that stalls stops the sources. Run returns only when every source and
// stage function has returned.
//
// When a source fails, all sources stop and what they had produced is still
// delivered. When a stage or the sink fails, or the context is done, the
// elements under way are dropped.
package streams

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
)

// A Stream is a sequence of T that is yet to be run.
type Stream[T any] struct {
	// start launches the stream's stages and returns their output, which carries
	// element[T] and is closed at the end. Its receiver must drain it.
	start func(*pipeline) outlet
}

// An element wraps a value because go-streams panics on a nil interface.
// Wrapping a pointer costs no allocation.
type element[T any] struct{ value T }

// An outlet is the output of a stage, as go-streams wants it.
type outlet <-chan any

func (o outlet) Out() <-chan any { return o }

// A pipeline is one run of a stream.
type pipeline struct {
	ctx        context.Context // done: drop everything
	abort      context.CancelCauseFunc
	intake     context.Context // done: produce no more
	stopIntake context.CancelCauseFunc
}

// Run starts the stream and calls sink, on the caller's goroutine, with each
// element. It returns nil if the sources ended and everything was delivered,
// and otherwise the first failure or the cause of ctx.
//
// The context given to sink, and to stage functions, is done as soon as the
// elements under way are to be dropped. One that blocks must watch it.
func (s Stream[T]) Run(ctx context.Context, sink func(context.Context, T) error) error {
	p := new(pipeline)
	p.ctx, p.abort = context.WithCancelCause(ctx)
	defer p.abort(nil)
	p.intake, p.stopIntake = context.WithCancelCause(p.ctx)
	for boxed := range s.start(p) {
		p.attempt(func() error { return sink(p.ctx, boxed.(element[T]).value) })
	}
	return cmp.Or(context.Cause(p.intake), context.Cause(p.ctx))
}

// attempt calls f unless the pipeline is aborted, and aborts it if f fails.
func (p *pipeline) attempt(f func() error) {
	if p.ctx.Err() != nil {
		return
	}
	if err := protect(f); err != nil {
		p.abort(err)
	}
}

// A PanicError is a panic in a source, a stage or the sink.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("panic in a stream: %v\n%s", e.Value, e.Stack)
}

func protect(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return f()
}
