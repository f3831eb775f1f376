package spec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Defaults are a cluster's settings for what a definition's labels leave open. They are
// applied when a definition is used, so they never show in it. The zero value is Marathon's behaviour.
type Defaults struct {
	// MinHealthy stands in for ekiden.min_healthy, and PlannedDrain for ekiden.drain
	// where a task with a port is killed by a rollout, a scale-down or a move.
	MinHealthy, PlannedDrain time.Duration `json:",omitempty"`
	// Labels are ekiden.* labels for every app and pod that lacks them.
	Labels map[string]string `json:",omitempty"`
}

// SafeDefaults returns the defaults of a cluster that sets none.
func SafeDefaults() Defaults {
	return Defaults{MinHealthy: 10 * time.Second, PlannedDrain: 5 * time.Second}
}

// Validate names each label that cannot be a default.
func (d Defaults) Validate() error {
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(d.Labels)) {
		err := new(Extensions).read(key, d.Labels[key])
		switch key {
		case modeLabel:
			err = errors.New("cannot have a default, because it would change what every app is")
		case scheduleLabel, ZoneLabel:
			err = errors.New("cannot have a default, because it would change when every job runs")
		}
		if key == NearLabel || key == ApartLabel {
			err = errors.New("cannot have a default, because it is about particular apps")
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s %w", key, err))
		}
	}
	return errors.Join(faults...)
}

// Apply returns a run whose Ext includes the defaults. All else is shared. The run may be nil.
func (d Defaults) Apply(run *Run) *Run {
	if run == nil || d.MinHealthy == 0 && d.PlannedDrain == 0 && len(d.Labels) == 0 {
		return run
	}
	c := *run
	lacks := func(key string) bool {
		_, has := run.Labels[key]
		return !has
	}
	if lacks(minHealthyLabel) {
		c.Ext.MinHealthy = d.MinHealthy
	}
	if lacks(drainLabel) && len(run.Ports) > 0 {
		c.Ext.PlannedDrain = d.PlannedDrain
	}
	for key, value := range d.Labels {
		if lacks(key) {
			_ = c.Ext.read(key, value) // Validate has reported it.
		}
	}
	if c.Ext.IsJob {
		// No load balancer knows of it.
		c.Ext.Drain, c.Ext.PlannedDrain = run.Ext.Drain, run.Ext.PlannedDrain
	}
	return &c
}
