// Package offers turns Mesos offers into integers and applies cluster-wide policy to them.
//
// [Convert] does the conversion once per event. The operators ([Roles], [Regions],
// [Maintenance], [Scarce]) then mark offers. They are plain functions, so they serve as
// stream stages and can be called directly. An operator never drops or reorders an offer
// or an event: whoever receives an offer must still accept or decline it.
package offers

import (
	"cmp"
	"slices"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// Event is a Mesos event with its offers converted.
type Event struct {
	*scheduler.Event
	// Offers has the offers of an OFFERS event in the master's order, and is otherwise empty.
	Offers []*Offer
	// Edits are those that Apply has made to them, in order.
	Edits []Edit
}

// Offer is one Mesos offer. Only operators change it.
type Offer struct {
	ID    string
	Role  string // the role it is allocated to; empty for a framework without MULTI_ROLE
	Agent *Agent
	// Unavailable is the agent's maintenance window, or the zero Window.
	Unavailable Window
	Pieces      []Piece

	// Decline says why nothing may be launched on this offer, or is None.
	Decline Reason
	// OwnReason is an operator's own name for that, of which Decline is then the nearest of Marathon's.
	OwnReason string
	// Score ranks the offer among those that an instance could take. The highest goes first.
	Score int
	// Remote marks an agent outside the master's region.
	Remote bool
	// Scarce marks an offer to be kept for work that needs its scarce resource.
	Scarce bool
}

// DeclineAs declines the offer for a reason of the caller's own, unless it is declined already.
// Where only Marathon's reasons may be shown, it counts as nearest.
func (o *Offer) DeclineAs(reason string, nearest Reason) {
	if o.Decline == None {
		o.Decline, o.OwnReason = cmp.Or(nearest, UnfulfilledConstraint), reason
	}
}

// SetAttribute gives the offer a new Agent that has this attribute, in place of the first with that name.
func (o *Offer) SetAttribute(name, text string) {
	agent, attribute := *o.Agent, Attribute{Name: name, Text: text}
	at, found := slices.BinarySearchFunc(agent.Attributes, name, func(a Attribute, name string) int { return cmp.Compare(a.Name, name) })
	after := at
	if found {
		after++
	}
	agent.Attributes = slices.Concat(agent.Attributes[:at], []Attribute{attribute}, agent.Attributes[after:])
	o.Agent = &agent
}

// Total adds up the pieces of one kind, whoever they are reserved for.
func (o *Offer) Total(kind Kind) int64 {
	var total int64
	for i := range o.Pieces {
		if o.Pieces[i].Kind == kind {
			total += o.Pieces[i].Amount
		}
	}
	return total
}

// Agent is what constraints can know about a machine. It is immutable and
// keeps no other part of its offer alive.
type Agent struct {
	ID       string
	Hostname string
	URL      string // such as http://10.0.0.1:5051, with no path; empty if the offer had none
	Region   string
	Zone     string
	// Attributes is sorted by name. A repeated name keeps the order of the offer.
	Attributes []Attribute
}

// Attribute is an agent attribute as text: scalars with up to three decimals,
// ranges as [1-2,5-6] and sets as {a,b}, both sorted.
type Attribute struct {
	Name string
	Text string
}

// Attribute returns the text of the first attribute with this name.
func (a *Agent) Attribute(name string) (string, bool) {
	for i := range a.Attributes {
		if a.Attributes[i].Name == name {
			return a.Attributes[i].Text, true
		}
	}
	return "", false
}

// Equal reports whether both describe the same agent in the same way.
func (a *Agent) Equal(b *Agent) bool {
	return a.ID == b.ID && a.Hostname == b.Hostname && a.URL == b.URL &&
		a.Region == b.Region && a.Zone == b.Zone && slices.Equal(a.Attributes, b.Attributes)
}

// Window is a period of unavailability. A zero Start means that there is none,
// and a zero End that it never ends.
type Window struct {
	Start, End time.Time
}

// Covers reports whether now is inside the window or at most lead before it.
func (w Window) Covers(now time.Time, lead time.Duration) bool {
	return !w.Start.IsZero() && !now.Before(w.Start.Add(-lead)) && (w.End.IsZero() || now.Before(w.End))
}

// Kind says what a piece can be used for.
type Kind uint8

// The kinds of piece. CPUs to Ports are interchangeable with others of their kind.
const (
	CPUs       Kind = iota
	Mem             // MiB
	Disk            // MiB of the agent's root disk
	GPUs            // devices
	Ports           // host ports
	SourceDisk      // MiB of a PATH or MOUNT disk
	Volume          // MiB of an existing persistent volume
	Other           // custom, revocable, shared, raw or malformed resources
)

// Unreserved is the Role of a piece that nobody has reserved.
const Unreserved = "*"

// Piece is one resource of an offer.
type Piece struct {
	Kind Kind
	// Amount is in thousandths, the precision of Mesos; for Ports it is their number.
	Amount int64
	// Ranges holds the Ports: within 1 to 65535, and not overlapping.
	Ranges []Range
	// Role is the role that the piece is reserved for, or Unreserved.
	Role string
	// Resource is the piece as offered. A launch has to repeat its reservation and allocation.
	Resource *mesos.Resource
}

// Range is a run of ports that includes both ends.
type Range struct {
	Begin, End int
}

// Label returns a label of the piece's innermost reservation.
func (p *Piece) Label(key string) (string, bool) {
	for _, label := range reservation(p.Resource).GetLabels().GetLabels() {
		if label.Key == key {
			return label.GetValue(), true
		}
	}
	return "", false
}

// reservation reads both formats, with and without RESERVATION_REFINEMENT.
func reservation(r *mesos.Resource) *mesos.Resource_ReservationInfo {
	if stack := r.GetReservations(); len(stack) > 0 {
		return &stack[len(stack)-1]
	}
	return r.GetReservation()
}
