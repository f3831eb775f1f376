package api

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

func largeCluster(b testing.TB, apps, instances int) *cluster {
	c := newCluster(b)
	for range apps*instances/500 + 10 {
		c.addAgent(model.AgentConfig{})
	}
	if got := fetch(c.server, "PUT /v2/apps", manyApps(apps, instances), ""); got.Code != http.StatusOK {
		b.Fatal(got.Body)
	}
	c.settle()
	equal(b, "tasks", len(c.taskIDs()), apps*instances)
	return c
}

// replaceTask changes one app, as each step of a rollout does.
func (c *cluster) replaceTask() {
	c.mu.Lock()
	for instance := range c.current.Instances("/g0/a0") {
		c.step(scheduler.Kill{Instances: []string{instance.ID}})
		break
	}
	c.mu.Unlock()
	c.pass(scheduler.TickInterval)
}

// discard is a client that takes everything at once.
type discard struct{ header http.Header }

func (d discard) Header() http.Header       { return d.header }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

func ask(s *Server, path string) {
	call, _ := http.NewRequest(http.MethodGet, "http://localhost"+path, nil)
	call.Header.Set("Accept-Encoding", "gzip")
	s.ServeHTTP(discard{http.Header{}}, call)
}

const embeddedListing = "/v2/apps?embed=apps.tasks"

var shapes = [][2]int{{100, 100}, {1, 10_000}, {10_000, 1}}

// BenchmarkListing compares a listing of 10,000 tasks made from nothing with one made after a change.
func BenchmarkListing(b *testing.B) {
	for _, shape := range shapes {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			c := largeCluster(b, shape[0], shape[1])
			var cold, warm time.Duration
			timed := func(total *time.Duration, s *Server) {
				start := time.Now()
				ask(s, embeddedListing)
				*total += time.Since(start)
			}
			ask(c.server, embeddedListing)
			for b.Loop() {
				c.replaceTask()
				timed(&cold, New(c.member, c.server.config))
				timed(&warm, c.server)
			}
			b.ReportMetric(float64(warm.Microseconds())/float64(b.N), "µs/listing")
			b.ReportMetric(float64(cold)/float64(warm), "cold/warm")
		})
	}
}

// BenchmarkPollers has 20 clients ask over HTTP without a pause while an app changes. They do not unpack the answers.
func BenchmarkPollers(b *testing.B) {
	for _, shape := range shapes {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			c := largeCluster(b, shape[0], shape[1])
			transport := directTransport()
			defer transport.CloseIdleConnections()
			ask(c.server, embeddedListing)
			var latencies []time.Duration
			for b.Loop() {
				var round [20]time.Duration
				var pollers sync.WaitGroup
				pollers.Go(c.replaceTask)
				for i := range round {
					pollers.Go(func() { round[i] = poll(b, transport, c.address) })
				}
				pollers.Wait()
				latencies = append(latencies, round[:]...)
			}
			slices.Sort(latencies)
			b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

func poll(b *testing.B, transport http.RoundTripper, address string) time.Duration {
	start := time.Now()
	call, _ := http.NewRequest(http.MethodGet, "http://"+address+embeddedListing, nil)
	call.Header.Set("Accept-Encoding", "gzip")
	got, err := transport.RoundTrip(call)
	if err == nil {
		defer got.Body.Close()
		_, err = io.Copy(io.Discard, got.Body)
	}
	if err != nil {
		b.Error(err)
	}
	return time.Since(start)
}

// BenchmarkEndpoints times reads at 100,000 instances, with nothing cached.
func BenchmarkEndpoints(b *testing.B) {
	c := largeCluster(b, 1000, 100)
	for _, path := range []string{
		"/v2/apps", embeddedListing, "/v2/apps/g0/a0", "/v2/tasks", "/v2/groups", "/v2/deployments", "/v2/pods", "/v2/queue", "/v2/info",
		"/ekiden/v1/cluster", "/ekiden/v1/services", "/ekiden/v1/groups", "/ekiden/v1/instances", "/ekiden/v1/instances?service=/g0/a0",
	} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				server := New(c.member, c.server.config)
				b.StartTimer()
				ask(server, path)
			}
		})
	}
}

// BenchmarkEvents delivers bursts to 500 readers.
func BenchmarkEvents(b *testing.B) {
	const burst = 1000
	c := newCluster(b)
	streams := make([]*listener, 500)
	for i := range streams {
		streams[i] = c.listen("event_type=status_update_event")
	}
	events := numbered(burst)
	for b.Loop() {
		c.hub.Publish(events)
		var readers sync.WaitGroup
		for _, stream := range streams {
			readers.Go(func() { stream.count(burst) })
		}
		readers.Wait()
	}
	b.ReportMetric(float64(b.N*burst*len(streams))/b.Elapsed().Seconds(), "deliveries/s")
}
