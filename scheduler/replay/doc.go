// Package replay stores what a framework was given and what it decided, and reads it back.
//
// A [Writer] makes a recording: a starting state, and then each input with the
// calls that answered it. States, and inputs other than Mesos events, are bytes
// that only the framework understands. A [Series] keeps recordings within a
// size on disk. A [Reader] reads a recording, or a capture: the body of a
// SUBSCRIBE response as a master sent it, in protobuf or JSON.
//
// The package starts no goroutine and decides nothing. A replay gives the same
// calls only if the framework takes its time and its randomness from its
// inputs. Package replaytest compares those calls with the recorded ones or a golden file.
package replay

import (
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// A Step is a start, or one input with what was decided about it. It owns its memory.
type Step struct {
	// Offset is where it is in the file. In a recording, that is the start of its compressed block.
	Offset int64
	// At has a precision of milliseconds. A capture holds no times of arrival, so
	// there At is the latest timestamp of a status so far, or else the first to come.
	At time.Time

	// Exactly one of these three is not nil. Start is a state from which the steps after it can be replayed.
	Start []byte
	Event *scheduler.Event
	Input []byte
	// Annotation is what the framework added to the event or input, or nil.
	Annotation []byte
	// Newer lists the enum names in a JSON event that mesos-go lacks. The event has NewerValue for them.
	Newer []string

	// Decided is false in a capture, and for an input that the framework did not live to answer.
	Decided bool
	// Calls are in wire form, for mesosclient.DecodeCall and FormatCall.
	Calls [][]byte
	// Outcome is whatever else the framework stored about its decision.
	Outcome []byte
}
