package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

type answer struct {
	took  time.Duration
	bytes int64
}

// plain asks for no compression, which would time the benchmark's own gunzip.
var plain = &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}}

func open(ctx context.Context, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := plain.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return response, err
}

// sink takes large reads, as a real client's buffer does.
type sink struct{}

func (sink) Write(p []byte) (int, error) { return len(p), nil }

func fetch(ctx context.Context, url string) (answer, error) {
	began := time.Now()
	response, err := open(ctx, url)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	n, err := io.CopyBuffer(sink{}, response.Body, make([]byte, 256<<10))
	return answer{time.Since(began), n}, err
}

func timeRequest(b *testing.B, c *noderig.Client, path string) answer {
	a, err := fetch(b.Context(), c.URL+path)
	must(b, err)
	return a
}

// rolling keeps every instance's successor up before it goes, a tenth at a time.
var rolling = workload{apps: 100, instances: 100, extra: `,"upgradeStrategy":{"minimumHealthCapacity":1,"maximumOverCapacity":0.1}`}

// BenchmarkPollers rolls 10,000 tasks over, by turns alone and with 20 clients that each list them all every second.
func BenchmarkPollers(b *testing.B) {
	r := startRig(b, standard, 1)
	r.launch(b, rolling)
	defer profile(b, r.leader, "profile?seconds=10")()
	r.rollUnderPollers(b, rolling, slices.Repeat([]string{r.leader.URL}, pollers))
}

const pollers = 20

// rollUnderPollers takes the member's URL for each client.
func (r *rig) rollUnderPollers(b *testing.B, w workload, urls []string) {
	var alone, polled time.Duration
	cpu := cpuSeconds(b, r.leader.PID())
	var samples []time.Duration
	for round := range 5 {
		r.leader.AwaitDeployments(b)
		alone += r.deploy(b, w, fmt.Sprint("alone ", round))
		r.leader.AwaitDeployments(b)
		stop := poll(b, urls, "/v2/apps?embed=apps.tasks", time.Second)
		polled += r.deploy(b, w, fmt.Sprint("polled ", round))
		samples = append(samples, stop()...)
	}
	report(b, cpuSeconds(b, r.leader.PID())-cpu, "leader-cpu-s")
	report(b, float64(len(samples)), "requests")
	reportMillis(b, percentile(samples, 50), "p50")
	reportMillis(b, percentile(samples, 99), "p99")
	reportMillis(b, alone/5, "rollout-alone")
	report(b, 100*(polled.Seconds()/alone.Seconds()-1), "%-slower")
}

// poll starts clients spread over the interval. The result stops them and returns their latencies.
func poll(b *testing.B, urls []string, path string, interval time.Duration) (stop func() []time.Duration) {
	clients := len(urls)
	ctx, cancel := context.WithCancel(b.Context())
	var polling sync.WaitGroup
	latencies := make([][]time.Duration, clients)
	for n := range clients {
		polling.Go(func() {
			for next := time.After(interval * time.Duration(n) / time.Duration(clients)); ; {
				select {
				case <-ctx.Done():
					return
				case <-next:
				}
				next = time.After(interval)
				a, err := fetch(b.Context(), urls[n]+path)
				if err != nil {
					b.Error(err)
				}
				latencies[n] = append(latencies[n], a.took)
			}
		})
	}
	return func() (all []time.Duration) {
		cancel()
		polling.Wait()
		for _, some := range latencies {
			all = append(all, some...)
		}
		return all
	}
}

// BenchmarkSubscribers launches 10,000 instances under 500 event subscribers, one of which never reads.
func BenchmarkSubscribers(b *testing.B) {
	const subscribers = 500
	r, w := startRig(b, standard, 1), workload{apps: 100, instances: 100}
	ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	defer cancel()
	var reading sync.WaitGroup
	var missed atomic.Int64
	for n := range subscribers {
		response, err := open(ctx, r.leader.URL+"/v2/events")
		must(b, err)
		defer response.Body.Close()
		if n > 0 {
			reading.Go(func() { missed.Add(int64(w.total() - countRunning(response.Body))) })
		}
	}
	defer profile(b, r.leader, "profile?seconds=5")()
	began := time.Now()
	reportMillis(b, r.launch(b, w), "launch")
	reading.Wait()
	reportMillis(b, time.Since(began), "all-delivered")
	report(b, float64(missed.Load()), "events-missed")
}

// countRunning counts the tasks reported RUNNING until a deployment succeeds or the stream ends.
func countRunning(stream io.Reader) (n int) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 64<<10), 16<<20)
	for lines.Scan() && !bytes.HasPrefix(lines.Bytes(), []byte("event: deployment_success")) {
		if bytes.Contains(lines.Bytes(), []byte(`"taskStatus":"TASK_RUNNING"`)) {
			n++
		}
	}
	return n
}
