package state

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Format is the version of the stored form that this release writes. It is the
// first byte of every entry, and the rest is a protobuf message with a field for
// each change. Checksums are the store's job.
const Format = 2

// ErrNewerFormat is returned for an entry with a format, a record type or a field
// that only a later release knows. None of them is ever skipped: this release would
// act without it, and lose it when it next wrote the record or a snapshot.
var ErrNewerFormat = errors.New("the state was written by a newer Ekiden; run that release or a later one")

const usualRecord = 512

// kind is a type of record.
type kind struct {
	name  string
	blank func() Record
}

func known(t uint64) bool { return t < uint64(len(kinds)) && kinds[t].blank != nil }

// Kind names the type of the record, such as "instance".
func (change Change) Kind() string { return kinds[change.Record.tag()].name }

// AppendEntry adds changes to a journal entry of the present Format. An empty entry starts a new one.
func AppendEntry(entry []byte, changes ...Change) ([]byte, error) {
	if len(entry) == 0 {
		entry = append(entry, Format)
	} else if entry[0] != Format {
		return nil, fmt.Errorf("cannot add to an entry of format %d", entry[0])
	}
	return AppendChanges(entry, changes...)
}

// AppendChanges adds what follows the format byte of an entry to any data.
func AppendChanges(data []byte, changes ...Change) ([]byte, error) {
	c := coder{buf: data}
	for _, change := range changes {
		if !known(uint64(change.Record.tag())) {
			return nil, fmt.Errorf("a %T could not be read back, because it has no row in kinds", change.Record)
		}
		if cap(c.buf)-len(c.buf) < usualRecord {
			// Append would add only a quarter, and so copy a large entry five times over.
			c.buf = slices.Grow(c.buf, max(usualRecord, len(c.buf)))
		}
		if change.Remove {
			outer := c.begin(removalTag)
			change.write(&c)
			c.end(outer)
		} else {
			change.write(&c)
		}
		if c.err != nil {
			return nil, fmt.Errorf("encoding a %s record: %w", change.Kind(), c.err)
		}
	}
	return c.buf, nil
}

func (change Change) write(c *coder) {
	outer := c.begin(change.Record.tag())
	change.code(c)
	c.end(outer)
}

func (change Change) code(c *coder) {
	change.Record.codeKey(c)
	if !change.Remove {
		change.Record.codeBody(c)
	}
}

// DecodeEntry reads a whole entry, of this or an earlier format. The record of a
// removal has only its key. The result keeps no reference to entry.
func DecodeEntry(entry []byte) ([]Change, error) {
	return decodeEntry(entry, map[string]string{})
}

func decodeEntry(entry []byte, names map[string]string) ([]Change, error) {
	switch {
	case len(entry) == 0 || entry[0] == 0:
		return nil, errors.New("the entry has no format version")
	case entry[0] == 1:
		return decodeFormat1(entry, names)
	case entry[0] > Format:
		return nil, fmt.Errorf("format %d: %w", entry[0], ErrNewerFormat)
	}
	var changes []Change
	c := coder{reading: true, names: names}
	for rest := entry[1:]; len(rest) > 0; {
		offset := len(entry) - len(rest)
		_, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return nil, fmt.Errorf("the record at byte %d is unreadable: %w", offset, protowire.ParseError(size))
		}
		c.buf, rest = rest[:size], rest[size:]
		switch change := readChange(&c); {
		case c.err == nil:
			changes = append(changes, change)
		case change.Record == nil:
			return nil, fmt.Errorf("the record at byte %d is unreadable: %w", offset, c.err)
		default:
			return nil, fmt.Errorf("the %s record at byte %d is unreadable: %w", change.Kind(), offset, c.err)
		}
	}
	return changes, nil
}

// readChange reads one field of an entry, which is all that c holds.
func readChange(c *coder) (change Change) {
	if c.advance(); c.at(removalTag, protowire.BytesType) {
		change.Remove = true
		c.enter()
	}
	t := c.next >> 3
	if t == 0 {
		c.fail(errShort)
	} else if !known(t) || !c.at(tag(t), protowire.BytesType) {
		c.fail(fmt.Errorf("it has the unknown type %d: %w", t, ErrNewerFormat))
	} else {
		change.Record = kinds[t].blank()
		rest := c.enter()
		change.code(c)
		c.leave(rest)
		c.leave(nil)
	}
	return change
}

// ApplyEntry applies all of an entry, or none of it if it is unreadable.
func (s *State) ApplyEntry(entry []byte) error {
	changes, err := DecodeEntry(entry)
	s.Apply(changes...)
	return err
}
