//go:build unix

package replay_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestAPipeIsWrittenToAndNeverRotated(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Skip(err)
	}
	state := make(chan string)
	go func() { state <- stateOf(path) }()
	series := openSeries(t, path, 1)
	w := must(series.Rotate())
	writeStart(w, time.Now(), []byte("piped"))
	flush(t, w)
	w.Input(time.Now(), noise(1000))
	flush(t, w)
	full := series.Full()
	series.Close()
	if names, _ := listing(dir); <-state != "piped" || full || len(names) != 1 || must(os.Stat(path)).Mode().IsRegular() {
		t.Errorf("full: %t; the directory has %q", full, names)
	}
}
