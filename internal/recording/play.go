package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/streams"
)

const (
	// GCPercent suits a process that only replays: nearly all that it allocates lasts for one step.
	GCPercent = 400
	// Steps are decoded while the core works on earlier ones, in batches that end at either limit.
	batchSteps = 256
	batchBytes = 64 << 10
	readAhead  = 8
)

// ErrNotCapture is the answer to options that only a capture can take.
var ErrNotCapture = errors.New("a recording brings its own definitions and role")

// Options are those of Play. The zero value only compares.
type Options struct {
	// Role and Apps are for a capture. Role defaults to that of its first offer.
	// Apps is given the role, and returns what is deployed before the first event.
	Role string
	Apps func(role string) (scheduler.Deploy, error)
	// Watch is called after each start and each step that matches the recording.
	// The moment is valid until it returns. An error ends Play.
	Watch func(*Moment) error
}

// A Moment is a start or a step, just after the core has taken it.
type Moment struct {
	// Step counts from the beginning of the term, so it runs on from part to part.
	Step  uint64
	Frame scheduler.Frame
	Core  *scheduler.Core
	*cue
}

// Summary says how far Play came.
type Summary struct {
	// Capture means that the file is a master's stream, with no decisions to compare.
	Capture bool `json:"capture"`
	// Release wrote the recording.
	Release  string `json:"release,omitempty"`
	Stripped bool   `json:"stripped,omitempty"`
	// Steps were replayed, with Calls calls. Compared of them have a recorded decision, and matched it.
	Steps    uint64 `json:"steps"`
	Compared uint64 `json:"compared"`
	Calls    uint64 `json:"calls"`
	// LastStep is the number that the last of them has in its term.
	LastStep uint64 `json:"lastStep"`
}

// A Crash is a panic of the core.
type Crash struct {
	Step  uint64
	Input string
	Cause string
	Stack string
}

func (c *Crash) Error() string {
	return fmt.Sprintf("the core panics at step %d, on %s: %s\n%s", c.Step, printable(c.Input), printable(c.Cause), c.Stack)
}

// Play runs the offer operators and the core over a recording or a capture. It
// stops at the first *Difference, *Crash or *replay.Error.
func Play(ctx context.Context, src io.Reader, options Options) (Summary, error) {
	reader, err := replay.NewReader(src)
	if err != nil {
		return Summary{}, err
	}
	p := player{watch: options.Watch, summary: Summary{Capture: reader.Capture()}}
	next := (&recorded{reader: reader}).next
	if reader.Capture() {
		capture, err := newCaptured(reader, options)
		if err != nil {
			return p.summary, err
		}
		next = capture.next
	} else if options.Role != "" || options.Apps != nil {
		return p.summary, ErrNotCapture
	}
	err = streams.Buffer(batches(next), readAhead).Run(ctx, p.playAll)
	return p.summary, err
}

func batches(next func() (*cue, error)) streams.Stream[[]*cue] {
	var err error
	return streams.From(func(context.Context) (batch []*cue, _ error) {
		for err == nil && len(batch) < batchSteps && (batch == nil || batch[len(batch)-1].Offset-batch[0].Offset < batchBytes) {
			var c *cue
			if c, err = next(); err == nil {
				batch = append(batch, c)
			}
		}
		if batch == nil {
			return nil, err
		}
		return batch, nil
	})
}

type player struct {
	watch   func(*Moment) error
	summary Summary
	now     Moment
	// allRecords is that of the latest start.
	allRecords bool
	encoder    encoder
}

func (p *player) playAll(_ context.Context, cues []*cue) error {
	for _, c := range cues {
		if err := p.play(c); err != nil {
			return err
		}
		if p.summary.LastStep = p.now.Step; p.watch != nil {
			if err := p.watch(&p.now); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *player) play(c *cue) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Crash{p.now.Step, describeCue(c)[0].Text, fmt.Sprint(cause), string(debug.Stack())}
		}
	}()
	if c.start != nil {
		return p.begin(c)
	}
	m := &p.now
	m.Step, m.cue = m.Step+1, c
	m.Frame = m.Core.Step(c.input)
	replayed := decisionOf(&m.Frame)
	switch {
	case p.summary.Capture && m.Frame.Reply != nil && m.Frame.Reply.Err != nil:
		return fmt.Errorf("the definitions are refused: %w", m.Frame.Reply.Err)
	case !c.Decided:
	case !p.encoder.matches(replayed, c.Calls, c.Outcome):
		// Equal decisions can still have different bytes.
		if err := compare(m, replayed, p.summary.Stripped, p.allRecords); err != nil {
			return err
		}
		fallthrough
	default:
		p.summary.Compared++
	}
	p.summary.Steps++
	p.summary.Calls += uint64(len(replayed.calls))
	return nil
}

func (p *player) begin(c *cue) (err error) {
	p.summary.Release, p.summary.Stripped, p.allRecords = c.start.Release, c.start.Stripped, c.start.AllRecords
	p.now = Moment{Step: c.start.Steps, cue: c}
	if p.now.Core, err = c.start.core(c.records); err != nil {
		return &replay.Error{Offset: c.Offset, Err: err}
	}
	return nil
}
