package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"
)

// Format is the version of the stored format that this code writes. It reads all earlier ones.
const Format = 2

// A record is stored as: magic, checksum, format, and a protobuf message. The
// first three keep their place and meaning in every format, so that a newer
// record can be told from a damaged one.
const (
	magic      = "EKDN"
	checksumAt = 4
	formatAt   = 8
	bodyAt     = 9

	// pieceBytes is the most data that one record holds, before compression.
	pieceBytes = 256 << 10
	// minCompressBytes is the size below which compression is not tried.
	minCompressBytes = 256
)

// The fields of that message. Those that are zero are left out.
const (
	seqField    protowire.Number = 1
	epochField  protowire.Number = 2
	partsField  protowire.Number = 3
	dataField   protowire.Number = 4
	packedField protowire.Number = 5 // the data as an S2 block, in place of dataField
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
	field, data := dataField, r.data
	if len(data) >= minCompressBytes {
		scratch := packing.Get().(*[]byte)
		defer packing.Put(scratch)
		*scratch = s2.Encode((*scratch)[:cap(*scratch)], data)
		if packed := *scratch; len(packed) < len(data)-len(data)/8 {
			field, data = packedField, packed
		}
	}
	stored := make([]byte, bodyAt, bodyAt+4*(1+binary.MaxVarintLen64)+len(data))
	copy(stored, magic)
	stored[formatAt] = Format
	stored = appendNumber(stored, seqField, r.seq)
	stored = appendNumber(stored, epochField, r.epoch)
	stored = appendNumber(stored, partsField, r.parts)
	if len(data) > 0 {
		stored = protowire.AppendBytes(protowire.AppendTag(stored, field, protowire.BytesType), data)
	}
	binary.BigEndian.PutUint32(stored[checksumAt:], checksum(path, stored))
	return stored
}

func appendNumber(stored []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return stored
	}
	return protowire.AppendVarint(protowire.AppendTag(stored, field, protowire.VarintType), value)
}

// verify tells whether stored is an intact record for path, of a format that this code reads.
func verify(path string, stored []byte) error {
	switch {
	case len(stored) <= formatAt || string(stored[:checksumAt]) != magic:
		return damaged(path, "is not an Ekiden record")
	case binary.BigEndian.Uint32(stored[checksumAt:]) != checksum(path, stored):
		return damaged(path, "fails its checksum")
	case stored[formatAt] > Format:
		return newer(path, fmt.Sprintf("has format %d, and this version reads up to format %d", stored[formatAt], Format))
	case stored[formatAt] == 0:
		return damaged(path, "has a bad header")
	}
	return nil
}

// decode reads a record. Its data may share memory with stored.
func decode(path string, stored []byte) (r record, err error) {
	if err := verify(path, stored); err != nil {
		return record{}, err
	}
	if stored[formatAt] == 1 {
		return decodeFormat1(path, stored[bodyAt:])
	}
	for body := stored[bodyAt:]; len(body) > 0; {
		field, wire, size := protowire.ConsumeField(body)
		if size < 0 {
			return record{}, damaged(path, "has a bad field")
		}
		_, _, tagSize := protowire.ConsumeTag(body)
		if err := r.set(path, field, wire, body[tagSize:size]); err != nil {
			return record{}, err
		}
		body = body[size:]
	}
	return r, nil
}

// set takes one field, which is known to be well formed.
func (r *record) set(path string, field protowire.Number, wire protowire.Type, value []byte) (err error) {
	switch {
	case field == seqField && wire == protowire.VarintType:
		r.seq, _ = protowire.ConsumeVarint(value)
	case field == epochField && wire == protowire.VarintType:
		r.epoch, _ = protowire.ConsumeVarint(value)
	case field == partsField && wire == protowire.VarintType:
		r.parts, _ = protowire.ConsumeVarint(value)
	case field == dataField && wire == protowire.BytesType:
		r.data, _ = protowire.ConsumeBytes(value)
	case field == packedField && wire == protowire.BytesType:
		packed, _ := protowire.ConsumeBytes(value)
		r.data, err = unpack(path, packed)
	default:
		err = newer(path, fmt.Sprintf("has field %d, which this version does not know", field))
	}
	return err
}

func unpack(path string, packed []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(packed); err == nil && size <= pieceBytes {
		if data, err := s2.Decode(nil, packed); err == nil {
			return data, nil
		}
	}
	return nil, damaged(path, "cannot be decompressed")
}

func newer(path, what string) error {
	return fmt.Errorf("%w: %s %s; run the newer version, or restore a backup made by this one", ErrNewerFormat, path, what)
}

func damaged(path, what string) error {
	return fmt.Errorf("%w: %s %s; replace the state from a backup with `ekiden restore`", ErrDamaged, path, what)
}
