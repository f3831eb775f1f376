package recording

import (
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

// A scribe is the recorder's own goroutine, which encodes and writes.
type scribe struct {
	*Recorder
	part    *replay.Writer
	encoder encoder
	// asked is set from asking for a start until one comes.
	asked bool
}

func (s *scribe) write(batch []entry) (err error) {
	defer s.release(batch)
	for i := range batch {
		switch e := &batch[i]; {
		case e.start != nil:
			err = s.start(e.start)
		case s.part == nil:
			// This step follows a failure, and its start is lost.
		case e.input.Message != nil:
			err = writeInput(s.part, e.input)
		default:
			if err = writeDecision(s.part, &s.encoder, e.decision); err == nil && s.part.Buffered() >= flushSize {
				err = s.flush()
			}
		}
		if err != nil {
			return err
		}
	}
	return s.flush()
}

func (s *scribe) flush() error {
	if s.part == nil {
		return nil
	}
	err := s.part.Flush()
	if s.series.Full() && !s.asked {
		s.asked = true
		s.startDue.Store(true)
	}
	return err
}

func (s *scribe) start(p *pendingStart) (err error) {
	if p.missed > 0 && !s.failed.Load() {
		s.config.Log.Warn("the recording has a gap, because the disk fell behind", "file", s.config.Path, "steps", p.missed)
	}
	if s.asked = true; s.part != nil {
		err = s.flush()
	}
	if err == nil && (s.part == nil || s.series.Full()) {
		s.part, err = s.series.Rotate()
	}
	if err == nil && p.subscribed != nil {
		p.Subscribed, err = p.subscribed.Marshal()
	}
	if err != nil {
		return err
	}
	s.asked = false
	p.write(s.part, p.at, p.view)
	if err = s.flush(); err == nil && s.failed.Swap(false) {
		s.config.Log.Warn("recording again, after a gap", "file", s.config.Path)
	}
	return err
}

func writeInput(w *replay.Writer, input scheduler.Input) error {
	if m, ok := input.Message.(scheduler.Mesos); ok {
		err := writeEdits(w, m.Event.Edits)
		w.Event(input.At.Time(), m.Event.Event)
		return err
	}
	data, err := encodeMessage(input.Message)
	if err == nil {
		w.Input(input.At.Time(), data)
	}
	return err
}

func writeDecision(w *replay.Writer, e *encoder, d decision) error {
	data, err := e.outcome(d.outcome)
	if err == nil {
		w.Decision(d.calls, data)
	}
	return err
}
