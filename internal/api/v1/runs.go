package v1

import (
	"bytes"
	"encoding/json"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func runRoutes() []*rest.Route {
	const path = "/ekiden/v1/runs/{id}"
	return []*rest.Route{
		rest.Read(path, "List the recent runs of a job and the one-offs of an app", getRuns, "run sort offset limit", wire.Page[wire.Run]{}).Needs(rest.ReadID),
		rest.Write("POST "+path, "Run a job now, or a command as a one-off of an app", startRun, "", wire.RunRequest{}, rest.Answers{200: wire.Run{}}).Needs(rest.DeployID),
		rest.Write("DELETE "+path, "Stop a run or a one-off", stopRun, "run", nil, rest.Answers{200: wire.Run{}}).Needs(rest.DeployID),
	}
}

func getRuns(r *rest.Request) (*rest.Response, error) {
	number, err := r.Number("run", 0, 1, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	// The runs of a service that was deleted are kept for a while.
	if _, err := lookup.Service(view, r.ID()); err != nil && view.Job(r.ID()) == nil {
		return nil, err
	}
	found := matching(view.JobRuns(r.ID()), func(run *state.JobRun) bool { return number == 0 || run.Number == int(number) })
	if number != 0 && found.Len == 0 {
		return nil, rest.Missing("Run "+strconv.Itoa(int(number))+" of", r.ID())
	}
	return rest.Sorted(r, runOrders, found, func(run *state.JobRun) wire.Run {
		out := runOf(view, run)
		if !r.Caller.May(permit.Deploy, run.ID) {
			out.Command = nil
		}
		return out
	})
}

func startRun(r *rest.Request) (*rest.Response, error) {
	var body wire.RunRequest
	if len(r.Content) > 0 {
		if err := r.Decode(&body); err != nil {
			return nil, err
		}
		// A one-off that was misspelt or left empty must not run the job itself.
		strict := json.NewDecoder(bytes.NewReader(r.Content))
		if strict.DisallowUnknownFields(); strict.Decode(&body) != nil || body.Command != nil && len(body.Command) == 0 {
			return nil, spec.Invalid("/", "may have only a command that is not empty, and a timeout")
		}
	}
	command := scheduler.StartRun{ID: r.ID(), Command: body.Command}
	if body.Timeout != "" {
		var err error
		if command.Timeout, err = time.ParseDuration(body.Timeout); err != nil {
			return nil, spec.Invalid("/timeout", "must be a duration such as 30s or 10m")
		}
	}
	return submitRun(r, command)
}

func stopRun(r *rest.Request) (*rest.Response, error) {
	number, err := r.Number("run", 0, 1, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if number == 0 {
		return nil, rest.Refuse(http.StatusBadRequest, "The parameter run is required.")
	}
	return submitRun(r, scheduler.StopRun{ID: r.ID(), Number: int(number)})
}

func submitRun(r *rest.Request, command scheduler.Command) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	reply, err := r.Submit(command)
	if err != nil {
		return nil, err
	}
	return rest.OK(runOf(view, reply.Run))
}

func runOf(view *state.View, run *state.JobRun) wire.Run {
	out := wire.Run{
		Service: run.ID, Number: run.Number, Cause: run.Cause.String(), Due: run.Due, Command: run.Command, Version: run.Version,
		Started: run.Started, Ended: run.Ended, Outcome: run.Outcome.String(), Reason: run.Reason, Instances: run.Instances, Finished: run.Finished,
		Tasks: rest.Each(run.Tasks, func(task state.RunTask) wire.RunTask { return runTaskOf(view, task) }),
	}
	if run.OneOff != "" {
		out.Cause = "one-off"
	}
	switch {
	case run.Ended == 0:
		out.Outcome = state.RunUndecided.String()
	case run.Outcome == state.RunSucceeded:
		out.ExitCode = new(0)
	case run.Outcome == state.RunFailed && run.Failure != nil:
		out.ExitCode = exitCode(run.Failure.Message)
	}
	return out
}

func runTaskOf(view *state.View, task state.RunTask) wire.RunTask {
	ref, _ := spec.ParseTaskID(task.ID)
	out := wire.RunTask{ID: task.ID, Index: task.Index, Host: task.Host, State: task.State.String(), Message: task.Message}
	if ref.Container != spec.AppContainer {
		out.Container = ref.Container
	}
	if task.Ended {
		return out
	}
	out.State = mesos.TASK_UNKNOWN.String()
	if i := view.Instance(ref.Instance); i != nil {
		for t := range i.Tasks {
			if i.Tasks[t].ID == task.ID {
				out.State = i.Shown(t).String()
			}
		}
	}
	return out
}

// Mesos gives a task's exit status only in the words of its executors.
var (
	exitWords   = regexp.MustCompile(`^(?:Command|Container) (?:exited with status (\d{1,3})|terminated with signal (.+?))(?: \(core dumped\))?$`)
	signalNames = map[string]int{
		"Hangup": 1, "Interrupt": 2, "Quit": 3, "Illegal instruction": 4, "Aborted": 6, "Bus error": 7,
		"Floating point exception": 8, "Killed": 9, "Segmentation fault": 11, "Broken pipe": 13, "Terminated": 15,
	}
)

// exitCode returns what a shell would give for a task that has failed with this message, or nil. It is never 0.
func exitCode(message string) *int {
	words := exitWords.FindStringSubmatch(message)
	if words == nil {
		return nil
	}
	if signal, known := signalNames[words[2]]; known {
		return new(128 + signal)
	}
	if code, err := strconv.Atoi(words[1]); err == nil && code > 0 && code < 256 {
		return &code
	}
	return nil
}

// jobOf returns nil for what is no job.
func jobOf(view *state.View, run *spec.Run, at state.Time) *wire.Job {
	if !run.Ext.IsJob {
		return nil
	}
	out := &wire.Job{Timezone: run.Ext.Job.Zone, NextDue: view.NextDue(run, at)}
	if schedule := run.Ext.Job.Schedule; schedule != nil {
		out.Schedule = schedule.Text
	}
	for range view.OpenRuns(run.ID) {
		out.InProgress++
	}
	if last := view.LastRun(run.ID); last != nil {
		out.LastOutcome, out.LastEnded, out.LastSuccess = last.Outcome.String(), last.Ended, view.Job(run.ID).LastSuccess
	}
	return out
}

// jobCondition is conditionOf for a job.
func jobCondition(view *state.View, run *spec.Run, at state.Time) wire.Condition {
	service, job, counts := view.Service(run.ID), jobOf(view, run, at), view.Counts(run.ID)
	switch {
	case view.Standing(run.ID) > state.Pending:
		return wire.Failed
	case service.Deployment != "":
		return wire.Deploying
	case run.Instances == 0:
		return wire.Suspended
	case job.InProgress > 0 && counts.Running > 0:
		return wire.Running
	case job.InProgress > 0 && service.DelayedUntil > at:
		return wire.Delayed
	case job.InProgress > 0:
		return wire.Waiting
	case view.JobFailed(run):
		return wire.Failed
	case job.NextDue != 0:
		return wire.Scheduled
	default:
		return wire.Finished
	}
}

// runTask finds a task in the runs that are kept.
func runTask(view *state.View, serviceID, taskID string) (*state.JobRun, *state.RunTask) {
	for run := range view.JobRuns(spec.Owner(serviceID)) {
		for t := range run.Tasks {
			if run.Tasks[t].ID == taskID {
				return run, &run.Tasks[t]
			}
		}
	}
	return nil, nil
}

// finished counts the instances that have exited with 0 toward a job's release.
func finished(view *state.View, job *spec.Run) (n int) {
	if view.Passed(job.ID, job.ConfigVersion) {
		return job.Instances
	}
	for run := range view.OpenRuns(job.ID) {
		if run.Config == job.ConfigVersion {
			n = max(n, run.Finished)
		}
	}
	return n
}
