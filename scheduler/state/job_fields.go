package state

import "github.com/ekiden-mesos/ekiden/scheduler/spec"

// The fields of the records of jobs. See fields.go.

func (*Job) tag() tag           { return jobTag }
func (j *Job) codeKey(c *coder) { name(c, 1, &j.ID) }
func (j *Job) codeBody(c *coder) {
	number(c, 2, &j.Runs)
	number(c, 3, &j.Latest)
	number(c, 4, &j.LastSuccess)
	numbers(c, 5, &j.Passed)
	number(c, 6, &j.Tried)
	number(c, 7, &j.Doubtful)
	name(c, 8, &j.Schedule)
	number(c, 9, &j.Due)
	number(c, 10, &j.Restores)
}

func (*JobRun) tag() tag { return jobRunTag }
func (r *JobRun) codeKey(c *coder) {
	name(c, 1, &r.ID)
	number(c, 2, &r.Number)
}

func (r *JobRun) codeBody(c *coder) {
	number(c, 3, &r.Cause)
	number(c, 4, &r.Due)
	text(c, 5, &r.OneOff)
	names(c, 6, &r.Command)
	number(c, 7, &r.Version)
	number(c, 8, &r.Config)
	number(c, 9, &r.Instances)
	number(c, 10, &r.Launched)
	number(c, 11, &r.Finished)
	number(c, 12, &r.Started)
	number(c, 13, &r.Ended)
	number(c, 14, &r.Outcome)
	text(c, 15, &r.Reason)
	optional(c, 16, &r.Failure, (*Failure).code)
	flag(c, 17, &r.Doubted)
	list(c, 18, &r.Tasks, (*RunTask).code)
}

func (t *RunTask) code(c *coder) {
	text(c, 1, &t.ID)
	name(c, 2, &t.Host)
	name(c, 3, &t.AgentURL)
	number(c, 4, &t.Index)
	flag(c, 5, &t.Ended)
	number(c, 6, &t.State)
	name(c, 7, &t.Message)
}

func (p *Part) code(c *coder) {
	number(c, 1, &p.Run)
	number(c, 2, &p.Failures)
	flag(c, 3, &p.Again)
}

func (*Zone) tag() tag            { return zoneTag }
func (z *Zone) codeKey(c *coder)  { name(c, 1, &z.Name) }
func (z *Zone) codeBody(c *coder) { list(c, 2, &z.Shifts, codeShift) }

func codeShift(s *spec.Shift, c *coder) {
	number(c, 1, &s.At)
	number(c, 2, &s.Offset)
}
