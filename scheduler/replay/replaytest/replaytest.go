// Package replaytest holds a framework to the calls that it made before: those in a
// recording ([Recorded]), or those in a golden file ([Golden]).
//
// Run `go test -replay.update` to write the golden files, and read their diff
// as part of the change.
package replaytest

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

var update = flag.Bool("replay.update", false, "write golden files instead of comparing with them")

// TB is the part of testing.TB that this package needs.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
}

// A Framework is given each step in turn, and returns the calls that it would
// send. The same steps must always give the same calls, so it has to take its
// time from Step.At and must not make random ids.
type Framework func(replay.Step) []mesosclient.Call

// Golden replays the recording or capture at path, and fails the test unless
// the Transcript equals the golden file. With -replay.update it writes that file.
func Golden(t TB, path, golden string, framework Framework) {
	t.Helper()
	if err := compare(path, golden, framework); err != nil {
		t.Errorf("replaying %s: %v", path, err)
	}
}

func compare(path, golden string, framework Framework) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	got, err := Transcript(file, framework)
	if err != nil {
		return err
	}
	if *update {
		return errors.Join(os.MkdirAll(filepath.Dir(golden), 0o755), os.WriteFile(golden, []byte(got), 0o644))
	}
	want, err := os.ReadFile(golden)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no %s; -replay.update writes it", golden)
	} else if err != nil {
		return err
	}
	// A checkout on Windows may have changed the line ends.
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		return fmt.Errorf("the calls differ from %s (-golden +now); -replay.update accepts them:\n%s", golden, diff)
	}
	return nil
}

// Transcript replays a recording or capture, and returns a line for each step
// with the framework's calls in full below it. A call that a client would refuse to send is an error.
func Transcript(src io.Reader, framework Framework) (string, error) {
	var text strings.Builder
	err := play(src, framework, func(number int, step replay.Step, calls [][]byte) error {
		fmt.Fprintf(&text, "%d %s\n", number, describe(step))
		for _, lines := range format(calls) {
			fmt.Fprintf(&text, "  > %s\n", strings.Join(lines, "\n    "))
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return text.String(), nil
}

func describe(step replay.Step) string {
	switch {
	case step.Event != nil:
		return strings.Join(strings.Fields(replay.DescribeEvent(step.Event)), " ")
	case step.Start != nil:
		return "start"
	default:
		return fmt.Sprintf("input %.60q", step.Input)
	}
}
