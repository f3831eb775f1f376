package store

import "encoding/binary"

// decodeFormat1 reads what follows the format byte in format 1: a codec, three
// uvarints and the data. That format is closed, so later fields do not belong here.
func decodeFormat1(path string, body []byte) (r record, err error) {
	const plain, compressed = 0, 1
	if len(body) == 0 {
		return record{}, damaged(path, "has a bad header")
	}
	r.data = body[1:]
	for _, field := range []*uint64{&r.seq, &r.epoch, &r.parts} {
		value, width := binary.Uvarint(r.data)
		if width <= 0 {
			return record{}, damaged(path, "has a bad header")
		}
		*field, r.data = value, r.data[width:]
	}
	switch body[0] {
	case plain:
	case compressed:
		r.data, err = unpack(path, r.data)
	default:
		err = damaged(path, "cannot be decompressed")
	}
	return r, err
}
