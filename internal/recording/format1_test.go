package recording

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ekiden-mesos/ekiden/scheduler"
)

// The files of these tests were written by the release that had format 1, and are never rewritten.

// A member cut this part in the middle of its term, with a canary up, launches that wait for
// offers and for a backoff, a daemon, a resident task, and probes that pass and fail.
// Then agents join, the canary is promoted and the backoff is reset.
func TestFormat1ReplaysFromTheMiddleOfATerm(t *testing.T) {
	original := must(os.ReadFile("testdata/format1-midterm.recording"))
	for name, file := range map[string][]byte{"original": original, "stripped": strip(t, original)} {
		t.Run(name, func(t *testing.T) {
			got, err := Play(t.Context(), bytes.NewReader(file), Options{Watch: func(m *Moment) error {
				if waiting := m.Core.Outlook().Status.Waiting; m.start != nil && (m.Step == 0 || waiting == 0) {
					t.Errorf("it starts after step %d with %d launches waiting", m.Step, waiting)
				}
				return nil
			}})
			if err != nil || got.Compared != got.Steps || got.Calls == 0 {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

// The file has starts in safe mode, while disconnected, with an unknown task, and during kills
// and maintenance. A core that has replayed the steps up to one of them must have the memory
// of a core that is restored from it, so a field that is no longer read shows even if no
// decision in the file depends on it.
func TestFormat1MemoryIsReadWhole(t *testing.T) {
	var replayed *scheduler.Core
	compared := 0
	memoryOf := func(core *scheduler.Core) (fields any) {
		if err := json.Unmarshal(core.Memory(), &fields); err != nil {
			t.Error(err)
		}
		return fields
	}
	file := must(os.ReadFile("testdata/format1-starts.recording"))
	got, err := Play(t.Context(), bytes.NewReader(file), Options{Watch: func(m *Moment) error {
		if m.start != nil && replayed != nil {
			compared++
			if diff := cmp.Diff(memoryOf(replayed), memoryOf(m.Core)); diff != "" {
				t.Errorf("after step %d (-replayed +restored):\n%s", m.Step, diff)
			}
		}
		replayed = m.Core
		return nil
	}})
	if err != nil || got.Compared != got.Steps || compared != 10 {
		t.Errorf("got %+v, %v, and compared %d memories", got, err, compared)
	}
}
