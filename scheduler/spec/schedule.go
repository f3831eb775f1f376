package spec

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// Schedule is a cron expression. It is immutable.
type Schedule struct {
	Text string
	// times is asked about readings of a clock, as if they were in UTC.
	times *cron.SpecSchedule
}

// The 29th of February can be eight years away.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).WithMaxSearchYears(9)

// ParseSchedule reads five cron fields or a word such as @daily, and refuses a schedule that never fires.
func ParseSchedule(text string) (*Schedule, error) {
	const form = `must be five cron fields such as "30 2 * * *", or a word such as @daily`
	if strings.Contains(text, "=") {
		return nil, errors.New(form + "; the time zone goes in " + ZoneLabel)
	}
	parsed, err := cronParser.Parse(strings.TrimSpace(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %s", form, Clip(err.Error()))
	}
	times, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New(form)
	}
	if times.Location = time.UTC; times.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("never fires")
	}
	return &Schedule{text, times}, nil
}

// Zone is a time zone's distances from UTC.
type Zone struct {
	Name string
	// Shifts are in order of time. The first also holds for all time before it.
	Shifts []Shift
}

// Shift says that from At on, in Unix seconds, a zone's clocks are Offset seconds ahead of UTC.
type Shift struct {
	At, Offset int64
}

// Next returns the first due time after a moment. A nil zone is UTC.
//
// Where the clocks change, a schedule for every hour follows the time that really passes. Any other is
// due only the first time that the clock shows a reading, and at the change for one that is left out.
func (s *Schedule) Next(after time.Time, zone *Zone) time.Time {
	shifts := []Shift{{}}
	if zone != nil && len(zone.Shifts) > 0 {
		shifts = zone.Shifts
	}
	const everyHour = 1<<24 - 1
	from, byReading := after.Unix(), s.times.Hour&everyHour != everyHour
	for n := max(0, sort.Search(len(shifts), func(n int) bool { return shifts[n].At > from })-1); ; n++ {
		shift, seen := shifts[n], from+shifts[n].Offset
		if n > 0 && byReading {
			// The last reading before the change is later if the clocks went back, and earlier if they went ahead.
			if last := shift.At - 1 + shifts[n-1].Offset; from < shift.At || last > seen {
				seen = last
			}
		}
		due := s.times.Next(time.Unix(seen, 0).UTC()).Unix() - shift.Offset
		if n > 0 {
			due = max(due, shift.At)
		}
		if n+1 == len(shifts) || due < shifts[n+1].At {
			return time.Unix(due, 0).UTC()
		}
		from = shifts[n+1].At - 1
	}
}
