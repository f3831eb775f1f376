//go:build unix

package replay_test

import (
	"bytes"
	"errors"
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

func TestAWriteThatRunsOutOfRoomLeavesWholeRecords(t *testing.T) {
	const room = 1 << 20
	path := filepath.Join(t.TempDir(), "rec")
	w := must(openSeries(t, path, 1<<30).Rotate())
	writeStart(w, time.Now(), []byte("state"))
	flush(t, w)

	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Skip(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}); err != nil {
		t.Skip(err)
	}
	w.Input(time.Now(), noise(2*room))
	full := w.Flush()
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual); err != nil {
		t.Fatal(err)
	}

	w.Input(time.Now(), []byte("after the gap"))
	later := w.Flush()
	steps, err := readAll(bytes.NewReader(must(os.ReadFile(path))))
	if !errors.Is(full, syscall.EFBIG) || !errors.Is(later, syscall.EFBIG) || len(steps) != 1 || err != nil {
		t.Errorf("writes gave %v and %v, and reading %d steps and %v", full, later, len(steps), err)
	}
}
