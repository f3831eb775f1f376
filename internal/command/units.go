package command

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// longest keeps every duration, and any time that it is added to, far from overflow.
const longest = 100 * 365 * 24 * time.Hour

// millis is a flag's duration in Marathon's usual unit.
type millis int64

func (m millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

func (m millis) Validate() error {
	if m < 1 || int64(m) > longest.Milliseconds() {
		return fmt.Errorf("give a number of milliseconds from 1 to %d", longest.Milliseconds())
	}
	return nil
}

// pause is like millis, and may be 0.
type pause int64

func (p pause) Duration() time.Duration { return millis(p).Duration() }

func (p pause) Validate() error {
	if p < 0 || int64(p) > longest.Milliseconds() {
		return fmt.Errorf("give a number of milliseconds from 0 to %d", longest.Milliseconds())
	}
	return nil
}

// seconds is a flag's duration for the few that Marathon gives in seconds.
type seconds int64

func (s seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

func (s seconds) Validate() error {
	if s < 0 || s > seconds(longest/time.Second) {
		return fmt.Errorf("give a number of seconds from 0 to %d", longest/time.Second)
	}
	return nil
}

// period is a flag's duration that is too long to be read in seconds alone.
type period time.Duration

func (p *period) UnmarshalText(text []byte) error {
	number, unit := string(text), time.Second
	if days, ok := strings.CutSuffix(number, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	d, _ := time.ParseDuration(string(text)) // 0 if it is in another form
	if n, err := strconv.ParseInt(number, 10, 64); err == nil && n > 0 && n <= int64(longest/unit) {
		d = time.Duration(n) * unit
	}
	if d < time.Second || d > longest {
		return errors.New("give a time from 1s to 36500d, such as 7d, 12h or a number of seconds")
	}
	*p = period(d)
	return nil
}

// count is a flag's number of things.
type count int

func (c count) Validate() error {
	if c < 0 {
		return errors.New("must not be negative")
	}
	return nil
}

// port is a TCP port.
type port int

func (p port) Validate() error {
	if p < 0 || p > 65535 {
		return errors.New("give a port from 0 to 65535")
	}
	return nil
}
