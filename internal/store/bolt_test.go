package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestTheFileIsPrivateAndLocked(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	_, err := InspectFile(dir)
	is(t, err, fs.ErrNotExist)
	s, err := OpenFile(dir)
	ok(t, err)
	var want history
	want.appendSmall(t, open(t, s), 2)
	for path, mode := range map[string]fs.FileMode{dir: 0o700, filepath.Join(dir, FileName): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != mode {
			t.Fatalf("%s: %v, %v; want mode %v", path, info, err, mode)
		}
	}
	_, err = OpenFile(dir)
	is(t, err, ErrInUse)
	ok(t, s.Close())

	s, err = InspectFile(dir)
	ok(t, err)
	if err := s.Replace(t.Context(), content(nil), true); err == nil {
		t.Fatal("wrote to a store opened for inspection")
	}
	want.equal(t, readAll(t, s))
	ok(t, s.Close())
}

func TestADamagedFileIsAnError(t *testing.T) {
	dir := t.TempDir()
	s, err := OpenFile(dir)
	ok(t, err)
	new(history).append(t, open(t, s), noise(pieceBytes), noise(pieceBytes))
	ok(t, s.Close())
	intact, err := os.ReadFile(filepath.Join(dir, FileName))
	ok(t, err)
	metaPages := 2 * os.Getpagesize()
	for name, file := range map[string][]byte{
		"foreign":     noise(len(intact)),
		"truncated":   intact[:2*metaPages],
		"overwritten": append(intact[:metaPages:metaPages], noise(len(intact)-metaPages)...),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			ok(t, os.WriteFile(filepath.Join(dir, FileName), file, 0o600))
			s, err := OpenFile(dir)
			if err == nil {
				_, err = s.Read(t.Context(), 0, new(history))
				ok(t, s.Close())
			}
			is(t, err, ErrDamaged)
		})
	}
}
