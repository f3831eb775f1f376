package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Format is the version of the stored form that this release writes. It is the
// first byte of every entry. Checksums are the store's job.
const Format = 1

// ErrNewerFormat is returned for an entry that a later release wrote.
var ErrNewerFormat = errors.New("the state was written by a newer Ekiden; run that release or a later one")

const (
	removeBit   = 0x80
	usualRecord = 512
	// snapshotBlock is the size at which a snapshot starts its next entry.
	snapshotBlock = 256 << 10
)

// AppendEntry adds changes to a journal entry. An empty entry starts a new one.
func AppendEntry(entry []byte, changes ...Change) ([]byte, error) {
	if len(entry) == 0 {
		entry = append(entry, Format)
	}
	c := coder{buf: entry}
	for _, change := range changes {
		head := byte(change.Record.tag())
		if change.Remove {
			head |= removeBit
		}
		if cap(c.buf)-len(c.buf) < usualRecord {
			// Append would add only a quarter, and so copy a large entry five times over.
			c.buf = slices.Grow(c.buf, max(usualRecord, len(c.buf)))
		}
		c.buf = append(c.buf, head)
		change.code(&c)
		if c.err != nil {
			return nil, fmt.Errorf("encoding a %s record: %w", change.Kind(), c.err)
		}
	}
	return c.buf, nil
}

func (change Change) code(c *coder) {
	change.Record.codeKey(c)
	if !change.Remove {
		change.Record.codeBody(c)
	}
}

// Kind names the type of the record, such as "instance".
func (change Change) Kind() string { return kinds[change.Record.tag()].name }

// DecodeEntry reads a whole entry. The record of a removal has only its key.
// The result keeps no reference to entry.
func DecodeEntry(entry []byte) ([]Change, error) {
	return decodeEntry(entry, map[string]string{})
}

func decodeEntry(entry []byte, names map[string]string) ([]Change, error) {
	switch {
	case len(entry) == 0 || entry[0] == 0:
		return nil, errors.New("the entry has no format version")
	case entry[0] > Format:
		return nil, fmt.Errorf("format %d: %w", entry[0], ErrNewerFormat)
	}
	var changes []Change
	c := coder{buf: entry[1:], reading: true, names: names}
	for len(c.buf) > 0 {
		offset, head := len(entry)-len(c.buf), c.buf[0]
		kind, ok := kinds[tag(head&^removeBit)]
		if !ok {
			return nil, fmt.Errorf("the record at byte %d has the unknown type %d", offset, head)
		}
		change := Change{kind.blank(), head&removeBit != 0}
		c.buf = c.buf[1:]
		change.code(&c)
		if c.err != nil {
			return nil, fmt.Errorf("the %s record at byte %d is unreadable: %w", kind.name, offset, c.err)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// ApplyEntry applies all of an entry, or none of it if it is unreadable.
func (s *State) ApplyEntry(entry []byte) error {
	changes, err := DecodeEntry(entry)
	s.Apply(changes...)
	return err
}

// WriteSnapshot writes every record: a run of entries, each after its length in
// four bytes, and then a zero length. Equal views give equal bytes.
func (v *View) WriteSnapshot(w io.Writer) error {
	var entry []byte
	flush := func() error {
		_, err := w.Write(binary.BigEndian.AppendUint32(nil, uint32(len(entry))))
		if err == nil && len(entry) > 0 {
			_, err = w.Write(entry)
		}
		entry = entry[:0]
		return err
	}
	for record := range v.Records() {
		var err error
		if entry, err = AppendEntry(entry, Change{Record: record}); err == nil && len(entry) >= snapshotBlock {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	if len(entry) > 0 {
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}

// ReadSnapshot reads what WriteSnapshot wrote, and nothing beyond it.
func ReadSnapshot(r io.Reader) (*State, error) {
	s, names := New(), map[string]string{}
	var entry bytes.Buffer
	for n := 1; ; n++ {
		var size uint32
		err := binary.Read(r, binary.BigEndian, &size)
		if err == nil && size == 0 {
			return s, nil
		}
		if entry.Reset(); err == nil {
			_, err = io.CopyN(&entry, r, int64(size))
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		var changes []Change
		if err == nil {
			changes, err = decodeEntry(entry.Bytes(), names)
		}
		if err != nil {
			return nil, fmt.Errorf("block %d of the snapshot: %w", n, err)
		}
		s.Apply(changes...)
	}
}
