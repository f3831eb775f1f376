package marathon

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestManualsExamplesAreValid(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/definitions.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```json\n(\\{\n.*?)```").FindAllSubmatch(page, -1)
	if len(examples) < 2 {
		t.Fatalf("found %d examples", len(examples))
	}
	for _, example := range examples {
		if _, warnings, err := parseRun(example[1], Options{}); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %v %v", example[1], err, warnings)
		}
	}
}

func TestLongestIDFitsATaskID(t *testing.T) {
	run := mustRun(t, appWith(`"id":"/`+strings.Repeat("a", 197)+`"`))
	if id := spec.TaskID(spec.InstanceID(run.ID, [16]byte{}), spec.AppContainer, 999_999); len(id) != 255 {
		t.Errorf("the task id has %d bytes", len(id))
	}
}
