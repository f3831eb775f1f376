package render

import (
	"math"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// QueueItem is an app or a pod with instances to launch.
type QueueItem struct {
	App   *spec.App  `json:"app,omitempty"`
	Pod   *spec.Pod  `json:"pod,omitempty"`
	Count int        `json:"count"`
	Since state.Time `json:"since"`
	Delay struct {
		TimeLeftSeconds int  `json:"timeLeftSeconds"`
		Overdue         bool `json:"overdue"`
	} `json:"delay"`
	ProcessedOffersSummary OffersSummary `json:"processedOffersSummary"`
	LastUnusedOffers       []UnusedOffer `json:"lastUnusedOffers,omitzero"`
}

// OffersSummary counts the offers that a [QueueItem] has seen.
type OffersSummary struct {
	ProcessedOffersCount       int                    `json:"processedOffersCount"`
	UnusedOffersCount          int                    `json:"unusedOffersCount"`
	LastUsedOfferAt            state.Time             `json:"lastUsedOfferAt,omitzero"`
	LastUnusedOfferAt          state.Time             `json:"lastUnusedOfferAt,omitzero"`
	RejectSummaryLastOffers    []scheduler.RejectStep `json:"rejectSummaryLastOffers"`
	RejectSummaryLaunchAttempt []scheduler.RejectStep `json:"rejectSummaryLaunchAttempt"`
}

// UnusedOffer is an agent's latest offer, with the reasons against it.
type UnusedOffer struct {
	Offer struct {
		ID         string      `json:"id"`
		Hostname   string      `json:"hostname"`
		AgentID    string      `json:"agentId"`
		Resources  []Resource  `json:"resources"`
		Attributes []Attribute `json:"attributes"`
	} `json:"offer"`
	Reason    []offers.Reason `json:"reason"`
	Timestamp state.Time      `json:"timestamp"`
}

// Resource has either Scalar or Ranges.
type Resource struct {
	Name   string   `json:"name"`
	Role   string   `json:"role"`
	Scalar *float64 `json:"scalar,omitempty"`
	Ranges []Range  `json:"ranges,omitempty"`
}

// Range is a run of ports that includes both ends.
type Range struct {
	Begin int `json:"begin"`
	End   int `json:"end"`
}

// Attribute is an agent's attribute, in the text form that constraints see.
type Attribute struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Queued describes what waits for offers. last explains the latest offers.
func Queued(view *state.View, waiting *scheduler.Waiting, last scheduler.OfferExplanation, withOffers bool, now state.Time) QueueItem {
	run, tally := view.RunAt(waiting.RunID, waiting.Version), &waiting.Tally
	item := QueueItem{App: run.App, Pod: run.Pod, Count: waiting.Count, Since: waiting.Since}
	left := max(0, view.Service(run.ID).DelayedUntil.Sub(now))
	item.Delay.TimeLeftSeconds, item.Delay.Overdue = int(math.Ceil(left.Seconds())), left == 0
	item.ProcessedOffersSummary = OffersSummary{
		tally.Processed, tally.Unused, moment(tally.LastUsed), moment(tally.LastUnused), marathon.List(last.Summary), tally.Summary(),
	}
	if withOffers {
		item.LastUnusedOffers = make([]UnusedOffer, len(last.Unused))
		for i, verdict := range last.Unused {
			item.LastUnusedOffers[i] = unusedOffer(verdict, max(waiting.Since, moment(tally.LastUnused)))
		}
	}
	return item
}

func moment(t time.Time) state.Time {
	if t.IsZero() {
		return 0
	}
	return state.TimeOf(t)
}

var resourceNames = map[offers.Kind]string{
	offers.CPUs: "cpus", offers.Mem: "mem", offers.GPUs: "gpus", offers.Ports: "ports",
	offers.Disk: "disk", offers.SourceDisk: "disk", offers.Volume: "disk",
}

func unusedOffer(verdict scheduler.OfferVerdict, at state.Time) UnusedOffer {
	unused := UnusedOffer{Reason: verdict.Reasons, Timestamp: at}
	out, offer := &unused.Offer, verdict.Offer
	out.ID, out.Hostname, out.AgentID = offer.ID, offer.Agent.Hostname, offer.Agent.ID
	out.Resources, out.Attributes = []Resource{}, attributes(offer.Agent)
	for _, piece := range offer.Pieces {
		resource := Resource{Name: resourceNames[piece.Kind], Role: piece.Role}
		for _, r := range piece.Ranges {
			resource.Ranges = append(resource.Ranges, Range(r))
		}
		if piece.Kind != offers.Ports {
			resource.Scalar = new(float64(piece.Amount) / 1000)
		}
		if piece.Kind != offers.Other {
			out.Resources = append(out.Resources, resource)
		}
	}
	return unused
}

func attributes(agent *offers.Agent) []Attribute {
	list := make([]Attribute, len(agent.Attributes))
	for i, attribute := range agent.Attributes {
		list[i] = Attribute(attribute)
	}
	return list
}
