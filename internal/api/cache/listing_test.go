package cache

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func TestWaitingRequestsShareARoundThatBeganAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, reads := &listing{turn: make(chan struct{}, 1)}, 0
		read := func() (*state.View, error) {
			reads++
			time.Sleep(time.Second)
			return state.New().Freeze(), nil
		}
		var requests sync.WaitGroup
		bodies := make([]*rest.Body, 10)
		for i := range bodies {
			requests.Go(func() { bodies[i], _ = l.answer(t.Context(), Query{Apps: AppsIn(spec.Root, nil)}, read) })
			synctest.Wait()
		}
		requests.Wait()
		if got, want := reads, 2; got != want {
			t.Errorf("views read: %v, want %v", got, want)
		}
		if got, want := bodies[1] == bodies[0], false; got != want {
			t.Errorf("the second got the first's answer: %v, want %v", got, want)
		}
		if got, want := bodies[9] == bodies[1], true; got != want {
			t.Errorf("the last got the second's answer: %v, want %v", got, want)
		}
	})
}

func TestListingsAreBoundedAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache Listings
		size := func() int {
			cache.mu.Lock()
			defer cache.mu.Unlock()
			return len(cache.byKey)
		}
		for i := range 100 {
			cache.get(fmt.Sprint(i), "")
			time.Sleep(time.Millisecond)
		}
		if got, want := size(), maxListings; got != want {
			t.Errorf("after many queries: %v, want %v", got, want)
		}
		huge := cache.get("huge", "")
		cache.account(huge, 2*maxListingBytes)
		if got, want := size() == 1 && cache.get("huge", "") == huge, true; got != want {
			t.Errorf("after a huge one: %v, want %v", got, want)
		}
		time.Sleep(listingIdle + time.Second)
		if got, want := size(), 0; got != want {
			t.Errorf("after a while: %v, want %v", got, want)
		}
	})
}
