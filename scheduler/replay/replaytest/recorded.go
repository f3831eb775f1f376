package replaytest

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/go-cmp/cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

// Recorded replays the recording at path, and fails the test at the first step where
// the framework's calls are not those in the recording. It needs no golden file.
// A file without decisions, such as a master's stream, fails too.
func Recorded(t TB, path string, framework Framework) {
	t.Helper()
	if err := compareRecorded(path, framework); err != nil {
		t.Errorf("replaying %s: %v", path, err)
	}
}

func compareRecorded(path string, framework Framework) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	compared := false
	err = play(file, framework, func(number int, step replay.Step, calls [][]byte) error {
		if !step.Decided {
			return nil
		}
		compared = true
		if diff := cmp.Diff(format(step.Calls), format(calls)); diff != "" {
			return fmt.Errorf("step %d, %s: the calls differ (-recorded +now):\n%s", number, describe(step), diff)
		}
		return nil
	})
	if err == nil && !compared {
		return errors.New("it holds no decisions to compare with; use Golden for a master's stream")
	}
	return err
}

func format(calls [][]byte) (lines [][]string) {
	for _, wire := range calls {
		lines = append(lines, replay.FormatCall(wire))
	}
	return lines
}

// play gives each step to the framework, and then to visit with the framework's calls in wire form.
func play(src io.Reader, framework Framework, visit func(number int, step replay.Step, calls [][]byte) error) error {
	reader, err := replay.NewReader(src)
	if err != nil {
		return err
	}
	for number := 1; ; number++ {
		step, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var calls [][]byte
		for _, call := range framework(step) {
			wire, err := call.Append(nil)
			if err != nil {
				return fmt.Errorf("step %d: %w", number, err)
			}
			calls = append(calls, wire)
		}
		if err := visit(number, step, calls); err != nil {
			return err
		}
	}
}
