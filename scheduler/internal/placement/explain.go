package placement

import (
	"cmp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Explanation says why a run's next instance has not been placed.
type Explanation struct {
	// Sentence is for an operator: "needs 4 cpus; 12 agents offer at most 2.5; 3 fail rack=a".
	Sentence string
	// Unused has the offers that the instance cannot take, one for each agent and role.
	Unused []Verdict
	// Summary counts each of Unused under its first reason.
	Summary []Step
}

// Verdict is an offer with every reason against it, in the order of the summary.
type Verdict struct {
	Offer *offers.Offer
	// Reasons are Marathon's. An operator's own is there as the nearest of them.
	Reasons []offers.Reason

	names []string // set only if they are not those of Reasons
}

// Names returns the reasons with an operator's own in place of the nearest of Marathon's.
func (v Verdict) Names() []string {
	if v.names != nil {
		return v.names
	}
	names := make([]string, len(v.Reasons))
	for i, reason := range v.Reasons {
		names[i] = reason.String()
	}
	return names
}

// verdictOf sorts found.
func verdictOf(offer *offers.Offer, found []obstacle) Verdict {
	slices.SortStableFunc(found, func(a, b obstacle) int { return cmp.Compare(a.reason, b.reason) })
	v := Verdict{Offer: offer, Reasons: make([]offers.Reason, len(found))}
	for i, o := range found {
		v.Reasons[i] = o.reason
		if name := o.name(); offer.OwnReason != "" && !slices.Contains(v.names, name) {
			v.names = append(v.names, name)
		}
	}
	v.Reasons = slices.Compact(v.Reasons)
	return v
}

// An obstacle is one thing that keeps an instance off a bundle.
type obstacle struct {
	reason offers.Reason
	cause  cause
	// constraint is set for the causes that name one.
	constraint *spec.Constraint
	// kind and free are set for tooLittle.
	kind offers.Kind
	free int64
	// ownReason may be set for marked.
	ownReason string
	// label is set for unwelcome.
	label string
}

func (o obstacle) name() string { return o.reason.Or(o.ownReason) }

// marking is the obstacle that the operators have put up, if its reason is not None.
func (s *bundle) marking() obstacle {
	return obstacle{reason: s.marks.Decline, cause: marked, ownReason: s.marks.OwnReason}
}

type cause uint8

const (
	tooLittle cause = iota
	noDisk
	portTaken
	unsuited
	crowded
	unwelcome
	daemonPresent
	otherRegion
	otherRole
	scarce
	marked
)

// Explain judges offers, usually the latest Leftovers of each agent, for one more instance
// of the run. It changes none of its arguments but the sieve. spread may be nil if the run has no instances.
func Explain(run *spec.Run, spread *Spread, last []*offers.Offer, config Config) Explanation {
	own := &Spread{}
	if spread != nil {
		own.agents, own.Terms = spread.agents, spread.Terms
	}
	own.Follow(run)
	round := NewRound(last, config)
	if !round.sift(run) {
		return explanation(stillSifting, nil)
	}
	served := make(map[string]bool, len(round.bundles))
	for _, s := range round.bundles {
		served[s.agent.ID] = served[s.agent.ID] || s.serves(run.Role)
	}

	var found []obstacle
	verdicts := make([]Verdict, 0, len(round.bundles))
	words := sentence{requirement: own.requirement}
	for i, offer := range round.Leftovers() {
		s := round.bundles[i]
		found = found[:0]
		obstacles(s, own, config.Accept, func(o obstacle) bool {
			found = append(found, o)
			return true
		})
		if len(found) == 0 {
			words.fitting++
			continue
		}
		if s.serves(run.Role) || !served[s.agent.ID] {
			words.add(found[0])
		}
		verdicts = append(verdicts, verdictOf(offer, found))
	}
	return explanation(words.String(), verdicts)
}

func (r *Round) firstReason(s *bundle, spread *Spread) (reason offers.Reason) {
	obstacles(s, spread, r.config.Accept, func(o obstacle) bool {
		reason = o.reason
		return false
	})
	return reason
}

// ExplainReuse is Explain for a resident instance that waits for its own reservation.
func ExplainReuse(run *spec.Run, instanceID string, last []*offers.Offer, config Config) Explanation {
	round := NewRound(last, config)
	if !round.sift(run) {
		return explanation(stillSifting, nil)
	}
	text := "waits for its reserved resources and volumes, which no agent has offered"
	reasons := map[*bundle]obstacle{}
	for _, held := range round.byInstance[instanceID] {
		reasons[held.bundle] = held.refusal(reuseRequirement(run))
		text = "its reservation on " + held.bundle.agent.Hostname + " " + reuseProblem(reasons[held.bundle])
	}
	var verdicts []Verdict
	for i, offer := range round.Leftovers() {
		found, holds := reasons[round.bundles[i]]
		if !holds {
			found.reason = offers.NoCorrespondingReservationFound
		}
		if found.reason != offers.None {
			verdicts = append(verdicts, verdictOf(offer, []obstacle{found}))
		}
	}
	return explanation(text, verdicts)
}

func explanation(text string, verdicts []Verdict) Explanation {
	var counts Counts
	for _, v := range verdicts {
		counts[v.Reasons[0]]++
	}
	return Explanation{Sentence: text, Unused: verdicts, Summary: counts.funnel(len(verdicts))}
}

// obstacles yields all that keeps the spread's run off a bundle, in the order of the summary.
func obstacles(s *bundle, spread *Spread, policy spec.AcceptPolicy, yield func(obstacle) bool) {
	q := spread.requirement
	key := q.baseKey(policy)
	more := true
	report := func(applies bool, o obstacle) { more = more && (!applies || yield(o)) }

	report(key.wrongRole(s), obstacle{reason: offers.UnfulfilledRole, cause: otherRole})
	report(key.tooRemote(s), obstacle{reason: offers.UnfulfilledConstraint, cause: otherRegion})
	for i := range q.hard.constraints {
		c := &q.hard.constraints[i]
		report(!s.sieve.suits(c, s.agent), obstacle{reason: offers.UnfulfilledConstraint, cause: unsuited, constraint: c})
	}
	for _, c := range q.hard.counted {
		report(!c.admits(s.agent), obstacle{reason: offers.UnfulfilledConstraint, cause: crowded, constraint: c.Constraint})
	}
	label := spread.unwelcome(s.agent)
	report(label != "", obstacle{reason: offers.UnfulfilledConstraint, cause: unwelcome, label: label})
	report(spread.hasDaemon(s.agent), obstacle{reason: offers.UnfulfilledConstraint, cause: daemonPresent})
	report(s.declined(key.daemon), s.marking())
	for kind, free := range &s.free[key.access] {
		report(free < q.shape.need[kind], obstacle{reason: shortOf[kind], cause: tooLittle, kind: offers.Kind(kind), free: free})
	}
	report(!s.hasDisks(q), obstacle{reason: offers.InsufficientDisk, cause: noDisk})
	report(!s.hasPorts(q.fixedPorts, key.access), obstacle{reason: offers.InsufficientPorts, cause: portTaken})
	report(key.tooScarce(s), obstacle{reason: offers.DeclinedScarceResources, cause: scarce})
}
