package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	// partsInLimit is how many full parts a series holds.
	partsInLimit = 4
	// maxParts bounds the small ones that a process leaves when it restarts again and again.
	maxParts = 1000
)

// A Series is the files of a rotating recording. The part being written is at
// the path itself, and earlier ones at path.000001, path.000002 and so on, oldest
// first. Parts have mode 0600. A file that is not a recording is never renamed,
// replaced or deleted.
//
// A path that is a device or a pipe is written to as it is, and is never Full.
type Series struct {
	path    string
	limit   int64
	special bool

	file *os.File
	// size is that of the part being written, and first that of its first write.
	size, first int64
}

// OpenSeries checks that recordings can be written at path, and changes nothing
// before Rotate. The parts stay within about limit bytes. The one being written
// may pass its quarter of that, up to twice the size of its start.
func OpenSeries(path string, limit int64) (*Series, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	s := &Series{path: path, limit: limit}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory", path)
	case !info.Mode().IsRegular():
		s.special = true
		return s, nil
	}
	if err := checkPart(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	trial, err := os.CreateTemp(filepath.Dir(path), ".trial")
	if err != nil {
		return nil, fmt.Errorf("cannot create files in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	return s, errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// checkPart returns nil for a recording, even one that was cut short.
func checkPart(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	if err == nil && !isRecording(head) {
		err = fmt.Errorf("%s exists and is not a recording", path)
	}
	return err
}

// Full reports whether it is time to Rotate. A part's first write is taken to be
// its start, and as much again must follow, so that a large state is not written over and over.
func (s *Series) Full() bool { return !s.special && s.size >= max(s.limit/partsInLimit, 2*s.first, 1) }

// Rotate keeps whatever is at the path as an earlier part, deletes the oldest
// parts to make room, and returns the writer of a new one, which needs a Start.
func (s *Series) Rotate() (*Writer, error) {
	err := s.Close()
	flags := os.O_WRONLY
	if err == nil && !s.special {
		err, flags = s.makeRoom(), os.O_WRONLY|os.O_CREATE|os.O_EXCL
	}
	if err == nil {
		s.file, err = os.OpenFile(s.path, flags, 0o600)
	}
	if err != nil {
		return nil, err
	}
	s.size, s.first = 0, 0
	return NewWriter(partWriter{s}), nil
}

// Close closes the part being written. It does not flush that part's Writer.
func (s *Series) Close() error {
	file := s.file
	if s.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

type partWriter struct{ *Series }

func (w partWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if err != nil {
		// Take back the torn record. Should that fail too, readers still get all before it.
		_ = w.file.Truncate(w.size)
		return 0, err
	}
	w.size, w.first = w.size+int64(n), cmp.Or(w.first, int64(n))
	return n, nil
}

func (s *Series) makeRoom() error {
	numbers, err := s.numbers()
	if err != nil {
		return err
	}
	if err := checkPart(s.path); err == nil {
		next := 1
		if len(numbers) > 0 {
			next = numbers[len(numbers)-1] + 1
		}
		if err := os.Rename(s.path, s.name(next)); err != nil {
			return err
		}
		numbers = append(numbers, next)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.prune(numbers)
}

// prune keeps the newest part whatever its size: after a crash, that is the one that is wanted.
func (s *Series) prune(numbers []int) error {
	room, kept := s.limit-s.limit/partsInLimit, 0
	for _, number := range slices.Backward(numbers) {
		name := s.name(number)
		info, err := os.Lstat(name)
		if err != nil || !info.Mode().IsRegular() || checkPart(name) != nil {
			continue
		}
		// A full disk leaves empty parts, which must not take the place of others.
		if room -= info.Size(); info.Size() > 0 && (kept == 0 || room >= 0 && kept < maxParts) {
			kept++
		} else if err := os.Remove(name); err != nil {
			return err
		}
	}
	return nil
}

// numbers returns, in order, those that are taken by any file.
func (s *Series) numbers() (numbers []int, err error) {
	entries, err := os.ReadDir(filepath.Dir(s.path))
	for _, entry := range entries {
		suffix := strings.TrimPrefix(entry.Name(), filepath.Base(s.path)+".")
		if number, _ := strconv.ParseUint(suffix, 10, 30); filepath.Base(s.name(int(number))) == entry.Name() {
			numbers = append(numbers, int(number))
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func (s *Series) name(number int) string { return fmt.Sprintf("%s.%06d", s.path, number) }
