package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/s2"
)

// Format is the version of the stored format that this code reads and writes.
const Format = 1

// A record is stored as: magic, checksum, format, codec, three uvarints, data.
// The first three keep their place and meaning in every format, so that a newer
// record can be told from a damaged one.
const (
	magic      = "EKDN"
	checksumAt = 4
	formatAt   = 8
	codecAt    = 9
	numbersAt  = 10

	codecPlain = 0
	codecS2    = 1

	// pieceBytes is the most data that one record holds, before compression.
	pieceBytes = 256 << 10
	// minCompressBytes is the size below which compression is not tried.
	minCompressBytes = 256
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// record is the content of every node that has any. Fields that do not apply are zero.
type record struct {
	seq   uint64 // head, manifest: the last entry covered
	epoch uint64 // term, head, entry: which writer made it
	parts uint64 // entry: parts that come before data; manifest: chunks
	data  []byte // entry, part, chunk: a piece; manifest: the snapshot's name; term: the writer's; head: the origin
}

// checksum covers the path too, so that a whole record in the wrong place is caught.
func checksum(path string, stored []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(path), castagnoli), castagnoli, stored[formatAt:])
}

// packing holds buffers to compress into, which must be as large as the input.
var packing = sync.Pool{New: func() any { return new([]byte) }}

// encode returns the stored form, which shares no memory with r.
func (r record) encode(path string) []byte {
	codec, data := byte(codecPlain), r.data
	if len(data) >= minCompressBytes {
		scratch := packing.Get().(*[]byte)
		defer packing.Put(scratch)
		*scratch = s2.Encode((*scratch)[:cap(*scratch)], data)
		if packed := *scratch; len(packed) < len(data)-len(data)/8 {
			codec, data = codecS2, packed
		}
	}
	stored := make([]byte, numbersAt, numbersAt+3*binary.MaxVarintLen64+len(data))
	copy(stored, magic)
	stored[formatAt], stored[codecAt] = Format, codec
	for _, n := range []uint64{r.seq, r.epoch, r.parts} {
		stored = binary.AppendUvarint(stored, n)
	}
	stored = append(stored, data...)
	binary.BigEndian.PutUint32(stored[checksumAt:], checksum(path, stored))
	return stored
}

// verify tells whether stored is an intact record of this format for path.
func verify(path string, stored []byte) error {
	switch {
	case len(stored) <= formatAt || string(stored[:checksumAt]) != magic:
		return damaged(path, "is not an Ekiden record")
	case binary.BigEndian.Uint32(stored[checksumAt:]) != checksum(path, stored):
		return damaged(path, "fails its checksum")
	case stored[formatAt] > Format:
		return fmt.Errorf("%w: %s has format %d, and this version reads format %d; "+
			"run the newer version, or restore a backup made by this one", ErrNewerFormat, path, stored[formatAt], Format)
	case stored[formatAt] != Format || len(stored) < numbersAt:
		return damaged(path, "has a bad header")
	}
	return nil
}

// decode reads a record. Its data may share memory with stored.
func decode(path string, stored []byte) (record, error) {
	if err := verify(path, stored); err != nil {
		return record{}, err
	}
	r := record{data: stored[numbersAt:]}
	for _, field := range []*uint64{&r.seq, &r.epoch, &r.parts} {
		value, width := binary.Uvarint(r.data)
		if width <= 0 {
			return record{}, damaged(path, "has a bad header")
		}
		*field, r.data = value, r.data[width:]
	}
	switch stored[codecAt] {
	case codecPlain:
		return r, nil
	case codecS2:
		size, err := s2.DecodedLen(r.data)
		if err == nil && size <= pieceBytes {
			if r.data, err = s2.Decode(nil, r.data); err == nil {
				return r, nil
			}
		}
	}
	return record{}, damaged(path, "cannot be decompressed")
}

func damaged(path, what string) error {
	return fmt.Errorf("%w: %s %s; replace the state from a backup with `ekiden restore`", ErrDamaged, path, what)
}
