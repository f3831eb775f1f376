package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	firstPoll = 20 * time.Millisecond
	lastPoll  = 500 * time.Millisecond
)

// The outcomes of a command, besides those of a deployment.
const (
	atCanary = "at canary"
	failing  = "failing"
	unknown  = "unknown"
)

var (
	inProgress = state.InProgress.String()
	succeeded  = state.Succeeded.String()
	rolledBack = state.RolledBack.String()
)

// Waiting holds the flags of the commands that wait for a deployment.
type Waiting struct {
	Detach        bool          `short:"d" help:"Do not wait for the deployment."`
	Timeout       time.Duration `placeholder:"10m" help:"Stop waiting after this long. The deployment goes on."`
	ThroughCanary bool          `name:"through_canary" help:"At a canary, wait until somebody promotes it or rolls it back."`
	Remote        `embed:""`
}

// Validate is called by kong.
func (w *Waiting) Validate() error {
	if w.Timeout < 0 {
		return usagef("--timeout must not be negative")
	}
	return nil
}

// result is the JSON form of a wait. Deployments are as last seen.
type result struct {
	Outcome     string            `json:"outcome"`
	Changes     []wire.Change     `json:"changes,omitempty"`
	Deployments []wire.Deployment `json:"deployments"`
}

// watcher follows deployments for one command.
type watcher struct {
	session
	*Waiting
	result
}

// withTimeout takes 0 for none.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s have passed", timeout))
}

// await follows deployments in turn, up to the first that does not succeed.
func (w *Waiting) await(ctx context.Context, s session, changes []wire.Change, ids ...string) (err error) {
	ctx, cancel := withTimeout(ctx, w.Timeout)
	defer cancel()
	watch := watcher{s, w, result{Outcome: succeeded, Changes: changes, Deployments: []wire.Deployment{}}}
	for i := 0; i < len(ids) && err == nil; i++ {
		err = watch.conclude(ctx, ids[i])
	}
	if failed := s.document(watch.result); err == nil {
		return failed
	}
	return err
}

// conclude follows a deployment, says how it ended, and returns the command's error.
func (w *watcher) conclude(ctx context.Context, id string) error {
	d, err := w.follow(ctx, id)
	switch {
	case err != nil:
		w.Outcome = unknown
		return err
	case d.Outcome == succeeded:
		w.paintf(green, "Deployment %s succeeded in %s.", id, lasted(d.Deployment))
	case d.Failing:
		w.Outcome = failing
		w.showStderr(ctx, d.Failure)
		return exitf(exitNotReleased, "deployment %s is failing, and stays in progress: %s", id, d.Reason)
	case d.Outcome == inProgress && d.AtCanary:
		w.Outcome = atCanary
		w.paintf(yellow, "Deployment %s holds at its canary. Go on with one of:", id)
		w.linef("  ekiden promote %s", id)
		w.linef("  ekiden rollback %s", id)
	case d.Outcome == inProgress:
		w.Outcome = inProgress
		w.linef("Deployment %s is in progress.", id)
	default:
		w.Outcome = d.Outcome
		w.showStderr(ctx, d.Failure)
		ended := "was " + d.Outcome
		if d.Outcome == state.Failed.String() {
			ended = "has failed, and is left in place"
		}
		return exitf(exitNotReleased, "deployment %s %s: %s%s", id, ended, d.Reason, w.followRollback(ctx, d.Deployment))
	}
	return nil
}

// showStderr prints the end of a failed task's stderr. The failure may be nil.
func (w *watcher) showStderr(ctx context.Context, failure *wire.Failure) {
	const lines, window = 10, 4 << 10
	if failure == nil {
		return
	}
	log, err := w.log(ctx, failure.TaskID, "stderr", -window)
	if err != nil {
		w.notef("The stderr of %s cannot be read: %v", failure.TaskID, err)
	} else if text, _ := lastLines(log.Data, lines); text != "" {
		w.notef("The stderr of %s ends with:", failure.TaskID)
		for line := range strings.Lines(text) {
			w.notef("  %s", strings.TrimRight(line, "\r\n"))
		}
	}
}

// followRollback waits until what was there before is back, and returns a remark if it is not.
func (w *watcher) followRollback(ctx context.Context, failed wire.Deployment) string {
	if failed.Outcome != rolledBack {
		return ""
	}
	w.paintf(red, "Deployment %s is being rolled back: %s", failed.ID, failed.Reason)
	switch d, err := w.follow(ctx, failed.Successor); {
	case err != nil:
		return "; " + err.Error()
	case d.Outcome != succeeded:
		return fmt.Sprintf("; the rollback, deployment %s, is %s", d.ID, d.Outcome)
	default:
		w.linef("The rollback succeeded in %s.", lasted(d.Deployment))
		return ""
	}
}

// follow shows a deployment's progress for as long as the flags say, and returns it as last seen.
func (w *watcher) follow(ctx context.Context, id string) (last wire.DeploymentDetail, _ error) {
	w.Deployments = append(w.Deployments, wire.Deployment{ID: id, Outcome: unknown})
	meter := meter{output: w.output}
	for pause := firstPoll; ; pause = min(lastPoll, pause*3/2) {
		asked := time.Now()
		d, err := w.deployment(ctx, id)
		if err != nil {
			return last, stoppedWaiting(id, last, err)
		}
		last, w.Deployments[len(w.Deployments)-1] = d, d.Deployment
		if d.Outcome != inProgress || d.Failing || w.Detach || d.AtCanary && !w.ThroughCanary {
			return d, nil
		}
		if err := meter.show(d); err != nil {
			return last, stoppedWaiting(id, last, err)
		}
		// The answer costs in proportion to the deployment, so a large one is asked about less often.
		if !sleep(ctx, max(pause, min(4*time.Since(asked), 4*lastPoll))) {
			return last, stoppedWaiting(id, last, context.Cause(ctx))
		}
	}
}

func stoppedWaiting(id string, last wire.DeploymentDetail, cause error) error {
	if isMissing(cause) {
		return exitf(exitUndecided, "deployment %s is not on record, so its outcome is unknown", id)
	}
	text := fmt.Sprintf("stopped waiting (%v), but deployment %s goes on", cause, id)
	if len(last.Waits) > 0 {
		text += ": " + describeWait(last.Waits[0])
	}
	return exitf(exitUndecided, "%s", text)
}

func lasted(d wire.Deployment) time.Duration {
	return max(0, d.Ended.Sub(state.Time(d.Version))).Round(time.Second / 10)
}
