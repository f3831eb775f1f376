package sim

import (
	"fmt"
	"regexp"
	"strings"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// longID matches a UUID, whose first group tells it from the others in a run, and dates.
var longID = regexp.MustCompile(`(?:instance-)?([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT00:`)

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f %s\n", w.now.Sub(epoch).Seconds(), longID.ReplaceAllString(fmt.Sprintf(format, args...), "$1"))
	}
}

// narrate leaves out the ticks and reports that led to nothing.
func (w *world) narrate(p *process, step commit.Step) {
	if w.trace == nil {
		return
	}
	decisions := describe(step.Frame)
	switch step.Input.Message.(type) {
	case scheduler.Tick, scheduler.Report:
		if decisions == "" {
			return
		}
	}
	w.logf("%s < %s%s", p, describeInput(step.Input.Message), decisions)
}

func (w *world) narrateCall(p *process, call *mesosapi.Call) {
	if w.trace == nil || call.Type == mesosapi.Call_ACKNOWLEDGE {
		return
	}
	details := []string{call.Type.String(), call.Kill.GetTaskID().Value}
	details = append(append(details, call.Revive.GetRoles()...), call.Suppress.GetRoles()...)
	for _, operation := range call.Accept.GetOperations() {
		details = append(details, operation.Type.String())
	}
	for _, task := range call.Reconcile.GetTasks() {
		details = append(details, task.TaskID.Value)
	}
	w.logf("%s > %s", p, strings.Join(strings.Fields(strings.Join(details, " ")), " "))
}

func (w *world) narrateRecords() {
	for run := range w.ledger.state.Runs(spec.Root) {
		w.logf("* in the end: %s", describeRun(run))
	}
	for i := range w.ledger.state.AllInstances() {
		w.logf("* in the end: %s", describeInstance(i, false))
	}
}

func describeRun(r *spec.Run) string {
	return fmt.Sprintf("%s %s config=%s x%d role=%s %v %v %v probes=%d checked=%v readiness=%t %v", r.ID, r.Version, r.ConfigVersion,
		r.Instances, r.Role, r.Upgrade, r.Unreachable, r.Constraints, len(r.Probes), r.MesosChecked, r.Readiness != nil, r.Labels)
}

func describeInput(message scheduler.Message) string {
	switch m := message.(type) {
	case scheduler.Mesos:
		text := m.Event.GetType().String()
		for _, offer := range m.Event.Offers {
			text += " " + offer.Agent.Hostname + "/" + offer.Role
		}
		if update := m.Event.Update; update != nil {
			s := &update.Status
			text += fmt.Sprintf(" %s %s from %s %s", s.TaskID.Value, s.State, s.Source, s.GetMessage())
			if s.Healthy != nil {
				text += fmt.Sprint(" healthy=", *s.Healthy)
			}
		}
		return text
	case scheduler.Report:
		return "Report from " + m.Member
	case scheduler.Deploy:
		return fmt.Sprintf("Deploy put=%d restart=%v remove=%v%v omit=%v victims=%v force=%t", len(m.Put), m.Restart, m.Remove, m.RemoveGroups, m.Omit, m.Victims, m.Force)
	default:
		return strings.TrimPrefix(fmt.Sprintf("%T%+v", m, m), "scheduler.")
	}
}

// describe gives a frame's decisions, one on each line.
func describe(frame scheduler.Frame) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, "\n             "+format, args...) }
	for _, change := range frame.Changes {
		switch r := change.Record.(type) {
		case *state.Instance:
			line("%s", describeInstance(r, change.Remove))
		case *state.Service:
			line("service %s spec=%s target=%s %s delayed=%d", r.ID, r.Spec, r.Target, state.Action{Kind: r.Action}, r.DelayMillis)
		case *state.Definition:
			if !change.Remove {
				line("definition %s", describeRun((*spec.Run)(r)))
			}
		case *state.Deployment:
			line("deployment %s step %d %s paused=%t %s", r.ID, r.Step, r.Outcome, r.Paused, r.Reason)
		}
	}
	for _, notice := range frame.Notices {
		line("notice %v", notice)
	}
	if frame.Reply != nil && frame.Reply.Err != nil {
		line("refused: %v", frame.Reply.Err)
	}
	return text.String()
}

func describeInstance(i *state.Instance, removed bool) string {
	if removed {
		return "drop " + i.ID
	}
	text := fmt.Sprintf("%s.%d #%d on %s config=%s %s %s", i.ID, i.Incarnation, i.Index, i.Host, i.Config, i.Condition(),
		[...]string{"", "healthy", "undecided", "unhealthy"}[i.Verdict()])
	for _, flag := range [...]struct {
		set  bool
		name string
	}{
		{i.Unready(), "unready"}, {i.Confirmer != "", "doubted"}, {i.Condemned != 0, "condemned"}, {i.Evacuating, "evacuating"},
		{i.Inactive, "inactive"}, {i.Expunged, "expunged"}, {i.Retired, "retired"},
	} {
		if flag.set {
			text += " " + flag.name
		}
	}
	if i.Kill != nil {
		text += " kill=" + i.Kill.Reason.String()
	}
	if r := i.Reservation; r != nil {
		text += fmt.Sprintf(" confirmed=%t release=%t sent=%t", r.Confirmed, r.Release, r.ReleaseSent)
	}
	return text
}
