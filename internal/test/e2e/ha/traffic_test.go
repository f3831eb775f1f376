package ha

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// outcome is what an answer lets a client conclude about its write.
type outcome int

const (
	inDoubt outcome = iota
	made
	notMade
)

// outcomeOf fails the test for an answer that no failure excuses.
func outcomeOf(t testing.TB, response noderig.Response, err error) outcome {
	t.Helper()
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return notMade
	case err != nil:
		return inDoubt
	}
	switch response.Status {
	case http.StatusOK, http.StatusCreated:
		return made
	case http.StatusServiceUnavailable, http.StatusConflict, http.StatusForbidden:
		// The last two are for a write that others kept overtaking, and for too many deployments.
		return notMade
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return inDoubt
	}
	t.Errorf("a request was answered %v", response)
	return inDoubt
}

// clients are goroutines that repeat a request until they are stopped or the test ends.
type clients struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newClients(t testing.TB) *clients {
	c := new(clients)
	c.ctx, c.cancel = context.WithCancel(t.Context())
	t.Cleanup(c.stop)
	return c
}

func (c *clients) repeat(pause time.Duration, request func(round int)) {
	c.running.Go(func() {
		for round := 0; c.ctx.Err() == nil; round++ {
			request(round)
			time.Sleep(pause)
		}
	})
}

func (c *clients) stop() {
	c.cancel()
	c.running.Wait()
}

// traffic creates apps through every member, and remembers what it was told of each.
type traffic struct {
	*clients
	group *group

	mu       sync.Mutex
	outcomes map[string]outcome
	made     map[*noderig.Member]int
}

// startTraffic returns once writes are flowing.
func startTraffic(t testing.TB, g *group) *traffic {
	t.Helper()
	tr := &traffic{clients: newClients(t), group: g, outcomes: map[string]outcome{}, made: map[*noderig.Member]int{}}
	for i, m := range g.Group {
		tr.repeat(250*time.Millisecond, func(round int) {
			tr.create(t, m, fmt.Sprintf("/via%d-%d", i, round), sleeper(g.mesos.trafficInstances()))
		})
	}
	tr.awaitWrites(t, g.Group...)
	return tr
}

func (tr *traffic) create(t testing.TB, m *noderig.Member, appID, body string) outcome {
	response, err := m.Do(http.MethodPut, "/v2/apps"+appID, body)
	result := outcomeOf(t, response, err)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.outcomes[appID] = result; result == made {
		tr.made[m]++
	}
	return result
}

func (tr *traffic) madeSoFar() map[*noderig.Member]int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return maps.Clone(tr.made)
}

// awaitWrites waits until each of the members has acknowledged a write that began after the call.
func (tr *traffic) awaitWrites(t testing.TB, members ...*noderig.Member) {
	t.Helper()
	before := tr.madeSoFar()
	noderig.Eventually(t, "writes are acknowledged", func() bool {
		now := tr.madeSoFar()
		return !slices.ContainsFunc(members, func(m *noderig.Member) bool { return now[m] < before[m]+2 })
	})
}

// wantNothingLost ends the traffic once every member takes writes. Each member must
// then have every app that was acknowledged and none that was refused, with the tasks intact.
func (tr *traffic) wantNothingLost(t testing.TB) {
	t.Helper()
	tr.awaitWrites(t, tr.group.Group...)
	tr.stop()
	for _, m := range tr.group.Group {
		stored := map[string]bool{}
		for _, a := range readApps(t, m) {
			stored[a.ID] = true
		}
		for appID, result := range tr.outcomes {
			if result == made && !stored[appID] {
				t.Errorf("%s lacks %s, which was acknowledged", m.Addr, appID)
			} else if result == notMade && stored[appID] {
				t.Errorf("%s has %s, which was refused", m.Addr, appID)
			}
		}
	}
	tr.group.wantTasksIntact(t)
}
