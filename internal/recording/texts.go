package recording

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// rewriteMessage returns a copy with its free text replaced. It leaves Mesos events alone.
func rewriteMessage(message scheduler.Message, f state.Rewriter) scheduler.Message {
	switch m := message.(type) {
	case scheduler.Report:
		m.Verdicts, m.Readiness = slices.Clone(m.Verdicts), slices.Clone(m.Readiness)
		for i := range m.Verdicts {
			f.Text(&m.Verdicts[i].Health.Cause)
		}
		for i := range m.Readiness {
			f.Readiness(&m.Readiness[i].Readiness)
		}
		return m
	case scheduler.Rejected:
		f.Text(&m.Reason)
		return m
	case scheduler.Adopt:
		m.Instances = slices.Clone(m.Instances)
		for i, instance := range m.Instances {
			m.Instances[i] = f.Instance(instance)
		}
		return m
	case scheduler.Audit:
		m.Entry = *f.Record(&m.Entry).(*state.AuditEntry)
		return m
	case scheduler.Deploy:
		f.Text(&m.Origin.Message)
		return m
	case scheduler.Steer:
		f.Text(&m.Origin.Message)
		return m
	default:
		return message
	}
}
