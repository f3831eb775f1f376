package state

import (
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Trial is what is known of a configuration that has yet to prove itself, by
// running healthy and ready for ekiden.min_healthy.
type Trial struct {
	// Failures counts its instances that ended unasked, failed their health checks or never started.
	Failures int
	// Last is the latest of them, or nil.
	Last *Failure
	// LastLaunched is when that one was launched.
	LastLaunched Time
	// Failing means that there have been three, and that most of its instances are not staying up.
	Failing bool
	// Room is one more than the index of the slot whose old instance was killed to make room, or 0.
	Room int
}

// Sentence says how the trial is going. It is for one with failures.
func (t *Trial) Sentence() string {
	times := fmt.Sprint(t.Failures, " times")
	if t.Failures == 1 {
		times = "once"
	}
	return fmt.Sprintf("the new version has failed %s; last failure: %s", times, t.Last)
}

func (f *Failure) String() string {
	if !Terminal(f.State) {
		return fmt.Sprintf("a task on %s %s", f.Host, f.Message)
	}
	return fmt.Sprintf("%s on %s: %s", f.State, f.Host, f.Explained())
}

// Failing reports whether the service's target has failed its trial, and has not proven itself since.
func (s *Service) Failing() bool { return s.Trial != nil && s.Trial.Failing }

// Failure finds an ended task of a service in the records that name one, or returns nil.
func (v *View) Failure(runID, taskID string) *Failure {
	names := func(f *Failure) bool { return f != nil && f.TaskID == taskID }
	if s := v.Service(runID); s != nil && names(s.LastFailure) {
		return s.LastFailure
	} else if s != nil && s.Trial != nil && names(s.Trial.Last) {
		return s.Trial.Last
	}
	// An ending names one task of a pod, and the others ended in the same place.
	wanted, _ := spec.ParseTaskID(taskID)
	for e := range v.Endings(runID) {
		if ref, _ := spec.ParseTaskID(e.Task.TaskID); ref.Instance == wanted.Instance && ref.Incarnation == wanted.Incarnation {
			return &e.Task
		}
	}
	for d := range v.NewestDeployments() {
		if names(d.Failure) {
			return d.Failure
		}
	}
	return nil
}

// FailingIn returns a service whose failing trial the deployment waits for, or nil.
func (v *View) FailingIn(d *Deployment) *Service {
	for _, action := range d.Steps[d.Step] {
		if s := v.Service(action.RunID); s != nil && s.Failing() && s.Deployment == d.ID && s.Action != NoAction && d.Change(s.ID).Prove {
			return s
		}
	}
	return nil
}

// Stale counts the live instances that do not run this definition. One that is
// merely older than a restart, or differs in nothing that restarts, does run it.
func (v *View) Stale(run *spec.Run) (n int) {
	if v.allHave(run.ID, run.ConfigVersion) || v.Progress(run.ID, run.ConfigVersion).Old == 0 {
		return 0
	}
	if v.Masks(run.ID) {
		return v.Whole().Stale(v.Whole().RunAt(run.ID, run.Version))
	}
	differs := map[spec.Version]bool{run.ConfigVersion: false}
	for i := range v.Instances(run.ID) {
		if i.Idle() || !i.Listed() || i.Kill != nil || i.Part != nil {
			continue
		}
		if _, known := differs[i.Config]; !known {
			differs[i.Config] = !i.Runs(v.RunAt(i.RunID, i.Version), run)
		}
		if differs[i.Config] {
			n++
		}
	}
	return n
}

// Runs reports whether the instance, whose Version is launched, needs no restart to run a definition.
// An adopted one may have a Config that is not its Version's, and then nothing is known of it.
func (i *Instance) Runs(launched, run *spec.Run) bool {
	return i.Config == launched.ConfigVersion && spec.Compare(launched, run) != spec.Restart
}
