package state

import "slices"

// A Rewriter replaces free text: what Mesos, a task or a user said, which the core passes on but never acts on.
// Those of its methods that return something leave their argument as it is.
type Rewriter func(string) string

// Text rewrites a text in place, unless it is empty.
func (f Rewriter) Text(text *string) {
	if *text != "" {
		*text = f(*text)
	}
}

// Record returns a record with its free text replaced.
func (f Rewriter) Record(record Record) Record {
	switch r := record.(type) {
	case *Instance:
		return f.Instance(r)
	case *Deployment:
		return f.deployment(r)
	case *Service:
		return f.service(r)
	case *JobRun:
		return f.jobRun(r)
	case *Ending:
		return f.ending(r)
	case *AuditEntry:
		entry := *r
		f.Text(&entry.Message)
		f.Text(&entry.Refusal)
		return &entry
	default:
		return record
	}
}

func (f Rewriter) deployment(original *Deployment) *Deployment {
	d := *original
	f.Text(&d.Reason)
	f.Text(&d.Message)
	d.Failure = f.failure(d.Failure)
	return &d
}

func (f Rewriter) jobRun(original *JobRun) *JobRun {
	run := *original
	f.Text(&run.Reason)
	run.Failure, run.Tasks = f.failure(run.Failure), slices.Clone(run.Tasks)
	for t := range run.Tasks {
		f.Text(&run.Tasks[t].Message)
	}
	return &run
}

func (f Rewriter) ending(original *Ending) *Ending {
	e := *original
	f.Text(&e.Task.Message)
	return &e
}

func (f Rewriter) service(original *Service) *Service {
	s := *original
	if s.LastFailure = f.failure(s.LastFailure); s.Trial != nil {
		s.Trial = new(*s.Trial)
		s.Trial.Last = f.failure(s.Trial.Last)
	}
	return &s
}

func (f Rewriter) failure(original *Failure) *Failure {
	if original == nil {
		return nil
	}
	failure := *original
	f.Text(&failure.Message)
	return &failure
}

// Instance is Record for an instance.
func (f Rewriter) Instance(original *Instance) *Instance {
	i := original.Clone()
	i.Probes = slices.Clone(i.Probes)
	for p := range i.Probes {
		f.Text(&i.Probes[p].Cause)
	}
	for t := range i.Tasks {
		task := &i.Tasks[t]
		if f.Text(&task.Message); task.Health != nil {
			task.Health = new(*task.Health)
			f.Text(&task.Health.Cause)
		}
	}
	if i.Readiness != nil {
		i.Readiness = new(*i.Readiness)
		f.Readiness(i.Readiness)
	}
	return i
}

// hasText reports whether Rewriter.Instance would find anything to rewrite. In most instances it would not.
func (i *Instance) hasText() bool {
	return slices.ContainsFunc(i.Probes, func(h Health) bool { return h.Cause != "" }) ||
		slices.ContainsFunc(i.Tasks, func(t Task) bool { return t.Message != "" || t.Health != nil && t.Health.Cause != "" }) ||
		i.Readiness != nil && (i.Readiness.Body != "" || i.Readiness.ContentType != "")
}

// Readiness rewrites a result in place.
func (f Rewriter) Readiness(r *Readiness) {
	f.Text(&r.Body)
	f.Text(&r.ContentType)
}
