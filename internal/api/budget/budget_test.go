package budget

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

func want(t *testing.T, what string, got, wanted error) {
	t.Helper()
	if !errors.Is(got, wanted) {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

func TestLargeAmountsWaitAndSmallOnesPass(t *testing.T) {
	for stage, take := range map[string]func(*Account, int) error{
		"body": (*Account).Receive, "work": (*Account).Work, "answer": func(a *Account, n int) error { return a.Send(n, false) },
	} {
		synctest.Test(t, func(t *testing.T) {
			b := New(256*mib, 9*time.Second)
			first, second := b.Open(t.Context()), make(chan error)
			want(t, stage+" beyond the pool, alone", take(first, 1000*mib), nil)
			want(t, stage+" beside it", take(b.Open(t.Context()), 10*mib), ErrFull)
			go func() { second <- take(b.Open(t.Context()), 10*mib) }()
			synctest.Wait()
			want(t, "a small "+stage, take(b.Open(t.Context()), mib), nil)
			first.Close()
			want(t, stage+" after it", <-second, nil)
		})
	}
}

func TestALargeAnswerWithoutATurnIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(256*mib, 9*time.Second)
		first, third := b.Open(t.Context()), b.Open(t.Context())
		want(t, "first", first.Grow(64*mib), nil)
		want(t, "second", b.Open(t.Context()).Grow(2*mib), nil)
		want(t, "third, while it is small", third.Grow(mib), nil)
		want(t, "third", third.Grow(1), ErrRepeat)
		want(t, "sending the first", first.Send(64*mib, true), nil)
		want(t, "the third's turn", third.AwaitTurn(), nil)
		want(t, "third again", third.Grow(2*mib), nil)
		want(t, "one that was written out of turn", b.Open(t.Context()).Send(2*mib, true), ErrRepeat)
	})
}

func TestOnlyAStalledClientThatIsInTheWayIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(256*mib, 9*time.Second)
		holder, cut := b.Open(t.Context()), make(chan struct{}, 1)
		want(t, "the holder", holder.Send(64*mib, false), nil)
		watch := holder.Watch(func() { cut <- struct{}{} })
		defer watch.Stop()
		time.Sleep(time.Minute)
		watch.Moved()
		waiter := make(chan error, 2)
		wait := func() { waiter <- b.Open(t.Context()).Send(2*mib, false) }
		go wait()
		for range 10 {
			time.Sleep(time.Second)
			watch.Moved()
		}
		want(t, "behind a slow client", <-waiter, ErrFull)
		if len(cut) > 0 {
			t.Fatal("a client was cut off that moved, or was in nobody's way")
		}
		go wait()
		<-cut
		holder.Close()
		want(t, "behind a stalled client", <-waiter, nil)
	})
}
