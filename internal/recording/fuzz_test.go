package recording

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// FuzzRecording varies what is inside the checksums: a start, an input, a call and an outcome.
// It runs no core, which trusts its records to be ones that a core wrote.
func FuzzRecording(f *testing.F) {
	reader := must(replay.NewReader(bytes.NewReader(must(os.ReadFile("testdata/format1.recording")))))
	for step, err := reader.Next(); err == nil; step, err = reader.Next() {
		if len(step.Start)+len(step.Calls)+len(step.Outcome) > 0 {
			f.Add(step.Start, step.Input, append(step.Calls, nil)[0], step.Outcome)
		}
	}
	f.Fuzz(func(t *testing.T, opening, input, call, outcome []byte) {
		if s, records, err := decodeStart(opening); err == nil {
			_, _ = s.intake(1)
			for record := range records.Records() {
				describeChange(state.Change{Record: record})
			}
		}
		c := &cue{Step: replay.Step{Calls: [][]byte{call}, Outcome: outcome}, start: new(start)}
		if message, err := decodeMessage(input); err == nil {
			c.input.Message = message
			if _, err := decodeMessage(must(encodeMessage(message))); err != nil {
				t.Errorf("stored again, the input is unreadable: %v", err)
			}
		}
		for _, stripped := range []bool{false, true} {
			if compare(&Moment{cue: c}, decision{}, stripped, true) == nil {
				t.Error("a call equals no call")
			}
		}
	})
}

// FuzzCapture gives the operators, the core and the timeline whatever a master might send.
func FuzzCapture(f *testing.F) {
	for _, path := range must(filepath.Glob(captures + "*/events.pb.recordio")) {
		f.Add(must(os.ReadFile(path)))
	}
	definitions := apps(string(must(os.ReadFile("testdata/apps.json"))))
	f.Fuzz(func(t *testing.T, file []byte) {
		_, err := Play(t.Context(), bytes.NewReader(file), Options{Role: "web", Apps: definitions, Watch: NewTimeline(io.Discard).Step})
		if err != nil && !errors.As(err, new(*replay.Error)) && !errors.Is(err, ErrNotCapture) {
			t.Error(err)
		}
	})
}
