package v1

import (
	"errors"
	"net/http"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func rebalance(r *rest.Request) (*rest.Response, error) {
	if _, _, err := lookup.InPath(r, lookup.Service); err != nil {
		return nil, err
	}
	r.Note(r.ID(), "rebalance")
	reply, err := r.Submit(scheduler.Rebalance{RunID: r.ID()})
	if errors.Is(err, scheduler.ErrCannotRebalance) {
		return nil, rest.Refuse(http.StatusConflict, "%s.", err)
	} else if err != nil {
		return nil, err
	}
	return rest.OK(rebalanceOf(reply.Rebalance))
}

func rebalanceOf(r *state.Rebalance) *wire.Rebalance {
	if r == nil {
		return nil
	}
	return &wire.Rebalance{Began: r.Began, Ended: r.Ended, Moved: r.Moved, Failure: r.Failure}
}

// oneHost returns the host of a replicated service whose several running instances
// are all there, unless its constraints ask for that. Otherwise it is empty.
func oneHost(view *state.View, run *spec.Run) (host string) {
	if view.Counts(run.ID).Running < 2 || !run.Replicated() {
		return ""
	}
	for _, c := range run.Constraints {
		if c.Field == spec.HostnameField && (c.Operator == spec.Cluster || c.Exact()) {
			return ""
		}
	}
	for i := range view.Instances(run.ID) {
		if !i.Serving() {
			continue
		}
		if host != "" && i.Host != host {
			return ""
		}
		host = i.Host
	}
	return host
}
