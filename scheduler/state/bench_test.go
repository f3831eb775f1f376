package state_test

import (
	"fmt"
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// BenchmarkEntry codes running instances, which are nearly all that a store holds.
func BenchmarkEntry(b *testing.B) {
	const instances, now = 1000, 1_750_000_000_000
	var changes []state.Change
	for n := range instances {
		id := fmt.Sprintf("shop_app-%d.instance-b3b745a0-f6a1-11ef-8000-%012x", n/100, n)
		changes = append(changes, state.Change{Record: &state.Instance{
			ID: id, RunID: fmt.Sprint("/shop/app-", n/100), Version: now, Config: now, Index: n % 100, Incarnation: 1,
			AgentID: fmt.Sprint("5c1d7e0a-3f0b-4c56-9d1e-7a2b8c9d0e1f-S", n%50), Host: fmt.Sprint("agent-", n%50), Role: "web",
			Ports: []int{31000 + n}, StagedAt: now, Since: now, Probes: []state.Health{{FirstSuccess: now, LastSuccess: now}},
			Tasks: []state.Task{{
				ID: id + "._app.1", State: mesos.TASK_RUNNING, StartedAt: now,
				ContainerID: fmt.Sprintf("0d9c8b7a-6f5e-4d3c-2b1a-%012x", n), IPs: []string{fmt.Sprint("127.0.0.", n%50)},
			}},
		}})
	}
	entry := encode(b, changes...)
	b.Run("encode", func(b *testing.B) {
		buffer := slices.Grow(slices.Clone(entry), len(entry))
		for b.Loop() {
			buffer, _ = state.AppendEntry(buffer[:0], changes...)
		}
		b.ReportMetric(float64(len(buffer))/instances, "bytes/instance")
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			if _, err := state.DecodeEntry(entry); err != nil {
				b.Fatal(err)
			}
		}
	})
}
