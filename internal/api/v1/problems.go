package v1

import (
	"cmp"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/api/lookup"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// getProblems lists the newest first, since that is usually what has just been noticed.
func getProblems(r *rest.Request) (*rest.Response, error) {
	view, outlook, err := r.Outlook()
	if err != nil {
		return nil, err
	}
	id := cmp.Or(idParameter(r, "within"), spec.Root)
	if view.Group(id) == nil {
		if _, err := lookup.Service(view, id); err != nil {
			return nil, err
		}
	}
	problems := outlook.Problems(view, id)
	slices.SortStableFunc(problems, func(a, b news.Problem) int { return cmp.Compare(b.Since, a.Since) })
	return rest.Sorted(r, problemOrders, state.ListOf(problems), func(p news.Problem) wire.Problem {
		return wire.Problem{ID: p.RunID, Kind: p.Kind, Since: p.Since, Cause: p.Cause, Next: p.Next}
	})
}

func endingOf(e *state.Ending) wire.Ending {
	task := &e.Task
	ending := wire.Ending{
		TaskID: task.TaskID, Index: e.Index, Host: task.Host, Version: task.Version, Launched: e.Launched, At: task.At,
		State: task.State.String(), ExitCode: exitCode(task.Message), Message: task.Explained(), Failed: e.Failed,
	}
	if task.State == mesos.TASK_FINISHED {
		ending.ExitCode = new(0)
	}
	if e.Kill != nil {
		ending.KillReason = e.Kill.Reason.String()
	}
	return ending
}
