package marathon

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // for hosts that have no zones of their own

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func checkJob(at *site, run *spec.Run) {
	at = at.field("labels")
	run.JobFaults(func(label, fault string) { at.field(label).fail("%s", fault) })
	if name := run.Ext.Job.Zone; name != "" {
		if _, err := LoadZone(name); err != nil {
			at.field(spec.ZoneLabel).fail("%v", err)
		}
	}
}

// defaultUnreachable completes an unreachableStrategy. Marathon's default would start a job's instance
// a second time at once, so a job does not get it, nor keep it from the app that it was before.
func defaultUnreachable(stated *spec.UnreachableStrategy, resident bool, labels, former map[string]string) *spec.UnreachableStrategy {
	job := spec.IsJob(labels)
	if stated == nil || job && former != nil && !spec.IsJob(former) && *stated == (spec.UnreachableStrategy{}) {
		return &spec.UnreachableStrategy{Disabled: resident || job}
	}
	return stated
}

// A zone's shifts are listed from the first of these years up to the second.
const firstZoneYear, lastZoneYear = 2020, 2120

// loadedZones has a spec.Zone for each name that has been found.
var loadedZones sync.Map

// LoadZone returns the rules of a time zone in the form in which they are stored.
func LoadZone(name string) (spec.Zone, error) {
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(spec.Zone), nil
	}
	location, err := time.LoadLocation(name)
	if err != nil || !zoneName.MatchString(name) {
		return spec.Zone{}, fmt.Errorf("%q is not a time zone such as Europe/Berlin", spec.Clip(name))
	}
	zone := spec.Zone{Name: name}
	for t := time.Date(firstZoneYear, 1, 1, 0, 0, 0, 0, time.UTC).In(location); t.Year() < lastZoneYear; {
		if _, offset := t.Zone(); len(zone.Shifts) == 0 || zone.Shifts[len(zone.Shifts)-1].Offset != int64(offset) {
			zone.Shifts = append(zone.Shifts, spec.Shift{At: t.Unix(), Offset: int64(offset)})
		}
		switch _, end := t.ZoneBounds(); {
		case end.IsZero():
			t = t.AddDate(lastZoneYear, 0, 0)
		case end.After(t):
			t = end
		default:
			// On the last day of a leap year, the bounds end before that day.
			t = t.Add(time.Hour)
		}
	}
	loadedZones.Store(name, zone)
	return zone, nil
}

// zoneName leaves out what only some hosts have, such as localtime and right/UTC, and other spellings of one path.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)

// Zones returns the rules of the time zones that the runs name, for scheduler.Deploy. It leaves out any that is not known.
func Zones(runs []*spec.Run) (zones []spec.Zone) {
	for _, run := range runs {
		name := run.Ext.Job.Zone
		if name == "" || slices.ContainsFunc(zones, func(z spec.Zone) bool { return z.Name == name }) {
			continue
		}
		if zone, err := LoadZone(name); err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
}
