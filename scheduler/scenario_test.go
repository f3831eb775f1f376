package scheduler_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestScenarios runs the files in testdata against a model master. A line that
// starts with "> " is a command, one with "#" a comment, and every other line is
// what the command before it is expected to print. The commands are in
// commands_test.go and faults_test.go.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(want))
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("-want +got (-update rewrites the file):\n%s", diff)
			}
		})
	}
}

func play(t *testing.T, script string) string {
	w := newWorld(t)
	for line := range strings.Lines(script) {
		line = strings.TrimSuffix(line, "\n")
		command, isCommand := strings.CutPrefix(line, "> ")
		if isCommand || line == "" || line[0] == '#' {
			w.out.WriteString(line + "\n")
		}
		if !isCommand {
			continue
		}
		name, args, _ := strings.Cut(command, " ")
		handler := commands[name]
		if handler == nil {
			handler = faults[name]
		}
		if handler == nil {
			t.Fatalf("unknown command %q", name)
		}
		handler(w, args)
		w.settle()
		w.checkJournal()
	}
	return w.out.String()
}
