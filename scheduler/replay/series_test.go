package replay_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

func noise(n int) []byte {
	data := make([]byte, n)
	must(rand.Read(data))
	return data
}

func flush(t *testing.T, w *replay.Writer) {
	t.Helper()
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
}

// fillPart writes one part, in inputs of 100 bytes.
func fillPart(t *testing.T, series *replay.Series, state []byte) (inputs int) {
	t.Helper()
	w := must(series.Rotate())
	writeStart(w, time.Now(), state)
	for flush(t, w); !series.Full(); inputs++ {
		w.Input(time.Now(), noise(100))
		flush(t, w)
	}
	return inputs
}

func openSeries(t *testing.T, path string, limit int64) *replay.Series {
	series := must(replay.OpenSeries(path, limit))
	t.Cleanup(func() { series.Close() })
	return series
}

func listing(dir string) (names []string, size int64) {
	for _, entry := range must(os.ReadDir(dir)) {
		names, size = append(names, entry.Name()), size+must(entry.Info()).Size()
	}
	return names, size
}

func stateOf(path string) string {
	file := must(os.Open(path))
	defer file.Close()
	return string(must(readAll(file))[0].Start)
}

func TestASeriesStaysWithinItsLimitAndKeepsTheNewest(t *testing.T) {
	const limit = 40_000
	dir := t.TempDir()
	path := filepath.Join(dir, "rec")
	series := openSeries(t, path, limit)
	for _, state := range strings.Split("abcdefghijkl", "") {
		fillPart(t, series, []byte(state))
		if _, size := listing(dir); size > limit+200 {
			t.Fatalf("%d bytes on disk", size)
		}
	}
	if names, _ := listing(dir); !slices.Equal(names, []string{"rec", "rec.000010", "rec.000011"}) {
		t.Errorf("got %q", names)
	}
	if got := stateOf(path+".000010") + stateOf(path+".000011") + stateOf(path); got != "jkl" {
		t.Errorf("the parts are %s", got)
	}
}

func TestALargeStateIsNotWrittenOverAndOver(t *testing.T) {
	if inputs := fillPart(t, openSeries(t, filepath.Join(t.TempDir(), "rec"), 1000), noise(20_000)); inputs < 150 {
		t.Errorf("the part is full after %d inputs", inputs)
	}
}

func TestRestartsKeepTheRecordingOfTheCrash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rec")
	fillPart(t, openSeries(t, path, 40_000), []byte("crash"))
	openSeries(t, path, 40_000)
	if stateOf(path) != "crash" {
		t.Error("opening alone has replaced it")
	}
	for range 30 {
		w := must(openSeries(t, path, 40_000).Rotate())
		writeStart(w, time.Now(), nil)
		flush(t, w)
	}
	if stateOf(path+".000001") != "crash" {
		t.Error("a crash loop has replaced it")
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	others := []string{"notes", "rec.000001", "rec.1", "rec.old"}
	for _, name := range others {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("precious"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{"notes": "is not a recording", "": "is a directory", "no/rec": "cannot create files in"} {
		if _, err := replay.OpenSeries(filepath.Join(dir, path), 1000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	series := openSeries(t, filepath.Join(dir, "rec"), 1000)
	for range 8 {
		fillPart(t, series, nil)
	}
	for _, name := range others {
		if got := must(os.ReadFile(filepath.Join(dir, name))); string(got) != "precious" {
			t.Errorf("%s now holds %q", name, got)
		}
	}
}

func TestALinkKeepsLeadingToTheNewestPart(t *testing.T) {
	link, target := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "rec")
	fillPart(t, openSeries(t, target, 1000), []byte("old"))
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	fillPart(t, openSeries(t, link, 1000), []byte("new"))
	if stateOf(link) != "new" || stateOf(target+".000001") != "old" {
		t.Error("the parts are not beside the target")
	}
}

func TestEmptyPartsDoNotPushOutTheLastOneWithSteps(t *testing.T) {
	dir := t.TempDir()
	series := openSeries(t, filepath.Join(dir, "rec"), 100)
	fillPart(t, series, noise(1000))
	for range 3 {
		must(series.Rotate())
	}
	if names, _ := listing(dir); !slices.Equal(names, []string{"rec", "rec.000001"}) {
		t.Errorf("the parts are %v", names)
	}
}
