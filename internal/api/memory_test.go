package api

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

// paddedApps is a list of apps of a kilobyte each.
func paddedApps(n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = paddedApp(fmt.Sprint("/g/a", i), 950)
	}
	return "[" + strings.Join(list, ",") + "]"
}

// bulkyCluster has definitions of so many megabytes.
func bulkyCluster(t testing.TB, megabytes int, options ...func(*Config)) *cluster {
	c := newCluster(t, options...)
	for i := range 2 * megabytes {
		equal(t, "status", fetch(c.server, "POST /v2/apps", paddedApp(fmt.Sprint("/g/a", i), 500_000), "").Code, 201)
	}
	c.settle()
	return c
}

// stall sends the start of a request, and then neither writes nor reads.
func (m *member) stall(text string) net.Conn {
	conn, err := net.Dial("tcp", m.address)
	m.c.must(err)
	m.c.t.Cleanup(func() { conn.Close() })
	m.c.must(conn.(*net.TCPConn).SetReadBuffer(4096))
	_, err = io.WriteString(conn, text)
	m.c.must(err)
	return conn
}

func getting(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }

func statusOn(t testing.TB, conn net.Conn) int {
	got, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // closing it would read it
	if err != nil {
		t.Fatal(err)
	}
	return got.StatusCode
}

// status reads a whole answer without keeping it.
func (m *member) status(line, body string) int {
	method, path, _ := strings.Cut(line, " ")
	call, _ := http.NewRequest(method, "http://"+m.address+path, strings.NewReader(body))
	call.Header.Set("Accept-Encoding", "identity")
	got, err := http.DefaultTransport.RoundTrip(call)
	if err == nil {
		defer got.Body.Close()
		_, err = io.Copy(io.Discard, got.Body)
	}
	if err != nil {
		m.c.t.Error(err)
		return 0
	}
	return got.StatusCode
}

func (m *member) servesSmallRequests() {
	m.c.t.Helper()
	m.get("/ekiden/v1/ready")
	m.get("/v2/groups?embed=group.groups")
	m.do("POST /ekiden/v1/plan", `{"id":"/small","cmd":"x"}`).is(200)
	report := `{"Member":"127.0.0.1:1"` + strings.Repeat(" ", 2<<20) + "}"
	equal(m.c.t, "status of a report", m.status("POST "+wire.ReportsPath, report), 204)
}

func scarce(c *Config) { c.MemoryBytes, c.MemoryWait = 32<<20, 600*time.Millisecond }

func TestALargeRequestBehindAnotherGets503AndSmallOnesPass(t *testing.T) {
	c := newCluster(t, scarce)
	entered, leave := make(chan struct{}), make(chan struct{})
	var once sync.Once
	c.onSubmit(func(command scheduler.Command) error {
		if len(command.(scheduler.Deploy).Put) > 1 {
			once.Do(func() { close(entered) })
			<-leave
		}
		return nil
	})
	var first sync.WaitGroup
	body := paddedApps(1000)
	first.Go(func() { equal(t, "status of the first", c.status("POST /ekiden/v1/plan", body), 200) })
	<-entered
	c.do("POST /ekiden/v1/apply", body).is(503).sets("Retry-After", "1")
	c.servesSmallRequests()
	close(leave)
	first.Wait()
	c.get("/v2/apps").has("apps", "[]")
	equal(t, "status afterwards", c.status("POST /ekiden/v1/plan", body), 200)
}

func TestStalledClientsGiveWay(t *testing.T) {
	c := bulkyCluster(t, 10, func(c *Config) { c.MemoryBytes, c.MemoryWait = 32<<20, 6*time.Second })
	reader := c.stall(getting("/v2/groups"))
	equal(t, "status", statusOn(t, reader), 200)
	c.stall("POST /ekiden/v1/plan HTTP/1.1\r\nHost: localhost\r\nContent-Length: 30000000\r\n\r\n" + strings.Repeat(" ", 8<<20))
	c.servesSmallRequests()

	var large sync.WaitGroup
	large.Go(func() { equal(t, "status of a large read", c.status("GET /v2/groups", ""), 200) })
	large.Go(func() { equal(t, "status of a large write", c.status("POST /v2/apps", paddedApp("/b", 500_000)), 201) })
	large.Wait()
	c.must(reader.(*net.TCPConn).SetReadBuffer(1 << 20))
	c.must(reader.SetReadDeadline(time.Now().Add(time.Second)))
	if n, _ := io.Copy(io.Discard, reader); n > 9_000_000 {
		t.Errorf("the stalled reader kept its answer, and got %d bytes", n)
	}
}

func TestReadersOfAKeptListShareItsMemory(t *testing.T) {
	c := bulkyCluster(t, 10, scarce)
	for range 10 {
		equal(t, "status", statusOn(t, c.stall(getting("/v2/apps"))), 200)
	}
}

// underCap fails if the live heap grows by more than so many MiB during the work.
func underCap(b *testing.B, most float64, work func()) {
	live := func() float64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64()) / (1 << 20)
	}
	runtime.GC()
	base, peak, done := live(), 0.0, make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for ticks := time.Tick(5 * time.Millisecond); ; <-ticks {
			select {
			case <-done:
				peak = max(peak, live()-base)
				return
			default:
				peak = max(peak, live()-base)
			}
		}
	})
	work()
	runtime.GC()
	close(done)
	sampler.Wait()
	b.ReportMetric(peak, "peak-live-MiB")
	if peak > most {
		b.Fatalf("the live heap grew by %.0f MiB, and the cap is %.0f", peak, most)
	}
}

func atBothSizes(b *testing.B, run func(b *testing.B, times int)) {
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprint("x", times), func(b *testing.B) { run(b, times) })
	}
}

func defaultWaits(c *Config) { c.Timeout = 0 }

// BenchmarkMemoryOfPlans sends twelve plans of 12 MB at once.
func BenchmarkMemoryOfPlans(b *testing.B) {
	atBothSizes(b, func(b *testing.B, times int) {
		c, body := newCluster(b, defaultWaits), strings.ReplaceAll(paddedApps(11_700), `"cmd"`, `"portDefinitions":[],"cmd"`)
		for b.Loop() {
			var served atomic.Int32
			underCap(b, 320, func() {
				var clients sync.WaitGroup
				for range 12 * times {
					clients.Go(func() {
						if status := c.status("POST /ekiden/v1/plan", body); status == http.StatusOK {
							served.Add(1)
						} else {
							equal(b, "status", status, http.StatusServiceUnavailable)
						}
					})
				}
				c.get("/ekiden/v1/ready")
				clients.Wait()
			})
			if b.ReportMetric(float64(served.Load()), "served"); served.Load() == 0 {
				b.Fatal("no plan was served")
			}
		}
	})
}

// BenchmarkMemoryOfStalledReaders has 60 clients ask for 12 MB of groups and not read them.
func BenchmarkMemoryOfStalledReaders(b *testing.B) {
	atBothSizes(b, func(b *testing.B, times int) {
		c := bulkyCluster(b, 12, defaultWaits)
		for b.Loop() {
			readers := make([]net.Conn, 60*times)
			underCap(b, 200, func() {
				for i := range readers {
					readers[i] = c.stall(getting("/v2/groups"))
				}
				c.servesSmallRequests()
				for _, reader := range readers {
					if status := statusOn(b, reader); status != http.StatusOK {
						equal(b, "status", status, http.StatusServiceUnavailable)
					}
				}
			})
			for _, reader := range readers {
				reader.Close()
			}
		}
	})
}

// BenchmarkMemoryOfUnusedOffers asks for the queue of 200 apps that wait on 5,000 agents.
func BenchmarkMemoryOfUnusedOffers(b *testing.B) {
	atBothSizes(b, func(b *testing.B, times int) {
		c := waitingCluster(b, 200*times, 5000)
		for b.Loop() {
			underCap(b, 50, func() {
				got := fetch(c.server, "GET /v2/queue?embed=lastUnusedOffers", "", "")
				equal(b, "offers", strings.Count(got.Body.String(), `"agentId"`), 2000)
				b.ReportMetric(float64(got.Body.Len())/1e6, "answer-MB")
			})
		}
	})
}

// BenchmarkMemoryOfAnOversizedDefinition sends an app of 3 MB, which is refused.
func BenchmarkMemoryOfAnOversizedDefinition(b *testing.B) {
	atBothSizes(b, func(b *testing.B, times int) {
		c, body := newCluster(b), paddedApp("/a", 3_000_000*times)
		for b.Loop() {
			underCap(b, 150, func() { equal(b, "status", c.status("POST /v2/apps", body), 422) })
		}
	})
}

// BenchmarkGroupBesideScaling puts a group of 2,000 apps while one of them is scaled four times a second.
func BenchmarkGroupBesideScaling(b *testing.B) {
	atBothSizes(b, func(b *testing.B, times int) {
		c := newCluster(b, defaultWaits)
		equal(b, "status", c.status("PUT /v2/groups/g", groupOf(2000*times, "x")), 200)
		var done atomic.Bool
		var scaler sync.WaitGroup
		scaler.Go(func() {
			for n, ticks := 2, time.Tick(250*time.Millisecond); !done.Load(); n++ {
				equal(b, "status of a scaling", c.status("PUT /v2/apps/g/a0?force=true", fmt.Sprintf(`{"instances":%d}`, n)), 200)
				<-ticks
			}
		})
		for n := 0; b.Loop(); n++ {
			equal(b, "status", c.status("PUT /v2/groups/g?force=true", groupOf(2000*times, fmt.Sprint(n))), 200)
		}
		done.Store(true)
		scaler.Wait()
	})
}
