// Summary runs `go test` with its arguments, prints what that would print, and ends with the tests that were skipped.
// Its exit code is that of `go test`.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func main() {
	err := run(exec.Command("go", append([]string{"test", "-json"}, os.Args[1:]...)...), os.Stdout)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(cmd *exec.Cmd, out io.Writer) error {
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	r := report{out: out, open: map[string]map[string][]string{}, skipped: map[string][]string{}}
	for lines := bufio.NewReader(events); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		r.take(line)
	}
	r.end()
	return cmd.Wait()
}

// event is a line of `go test -json`. Test is empty for the package's own.
type event struct{ Action, Package, Test, Output string }

type report struct {
	out io.Writer
	// open has the output of what has yet to end, by package and test.
	open map[string]map[string][]string
	// skipped has the names of tests by their reason.
	skipped map[string][]string
}

var (
	progress = regexp.MustCompile(`^=== (RUN|PAUSE|CONT|NAME) `)
	logged   = regexp.MustCompile(`^\s+\w+\.go:\d+: (.*)`)
)

func (r *report) take(line []byte) {
	var e event
	if json.Unmarshal(line, &e) != nil {
		e.Output = string(line)
	}
	if e.Package == "" { // The compiler's messages have none.
		fmt.Fprint(r.out, e.Output)
		return
	}
	if r.open[e.Package] == nil {
		r.open[e.Package] = map[string][]string{}
	}
	tests := r.open[e.Package]
	output := tests[e.Test]
	switch {
	case e.Action == "output" && !progress.MatchString(e.Output):
		tests[e.Test] = append(output, e.Output)
		return
	case e.Action != "pass" && e.Action != "fail" && e.Action != "skip":
		return
	case e.Action == "fail" && e.Test == "":
		r.flush(e.Package)
	case e.Action == "fail":
		fmt.Fprint(r.out, strings.Join(output, ""))
	case e.Test == "" && len(output) > 0:
		fmt.Fprint(r.out, output[len(output)-1])
	case e.Action == "skip":
		r.skipped[reason(output)] = append(r.skipped[reason(output)], e.Test)
	}
	delete(tests, e.Test)
}

// flush prints the tests that a panic or a timeout has cut short, and then the package's own lines.
func (r *report) flush(pkg string) {
	for _, test := range slices.Backward(slices.Sorted(maps.Keys(r.open[pkg]))) {
		fmt.Fprint(r.out, strings.Join(r.open[pkg][test], ""))
	}
	delete(r.open, pkg)
}

// reason returns the first line of the last thing that a skipped test logged.
func reason(output []string) string {
	for _, line := range slices.Backward(output) {
		if match := logged.FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	return "no reason was given"
}

func (r *report) end() {
	for _, pkg := range slices.Sorted(maps.Keys(r.open)) {
		r.flush(pkg)
	}
	if len(r.skipped) == 0 {
		fmt.Fprintln(r.out, "\nNo test was skipped.")
		return
	}
	fmt.Fprintln(r.out, "\nThese tests were skipped:")
	for _, why := range slices.Sorted(maps.Keys(r.skipped)) {
		const named = 3
		tests := slices.Sorted(slices.Values(r.skipped[why]))
		names := strings.Join(tests[:min(named, len(tests))], ", ")
		if len(tests) > named {
			names += fmt.Sprintf(" and %d more", len(tests)-named)
		}
		fmt.Fprintf(r.out, "%5d  %s\n       %s\n", len(tests), why, names)
	}
}
