package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// exitNoCode is for a run that gives no exit code of its own, as with `docker run`.
const exitNoCode = 125

// explainAfter is how long a run may have no task before the command says why.
const explainAfter = 10 * time.Second

type runCommand struct {
	ID      serviceID     `arg:"" help:"A job, or with a command any app."`
	Command []string      `arg:"" optional:"" sep:"none" help:"After --, a command to run once with the app's image, environment and secrets."`
	Detach  bool          `short:"d" help:"Do not wait for the run."`
	Timeout time.Duration `placeholder:"10m" help:"Kill a one-off after this long."`
	Remote  `embed:""`
}

func (c *runCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		request := wire.RunRequest{}
		if len(c.Command) > 0 {
			request.Command = c.Command
		}
		if c.Timeout != 0 {
			request.Timeout = c.Timeout.String()
		}
		body, _ := json.Marshal(request) // strings always have a form
		run, err := post[wire.Run](ctx, s.client, v1+"/runs"+string(c.ID), nil, body)
		if _, unsure := errors.AsType[exitError](err); unsure {
			return exitf(exitNoCode, "the run may or may not have started, so check with `ekiden runs %s`", c.ID)
		} else if err != nil {
			return exitError{err, exitNoCode}
		}
		if c.Detach {
			s.linef("Run %d of %s has started.", run.Number, run.Service)
			return s.document(run)
		}
		return s.followRun(ctx, run)
	})
}

type runsCommand struct {
	ID     serviceID `arg:"" help:"A job, or an app that has had one-offs."`
	Number uint32    `arg:"" optional:"" help:"Print the output of this run, wait for its end, and exit with its code."`
	Stop   bool      `help:"Kill the tasks of that run instead."`
	Remote `embed:""`
}

// Validate is called by kong.
func (c *runsCommand) Validate() error {
	if c.Stop && c.Number == 0 {
		return usagef("--stop needs the number of a run")
	}
	return nil
}

func (c *runsCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		switch {
		case c.Stop:
			return c.stop(ctx, s)
		case c.Number != 0:
			run, err := s.jobRun(ctx, string(c.ID), int(c.Number))
			if err != nil {
				return exitError{err, exitNoCode}
			}
			return s.followRun(ctx, run)
		}
		page, err := s.jobRuns(ctx, c.ID, everything)
		if err != nil {
			return err
		}
		if len(page.Items) == 0 {
			s.linef("%s has had no run.", c.ID)
		} else {
			s.table(runRows(page.Items))
			s.linef("For the output of one: ekiden runs %s NUMBER", c.ID)
		}
		return s.document(page.Items)
	})
}

func (c *runsCommand) stop(ctx context.Context, s session) error {
	var run wire.Run
	if _, err := s.do(ctx, call{method: http.MethodDelete, path: v1 + "/runs" + string(c.ID), query: runQuery(int(c.Number))}, &run); err != nil {
		return err
	}
	if run.Ended != 0 {
		s.linef("Run %d of %s had already ended: %s.", run.Number, run.Service, run.Outcome)
	} else {
		s.linef("Run %d of %s is being stopped.", run.Number, run.Service)
	}
	return s.document(run)
}

func runQuery(number int) url.Values { return url.Values{"run": {strconv.Itoa(number)}} }

func (c *client) jobRuns(ctx context.Context, id serviceID, limit int) (wire.Page[wire.Run], error) {
	return list[wire.Run](ctx, c, v1+"/runs"+string(id), url.Values{}, limit)
}

func (c *client) jobRun(ctx context.Context, id string, number int) (wire.Run, error) {
	page, err := get[wire.Page[wire.Run]](ctx, c, v1+"/runs"+id, runQuery(number))
	if err != nil || len(page.Items) == 0 {
		return wire.Run{}, cmp.Or(err, fmt.Errorf("%s has no run %d", id, number))
	}
	return page.Items[0], nil
}

func runRows(runs []wire.Run) [][]string {
	rows := [][]string{{"NUMBER", "CAUSE", "STARTED", "TOOK", "OUTCOME", "EXIT", "LAST TASK", "NOTE"}}
	for _, run := range runs {
		var code, task string
		if run.ExitCode != nil {
			code = strconv.Itoa(*run.ExitCode)
		}
		if len(run.Tasks) > 0 {
			task = run.Tasks[len(run.Tasks)-1].ID
		}
		started, took := run.Started, age(run.Started)
		if run.Outcome == state.RunSkipped.String() {
			started, took = run.Due, ""
		} else if run.Ended != 0 {
			took = max(0, run.Ended.Sub(run.Started)).Round(time.Second / 10).String()
		}
		note := strings.Trim(spec.ShellWords(run.Command)+": "+run.Reason, ": ")
		rows = append(rows, []string{strconv.Itoa(run.Number), run.Cause, started.Time().Format(time.RFC3339), took, run.Outcome, code, task, note})
	}
	return rows
}

// runReader prints the output of a run's tasks.
type runReader struct {
	*logPrinter
	// files are those that may have more, and seen has the ids of all tasks so far.
	files []*logFile
	seen  map[string]bool
	// said has the remarks that have been made.
	said map[string]bool
}

// followRun prints a run's output until it has ended, and returns its exit code as the command's error.
func (s session) followRun(ctx context.Context, run wire.Run) error {
	r := runReader{logPrinter: &logPrinter{session: s}, seen: map[string]bool{}, said: map[string]bool{}}
	for began := time.Now(); ; {
		err := r.read(ctx, run)
		if err == nil && run.Ended != 0 {
			return cmp.Or(s.document(run), outcomeOf(run))
		}
		if len(run.Tasks) == 0 && time.Since(began) > explainAfter {
			r.sayWhyItWaits(ctx, run)
			began = time.Now()
		}
		next := run
		if err == nil {
			sleep(ctx, logPoll)
			next, err = s.jobRun(ctx, run.Service, run.Number)
		}
		if err != nil {
			return exitf(exitNoCode, "stopped following run %d (%v); `ekiden runs %s %[1]d` follows it again, and --stop kills it",
				run.Number, cmp.Or(context.Cause(ctx), err), run.Service)
		}
		run = next
	}
}

func (r *runReader) remark(text string) {
	if !r.said[text] {
		r.said[text] = true
		r.notef("%s", text)
	}
}

func (r *runReader) sayWhyItWaits(ctx context.Context, run wire.Run) {
	why := "no agent has had room for it"
	if explanation, err := r.explain(ctx, serviceID(run.Service)); err == nil && run.Cause != "one-off" {
		why = explanation.Sentence
	}
	r.remark(fmt.Sprintf("Run %d has yet to launch a task: %s", run.Number, why))
}

// read prints what is new. A log that cannot be read is tried again until the run has ended, and does not change its outcome.
func (r *runReader) read(ctx context.Context, run wire.Run) (err error) {
	for _, task := range run.Tasks {
		if !r.seen[task.ID] {
			r.seen[task.ID] = true
			from := source{task.ID, runLabel(run, task)}
			r.files = append(r.files, &logFile{logPrinter: r.logPrinter, source: from, file: "stdout"}, &logFile{logPrinter: r.logPrinter, source: from, file: "stderr"})
		}
	}
	r.files = slices.DeleteFunc(r.files, func(f *logFile) bool {
		if err != nil {
			return false
		}
		more, failure := f.catchUp(ctx, nil)
		if _, refused := errors.AsType[*refusal](failure); !refused {
			err = failure
		} else if more = true; !isMissing(failure) || run.Ended != 0 {
			r.remark(fmt.Sprintf("%s: %v", f.task, failure))
		}
		if err == nil && (!more || run.Ended != 0) {
			err = f.finish()
		}
		return !more
	})
	return err
}

func runLabel(run wire.Run, task wire.RunTask) string {
	if run.Instances > 1 {
		return strings.TrimSpace(strconv.Itoa(task.Index) + " " + task.Container)
	}
	return task.Container
}

func outcomeOf(run wire.Run) error {
	if run.Outcome == state.RunSucceeded.String() {
		return nil
	}
	code := exitNoCode
	if run.ExitCode != nil {
		code = cmp.Or(*run.ExitCode, code)
	}
	return exitf(code, "run %d of %s: %s: %s", run.Number, run.Service, run.Outcome, run.Reason)
}

// lastRunSources returns the tasks of a job's latest run that had any.
func (c *logsCommand) lastRunSources(ctx context.Context, client *client) (found []source, _ error) {
	page, err := client.jobRuns(ctx, c.Target.id, everything)
	for _, run := range page.Items {
		if run.Cause == "one-off" || len(found) > 0 {
			continue
		}
		for _, task := range run.Tasks {
			if (c.Container == "" || c.Container == task.Container) && (strings.Contains(task.Host, c.Host) || strings.Contains(task.ID, c.Host)) {
				found = append(found, source{task.ID, runLabel(run, task)})
			}
		}
	}
	return found, err
}

// jobRows is the part of a service's status that only a job has.
func jobRows(job *wire.Job) (rows [][]string) {
	if job == nil {
		return nil
	}
	if job.Schedule != "" {
		text := job.Schedule + " in " + cmp.Or(job.Timezone, "UTC")
		if job.NextDue != 0 {
			text += "; next due at " + job.NextDue.Time().Format(time.RFC3339)
		}
		rows = append(rows, []string{"Schedule", text})
	}
	if job.LastEnded != 0 {
		rows = append(rows, []string{"Last run", fmt.Sprintf("%s, %s ago", job.LastOutcome, age(job.LastEnded))})
	}
	if job.LastSuccess != 0 && job.LastSuccess != job.LastEnded {
		rows = append(rows, []string{"Last success", age(job.LastSuccess) + " ago"})
	}
	return rows
}
