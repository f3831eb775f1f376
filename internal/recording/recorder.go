package recording

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// DefaultLimit is the default of Config.Limit.
	DefaultLimit = 256 << 20
	// defaultBacklog is a few hundred megabytes at worst.
	defaultBacklog = 1 << 19
	// A call counts once more for every bytesPerWeight of the launches in it.
	bytesPerWeight = 512
	// flushPause lets steps gather into blocks that compress well. It is also what kill -9 can lose.
	flushPause = 5 * time.Millisecond
	flushSize  = 1 << 20
	// closeTimeout keeps a disk that hangs from holding up the exit.
	closeTimeout = 3 * time.Second
	// Each attempt after a failure writes the whole state, so the pauses between them double.
	defaultRetryAfter = 10 * time.Second
	longestRetryAfter = 10 * time.Minute
)

// Config describes a Recorder.
type Config struct {
	// Path and Limit are those of a replay.Series.
	Path  string
	Limit int64
	// Release is stored, to explain a difference later.
	Release string
	// Backlog is how many inputs, offers, calls and changes may wait for the disk. 0 is the default.
	Backlog int64
	// RetryAfter is the pause after the first failure of the disk. 0 is the default.
	RetryAfter time.Duration
	Log        *slog.Logger
}

// A Recorder records one term. Begin, Input and Frame belong to the core's
// goroutine, and only queue what they are given. If the disk falls behind, steps
// are left out until it has caught up, and a new start follows the gap. If it
// fails, a new part is tried after a pause. Both are logged.
type Recorder struct {
	config Config
	series *replay.Series

	// These belong to the core's goroutine.
	settings   scheduler.Config
	core       *scheduler.Core
	steps      uint64
	now        state.Time
	subscribed *mesosapi.Event
	missed     uint64 // steps in the present gap
	skipping   bool

	mu    sync.Mutex
	queue []entry
	// backlog is the weight of what is queued or being written.
	backlog  atomic.Int64
	startDue atomic.Bool
	// After an error, paused lasts until the next attempt, and failed until one succeeds.
	paused, failed atomic.Bool

	wake          chan struct{} // holds at most one signal; more are dropped
	closing, done chan struct{}
	close         sync.Once
}

// An entry is a start if it has one, or else an input if that has a message, or else a decision.
type entry struct {
	start    *pendingStart
	input    scheduler.Input
	decision decision
	weight   int64
}

type pendingStart struct {
	start
	at         state.Time
	view       *state.View
	subscribed *mesosapi.Event
	missed     uint64
}

// NewRecorder checks the path, and writes nothing there before Begin. The caller must call Close.
func NewRecorder(config Config) (*Recorder, error) {
	config.Log, config.Backlog = cmp.Or(config.Log, slog.Default()), cmp.Or(config.Backlog, defaultBacklog)
	config.RetryAfter = cmp.Or(config.RetryAfter, defaultRetryAfter)
	series, err := replay.OpenSeries(config.Path, cmp.Or(config.Limit, DefaultLimit))
	if err != nil {
		return nil, err
	}
	r := &Recorder{config: config, series: series, wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{})}
	go r.run()
	return r, nil
}

// Begin records the core as it is.
func (r *Recorder) Begin(settings scheduler.Config, core *scheduler.Core) {
	r.settings, r.core, r.now = settings, core, state.TimeOf(time.Now())
	r.restart()
}

// Input comes before each step, so that an input on which the core crashes is in the recording.
func (r *Recorder) Input(input scheduler.Input) {
	weight := 1
	if m, ok := input.Message.(scheduler.Mesos); ok {
		if weight += len(m.Event.Offers); m.Event.Type == mesosapi.Event_SUBSCRIBED {
			r.subscribed = m.Event.Event
		}
	}
	r.steps, r.now = r.steps+1, input.At
	if !r.skipping {
		r.enqueue(entry{input: input, weight: int64(weight)})
	}
}

// Frame comes after each step.
func (r *Recorder) Frame(frame scheduler.Frame) {
	if r.skipping {
		if r.missed++; r.backlog.Load() == 0 && !r.paused.Load() {
			r.restart()
		}
		return
	}
	weight := len(frame.Calls) + len(frame.Changes)
	for i := range frame.Calls {
		weight += len(frame.Calls[i].Extra) / bytesPerWeight
	}
	r.enqueue(entry{decision: decisionOf(&frame), weight: int64(weight)})
	if r.skipping = r.backlog.Load() > r.config.Backlog || r.paused.Load(); !r.skipping && r.startDue.Load() {
		r.restart()
	}
}

func (r *Recorder) restart() {
	r.startDue.Store(false)
	r.enqueue(entry{weight: 1, start: &pendingStart{
		start: start{AllRecords: true, Program: program, Release: r.config.Release, Steps: r.steps, Config: r.settings, Memory: r.core.Memory()},
		at:    r.now, view: r.core.View(), subscribed: r.subscribed, missed: r.missed,
	}})
	r.skipping, r.missed = false, 0
}

func (r *Recorder) enqueue(e entry) {
	r.backlog.Add(e.weight)
	r.mu.Lock()
	r.queue = append(r.queue, e)
	first := len(r.queue) == 1
	r.mu.Unlock()
	if first {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// Failed reports whether an error has stopped the recording, and it has not begun again.
func (r *Recorder) Failed() bool { return r.failed.Load() }

// Close writes what is queued. It may be called more than once, and from any goroutine.
func (r *Recorder) Close() {
	r.close.Do(func() {
		close(r.closing)
		select {
		case <-r.done:
		case <-time.After(closeTimeout):
			r.config.Log.Warn("the end of the recording is lost, because the disk does not answer", "file", r.config.Path)
		}
	})
}

func (r *Recorder) run() {
	defer close(r.done)
	defer r.series.Close()
	for pause := r.config.RetryAfter; ; pause = min(2*pause, longestRetryAfter) {
		err := r.writeAll()
		if err == nil {
			return
		}
		r.paused.Store(true)
		r.release(r.take(nil))
		if !r.failed.Swap(true) {
			r.config.Log.Error("recording has stopped until the disk takes it again; scheduling goes on", "file", r.config.Path, "err", err)
		}
		select {
		case <-time.After(pause):
		case <-r.closing:
			return
		}
		r.startDue.Store(true)
		r.paused.Store(false)
	}
}

// release takes entries off the backlog and empties them, so that a batch keeps no frame alive.
func (r *Recorder) release(batch []entry) {
	var weight int64
	for i := range batch {
		weight += batch[i].weight
	}
	clear(batch)
	r.backlog.Add(-weight)
}

func (r *Recorder) writeAll() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	s := scribe{Recorder: r}
	var batch []entry
	for open := true; open; {
		select {
		case <-r.wake:
			time.Sleep(flushPause)
		case <-r.closing:
			open = false
		}
		batch = r.take(batch)
		if err := s.write(batch); err != nil {
			return err
		}
	}
	return nil
}

// take swaps the queue for a batch that has been written.
func (r *Recorder) take(spare []entry) (batch []entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	batch, r.queue = r.queue, spare[:0]
	return batch
}
