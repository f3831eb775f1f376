package v1

import (
	"cmp"
	"testing"
)

func TestExitCode(t *testing.T) {
	const none = -1
	for message, want := range map[string]int{
		"Command exited with status 3":                                      3,
		"Container exited with status 137":                                  137,
		"Command terminated with signal Killed":                             137,
		"Command terminated with signal Segmentation fault (core dumped)":   139,
		"Command terminated with signal Power failure":                      none,
		"Command exited with status 0":                                      none,
		"Failed to launch container: Failed to fetch: exited with status 1": none,
	} {
		if got := *cmp.Or(exitCode(message), new(none)); got != want {
			t.Errorf("%q gives %d, want %d", message, got, want)
		}
	}
}
