package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const program = "ekiden"

// A start is all that is needed to replay from the middle of a term. It is
// stored as a line of JSON, followed by a snapshot of the records.
type start struct {
	Program, Release string
	// Steps is how many the term had taken.
	Steps    uint64
	Stripped bool `json:",omitempty"`
	// AllRecords is false in format 1, which kept definitions, deployments and services in
	// other records than the core now makes. Only its calls, refusals and instances are compared.
	AllRecords bool `json:",omitempty"`
	Config     scheduler.Config
	// Memory is nil for a capture, which is given a new core.
	Memory scheduler.Memory
	// Subscribed is the latest such event in wire form, from which the operators know the master's region.
	Subscribed []byte `json:",omitempty"`
}

func (s *start) write(w *replay.Writer, at state.Time, view *state.View) {
	w.Start(at.Time(), func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(s); err != nil {
			return err
		}
		return view.WriteSnapshot(w)
	})
}

func decodeStart(data []byte) (*start, *state.State, error) {
	line, snapshot, _ := bytes.Cut(data, []byte("\n"))
	s := &start{Config: scheduler.DefaultConfig()}
	if err := json.Unmarshal(line, s); s.Program != program {
		return nil, nil, errors.New("it is the recording of another framework")
	} else if err != nil {
		return nil, nil, fmt.Errorf("the starting state: %w", err)
	}
	if s.Memory != nil {
		// A setting that the recording's release lacked is zero, under which the core decides as it did then.
		s = new(start)
		_ = json.Unmarshal(line, s) // it has just been read
	}
	records, err := state.ReadSnapshot(bytes.NewReader(snapshot))
	if err != nil {
		return nil, nil, fmt.Errorf("the starting state: %w", err)
	}
	return s, records, nil
}

// An intake is the offer operators, as scheduler.Intake returns them.
type intake = func(state.Time, *mesosapi.Event) scheduler.Input

func (s *start) intake(at state.Time) (intake, error) {
	intake := scheduler.Intake(s.Config)
	if s.Subscribed != nil {
		event, err := mesosclient.DecodeEvent(s.Subscribed)
		if err != nil {
			return nil, fmt.Errorf("the starting state: %w", err)
		}
		intake(at, event)
	}
	return intake, nil
}

func (s *start) core(records *state.State) (*scheduler.Core, error) {
	if s.Memory == nil {
		// The master of a capture answers no question, so launches must not wait for a survey.
		config := s.Config
		config.KnownTerms = 0
		return scheduler.New(config, records)
	}
	return scheduler.Restore(s.Config, records, s.Memory)
}
