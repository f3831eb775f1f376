package recording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// describeChange names the record, and says what matters most in it unless it is removed.
func describeChange(change state.Change) Line {
	line := Line{Kind: ChangeLine}
	var key, body string
	switch r := change.Record.(type) {
	case *state.Framework:
		key, body = r.ID, r.Name+when(r.Takeover, ", taking over")
	case *state.Group:
		key, body, line = r.ID, "version "+r.Version.String(), line.of(r.ID)
	case *state.Definition:
		key, body, line = r.ID+" at "+r.Version.String(), describeSize((*spec.Run)(r)), line.of(r.ID)
	case *state.Scaling:
		key, body, line = r.ID+" at "+r.Version.String(), fmt.Sprint("a count of ", r.Instances), line.of(r.ID)
	case *state.Stage:
		key, body = r.Deployment, fmt.Sprint("step ", r.Step+1)
	case *state.Service:
		key, body, line = r.ID, describeService(r), line.of(r.ID)
	case *state.Instance:
		if key, line = r.ID, line.about(r.ID); !change.Remove {
			body, line.Host = describeInstance(r), r.Host
		}
	case *state.Secret:
		key, body = r.ID, "set at "+r.Updated.String()
	case *state.SecretKey:
		key, body = "in use", r.Key
	case *state.Quota:
		key, body, line = r.ID, fmt.Sprint("in thousandths ", r.Limits), line.of(r.ID)
	case *state.Job:
		key, body, line = r.ID, fmt.Sprint(r.Runs, " runs")+when(r.Schedule != "", ", due times dealt with up to "+r.Due.String()), line.of(r.ID)
	case *state.JobRun:
		key, body, line = fmt.Sprint(r.Number, " of ", r.ID), describeRun(r), line.of(r.ID)
	case *state.Ending:
		key, body, line = fmt.Sprint(r.Place, " of ", r.ID), fmt.Sprint(r.Task.State, " on ", r.Task.Host), line.of(r.ID)
	case *state.Drain:
		key, body, line.Host = r.Host, "since "+r.Since.String(), r.Host
	case *state.Zone:
		key, body = r.Name, fmt.Sprint(len(r.Shifts), " shifts")
	case *state.Agent:
		key, body = r.ID, r.Hostname
	case *state.Deployment:
		key, body = r.ID, describeDeployment(r)
		for _, run := range r.Runs {
			line.apps = append(line.apps, run.ID)
		}
	case *state.AccessToken:
		key, body = r.Name, fmt.Sprint(r.Rights.Grants)
	case *state.AuditEntry:
		key, body = fmt.Sprint(r.Number), describeAudit(r)
	case *state.Shard:
		key, body = fmt.Sprint(r.Number), r.Member+when(r.Claimed, ", claimed")
	case *state.Token:
		key, body, line = fmt.Sprint(r.Generation), describeToken(r), line.of(r.RunID)
	case *state.Revocation:
		key, body, line = fmt.Sprint(r.Token.Generation), describeToken(&r.Token)+": "+r.Reason, line.of(r.Token.RunID)
	}
	if change.Remove {
		body = "removed"
	}
	line.Text = fmt.Sprintf("%s %s: %s", change.Kind(), key, body)
	return line
}

func describeService(s *state.Service) string {
	text := "runs version " + s.Target.String()
	if s.Target == 0 {
		text = "runs nothing"
	}
	text += when(s.Spec == 0, ", deleted") + when(s.Action != state.NoAction, ", "+actionName(state.Action{Kind: s.Action}))
	text += when(s.Trial != nil, ", on trial") + when(s.Failing(), " and failing")
	if f := s.LastFailure; f != nil && s.DelayedUntil != 0 {
		text += fmt.Sprintf(", backs off until %s after %s on %s", s.DelayedUntil, f.State, f.Host)
	}
	return text
}

func describeRun(r *state.JobRun) string {
	text := fmt.Sprintf("%s, %d of %d launched, %d finished", r.Cause, r.Launched, r.Instances, r.Finished)
	return text + when(r.Outcome != state.RunUndecided, ", "+r.Outcome.String()) + when(r.Ended != 0, ", ended")
}

func actionName(action state.Action) string {
	return strings.ToLower(strings.TrimSuffix(state.Action{Kind: action.Kind}.String(), "Application"))
}

func describeInstance(i *state.Instance) string {
	verdict := i.Verdict()
	text := fmt.Sprintf("%s on %s, index %d", i.Condition(), i.Host, i.Index) +
		when(verdict == state.Healthy, ", healthy") + when(verdict == state.Unhealthy, ", unhealthy") + when(i.Unready(), ", not ready") +
		when(i.Confirmer != "", ", second opinion asked of "+i.Confirmer) + when(i.Condemned != 0, ", at its limit of failures") +
		when(i.Evacuating, ", evacuating") + when(i.Inactive, ", inactive") + when(i.Expunged, ", expunged") + when(i.Retired, ", retired") + when(i.Wiped, ", wiped")
	if r := i.Reservation; r != nil {
		text += when(!r.Confirmed, ", reserving") + when(r.Release, ", releasing its volumes") + when(r.AgentGone, ", its agent is gone") +
			when(i.Retained(), ", volumes retained until "+r.RetainedUntil.String())
	}
	if i.Kill != nil {
		text += ", killed: " + i.Kill.Reason.String()
	}
	return text
}

func describeDeployment(d *state.Deployment) string {
	if d.Outcome != state.InProgress || d.Step < 0 || d.Step >= len(d.Steps) {
		return d.Outcome.String() + when(d.Reason != "", ": "+d.Reason)
	}
	actions := d.Steps[d.Step]
	text := fmt.Sprintf("step %d of %d", d.Step+1, len(d.Steps))
	if len(actions) > 0 {
		text += fmt.Sprintf(", %s %s%s", actionName(actions[0]), actions[0].RunID, when(len(actions) > 1, fmt.Sprintf(" and %d more", len(actions)-1)))
	}
	return text + when(d.Paused, ", paused") + when(d.Promoted, ", promoted") + when(d.Awaits != "", ", awaits "+d.Awaits) + when(d.Reverts != "", ", reverts "+d.Reverts)
}

func describeAudit(e *state.AuditEntry) string {
	return fmt.Sprintf("%s by %s%s", e.Request, cmp.Or(e.Caller, "an unknown caller"), when(e.Status != 0, fmt.Sprint(", refused with ", e.Status)))
}

func describeToken(t *state.Token) string {
	verb := "start"
	if t.Stop {
		verb = "stop"
	}
	return fmt.Sprintf("%s is to %s checking %sshard %d", t.Member, verb, when(t.RunID != "", t.RunID+" in "), t.Shard)
}

// presentable returns a record in the type that marshals to its readable JSON.
func presentable(record state.Record) any {
	if definition, ok := record.(*state.Definition); ok {
		return (*spec.Run)(definition)
	}
	return record
}
