package recording

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A rewriter replaces free text: what Mesos or a task said, which the core passes on but never acts on.
type rewriter func(string) string

func (f rewriter) text(text *string) {
	if *text != "" {
		*text = f(*text)
	}
}

// rewriteMessage returns a copy with its free text replaced. It leaves Mesos events alone.
func rewriteMessage(message scheduler.Message, f rewriter) scheduler.Message {
	switch m := message.(type) {
	case scheduler.Report:
		m.Verdicts, m.Readiness = slices.Clone(m.Verdicts), slices.Clone(m.Readiness)
		for i := range m.Verdicts {
			f.text(&m.Verdicts[i].Health.Cause)
		}
		for i := range m.Readiness {
			f.readiness(&m.Readiness[i].Readiness)
		}
		return m
	case scheduler.Rejected:
		f.text(&m.Reason)
		return m
	case scheduler.Adopt:
		m.Instances = slices.Clone(m.Instances)
		for i, instance := range m.Instances {
			m.Instances[i] = f.instance(instance)
		}
		return m
	default:
		return message
	}
}

// rewriteRecord is rewriteMessage for a record.
func rewriteRecord(record state.Record, f rewriter) state.Record {
	switch r := record.(type) {
	case *state.Instance:
		return f.instance(r)
	case *state.Deployment:
		deployment := *r
		f.text(&deployment.Reason)
		deployment.Failure = f.failure(r.Failure)
		return &deployment
	case *state.JobRun:
		run := *r
		f.text(&run.Reason)
		run.Failure, run.Tasks = f.failure(r.Failure), slices.Clone(r.Tasks)
		for t := range run.Tasks {
			f.text(&run.Tasks[t].Message)
		}
		return &run
	case *state.Service:
		service := *r
		if service.LastFailure = f.failure(r.LastFailure); r.Trial != nil {
			service.Trial = new(*r.Trial)
			service.Trial.Last = f.failure(r.Trial.Last)
		}
		return &service
	default:
		return record
	}
}

func (f rewriter) failure(original *state.Failure) *state.Failure {
	if original == nil {
		return nil
	}
	failure := *original
	f.text(&failure.Message)
	return &failure
}

func (f rewriter) instance(original *state.Instance) *state.Instance {
	i := original.Clone()
	i.Probes = slices.Clone(i.Probes)
	for p := range i.Probes {
		f.text(&i.Probes[p].Cause)
	}
	for t := range i.Tasks {
		task := &i.Tasks[t]
		if f.text(&task.Message); task.Health != nil {
			task.Health = new(*task.Health)
			f.text(&task.Health.Cause)
		}
	}
	if i.Readiness != nil {
		i.Readiness = new(*i.Readiness)
		f.readiness(i.Readiness)
	}
	return i
}

func (f rewriter) readiness(r *state.Readiness) {
	f.text(&r.Body)
	f.text(&r.ContentType)
}
