package agents

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCallersShareTwoSamplesOfAnAgent(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := calls.Add(1)
		fmt.Fprintf(w, `[
			{"executor_id":"web","framework_id":"ours","statistics":{"timestamp":%d,"cpus_user_time_secs":%[2]d,"cpus_system_time_secs":%[2]d,"mem_rss_bytes":7}},
			{"executor_id":"web","framework_id":"theirs","statistics":{"timestamp":%[1]d,"mem_rss_bytes":9}},
			{"executor_id":"unmeasured","framework_id":"ours","statistics":{"timestamp":%[1]d}},
			{"executor_id":"new%[2]d","framework_id":"ours","statistics":{"timestamp":%[1]d,"mem_rss_bytes":9}}]`, 4*n, n)
	}))
	defer agent.Close()
	const callers = 50
	meter := NewMeter(agent.Client().Transport)
	var reading sync.WaitGroup
	for range callers {
		reading.Go(func() {
			uses, err := meter.Read(t.Context(), agent.URL, "ours")
			if diff := cmp.Diff(map[string]Use{"web": {CPUs: 0.5, Mem: 7}}, uses); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
	if reading.Wait(); calls.Load() >= callers {
		t.Errorf("the agent was asked %d times", calls.Load())
	}
}

func TestARedirectFromAnAgentIsAFailure(t *testing.T) {
	t.Parallel()
	agent := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	defer agent.Close()
	if uses, err := NewMeter(agent.Client().Transport).Read(t.Context(), agent.URL, "ours"); len(uses) > 0 || err == nil || err.Error() != "302 Found" {
		t.Error(uses, err)
	}
}
