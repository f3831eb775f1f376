package recording

import (
	"bytes"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// launchRecording returns the launch of n instances, in apps of 100 and at 10 an agent.
// Nearly every input is a status update that changes a record and is acknowledged.
func launchRecording(b *testing.B, n int) (file []byte, steps uint64) {
	w := newWorld(b, Config{Limit: 1 << 40, Backlog: 1 << 40}, make([]model.AgentConfig, n/10)...)
	var apps []string
	for i := range n / 100 {
		apps = append(apps, fmt.Sprintf(`{"id":"/app-%d","cmd":"serve","instances":100,"cpus":0.5,"mem":64}`, i))
	}
	w.deploy("[%s]", strings.Join(apps, ","))
	if running := w.master.Stats().Running; running != n {
		b.Fatalf("%d of %d are running", running, n)
	}
	w.drain()
	// The cleanup holds the recorder, and a replay should not pay for collecting its core.
	w.recorder.core = nil
	return w.finish(), w.steps
}

// BenchmarkReplay reads, decides and compares, as `ekiden replay --quiet` does.
func BenchmarkReplay(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("launch_", n), func(b *testing.B) {
			file, steps := launchRecording(b, n)
			defer debug.SetGCPercent(debug.SetGCPercent(GCPercent))
			for b.Loop() {
				if got, err := play(b, file); err != nil || got.Compared != steps {
					b.Fatalf("compared %d of %d: %v", got.Compared, steps, err)
				}
			}
			b.ReportMetric(float64(steps)*float64(b.N)/b.Elapsed().Seconds(), "inputs/s")
			b.ReportMetric(float64(len(file))/float64(n), "file-B/launch")
		})
	}
}

// BenchmarkRecord is the recorder's work alone, on both of its goroutines, for the steps of a launch.
func BenchmarkRecord(b *testing.B) {
	const n = 10_000
	file, _ := launchRecording(b, n)
	var moments []Moment
	must(Play(b.Context(), bytes.NewReader(file), Options{Watch: func(m *Moment) error {
		moments = append(moments, *m)
		return nil
	}}))
	config := moments[0].start.Config
	for b.Loop() {
		recorder := must(NewRecorder(Config{Path: filepath.Join(b.TempDir(), "recording")}))
		recorder.Begin(config, must(scheduler.New(config, state.New())))
		for i := range moments[1:] {
			recorder.Input(moments[i+1].input)
			recorder.Frame(moments[i+1].Frame)
		}
		recorder.Close()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/n/float64(b.N), "ns/launch")
}
