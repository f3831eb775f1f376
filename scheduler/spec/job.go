package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Job has the settings of an app or pod that runs to completion.
type Job struct {
	// Retries is how often each instance of a run is started again after it has failed.
	Retries int
	// Timeout bounds a whole run, with its retries and its wait for offers. 0 is no bound.
	Timeout time.Duration
	// Schedule is nil for a job that runs when it is released.
	Schedule *Schedule
	// Zone names the schedule's time zone. It is empty for UTC.
	Zone    string
	Overlap Overlap
}

// Overlap is what becomes of a run that is to start while another is in progress.
type Overlap uint8

// The values of ekiden.overlap.
const (
	SkipOverlap Overlap = iota
	AllowOverlap
	ReplaceOverlap
)

const (
	jobMode       = "job"
	retriesLabel  = "ekiden.retries"
	timeoutLabel  = "ekiden.timeout"
	scheduleLabel = "ekiden.schedule"
	overlapLabel  = "ekiden.overlap"
	// ZoneLabel names the time zone of a job's schedule.
	ZoneLabel = "ekiden.timezone"
)

// jobLabels mean something only on a job.
var jobLabels = []string{overlapLabel, retriesLabel, scheduleLabel, timeoutLabel, ZoneLabel}

// IsJob reports whether these labels make an app or pod a job.
func IsJob(labels map[string]string) bool { return labels[modeLabel] == jobMode }

// Released reports whether the run, which may be nil, is a job that runs when its configuration is released.
func (r *Run) Released() bool { return r != nil && r.Ext.IsJob && r.Ext.Job.Schedule == nil }

func parseRetries(ext *Extensions, value string) error {
	const most = 1000
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 || n > most {
		return fmt.Errorf("must be a count from 0 to %d", most)
	}
	ext.Job.Retries = n
	return nil
}

func parseTimeout(ext *Extensions, value string) error {
	return parseDuration(&ext.Job.Timeout, value, time.Second)
}

func parseSchedule(ext *Extensions, value string) (err error) {
	ext.Job.Schedule, err = ParseSchedule(value)
	return err
}

// parseZone does not look the zone up, because a stored definition must mean the same on every host.
func parseZone(ext *Extensions, value string) error {
	if value == "" || value == "Local" {
		return errors.New("must name a time zone, such as Europe/Berlin")
	}
	if value != "UTC" {
		ext.Job.Zone = value
	}
	return nil
}

func parseOverlap(ext *Extensions, value string) error {
	at := slices.Index([]string{"skip", "allow", "replace"}, value)
	if at < 0 {
		return errors.New("must be skip, allow or replace")
	}
	ext.Job.Overlap = Overlap(at)
	return nil
}

// JobFaults says, by label, what does not go with being a job or with not being one.
func (r *Run) JobFaults(report func(label, fault string)) {
	for _, label := range jobLabels {
		if _, has := r.Labels[label]; has && !r.Ext.IsJob {
			report(label, "needs ekiden.mode=job")
		} else if has && label == ZoneLabel && r.Ext.Job.Schedule == nil {
			report(label, "needs "+scheduleLabel)
		}
	}
	if r.Ext.IsJob && r.Resident() {
		report(modeLabel, "a job cannot have persistent volumes")
	}
	if r.Ext.IsJob && (r.HealthChecked() || r.Readiness != nil) {
		report(modeLabel, "a job cannot have health or readiness checks; bound it with "+timeoutLabel)
	}
}
