package mesosclient

import (
	"errors"
	"reflect"
	"sync"

	"github.com/gogo/protobuf/proto"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/encoding/protowire"
)

// maxNesting is protobuf's customary limit. A container id can contain another.
const maxNesting = 100

// DecodeEvent decodes one protobuf record of an event stream into a new event
// that shares no memory with it.
//
// Use it in place of Event.Unmarshal on bytes that may be corrupt. That method
// panics on a length near 2^63, and on deep nesting it overflows the stack,
// which cannot be recovered from.
func DecodeEvent(record []byte) (*scheduler.Event, error) {
	if err := eventShape().check(record, 0); err != nil {
		return nil, err
	}
	event := new(scheduler.Event)
	if err := event.Unmarshal(record); err != nil {
		return nil, err
	}
	return event, nil
}

// DecodeCall is DecodeEvent for a call. Fields that mesos-go does not know are dropped.
func DecodeCall(wire []byte) (*scheduler.Call, error) {
	if err := callShape().check(wire, 0); err != nil {
		return nil, err
	}
	call := new(scheduler.Call)
	if err := call.Unmarshal(wire); err != nil {
		return nil, err
	}
	return call, nil
}

// A shape gives, by field number, the shape of each field of a message that is
// itself a message. Other entries are nil.
type shape struct{ fields []*shape }

var eventShape = sync.OnceValue(func() *shape {
	return shapeOf(reflect.TypeFor[scheduler.Event](), map[reflect.Type]*shape{})
})

var callShape = sync.OnceValue(func() *shape {
	return shapeOf(reflect.TypeFor[scheduler.Call](), map[reflect.Type]*shape{})
})

// shapeOf returns nil unless t is a message.
func shapeOf(t reflect.Type, known map[reflect.Type]*shape) *shape {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || known[t] != nil {
		return known[t]
	}
	s := new(shape)
	known[t] = s
	for i, field := range proto.GetProperties(t).Prop {
		for len(s.fields) <= field.Tag {
			s.fields = append(s.fields, nil)
		}
		s.fields[field.Tag] = shapeOf(t.Field(i).Type, known)
	}
	return s
}

// check verifies that every field of message lies within its parent, and that
// none is a group, which Mesos does not use.
func (s *shape) check(message []byte, depth int) error {
	if depth > maxNesting {
		return errors.New("messages are nested too deeply")
	}
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeTag(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
		var value []byte
		switch kind {
		case protowire.StartGroupType:
			return errors.New("unexpected protobuf group")
		case protowire.BytesType:
			value, size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(number, kind, message)
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
		if int(number) < len(s.fields) && s.fields[number] != nil {
			if err := s.fields[number].check(value, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}
