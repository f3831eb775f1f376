// Package backup moves the whole state between files, stores and running members.
//
// A backup is one state.View. A file is verified in full, down to the references
// between its records, before anything is done with it.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Format is the version of the file that this release writes: a line that names
// the format, a line of JSON, a snapshot as an S2 stream, and the SHA-256 of all that.
// Earlier formats, which it reads, differ only in the format of the snapshot.
const Format = 2

const (
	magic = "Ekiden backup, format "
	// maxFileBytes is room for some ten million instances.
	maxFileBytes = 1 << 30
)

// Reasons to refuse a file. A later format gives state.ErrNewerFormat.
var (
	ErrNotBackup = errors.New("not an Ekiden backup")
	ErrDamaged   = errors.New("the backup is damaged")
)

// Header says when a backup was made, and of what.
type Header struct {
	Created state.Time `json:"created"`
	Source  string     `json:"source"`
}

// Backup is the content of a file.
type Backup struct {
	Header
	View *state.View
	// read is set by Read.
	read *original
}

// original is a file as it was read, and what it gave.
type original struct {
	file   []byte
	header Header
	view   *state.View
}

// Write writes the file's bytes. A backup that is as Read returned it keeps its
// format, so that the release which made it can still restore it.
func (b Backup) Write(w io.Writer) error {
	if b.read != nil && b.read.header == b.Header && b.read.view == b.View {
		_, err := w.Write(b.read.file)
		return err
	}
	header, err := json.Marshal(b.Header)
	if err != nil {
		return err
	}
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n%s\n", magic, Format, header); err != nil {
		return err
	}
	packed := s2.NewWriter(summed, s2.WriterConcurrency(1))
	if err := errors.Join(b.View.WriteSnapshot(packed), packed.Close()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// Read reads and verifies a file.
func Read(r io.Reader) (Backup, error) {
	buffered := bufio.NewReader(r)
	if err := checkFormat(buffered); err != nil {
		return Backup{}, err
	}
	data, err := io.ReadAll(io.LimitReader(buffered, maxFileBytes+1))
	if err != nil {
		return Backup{}, err
	}
	if len(data) > maxFileBytes {
		return Backup{}, fmt.Errorf("the backup is larger than %d MiB", maxFileBytes>>20)
	}
	content := data[:max(0, len(data)-sha256.Size)]
	if sum := sha256.Sum256(content); !bytes.Equal(sum[:], data[len(content):]) {
		return Backup{}, fmt.Errorf("%w: its checksum does not match, so it was cut short or changed", ErrDamaged)
	}
	b, err := decode(content)
	if err != nil && !errors.Is(err, state.ErrNewerFormat) {
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err != nil {
		return Backup{}, err
	}
	b.read = &original{data, b.Header, b.View}
	return b, nil
}

// checkFormat looks at the first line without consuming it.
func checkFormat(r *bufio.Reader) error {
	const longestNumber = 10
	start, err := r.Peek(len(magic) + longestNumber)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	rest, ours := strings.CutPrefix(string(start), magic)
	number, _, _ := strings.Cut(rest, "\n")
	switch format, _ := strconv.Atoi(number); {
	case !ours:
		return fmt.Errorf("%w; make one with `ekiden backup`, or from Marathon with `ekiden import`", ErrNotBackup)
	case format < 1:
		return fmt.Errorf("%w: its first line names no format", ErrDamaged)
	case format > Format:
		return fmt.Errorf("backup format %d: %w", format, state.ErrNewerFormat)
	}
	return nil
}

func decode(content []byte) (b Backup, err error) {
	_, content, _ = bytes.Cut(content, []byte("\n"))
	header, packed, _ := bytes.Cut(content, []byte("\n"))
	if err := json.Unmarshal(header, &b.Header); err != nil {
		return Backup{}, err
	}
	records, err := state.ReadSnapshot(s2.NewReader(bytes.NewReader(packed)))
	if err != nil {
		return Backup{}, err
	}
	if err := Check(records); err != nil && !errors.Is(err, scheduler.ErrNoFrameworkID) {
		return Backup{}, err
	}
	b.View = records.Freeze()
	return b, nil
}

// Check returns the reason, if any, for which a scheduler would refuse the records.
func Check(records *state.State) error {
	_, err := scheduler.New(scheduler.DefaultConfig(), records.Fork())
	return err
}

// Open is Read for a path.
func Open(path string) (Backup, error) {
	f, err := os.Open(path)
	if err != nil {
		return Backup{}, err
	}
	defer f.Close()
	b, err := Read(f)
	if err != nil {
		return Backup{}, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

// Save writes a file of mode 0600, whole or not at all. It replaces an earlier
// backup or an empty file, and nothing else.
func (b Backup) Save(path string) error {
	if err := CheckTarget(path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	f, err := os.CreateTemp(dir.Name(), ".ekiden-backup-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(b.Write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}

// CheckTarget refuses a path that Save would refuse, so that no work is done in vain.
func CheckTarget(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		_, err = os.Stat(filepath.Dir(path))
		return err
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name one, or - for standard output", path)
	case info.Size() == 0:
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if errors.Is(checkFormat(bufio.NewReader(f)), ErrNotBackup) {
		return fmt.Errorf("%s exists and is not a backup, so it is left alone; choose another name", path)
	}
	return nil
}
