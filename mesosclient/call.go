package mesosclient

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/mesosclient/internal/merge"
)

// Field numbers in Mesos's protobuf definitions.
const (
	callFrameworkField = 1
	callTypeField      = 2
	idValueField       = 1
)

// ErrInvalidCall marks a call that was refused before it was sent.
var ErrInvalidCall = errors.New("invalid call")

// A Call is one request to the master.
type Call struct {
	// Message holds the call's type and, usually, everything else.
	Message *scheduler.Call
	// Extra is further marshalled scheduler.Call fields, appended to Message on
	// the wire, where protobuf merges the two. It carries fields that mesos-go
	// lacks, and parts that are marshalled once and sent many times. It must not
	// hold the type field.
	Extra []byte
	// Tag is the sender's own. It is not sent, and comes back with the call's result.
	Tag uint64
}

// Append appends the call's wire form to buf. It refuses, with ErrInvalidCall,
// a call whose type is unset or unknown, because that aborts a Mesos master.
// On error it returns buf unchanged.
func (c Call) Append(buf []byte) ([]byte, error) {
	if err := c.validate(); err != nil {
		return buf, err
	}
	size := c.Message.Size()
	out := slices.Grow(buf, size+len(c.Extra))[:len(buf)+size]
	if _, err := c.Message.MarshalTo(out[len(buf):]); err != nil {
		return buf, fmt.Errorf("%w: %w", ErrInvalidCall, err)
	}
	return append(out, c.Extra...), nil
}

// Decode returns the message as a master sees it, with Extra merged in. Fields
// that mesos-go does not know are dropped.
func (c Call) Decode() (*scheduler.Call, error) {
	wire, err := c.Append(nil)
	if err != nil {
		return nil, err
	}
	merged := new(scheduler.Call)
	if err := merge.Unmarshal(wire, merged); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidCall, err)
	}
	return merged, nil
}

func (c Call) validate() error {
	kind := c.Message.GetType()
	if _, known := scheduler.Call_Type_name[int32(kind)]; !known || kind == scheduler.Call_UNKNOWN {
		return fmt.Errorf("%w: its type is unset or unknown", ErrInvalidCall)
	}
	for rest := c.Extra; len(rest) > 0; {
		field, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return fmt.Errorf("%w: extra fields: %w", ErrInvalidCall, protowire.ParseError(size))
		}
		if field == callTypeField {
			return fmt.Errorf("%w: extra fields must not set the type", ErrInvalidCall)
		}
		rest = rest[size:]
	}
	return nil
}

// frameworkIDField returns id as the framework_id field of a marshalled call.
func frameworkIDField(id string) []byte {
	value := protowire.AppendString(protowire.AppendTag(nil, idValueField, protowire.BytesType), id)
	return protowire.AppendBytes(protowire.AppendTag(nil, callFrameworkField, protowire.BytesType), value)
}
