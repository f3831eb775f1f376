package placement

import (
	"fmt"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Counts holds a number of offers for each reason.
type Counts [offers.NumReasons]int

// Tally is a waiting run's history of offers. The zero value is empty, and a copy is independent.
//
// An offer counts as used once for each instance placed on it. When a round leaves a run
// short, each of its offers also counts as unused, under one of the reasons that apply.
type Tally struct {
	Processed  int
	Unused     int
	Rejected   Counts // adds up to Unused
	LastUsed   time.Time
	LastUnused time.Time
	// OwnReason is the latest of the operators' own, which Rejected counts under the nearest of Marathon's.
	OwnReason string `json:",omitzero"`
	// LastClaimed is when an offer last had room that was kept for another service.
	LastClaimed time.Time `json:",omitzero"`
}

// Step is one line of Marathon's reject summary: Processed offers came this far,
// and Declined of them went no further.
type Step struct {
	Reason    offers.Reason `json:"reason"`
	Declined  int           `json:"declined"`
	Processed int           `json:"processed"`
}

// Summary returns a step for each of Marathon's reasons, in its order.
func (t *Tally) Summary() []Step { return t.Rejected.funnel(t.Processed) }

// Sentence is a cheap stand-in for an explanation: it needs no offers.
func (t *Tally) Sentence() string {
	if t.Unused == 0 {
		return "no offers have come"
	}
	most := slices.Index(t.Rejected[:], slices.Max(t.Rejected[:]))
	sentence := fmt.Sprintf("%d offers did not fit, most often for %s", t.Unused, offers.Reason(most))
	if t.OwnReason != "" {
		sentence += "; some were declined as " + t.OwnReason
	}
	return sentence
}

// LacksRoom reports whether offers were most often turned down for too little of some resource, or none came.
func (t *Tally) LacksRoom() bool {
	most := offers.Reason(slices.Index(t.Rejected[:], slices.Max(t.Rejected[:])))
	return t.Unused == 0 || most >= offers.InsufficientCpus && most <= offers.InsufficientPorts
}

func (t *Tally) used(n int, now time.Time) {
	if t != nil && n > 0 {
		t.Processed += n
		t.LastUsed = now
	}
}

func (t *Tally) unused(rejected *Counts, now time.Time) {
	if n := rejected.total(); t != nil && n > 0 {
		t.Rejected.add(rejected)
		t.Processed += n
		t.Unused += n
		t.LastUnused = now
	}
}

func (t *Tally) claimed(withheld bool, now time.Time) {
	if t != nil && withheld {
		t.LastClaimed = now
	}
}

func (t *Tally) declinedAs(ownReason string) {
	if t != nil && ownReason != "" {
		t.OwnReason = ownReason
	}
}

func (c *Counts) funnel(processed int) []Step {
	steps := make([]Step, 0, len(c))
	for reason := offers.UnfulfilledRole; reason <= offers.DeclinedScarceResources; reason++ {
		steps = append(steps, Step{Reason: reason, Declined: c[reason], Processed: processed})
		processed -= c[reason]
	}
	return steps
}

func (c *Counts) add(other *Counts) {
	for reason, n := range other {
		c[reason] += n
	}
}

func (c *Counts) total() int {
	total := 0
	for _, n := range c {
		total += n
	}
	return total
}
