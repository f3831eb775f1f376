package command

import (
	"testing"
	"time"
)

func TestPeriod(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 7 * 24 * time.Hour, "1h30m": 90 * time.Minute, "90": 90 * time.Second,
		"0": 0, "-1d": 0, "1ms": 0, "d": 0, "": 0, "1w": 0, "999999999999d": 0,
	} {
		var got period
		if err := got.UnmarshalText([]byte(text)); time.Duration(got) != want || (err == nil) != (want != 0) {
			t.Errorf("%q gives %s and %v, want %s", text, time.Duration(got), err, want)
		}
	}
}
