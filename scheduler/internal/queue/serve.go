package queue

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Serve launches what the offers have room for. It reports whether any service is left short although all had their turn.
//
// A round is bounded in bytes. Each turn first gets an equal share of it, so one
// that wants little is never kept waiting. What is left goes to those that wanted more.
func (q *Queue) Serve(round *placement.Round, offered []*offers.Offer) (short bool) {
	launches := q.fleet.NewRound(round)
	defer launches.Close()
	launches.UseReservations(offered)
	line := q.line.Items()
	turns := q.turns(line)
	equal := instances.Share{Bytes: launches.Left() / max(1, len(turns))}
	var wanting []turn
	for _, t := range turns {
		if q.fill(launches, t, equal) {
			wanting = append(wanting, t)
		}
	}
	if q.shareTheRest(launches, wanting) || launches.Postponed() {
		// A REVIVE behind the answers brings all agents back together, so the rest is dealt as evenly.
		q.mesos.ReviveAllNow()
		return false
	}
	for _, e := range line {
		// One that has been served goes to the back, so one that can never be whole does not take all that comes free.
		served := q.fleet.Fair() && state.TimeOf(e.Tally.LastUsed) == q.step.Now
		if (served || !short) && q.fleet.Demand(e.service).Total() > 0 {
			if short = true; served {
				q.sendBack(e)
			}
		}
	}
	return short
}

// shareTheRest reports whether any service wants still more. If the round does not
// last for all of them, those that have had their turn go to the back of the line.
func (q *Queue) shareTheRest(launches *instances.Round, wanting []turn) (cutShort bool) {
	for n, t := range wanting {
		if launches.Left() == 0 {
			for _, served := range wanting[:n] {
				q.sendBack(served.entry)
			}
			return true
		}
		share := instances.Share{Bytes: launches.Left() / (len(wanting) - n), AtLeastOne: true}
		cutShort = q.fill(launches, t, share) || cutShort
	}
	return cutShort
}

func (q *Queue) fill(launches *instances.Round, t turn, share instances.Share) (cutShort bool) {
	// Offers that did not do for mending do not for growth either, and a round that was too small is followed by another.
	if t.second && q.fleet.Unmended(t.service) {
		return false
	}
	e, before := t.entry, t.Tally
	share.Mending = t.mending
	if cutShort = launches.Fill(e.service, &e.Tally, share); e.Tally != before {
		q.listing.touch(e.service.ID)
	}
	return cutShort
}
