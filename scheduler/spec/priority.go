package spec

import (
	"errors"
	"strconv"
)

// PriorityLabel orders apps and pods on a full cluster.
const PriorityLabel = "ekiden.priority"

// The range of PriorityLabel, and what a definition without it has.
const (
	MinPriority     = 0
	DefaultPriority = 50
	MaxPriority     = 100
)

// PriorityGap is how much higher a priority must be than that of an instance to evict it.
const PriorityGap = 10

// Outranks reports whether priority a may evict priority b.
func Outranks(a, b int) bool { return a >= b+PriorityGap }

// Priority is from MinPriority to MaxPriority.
func (e *Extensions) Priority() int { return DefaultPriority + e.PriorityOffset }

func parsePriority(ext *Extensions, value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < MinPriority || n > MaxPriority {
		return errors.New("must be a whole number from 0 to 100")
	}
	ext.PriorityOffset = n - DefaultPriority
	return nil
}
