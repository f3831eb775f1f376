package streams

import (
	"context"
	"io"
	"iter"
	"sync"
)

// From returns the stream of what next returns, up to its first error. io.EOF
// itself, unwrapped, is the ordinary end. A next that blocks must return when
// its context is done. A Mesos subscription's Next method fits.
func From[T any](next func(context.Context) (T, error)) Stream[T] {
	return source(func(ctx context.Context, emit func(T)) error {
		for ctx.Err() == nil {
			value, err := next(ctx)
			if err == io.EOF { //nolint:errorlint // A failure that wraps io.EOF is still a failure.
				break
			}
			if err != nil {
				return err
			}
			emit(value)
		}
		return nil
	})
}

// FromChan returns the stream of what is received from in until it is closed.
func FromChan[T any](in <-chan T) Stream[T] {
	return From(func(ctx context.Context) (value T, err error) {
		select {
		case received, open := <-in:
			if !open {
				return value, io.EOF
			}
			return received, nil
		case <-ctx.Done():
			return value, ctx.Err()
		}
	})
}

// FromSeq returns the stream of the values of seq, which must not block.
func FromSeq[T any](seq iter.Seq[T]) Stream[T] {
	return source(func(ctx context.Context, emit func(T)) error {
		for value := range seq {
			if ctx.Err() != nil {
				break
			}
			emit(value)
		}
		return nil
	})
}

func source[T any](produce func(ctx context.Context, emit func(T)) error) Stream[T] {
	return Stream[T]{func(p *pipeline) outlet {
		out := make(chan any)
		go func() {
			defer close(out)
			emit := func(value T) { out <- element[T]{value} }
			if err := protect(func() error { return produce(p.intake, emit) }); err != nil {
				p.stopIntake(err)
			}
		}()
		return out
	}}
}

// Merge interleaves streams as their elements arrive, keeping the order within
// each. It ends when all have ended.
func Merge[T any](inputs ...Stream[T]) Stream[T] {
	return Stream[T]{func(p *pipeline) outlet {
		out := make(chan any)
		var feeding sync.WaitGroup
		for _, input := range inputs {
			in := input.start(p)
			feeding.Go(func() { forward(in, out) })
		}
		go func() {
			feeding.Wait()
			close(out)
		}()
		return out
	}}
}

func forward(in outlet, out chan<- any) {
	for boxed := range in {
		out <- boxed
	}
}
