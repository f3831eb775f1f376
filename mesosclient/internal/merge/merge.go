// Package merge decodes a call whose fields come in several pieces, as a master does.
package merge

import (
	"errors"

	"github.com/gogo/protobuf/proto"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/encoding/protowire"
)

// Unmarshal is call.Unmarshal for an empty call, whose type may be preset.
// mesos-go wants a message's required fields in each of its pieces, where Mesos
// wants them in the whole; for the call's own fields this follows Mesos.
func Unmarshal(wire []byte, call *scheduler.Call) error {
	empty := *call
	err := call.Unmarshal(wire)
	if _, incomplete := errors.AsType[*proto.RequiredNotSetError](err); !incomplete {
		return err
	}
	if wire, err = join(wire); err != nil {
		return err
	}
	*call = empty
	return call.Unmarshal(wire)
}

// join makes each message-valued field one piece. No field of a call is repeated.
func join(wire []byte) ([]byte, error) {
	var joined []byte
	var order []protowire.Number
	pieces := map[protowire.Number][]byte{}
	for len(wire) > 0 {
		number, kind, size := protowire.ConsumeField(wire)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		field := wire[:size]
		wire = wire[size:]
		if kind != protowire.BytesType {
			joined = append(joined, field...)
			continue
		}
		if _, seen := pieces[number]; !seen {
			order = append(order, number)
		}
		_, _, tagSize := protowire.ConsumeTag(field)
		piece, _ := protowire.ConsumeBytes(field[tagSize:])
		pieces[number] = append(pieces[number], piece...)
	}
	for _, number := range order {
		joined = protowire.AppendBytes(protowire.AppendTag(joined, number, protowire.BytesType), pieces[number])
	}
	return joined, nil
}
