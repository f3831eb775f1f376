package v2

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"
)

func TestLogLevelReturnsAfterItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var level slog.LevelVar
		var timer levelTimer
		timer.set(&level, slog.LevelDebug, time.Minute)
		timer.set(&level, slog.LevelError, time.Hour)
		time.Sleep(time.Hour - time.Second)
		if got, want := level.Level(), slog.LevelError; got != want {
			t.Errorf("level before the time is up: %v, want %v", got, want)
		}
		time.Sleep(2 * time.Second)
		if got, want := level.Level(), slog.LevelInfo; got != want {
			t.Errorf("level afterwards: %v, want %v", got, want)
		}
	})
}
