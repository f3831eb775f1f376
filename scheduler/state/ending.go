package state

import (
	"iter"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	// KeptEndings is how many of its latest endings each app or pod keeps.
	KeptEndings = 20
	// A task that fails within CrashWindow of its launch has crashed. After crashesInALoop
	// launches in a row have, its service is crash-looping until none has for as long.
	CrashWindow    = 10 * time.Minute
	crashesInALoop = 3
)

// Ending is how one launch of an instance came to its end.
type Ending struct {
	// ID is the app's or pod's. Place is Number modulo KeptEndings, so a new ending replaces the oldest.
	ID            string
	Place, Number int
	// Task is the one to blame, or else the last to end.
	Task     Failure
	Index    int
	Launched Time
	// Kill is nil unless the tasks were killed.
	Kill *Kill
	// Failed means that nobody asked for the end, or that the instance was killed for a fault of its own.
	Failed bool
	// Tally sums up the endings so far, this one included.
	Tally Tally
}

// Tally counts the failures of an app or pod.
type Tally struct {
	Failures int
	// Config is the ConfigVersion that failed last. The other fields are about it alone.
	Config   spec.Version
	Restarts int
	// Crashes counts the launches in a row that have crashed, of which FirstCrash and LastCrash are the ends.
	// Instances that crash side by side count once.
	Crashes               int
	FirstCrash, LastCrash Time
}

// With returns the tally after one more failure, of an instance of the service.
func (t Tally) With(s *Service, i *Instance, now Time) Tally {
	if t.Failures++; t.Config != i.Config {
		t = Tally{Failures: t.Failures, Config: i.Config}
	}
	t.Restarts++
	switch {
	case now >= i.StagedAt.Add(CrashWindow):
	case !t.recent(s, now):
		t.Crashes, t.FirstCrash, t.LastCrash = 1, now, now
	case i.StagedAt >= t.LastCrash:
		t.Crashes, t.LastCrash = t.Crashes+1, now
	}
	return t
}

// recent does not count the time for which a backoff has kept the service from crashing again.
func (t Tally) recent(s *Service, now Time) bool {
	return t.Crashes > 0 && now < max(t.LastCrash, s.DelayedUntil, s.StandInsUntil).Add(CrashWindow)
}

// Looping reports whether the tally's configuration is in a crash loop.
func (t Tally) Looping(s *Service, now Time) bool {
	return t.Crashes >= crashesInALoop && t.recent(s, now)
}

func (e *Ending) apply(s *State, remove bool) {
	kept := slices.DeleteFunc(slices.Clone(lookup(s.endings, e.ID)), func(other *Ending) bool { return other.Place == e.Place })
	if !remove {
		at, _ := slices.BinarySearchFunc(kept, e, func(a, b *Ending) int { return b.Number - a.Number })
		kept = slices.Insert(kept, at, e)
	}
	store(s.endings, e.ID, kept, len(kept) == 0)
}

// Endings returns those of an app or pod, the newest first.
func (v *View) Endings(id string) iter.Seq[*Ending] {
	return every(v, slices.Values(lookup(v.endings, id)), (*View).narrowEnding)
}

// LastEnding returns the number and the tally of a service's latest ending, which are zero if it has had none.
func (v *View) LastEnding(id string) (int, Tally) {
	if kept := lookup(v.endings, id); kept != nil && v.Sees(id) {
		return kept[0].Number, kept[0].Tally
	}
	return 0, Tally{}
}

// Restarts counts the failures of a definition's configuration.
func (v *View) Restarts(run *spec.Run) int {
	if _, tally := v.LastEnding(run.ID); tally.Config == run.ConfigVersion {
		return tally.Restarts
	}
	return 0
}

func (v *View) eachEnding(yield func(Record) bool) bool {
	for kept := range all(v.endings) {
		for _, e := range kept {
			if !yield(e) {
				return false
			}
		}
	}
	return true
}
