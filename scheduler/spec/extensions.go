package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// LabelPrefix opens the labels that hold [Extensions].
const LabelPrefix = "ekiden."

// Extensions are the settings that Marathon lacks, read from `ekiden.*` labels.
// The zero value is Marathon's behaviour.
type Extensions struct {
	// Deadline is how long a rollout may take before it is rolled back.
	Deadline time.Duration
	// Drain is how long a task is hidden from load balancers before it is killed.
	// PlannedDrain is the same for a rollout, a scale-down or a move.
	Drain, PlannedDrain time.Duration
	// MinHealthy is how long a new configuration must run before it has proven itself.
	MinHealthy time.Duration
	// LiveLabels are the prefixes of labels whose change restarts nothing.
	LiveLabels []string
	Canary     Canary
	// Daemon asks for one instance on every matching agent.
	Daemon bool
	// IsJob asks for instances that run to completion. Job means nothing without it.
	IsJob     bool
	Job       Job
	Placement Placement
	// Prefer ranks agents without excluding any.
	Prefer []Constraint
	// PriorityOffset is how far Priority is above the default.
	PriorityOffset int
	// Near and Apart are ids as the user wrote them; see [Run.Near].
	Near, Apart []string
}

// Canary is the size at which a rollout holds. At most one field is set.
type Canary struct {
	Count   int
	Percent int
}

// Of returns how many of n instances are canaries: a percentage rounds up, and
// the result is at most n. It is 0 when no canary was asked for.
func (c Canary) Of(n int) int { return min(n, c.Count+(n*c.Percent+99)/100) }

// Placement is the order in which agents are tried.
type Placement uint8

// The values of ekiden.placement.
const (
	DefaultPlacement Placement = iota
	Binpack
	Spread
)

const (
	drainLabel      = "ekiden.drain"
	minHealthyLabel = "ekiden.min_healthy"
	modeLabel       = "ekiden.mode"
)

// ParseExtensions reads the labels it can, and reports the others in key order.
func ParseExtensions(labels map[string]string, report func(key string, err error)) Extensions {
	var keys []string
	for key := range labels {
		if strings.HasPrefix(key, LabelPrefix) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return Extensions{}
	}
	slices.Sort(keys)
	var ext Extensions
	for _, key := range keys {
		if err := ext.read(key, labels[key]); err != nil {
			report(key, err)
		}
	}
	ext.checkNeighbours(report)
	return ext
}

func (e *Extensions) read(key, value string) error {
	if label, known := extensionLabels[key]; known {
		return label.parse(e, value)
	}
	return fmt.Errorf("is not a known label; these are: %s", strings.Join(slices.Sorted(maps.Keys(extensionLabels)), ", "))
}

// LongestDuration bounds the durations in labels.
const LongestDuration = 365 * 24 * time.Hour

func parseDuration(into *time.Duration, value string, least time.Duration) error {
	d, err := time.ParseDuration(value)
	if err != nil || d < least || d > LongestDuration {
		return fmt.Errorf("must be a duration such as 30s or 10m, from %s to a year", least)
	}
	*into = d
	return nil
}

func parseDrain(ext *Extensions, value string) error {
	err := parseDuration(&ext.Drain, value, 0)
	ext.PlannedDrain = ext.Drain
	return err
}

func parseLiveLabels(ext *Extensions, value string) error {
	const most = 32
	prefixes := splitList(value)
	if len(prefixes) > most || strings.Contains(value, "*") {
		return fmt.Errorf("must list at most %d prefixes without wildcards, such as traefik.,HAPROXY_", most)
	}
	ext.LiveLabels = prefixes
	return nil
}

func parseCanary(ext *Extensions, value string) error {
	digits, percent := strings.CutSuffix(value, "%")
	n, err := strconv.Atoi(digits)
	switch {
	case err != nil || n < 1 || n > MaxInstances || percent && n > 100:
		return errors.New("must be a count such as 2, or a percentage from 1% to 100%")
	case percent:
		ext.Canary.Percent = n
	default:
		ext.Canary.Count = n
	}
	return nil
}

func parseMode(ext *Extensions, value string) error {
	if ext.Daemon, ext.IsJob = value == "daemon", value == jobMode; !ext.Daemon && !ext.IsJob {
		return errors.New("must be daemon or job")
	}
	return nil
}

func parsePlacement(ext *Extensions, value string) error {
	switch value {
	case "binpack":
		ext.Placement = Binpack
	case "spread":
		ext.Placement = Spread
	default:
		return errors.New("must be binpack or spread")
	}
	return nil
}

// parsePrefer reads an app's `constraints` as JSON, or the short form
// "field:OPERATOR:value" with semicolons between constraints.
func parsePrefer(ext *Extensions, value string) error {
	var lists [][]string
	if strings.HasPrefix(strings.TrimSpace(value), "[") {
		if json.Unmarshal([]byte(value), &lists) != nil {
			return errors.New(`must be a list such as [["rack","IS","a"]], or the short form rack:IS:a`)
		}
	} else {
		for _, part := range strings.SplitN(value, ";", MaxConstraints+1) {
			lists = append(lists, strings.SplitN(strings.TrimSpace(part), ":", 3))
		}
	}
	if len(lists) > MaxConstraints {
		return fmt.Errorf("must hold at most %d constraints", MaxConstraints)
	}
	prefer, err := listConstraints(lists)
	ext.Prefer = prefer
	return err
}
