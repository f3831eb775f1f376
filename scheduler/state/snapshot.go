package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// snapshotBlock is the size at which a snapshot starts its next entry.
const snapshotBlock = 256 << 10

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
