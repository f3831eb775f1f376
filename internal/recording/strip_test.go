package recording

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

func strip(t *testing.T, file []byte) []byte {
	t.Helper()
	var stripped bytes.Buffer
	if _, err := Strip(t.Context(), &stripped, bytes.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	return stripped.Bytes()
}

// plain undoes a recording's compression, without the code under test.
func plain(file []byte) []byte {
	_, stream, _ := bytes.Cut(file, []byte("\n"))
	return must(io.ReadAll(s2.NewReader(bytes.NewReader(stream))))
}

func secretsIn(file []byte) map[string]bool {
	found := map[string]bool{}
	for _, match := range regexp.MustCompile(secret+`-[a-z]{3}`).FindAll(plain(file), -1) {
		found[string(match)] = true
	}
	return found
}

func TestAStrippedRecordingHasNoSecretAndStillReplays(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.story(func() { w.recorder.startDue.Store(true) })
	file := w.finish()
	if found := secretsIn(file); len(found) != 10 {
		t.Fatalf("the original has only %v", found)
	}
	stripped := strip(t, file)
	if found := secretsIn(stripped); len(found) > 0 {
		t.Errorf("still there: %v", found)
	}
	if !bytes.Contains(plain(stripped), []byte("cannot fetch https://stripped-")) {
		t.Error("the rest of a message is gone too")
	}
	for _, file := range [][]byte{stripped, strip(t, stripped)} {
		got, err := play(t, file)
		if want := (Summary{Release: "test", Stripped: true, Steps: w.steps, Compared: w.steps, Calls: w.calls, LastStep: w.steps}); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	alias := regexp.MustCompile(`stripped-[0-9a-f]{16}`).Find(plain(stripped))
	if bytes.Contains(plain(strip(t, file)), alias) {
		t.Errorf("%s is the same in each copy, so a guess can be tested against it", alias)
	}
}

func TestStrippingATruncatedRecordingKeepsWhatIsWhole(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.story(w.drain)
	file := w.finish()
	file = file[:len(file)-3]
	var stripped bytes.Buffer
	if _, err := Strip(t.Context(), &stripped, bytes.NewReader(file)); !errors.Is(err, replay.ErrTruncated) {
		t.Fatal(err)
	}
	want, _ := play(t, file)
	if got, err := play(t, stripped.Bytes()); err != nil || got.Compared != want.Compared || got.Compared == 0 {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestACaptureIsNotPassedOffAsStripped(t *testing.T) {
	_, err := Strip(t.Context(), io.Discard, bytes.NewReader(must(os.ReadFile(captures+"01-lifecycle/events.pb.recordio"))))
	if err == nil || !strings.Contains(err.Error(), "only a recording") {
		t.Errorf("got %v", err)
	}
}

func TestCommandsAndLabelsAreStripped(t *testing.T) {
	w := newWorld(t, Config{}, threeAgents()...)
	w.deploy("%s", `{"id":"/a","cmd":"serve hunter2-cmd","labels":{"short":"hunter2-lab","long":"hunter2-big`+strings.Repeat("x", 600)+`"},
		"healthChecks":[{"protocol":"COMMAND","command":{"value":"ask hunter2-chk"}}]}`)
	w.deploy(`{"id":"/b","args":["serve","hunter2-arg"],"portDefinitions":[{"labels":{"l":"hunter2-prt"}}]}`)
	w.pass(5 * time.Second)
	file := w.finish()
	stripped := strip(t, file)
	if before, after := secretsIn(file), secretsIn(stripped); len(before) != 6 || len(after) > 0 {
		t.Errorf("the original has %v, and the copy %v", before, after)
	}
	if got, err := play(t, stripped); err != nil || got.Compared != w.steps || !bytes.Contains(plain(stripped), []byte("MESOS_TASK_ID")) {
		t.Errorf("no launch was replayed: %+v, %v", got, err)
	}
}
