package offers

import "time"

// An Operator marks the offers of an event in place and returns that event.
type Operator = func(*Event) *Event

// Chain applies operators in order. An offer keeps the first reason it is declined for.
func Chain(operators ...Operator) Operator {
	return func(event *Event) *Event {
		for _, operator := range operators {
			event = operator(event)
		}
		return event
	}
}

// Roles declines the offers of roles that are not wanted.
func Roles(wanted func(role string) bool) Operator {
	return each(func(o *Offer) {
		if o.Decline == None && !wanted(o.Role) {
			o.Decline = UnfulfilledRole
		}
	})
}

// Regions marks offers from outside the master's region as Remote. An agent without a
// region is local. The operator learns the master's region from SUBSCRIBED, so it has to
// see every event of a subscription, in order and from one goroutine at a time.
func Regions() Operator {
	var home string
	mark := each(func(o *Offer) { o.Remote = o.Agent.Region != "" && o.Agent.Region != home })
	return func(event *Event) *Event {
		if subscribed := event.GetSubscribed(); subscribed != nil {
			home = subscribed.GetMasterInfo().GetDomain().GetFaultDomain().GetRegion().Name
		}
		return mark(event)
	}
}

// Maintenance declines the offers of agents whose maintenance window is open or opens within lead.
func Maintenance(lead time.Duration, now func() time.Time) Operator {
	return each(func(o *Offer) {
		if o.Decline == None && !o.Unavailable.Start.IsZero() && o.Unavailable.Covers(now(), lead) {
			o.Decline = AgentMaintenance
		}
	})
}

// Scarce marks offers that hold some of this kind, usually GPUs, as Scarce.
func Scarce(kind Kind) Operator {
	return each(func(o *Offer) { o.Scarce = o.Scarce || o.Total(kind) > 0 })
}

func each(mark func(*Offer)) Operator {
	return func(event *Event) *Event {
		for _, offer := range event.Offers {
			mark(offer)
		}
		return event
	}
}
