package v1

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// readyTimeout is shorter than the timeouts that probes commonly have.
const readyTimeout = 2 * time.Second

func (h *handlers) status(r *rest.Request) wire.Status {
	cluster := r.Backend.Context()
	if !r.Caller.May(permit.Read, spec.Root) {
		cluster.ExitRules = nil // they count everybody's instances
	}
	return wire.Status{Context: cluster, Member: h.config.Member, LeaderAddress: r.Backend.Roster().Leader, Version: h.config.Version}
}

func (h *handlers) getStatus(r *rest.Request) (*rest.Response, error) { return rest.OK(h.status(r)) }

func (h *handlers) getCluster(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	mesos := outlook.Status
	cluster := wire.Cluster{
		Status: h.status(r), FrameworkID: view.Framework().ID, Subscribed: mesos.Subscribed, Master: mesos.Master, Suppressed: mesos.Suppressed,
		Takeover: view.Framework().Takeover, HeldServices: mesos.HeldServices, AwaitingAdoption: mesos.AwaitingAdoption, UnknownHeld: mesos.UnknownHeld, Waiting: mesos.Waiting,
		UnknownTasks: len(slices.Collect(outlook.UnknownTasks())), Deployments: len(slices.Collect(view.ActiveDeployments())),
	}
	if !mesos.Subscribed && r.Caller.May(permit.Read, spec.Root) {
		cluster.MasterError = h.masterError()
	}
	sum := view.Totals(spec.Root)
	cluster.Apps, cluster.Pods, cluster.Counts = sum.Apps, sum.Pods, countsOf(&sum.Counts)
	return rest.OK(cluster)
}

func (h *handlers) masterError() string {
	if h.config.MesosTrouble != nil {
		if err := h.config.MesosTrouble(); err != nil {
			return err.Error()
		}
	}
	return "no master has answered yet"
}

func live(*rest.Request) (*rest.Response, error) { return rest.OK(rest.Message{Message: "live"}) }

// ready is open to everybody, so it names no host and no cause.
func (h *handlers) ready(r *rest.Request) (*rest.Response, error) {
	leader, cluster := r.Backend.Roster().Leader, r.Backend.Context()
	if leader == "" || leader == h.config.Member && (!cluster.Leader || !cluster.LeaderReady) {
		return nil, rest.Unavailable("No leader is available at the moment.")
	}
	if cluster.Stuck {
		return nil, rest.Unavailable("The scheduler is making no progress.")
	}
	ctx, cancel := context.WithTimeout(r.Ctx, readyTimeout)
	defer cancel()
	if _, err := r.Backend.View(ctx); err != nil {
		return nil, rest.Unavailable("The store cannot be read.")
	}
	return rest.OK(rest.Message{Message: "ready"})
}

func getMembers(r *rest.Request) (*rest.Response, error) {
	roster := r.Backend.Roster()
	return rest.OK(wire.Members{Leader: roster.Leader, Members: marathon.List(roster.Members)})
}

func getAssignments(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	return rest.OK(wire.Assignments{
		Shards: rest.Each(slices.Collect(view.Shards()), func(s *state.Shard) wire.Shard {
			return wire.Shard{Shard: s.Number, Member: s.Member, Generation: s.Generation, Claimed: s.Claimed}
		}),
		Tokens: rest.Each(slices.Collect(view.Tokens()), tokenOf),
		Revoked: rest.Each(slices.Collect(view.Revocations()), func(r *state.Revocation) wire.Revocation {
			return wire.Revocation{Token: tokenOf(&r.Token), RevokedAt: r.At, Reason: r.Reason}
		}),
	})
}

func tokenOf(t *state.Token) wire.Token {
	token := wire.Token{Term: t.Term, Generation: t.Generation, Shard: t.Shard, App: t.RunID, Action: "start", Issuer: t.Issuer, Member: t.Member, IssuedAt: t.Issued}
	if t.Stop {
		token.Action = "stop"
	}
	return token
}

// override returns the handler for a command that lifts a safeguard.
func (h *handlers) override(c scheduler.Command) rest.Handler {
	return func(r *rest.Request) (*rest.Response, error) {
		if _, err := r.Submit(c); errors.Is(err, scheduler.ErrNotSubscribed) {
			return nil, rest.Refuse(http.StatusConflict, "Safe mode lasts while there is no subscription to Mesos: %s", h.masterError())
		} else if err != nil {
			return nil, err
		}
		h.config.Log.Info("an operator overrode a safeguard", "route", r.Route.Name, "client", r.ClientAddress())
		return rest.Empty(http.StatusNoContent)
	}
}

func getUnknownTasks(r *rest.Request) (*rest.Response, error) {
	_, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	tasks := rest.Each(slices.Collect(outlook.UnknownTasks()), func(t scheduler.UnknownTask) wire.UnknownTask {
		return wire.UnknownTask{ID: t.TaskID, AgentID: t.AgentID, Since: t.Since}
	})
	return rest.OK(wire.UnknownTasks{Held: outlook.Status.UnknownHeld, Tasks: tasks})
}

func (h *handlers) getSeries(*rest.Request) (*rest.Response, error) {
	var samples []wire.Sample
	if h.config.Series != nil {
		samples = h.config.Series()
	}
	return rest.OK(wire.Series{Samples: marathon.List(samples)})
}

// takeReport is never passed on: the member sends its next one to the leader that it then knows.
func takeReport(r *rest.Request) (*rest.Response, error) {
	var report scheduler.Report
	if err := r.Decode(&report); err != nil {
		return nil, err
	}
	if report.Member == "" {
		return nil, spec.Invalid("/member", "is required")
	}
	switch err := r.Backend.Report(r.Ctx, report); {
	case errors.Is(err, election.ErrNotLeader):
		return nil, rest.Unavailable("This member is not the leader.")
	case err != nil:
		return nil, rest.Unavailable("The report was not taken: %v", err)
	default:
		return rest.Empty(http.StatusNoContent)
	}
}

func (h *handlers) backup(*rest.Request) (*rest.Response, error) {
	return rest.Delegate(h.config.Backup)
}

func (h *handlers) getDocument(*rest.Request) (*rest.Response, error) {
	return rest.OKBody(h.config.Document())
}
