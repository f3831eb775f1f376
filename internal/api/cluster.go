package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// readyTimeout is shorter than the timeouts that probes commonly have.
const readyTimeout = 2 * time.Second

func (s *Server) status() wire.Status {
	return wire.Status{Context: s.backend.Context(), Member: s.config.Member, LeaderAddress: s.backend.Roster().Leader, Version: s.config.Info.Version}
}

func (s *Server) getStatus(*request) (*response, error) { return ok(s.status()) }

func (s *Server) getCluster(r *request) (*response, error) {
	view, outlook, err := s.outlook(r.ctx)
	if err != nil {
		return nil, err
	}
	mesos := outlook.Status
	cluster := wire.Cluster{
		Status: s.status(), FrameworkID: view.Framework().ID, Subscribed: mesos.Subscribed, Master: mesos.Master, Suppressed: mesos.Suppressed,
		Takeover: view.Framework().Takeover, HeldServices: mesos.HeldServices, AwaitingAdoption: mesos.AwaitingAdoption, UnknownHeld: mesos.UnknownHeld, Waiting: mesos.Waiting,
		UnknownTasks: len(slices.Collect(outlook.UnknownTasks())), Deployments: len(deploymentsWhere(view, inProgress)),
	}
	sum := view.Totals(spec.Root)
	cluster.Apps, cluster.Pods, cluster.Counts = sum.Apps, sum.Pods, countsOf(&sum.Counts)
	return ok(cluster)
}

func (s *Server) live(*request) (*response, error) { return ok(message{"live"}) }

// ready is open to everybody, so it names no host and no cause.
func (s *Server) ready(r *request) (*response, error) {
	leader, cluster := s.backend.Roster().Leader, s.backend.Context()
	if leader == "" || leader == s.config.Member && (!cluster.Leader || !cluster.LeaderReady) {
		return nil, unavailable("No leader is available at the moment.")
	}
	ctx, cancel := context.WithTimeout(r.ctx, readyTimeout)
	defer cancel()
	if _, err := s.view(ctx); err != nil {
		return nil, unavailable("The store cannot be read.")
	}
	return ok(message{"ready"})
}

func (s *Server) getMembers(*request) (*response, error) {
	roster := s.backend.Roster()
	return ok(wire.Members{Leader: roster.Leader, Members: marathon.List(roster.Members)})
}

func (s *Server) getAssignments(r *request) (*response, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	return ok(wire.Assignments{
		Shards: each(slices.Collect(view.Shards()), func(s *state.Shard) wire.Shard {
			return wire.Shard{Shard: s.Number, Member: s.Member, Generation: s.Generation, Claimed: s.Claimed}
		}),
		Tokens: each(slices.Collect(view.Tokens()), tokenOf),
		Revoked: each(slices.Collect(view.Revocations()), func(r *state.Revocation) wire.Revocation {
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

// command returns the handler for a command without arguments.
func command(c scheduler.Command) handler {
	return func(s *Server, r *request) (*response, error) {
		if _, err := s.submit(r, c); err != nil {
			return nil, err
		}
		s.config.Log.Info("an operator overrode a safeguard", "route", r.route.name, "client", r.clientAddress())
		return empty(http.StatusNoContent)
	}
}

func (s *Server) getUnknownTasks(r *request) (*response, error) {
	_, outlook, err := s.outlook(r.ctx)
	if err != nil {
		return nil, err
	}
	tasks := each(slices.Collect(outlook.UnknownTasks()), func(t scheduler.UnknownTask) wire.UnknownTask {
		return wire.UnknownTask{ID: t.TaskID, AgentID: t.AgentID, Since: t.Since}
	})
	return ok(wire.UnknownTasks{Held: outlook.Status.UnknownHeld, Tasks: tasks})
}

func (s *Server) getSeries(*request) (*response, error) {
	var samples []wire.Sample
	if s.config.Series != nil {
		samples = s.config.Series()
	}
	return ok(wire.Series{Samples: marathon.List(samples)})
}

// report is never passed on: the member sends its next one to the leader that it then knows.
func (s *Server) report(r *request) (*response, error) {
	var report scheduler.Report
	if err := r.decode(&report); err != nil {
		return nil, err
	}
	if report.Member == "" {
		return nil, spec.Invalid("/member", "is required")
	}
	switch err := s.backend.Report(r.ctx, report); {
	case errors.Is(err, election.ErrNotLeader):
		return nil, unavailable("This member is not the leader.")
	case err != nil:
		return nil, unavailable("The report was not taken: %v", err)
	default:
		return empty(http.StatusNoContent)
	}
}
