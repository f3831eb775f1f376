package state

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Time is a moment in Unix milliseconds. Zero means never, or not yet.
type Time int64

// TimeOf cuts t to milliseconds.
func TimeOf(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the moment d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Millisecond }

// Time returns the moment in UTC.
func (t Time) Time() time.Time { return spec.Version(t).Time() }

func (t Time) String() string { return spec.Version(t).String() }

// MarshalText writes the moment as Marathon writes times.
func (t Time) MarshalText() ([]byte, error) { return spec.Version(t).MarshalText() }

// UnmarshalText reads an RFC 3339 time.
func (t *Time) UnmarshalText(text []byte) error { return (*spec.Version)(t).UnmarshalText(text) }

// Earliest returns the earlier of two times, where 0 is never.
func Earliest(a, b Time) Time {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
