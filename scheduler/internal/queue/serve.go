package queue

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Serve launches what the offers have room for. It reports whether any service is left short although all had their turn.
//
// A round is bounded in bytes. Each service in line first gets an equal share of it, so one
// that wants little is never kept waiting. What is left goes to those that wanted more.
func (q *Queue) Serve(round *placement.Round, offered []*offers.Offer) (short bool) {
	launches := q.fleet.NewRound(round)
	launches.UseReservations(offered)
	line := q.line.Items()
	equal := instances.Share{Bytes: launches.Left() / max(1, len(line))}
	var wanting []*entry
	for _, e := range line {
		if q.fill(launches, e, equal) {
			wanting = append(wanting, e)
		}
	}
	if q.shareTheRest(launches, wanting) || launches.Postponed() {
		// A REVIVE behind the answers brings all agents back together, so the rest is dealt as evenly.
		q.mesos.ReviveAllNow()
		return false
	}
	for _, e := range line {
		short = short || q.fleet.Demand(e.service).Total() > 0
	}
	return short
}

// shareTheRest reports whether any service wants still more. If the round does not
// last for all of them, those that have had their turn go to the back of the line.
func (q *Queue) shareTheRest(launches *instances.Round, wanting []*entry) (cutShort bool) {
	for n, e := range wanting {
		if launches.Left() == 0 {
			for _, served := range wanting[:n] {
				next := served.Memory
				next.Queued = q.step.Now
				q.set(served, &next)
			}
			return true
		}
		share := instances.Share{Bytes: launches.Left() / (len(wanting) - n), AtLeastOne: true}
		cutShort = q.fill(launches, e, share) || cutShort
	}
	return cutShort
}

func (q *Queue) fill(launches *instances.Round, e *entry, share instances.Share) (cutShort bool) {
	before := e.Tally
	if cutShort = launches.Fill(e.service, &e.Tally, share); e.Tally != before {
		q.listing.touch(e.service.ID)
	}
	return cutShort
}
