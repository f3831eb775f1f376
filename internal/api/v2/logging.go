package v2

import (
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

type levelChange struct {
	Level           string `json:"level" schema:"required"`
	DurationSeconds int32  `json:"durationSeconds"`
}

var levels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
}

// levelTimer ends a change of the log level that was made for a time.
type levelTimer struct {
	mu sync.Mutex
	// timer is nil unless the level is to return to lasting.
	timer   *time.Timer
	lasting slog.Level
}

func (t *levelTimer) set(current *slog.LevelVar, level slog.Level, duration time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer == nil {
		t.lasting = current.Level()
	}
	current.Set(level)
	var timer *time.Timer
	if duration > 0 {
		timer = time.AfterFunc(duration, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.timer == timer {
				t.timer = nil
				current.Set(t.lasting)
			}
		})
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	t.timer = timer
}

func (h *handlers) getLogging(*rest.Request) (*rest.Response, error) {
	if h.config.Level == nil {
		return nil, rest.ErrNoRoute
	}
	return rest.OK(map[string]string{"ROOT": h.config.Level.Level().String()})
}

func (h *handlers) setLogging(r *rest.Request) (*rest.Response, error) {
	if h.config.Level == nil {
		return nil, rest.ErrNoRoute
	}
	var wanted levelChange
	if err := r.Decode(&wanted); err != nil {
		return nil, err
	}
	level, known := levels[strings.ToLower(wanted.Level)]
	if !known {
		return nil, spec.Invalid("/level", "must be trace, debug, info, warn or error")
	}
	r.Note("", "set the log level to "+level.String())
	h.levels.set(h.config.Level, level, time.Duration(wanted.DurationSeconds)*time.Second)
	return h.getLogging(r)
}
