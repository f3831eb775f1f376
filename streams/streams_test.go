package streams_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/streams"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

// counting yields 0 to n-1 and then fails with end; a negative n never ends.
func counting(n int64, end error, produced *atomic.Int64) streams.Stream[int] {
	return streams.From(func(context.Context) (int, error) {
		if produced.Load() == n {
			return 0, end
		}
		return int(produced.Add(1) - 1), nil
	})
}

func upTo(n int64) streams.Stream[int] { return counting(n, io.EOF, new(atomic.Int64)) }

// everyStage passes s, unchanged, through one stage of each kind.
func everyStage(s streams.Stream[int]) streams.Stream[int] {
	s = streams.Filter(streams.Map(s, func(n int) int { return n }), func(int) bool { return true })
	batches := streams.Batch(streams.Buffer(streams.Merge(s), 8), 4)
	return streams.Then(batches, func(_ context.Context, batch []int, emit func(int)) error {
		for _, n := range batch {
			emit(n)
		}
		return nil
	})
}

func collect[T any](ctx context.Context, s streams.Stream[T]) (all []T, err error) {
	err = s.Run(ctx, func(_ context.Context, value T) error {
		all = append(all, value)
		return nil
	})
	return all, err
}

func wantCount(t *testing.T, got []int, n int) {
	t.Helper()
	for i, value := range got {
		if value != i {
			t.Fatalf("element %d is %d", i, value)
		}
	}
	if len(got) != n {
		t.Fatalf("got %d elements, want %d", len(got), n)
	}
}

func TestStagesKeepOrder(t *testing.T) {
	got, err := collect(t.Context(), everyStage(upTo(5000)))
	if err != nil {
		t.Fatal(err)
	}
	wantCount(t, got, 5000)
}

func TestMergeKeepsEachInputsOrder(t *testing.T) {
	got, err := collect(t.Context(), streams.Merge(upTo(500), streams.Map(upTo(300), func(n int) int { return -n - 1 })))
	if err != nil {
		t.Fatal(err)
	}
	var first, second []int
	for _, n := range got {
		if n >= 0 {
			first = append(first, n)
		} else {
			second = append(second, -n-1)
		}
	}
	wantCount(t, first, 500)
	wantCount(t, second, 300)
}

func TestNilInterfacesAreElements(t *testing.T) {
	in := make(chan error, 2)
	in <- nil
	in <- errBroken
	close(in)
	got, err := collect(t.Context(), streams.Map(streams.FromChan(in), func(err error) error { return err }))
	if err != nil || !slices.Equal(got, []error{nil, errBroken}) {
		t.Errorf("got %v and %v", got, err)
	}
}

func TestFailedSourceStopsTheOthersAndLosesNothing(t *testing.T) {
	failure := fmt.Errorf("cut short: %w", io.EOF)
	idle := streams.FromChan(make(chan int))
	got, err := collect(t.Context(), everyStage(streams.Merge(counting(100, failure, new(atomic.Int64)), idle)))
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	wantCount(t, got, 100)
}

func TestFailureAnywhereEndsAnEndlessStream(t *testing.T) {
	endless := func() streams.Stream[int] {
		return streams.FromSeq(func(yield func(int) bool) {
			for n := 0; yield(n); n++ {
			}
		})
	}
	places := map[string]func(fault func(int) error) error{
		"source": func(fault func(int) error) error {
			faulty := streams.From(func(context.Context) (int, error) { return 0, fault(50) })
			_, err := collect(t.Context(), everyStage(streams.Merge(endless(), faulty)))
			return err
		},
		"stage": func(fault func(int) error) error {
			_, err := collect(t.Context(), everyStage(streams.Then(everyStage(endless()), func(_ context.Context, n int, emit func(int)) error {
				emit(n)
				return fault(n)
			})))
			return err
		},
		"sink": func(fault func(int) error) error {
			return everyStage(endless()).Run(t.Context(), func(_ context.Context, n int) error { return fault(n) })
		},
	}
	for place, run := range places {
		at50 := func(fail func() error) func(int) error {
			return func(n int) error {
				if n > 50 {
					t.Errorf("the %s was called after it failed", place)
				}
				if n == 50 {
					return fail()
				}
				return nil
			}
		}
		if err := run(at50(func() error { return errBroken })); !errors.Is(err, errBroken) {
			t.Errorf("error in the %s: got %v", place, err)
		}
		err := run(at50(func() error { panic("oops") }))
		if panicked, ok := errors.AsType[*streams.PanicError](err); !ok || panicked.Value != "oops" || !strings.Contains(err.Error(), "streams_test.go") {
			t.Errorf("panic in the %s: got %v", place, err)
		}
	}
}

func TestStalledSinkStopsTheSourceUntilCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		var produced atomic.Int64
		result := make(chan error)
		go func() {
			result <- everyStage(counting(10_000, io.EOF, &produced)).Run(ctx, func(ctx context.Context, _ int) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}()
		synctest.Wait()
		if n := produced.Load(); n < 8 || n > 30 {
			t.Errorf("%d elements are under way", n)
		}
		cancel(errBroken)
		if err := <-result; !errors.Is(err, errBroken) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBatchTakesWhatIsWaitingAndNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, resume := make(chan int, 10), make(chan struct{})
		var batches [][]int
		go func() {
			_ = streams.Batch(streams.FromChan(in), 3).Run(t.Context(), func(_ context.Context, batch []int) error {
				batches = append(batches, batch)
				<-resume
				return nil
			})
		}()
		in <- 0
		synctest.Wait()
		for n := range 5 {
			in <- n + 1
		}
		close(in)
		for range 3 {
			synctest.Wait()
			resume <- struct{}{}
		}
		synctest.Wait()
		if len(batches) < 2 || fmt.Sprint(batches[:2]) != "[[0] [1 2 3]]" {
			t.Errorf("got %v", batches)
		}
		close(resume)
		synctest.Wait()
		wantCount(t, slices.Concat(batches...), 6)
	})
}

func BenchmarkOneStage(b *testing.B) {
	value, left := new(int), b.N
	source := streams.From(func(context.Context) (*int, error) {
		if left--; left < 0 {
			return nil, io.EOF
		}
		return value, nil
	})
	b.ReportAllocs()
	if err := streams.Map(source, func(p *int) *int { return p }).Run(b.Context(), func(context.Context, *int) error { return nil }); err != nil {
		b.Fatal(err)
	}
}
