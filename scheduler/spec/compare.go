package spec

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// Difference is what it takes to go from one definition to another.
type Difference uint8

// The differences, from least to most.
const (
	Same Difference = iota
	// Cosmetic is a change only to what the scheduler alone reads, or to live labels.
	Cosmetic
	// Scale is a change to the instance count, and perhaps a cosmetic one.
	Scale
	Restart
)

func (d Difference) String() string { return [...]string{"same", "cosmetic", "scale", "restart"}[d] }

// Compare ignores versions, and the order of lists that are sets. Assign
// service ports first: a change to one restarts. Next says which labels are live.
func Compare(old, next *Run) Difference {
	if old == next {
		return Same
	}
	a, b := aligned(old, next)
	if a.App != nil && b.App != nil {
		// Variables and labels are most of a large app, and those that both have decide nothing.
		a.App.Env, b.App.Env = without(a.App.Env, b.App.Env), without(b.App.Env, a.App.Env)
		a.Labels, b.Labels = without(a.Labels, b.Labels), without(b.Labels, a.Labels)
		a.App.Labels, b.App.Labels = a.Labels, b.Labels
	}
	switch {
	case old.Instances == next.Instances && bytes.Equal(a.JSON(), b.JSON()):
		return Same
	case !bytes.Equal(a.restartFields(b).JSON(), b.restartFields(b).JSON()):
		return Restart
	case old.Instances != next.Instances:
		return Scale
	default:
		return Cosmetic
	}
}

// without returns the entries that other lacks or has another value for. It is nil only if entries is.
func without[V comparable](entries, other map[string]V) map[string]V {
	if entries == nil {
		return nil
	}
	rest := map[string]V{}
	for key, value := range entries {
		if theirs, has := other[key]; !has || theirs != value {
			rest[key] = value
		}
	}
	return rest
}

// aligned returns copies without versions, in which equal sets are in the same order.
func aligned(old, next *Run) (a, b *Run) {
	a, b = old.At(0, 0, 0), next.At(0, 0, 0)
	switch {
	case a.App != nil && b.App != nil:
		alignSet(a.App.Constraints, &b.App.Constraints)
		alignSet(a.App.Dependencies, &b.App.Dependencies)
		if bytes.Equal(marshal(a.App.MesosHealthCheck()), marshal(b.App.MesosHealthCheck())) {
			alignSet(a.App.HealthChecks, &b.App.HealthChecks)
		}
		alignSet(a.App.AcceptedResourceRoles, &b.App.AcceptedResourceRoles)
		if len(a.App.ReadinessChecks) == 1 && len(b.App.ReadinessChecks) == 1 {
			b.App.ReadinessChecks = slices.Clone(b.App.ReadinessChecks)
			alignSet(a.App.ReadinessChecks[0].HTTPStatusCodesForReady, &b.App.ReadinessChecks[0].HTTPStatusCodesForReady)
		}
	case a.Pod != nil && b.Pod != nil:
		from, to := &a.Pod.Scheduling.Placement, &b.Pod.Scheduling.Placement
		alignSet(from.Constraints, &to.Constraints)
		alignSet(from.AcceptedResourceRoles, &to.AcceptedResourceRoles)
	}
	return a, b
}

func alignSet[T any](old []T, next *[]T) {
	if len(old) > 1 && sameSet(old, *next) {
		*next = old
	}
}

func sameSet[T any](a, b []T) bool {
	return len(a) == len(b) && slices.Equal(sortedJSON(a), sortedJSON(b))
}

func sortedJSON[T any](items []T) []string {
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = string(marshal(item))
	}
	slices.Sort(keys)
	return keys
}

// restartFields returns a copy that has only the fields whose change restarts.
// It alone says which those are, for both Compare and Diff.
func (r *Run) restartFields(next *Run) *Run {
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return strings.HasPrefix(key, LabelPrefix) || slices.ContainsFunc(next.Ext.LiveLabels, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	if r.Ext.IsJob {
		labels[modeLabel] = jobMode
	}
	c := r.Scaled(0)
	if app := c.App; app != nil {
		app.Labels, app.Residency, app.Dependencies = labels, nil, nil
		app.UpgradeStrategy, app.UnreachableStrategy, app.KillSelection = nil, nil, ""
		app.BackoffSeconds, app.BackoffFactor, app.MaxLaunchDelaySeconds = 0, 0, 0
	} else {
		c.Pod.Labels, c.Pod.Scheduling = labels, Scheduling{Placement: c.Pod.Scheduling.Placement}
	}
	return c
}

// OnlyScales reports whether next differs from old in its count and in nothing else.
func OnlyScales(old, next *Run) bool {
	return old.Instances != next.Instances && Compare(old.Scaled(next.Instances), next) == Same
}
