package model

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is protobuf for which mesos-go has no type. Reading stops at the
// first malformed field.
type message []byte

// ofType gives each value of a field: the content of a message or string, and
// the encoding of a number.
func (m message) ofType(field protowire.Number, want protowire.Type) (values []message) {
	for len(m) > 0 {
		number, typ, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if number == field && typ == want {
			_, _, tag := protowire.ConsumeTag(m)
			value := m[tag:size]
			if typ == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			values = append(values, value)
		}
		m = m[size:]
	}
	return values
}

func (m message) all(field protowire.Number) []message { return m.ofType(field, protowire.BytesType) }

// field merges the values of a field, as protobuf does for a message.
func (m message) field(field protowire.Number) message { return slices.Concat(m.all(field)...) }
