package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/ekiden-mesos/ekiden/internal/recording"
	"github.com/ekiden-mesos/ekiden/internal/test/mesosrig"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// A replayed is what `ekiden replay --json` said.
type replayed struct {
	recording.Summary
	subscriptions int
	launched      []string
}

// replayFile fails the test unless every recorded decision matches.
func replayFile(t *testing.T, path string) (r replayed) {
	t.Helper()
	var stderr bytes.Buffer
	command := noderig.Command(t.Context(), t, "replay", "--json", path)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("replaying %s: %v\n%s%s", path, err, output[max(0, len(output)-4000):], &stderr)
	}
	for line := range bytes.Lines(output) {
		var entry struct {
			recording.Entry
			Summary recording.Summary
		}
		if err := json.Unmarshal(line, &entry); err != nil {
			t.Fatal(err)
		}
		if r.Summary = entry.Summary; strings.HasPrefix(entry.Input, "SUBSCRIBED") {
			r.subscriptions++
		}
		for _, l := range entry.Lines {
			if l.Kind == recording.CallLine && strings.HasPrefix(l.Text, "LAUNCH") {
				r.launched = append(r.launched, l.Task)
			}
		}
	}
	slices.Sort(r.launched)
	return r
}

func awaitSubscriptions(t *testing.T, m *noderig.Member, n float64) {
	t.Helper()
	noderig.Eventually(t, "it has found the next master", func() bool { return m.Metric(`ekiden_mesos_events_total{type="SUBSCRIBED"}`) >= n })
	m.AwaitReconciled(t)
}

func TestARunOnRealMesosReplaysThroughAMasterFailover(t *testing.T) {
	cluster := mesosrig.Start(t, mesosrig.Options{Masters: 3, Agents: make([]mesosrig.AgentOptions, 2)})
	path := filepath.Join(t.TempDir(), "recording")
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--record", path}})
	m.Deploy(t, "/app", sleeper(3))
	before := noderig.IDs(m.AwaitRunning(t, "/app", 3))
	cluster.KillLeader(t)
	awaitSubscriptions(t, m, 2)
	m.Deploy(t, "/app", `{"env": {"KEY": "hunter2"}}`)
	m.AwaitRunning(t, "/app", 3)
	if code := m.Stop(t); code != 0 {
		t.Fatalf("exit %d", code)
	}

	want := before
	for _, task := range cluster.Tasks(t) {
		want = append(want, task.TaskID.Value)
	}
	slices.Sort(want)
	want = slices.Compact(want)
	for _, file := range []string{path, stripFile(t, path)} {
		if got := replayFile(t, file); got.Compared != got.Steps || got.subscriptions < 2 || !slices.Equal(got.launched, want) {
			t.Errorf("%s: got %+v, want the launch of %q", file, got, want)
		}
	}
}

func stripFile(t *testing.T, path string) string {
	t.Helper()
	stripped := filepath.Join(t.TempDir(), "stripped")
	if output, err := noderig.Command(t.Context(), t, "replay", path, "--strip", stripped).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if !recordingHolds(t, path, "hunter2") || recordingHolds(t, stripped, "hunter2") {
		t.Error("the secret must be in the recording, and not in its copy")
	}
	return stripped
}

func recordingHolds(t *testing.T, path, text string) bool {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	_, compressed, _ := bytes.Cut(file, []byte("\n"))
	// A file that is being written may end early.
	plain, _ := io.ReadAll(s2.NewReader(bytes.NewReader(compressed)))
	return bytes.Contains(plain, []byte(text))
}

func TestARecordingSurvivesKillAndRestartAndHoldsNoCredentials(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 3, Credentials: map[string]string{"ekiden": "sesame"}})
	path := filepath.Join(t.TempDir(), "recording")
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Credentials: "admin:sesame", Args: []string{
		"--record", path, "--webui_url", "http://admin:sesame@127.0.0.1/",
		"--mesos_authentication_principal", "ekiden", "--mesos_authentication_secret", "sesame",
	}})
	m.Deploy(t, "/app", `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 5, "env": {"KEY": "hunter2"}}`)
	tasks := noderig.IDs(m.AwaitRunning(t, "/app", 5))
	cluster.Failover(nil)
	awaitSubscriptions(t, m, 2)
	m.Deploy(t, "/marker", sleeper(0))
	noderig.Eventually(t, "the last command is on disk", func() bool { return recordingHolds(t, path, "/marker") })
	m.Restart(t)
	m.Deploy(t, "/app", `{"instances": 6}`)
	m.Stop(t)

	killed := path + ".000001"
	for _, file := range []string{killed, stripFile(t, killed)} {
		if got := replayFile(t, file); got.subscriptions < 2 || !slices.Equal(got.launched, tasks) {
			t.Errorf("%s: got %+v, want the launch of %q", file, got, tasks)
		}
	}
	if got := replayFile(t, path); len(got.launched) != 1 || got.Compared != got.Steps {
		t.Errorf("after the restart: %+v", got)
	}
	if recordingHolds(t, path, "sesame") || recordingHolds(t, killed, "sesame") {
		t.Error("a recording holds credentials")
	}
}

func TestPartsCutInTheMiddleOfALaunchReplayAlone(t *testing.T) {
	cluster := mesostest.New(t, mesostest.Config{Agents: 100, Model: model.Config{ForgetTaskInfo: true}})
	path := filepath.Join(t.TempDir(), "recording")
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--record", path, "--record_max_size", "1"}})
	var parts []string
	for round := 0; len(parts) < 2 && round < 50; round++ {
		m.Deploy(t, "/app", fmt.Sprintf(`{"cmd": "sleep %d", "cpus": 0.1, "mem": 32, "instances": 500}`, 1000+round))
		parts, _ = filepath.Glob(path + ".*")
	}
	m.Stop(t)
	if parts, _ = filepath.Glob(path + "*"); len(parts) < 2 {
		t.Fatalf("the parts are %q", parts)
	}
	for _, part := range parts {
		if got := replayFile(t, part); got.Compared != got.Steps {
			t.Errorf("%s: %+v", part, got.Summary)
		}
	}
}

func TestSchedulingGoesOnWhenTheRecordingCannotBeWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	cluster := mesostest.New(t, mesostest.Config{Agents: 1})
	m := noderig.Start(t, noderig.Options{Master: cluster.URL(), Args: []string{"--record", path}})
	// With no reader the pipe is a disk that hangs, and after the reader has left, one that fails.
	m.Deploy(t, "/app", sleeper(2))
	if failed := m.Metric("ekiden_recording_failed"); failed != 0 {
		t.Errorf("the metric is %v", failed)
	}
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	pipe.Close()
	noderig.Eventually(t, "the recording has stopped", func() bool { return m.Metric("ekiden_recording_failed") == 1 })
	m.Deploy(t, "/app", sleeper(4))
	m.AwaitRunning(t, "/app", 4)
	if code := m.Stop(t); code != 0 || strings.Count(m.Log(), "recording has stopped") != 1 {
		t.Errorf("exit %d\n%s", code, m.Log())
	}
}

// BenchmarkRecordingCost launches the same instances with and without --record, in turns, and compares the best of each.
func BenchmarkRecordingCost(b *testing.B) {
	const apps, instances = 500, 100
	best := map[bool][2]float64{false: {math.Inf(1), math.Inf(1)}, true: {math.Inf(1), math.Inf(1)}}
	for b.Loop() {
		for _, record := range []bool{false, true, true, false} {
			wall, cpu := timeLaunch(b, apps, instances, record)
			best[record] = [2]float64{min(best[record][0], wall), min(best[record][1], cpu)}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(apps*instances/best[false][0], "plain-launches/s")
	b.ReportMetric(apps*instances/best[true][0], "recorded-launches/s")
	b.ReportMetric(100*(1-best[false][0]/best[true][0]), "%-throughput-lost")
	b.ReportMetric(100*(best[true][1]/best[false][1]-1), "%-more-cpu")
}

// timeLaunch returns the seconds from the request until every task runs and is acknowledged, and the member's CPU seconds.
func timeLaunch(b *testing.B, apps, instances int, record bool) (wall, cpu float64) {
	cluster := mesostest.New(b, mesostest.Config{Agents: apps * instances / 10, Model: model.Config{ForgetTaskInfo: true}})
	defer cluster.Close()
	options, path := noderig.Options{Master: cluster.URL()}, filepath.Join(b.TempDir(), "recording")
	if record {
		options.Args = []string{"--record", path}
	}
	m := noderig.Start(b, options)
	m.AwaitReconciled(b)
	definitions := make([]string, apps)
	for i := range definitions {
		definitions[i] = fmt.Sprintf(`{"id": "/app-%d", %s`, i, sleeper(instances)[1:])
	}

	began, cpu := time.Now(), m.Metric("process_cpu_seconds_total")
	m.Must(b, "PUT", "/v2/apps", "["+strings.Join(definitions, ",")+"]")
	noderig.Eventually(b, "all are running", func() bool {
		stats := cluster.Stats()
		return stats.Running == apps*instances && stats.Unacknowledged == 0
	})
	wall, cpu = time.Since(began).Seconds(), m.Metric("process_cpu_seconds_total")-cpu
	if m.Stop(b); strings.Contains(m.Log(), "recording has") {
		b.Fatalf("the recording is not whole:\n%s", m.Log())
	}
	return wall, cpu
}
