package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// evictionsMatter is for how long an explanation mentions an eviction, unless its victim still waits.
const evictionsMatter = 10 * time.Minute

// Unnamed stands for an app or pod that the reader may not know of.
const Unnamed = "another app"

// explainEvictions returns what to add to an explanation about the service's part in evictions and a rebalance.
func explainEvictions(s *state.Service, waits bool, now state.Time, mayRead func(id string) bool) (clauses []string) {
	var lost, taken []state.Eviction
	for _, e := range s.Evictions.History() {
		switch recent := now < e.At.Add(evictionsMatter); {
		case e.Victim == s.ID && (recent || waits):
			lost = append(lost, e)
		case e.For == s.ID && recent:
			taken = append(taken, e)
		}
	}
	named := func(evictions []state.Eviction, id func(state.Eviction) string) string {
		var names []string
		for _, e := range evictions {
			name := Unnamed
			if mayRead(id(e)) {
				name = id(e)
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return strings.Join(names, " and ")
	}
	ago := func(evictions []state.Eviction) time.Duration {
		return max(0, now.Sub(evictions[len(evictions)-1].At)).Round(time.Second)
	}
	if lost != nil {
		beneficiaries := named(lost, func(e state.Eviction) string { return e.For })
		clauses = append(clauses, fmt.Sprintf("it lost %s to eviction for %s, most recently %s ago", instancesText(len(lost)), beneficiaries, ago(lost)))
	}
	if taken != nil {
		victims := named(taken, func(e state.Eviction) string { return e.Victim })
		clauses = append(clauses, fmt.Sprintf("it evicted %s of %s, most recently %s ago", instancesText(len(taken)), victims, ago(taken)))
	}
	if until := s.Evictions.PausedUntil(); len(s.Evictions.Clearing()) > 0 {
		clauses = append(clauses, "it waits for that room to come free")
	} else if waits && now < until {
		clauses = append(clauses, fmt.Sprintf("it did not get the room that it evicted for, and evicts nothing for another %s", until.Sub(now).Round(time.Second)))
	}
	if s.Rebalance.InProgress() {
		clauses = append(clauses, fmt.Sprintf("it is being rebalanced, and has moved %s", instancesText(s.Rebalance.Moved)))
	}
	return clauses
}

func instancesText(n int) string {
	if n == 1 {
		return "1 instance"
	}
	return fmt.Sprint(n, " instances")
}
