package streams

import (
	"context"

	"github.com/reugn/go-streams/flow"
)

// Then adds the general stage: step is called with one element at a time, and
// calls emit, before it returns, for each element that it wants to pass on.
func Then[T, R any](s Stream[T], step func(ctx context.Context, value T, emit func(R)) error) Stream[R] {
	return Stream[R]{func(p *pipeline) outlet {
		// With one worker, go-streams keeps order, and is done with one result
		// before it asks for the next, so one slice serves them all.
		var results []element[R]
		emit := func(result R) { results = append(results, element[R]{result}) }
		stage := flow.NewFlatMap(func(in element[T]) []element[R] {
			clear(results)
			results = results[:0]
			p.attempt(func() error { return step(p.ctx, in.value, emit) })
			return results
		}, 1)
		flow.DoStream(s.start(p), stage)
		return stage.Out()
	}}
}

// Map replaces each element by what f makes of it.
func Map[T, R any](s Stream[T], f func(T) R) Stream[R] {
	return Then(s, func(_ context.Context, value T, emit func(R)) error {
		emit(f(value))
		return nil
	})
}

// Filter passes on the elements that keep accepts.
func Filter[T any](s Stream[T], keep func(T) bool) Stream[T] {
	return Then(s, func(_ context.Context, value T, emit func(T)) error {
		if keep(value) {
			emit(value)
		}
		return nil
	})
}

// Buffer lets s run ahead of the next stage by size more elements.
func Buffer[T any](s Stream[T], size int) Stream[T] {
	return Stream[T]{func(p *pipeline) outlet {
		in, out := s.start(p), make(chan any, max(size, 0))
		go func() {
			defer close(out)
			forward(in, out)
		}()
		return out
	}}
}

// Batch gathers the elements that arrive while the next stage is busy, at most
// limit of them, into one slice, which the receiver may keep. It never waits for
// a batch to fill, so it adds no delay, and it never passes on an empty one.
func Batch[T any](s Stream[T], limit int) Stream[[]T] {
	return Stream[[]T]{func(p *pipeline) outlet {
		out := make(chan any)
		go gather[T](s.start(p), out, limit)
		return out
	}}
}

func gather[T any](in outlet, out chan<- any, limit int) {
	defer close(out)
	for first := range in {
		batch := []T{first.(element[T]).value}
		for more := in; batch != nil; {
			if len(batch) >= limit {
				more = nil
			}
			select {
			case boxed, open := <-more:
				if open {
					batch = append(batch, boxed.(element[T]).value)
				} else {
					more = nil
				}
			case out <- element[[]T]{batch}:
				batch = nil
			}
		}
	}
}
