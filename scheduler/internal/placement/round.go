// Package placement decides which instances go on which offers, and answers every offer.
//
// A [Round] covers the offers of one event: place and launch what is waiting, then send
// the calls that [Round.Answer] returns. A [Spread] carries one run's instances from round
// to round, for the constraints that depend on them. [Explain] says why a run is waiting.
//
// Nothing here reads a clock or a random source, so equal input gives equal calls. Runs are
// served in the order of the calls to Place; fairness between them is the caller's concern.
package placement

import (
	"cmp"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Config holds what a round needs beyond its offers.
type Config struct {
	FrameworkID string
	// Inherited, if set, reports whether an instance is ours although its reservation names another framework.
	Inherited func(instanceID string) bool
	// Now goes into tallies.
	Now time.Time
	// Accept applies to runs that name no acceptedResourceRoles.
	Accept spec.AcceptPolicy
	// MaxPerOffer limits the new instances that one agent gets in a round; 0 is no limit.
	MaxPerOffer int
	// Sieve has the answers of patterns. If it is nil, the round makes one whose budget is that of one step.
	Sieve *Sieve
}

// Round is one pass over a set of offers. It does not change them. It is not
// safe for concurrent use, and after Answer only Leftovers may be called.
type Round struct {
	config  Config
	bundles []*bundle
	sieve   *Sieve
	// columns has, by field, the sieve's number for each bundle's value. It is nil for one that is not in fields.
	columns map[string][]int32
	fields  map[string]bool
	// servings counts the bundles by the role that they are offered to. Await fills it.
	servings map[string]int
	// byAgent is built when first needed.
	byAgent map[string][]*bundle

	reservations []*reservation // in the order of the offers
	byInstance   map[string][]*reservation
	// awaited says that some resident instance did not find its reservation.
	awaited bool

	bases  map[baseKey]*base
	sweeps int
	tiers  int // how many distinct scores the bundles have, and at least 1
	// short has, for each role, the first run that Place could not satisfy.
	short map[string]*Spread

	// Spare room for the next placements, allocated in chunks that grow with their number.
	shares   []launch.Share
	launches []pending
	placed   int
}

// A bundle is all the offers of one agent for one role, which can be accepted together.
type bundle struct {
	stock
	position int // in the round's bundles
	agent    *offers.Agent
	offers   []*offers.Offer
	// marks has the first offer's id and role, and the operators' marks from all of them.
	marks   offers.Offer
	tier    int
	hasGPUs bool
	held    []*reservation
	claims  []Claim
	// soon says that what is left is wanted again shortly.
	soon  bool
	grown []growth

	placed                  int
	firstLaunch, lastLaunch *pending
	released                []mesos.Resource
}

// Placement is the resources of one instance, set aside until the round ends.
type Placement struct {
	Agent *offers.Agent
	// Ports has the host port of each of the run's ports, or 0 where it takes none.
	// The caller may keep it but not change it.
	Ports []int

	bundle          *bundle
	shares, volumes []launch.Share
	reserve         bool
	// Unreserved says that it surely has no reserved resources.
	Unreserved bool
}

// pending is a launch that Answer has yet to write.
type pending struct {
	template *launch.Template
	identity launch.Identity
	site     launch.Site
	next     *pending // on the same bundle
}

// NewRound merges the offers by agent and role.
func NewRound(offered []*offers.Offer, config Config) *Round {
	r := &Round{config: config, bundles: make([]*bundle, 0, len(offered)), sieve: cmp.Or(config.Sieve, NewSieve())}
	type key struct{ agent, role string }
	byKey := make(map[key]*bundle, len(offered))
	bundles, count := make([]bundle, len(offered)), 0
	for _, offer := range offered {
		count += len(offer.Pieces)
	}
	pieces := make([]piece, count)
	for i, offer := range offered {
		k := key{offer.Agent.ID, offer.Role}
		s := byKey[k]
		if s == nil {
			s = &bundles[i]
			s.position, s.sieve = len(r.bundles), r.sieve
			s.agent, s.marks, s.offers = offer.Agent, *offer, offered[i:i+1:i+1]
			s.pieces, pieces = pieces[:0:len(offer.Pieces)], pieces[len(offer.Pieces):]
			byKey[k], r.bundles = s, append(r.bundles, s)
		} else {
			s.offers = append(s.offers, offer)
			if s.marks.Decline == offers.None {
				s.marks.Decline, s.marks.OwnReason = offer.Decline, offer.OwnReason
			}
			s.marks.Score = max(s.marks.Score, offer.Score)
			s.marks.Scarce = s.marks.Scarce || offer.Scarce
		}
		if int(s.marks.Decline) >= offers.NumReasons {
			s.marks.Decline, s.marks.OwnReason = offers.UnfulfilledConstraint, s.marks.Decline.Or(s.marks.OwnReason)
		}
		r.stockUp(s, offer)
	}
	r.assignTiers()
	return r
}

func (r *Round) stockUp(s *bundle, offer *offers.Offer) {
	for i := range offer.Pieces {
		p := &offer.Pieces[i]
		s.hasGPUs = s.hasGPUs || p.Kind == offers.GPUs && p.Amount > 0
		instanceID, held := launch.Holder(p, r.config.FrameworkID, r.config.Inherited)
		var class access
		switch {
		case instanceID != "":
			r.reservation(s, instanceID).add(*p, reserved, false)
			continue
		case held || p.Kind == offers.Volume || p.Kind == offers.Other:
		case p.Role == offers.Unreserved:
			class = unreserved
		case p.Role == offer.Role || offer.Role == "":
			class = reserved
		}
		s.add(*p, class, len(s.offers) > 1)
	}
}

// serves reports whether the bundle's offers were made to this role.
func (s *bundle) serves(role string) bool { return admitsRole(s.marks.Role, role) }

// take sets aside an instance that is known to fit into from, which is the bundle's stock or a reservation on it.
func (r *Round) take(s *bundle, from *stock, q *requirement, a access) Placement {
	const usual = 8 // an instance with more shares gets a slice of its own
	r.placed++
	if cap(r.shares) < usual {
		r.shares = make([]launch.Share, 0, usual*r.chunk())
	}
	shares := from.takeScalars(r.shares, q, a)
	shares, ports := from.takePorts(shares, q, a, s.marks.ID)
	r.shares = shares[len(shares):]
	s.placed++
	return Placement{Agent: s.agent, Ports: ports, bundle: s, shares: shares[:len(shares):len(shares)]}
}

func (r *Round) chunk() int { return min(r.placed, 128) }

// Launch adds an instance to the round's answer. For a new resident instance it also
// reserves the resources and creates the volumes. It returns the persistence ids of the
// instance's volumes, in the run's order. Call it at most once for a placement, with a
// template of the run that was placed.
func (r *Round) Launch(p Placement, template *launch.Template, identity launch.Identity) (volumeIDs []string) {
	site := launch.Site{Agent: p.Agent, Ports: p.Ports, Shares: p.shares, Volumes: p.volumes, Reserve: p.reserve}
	if len(r.launches) == 0 {
		r.launches = make([]pending, r.chunk())
	}
	l := &r.launches[0]
	*l, r.launches = pending{template: template, identity: identity, site: site}, r.launches[1:]
	if s := p.bundle; s.firstLaunch == nil {
		s.firstLaunch = l
	} else {
		s.lastLaunch.next = l
	}
	p.bundle.lastLaunch = l
	return template.VolumeIDs(identity.InstanceID, site)
}
