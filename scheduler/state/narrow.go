package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// This file decides what a caller of the API is shown of the records. Each method of View
// that gives out an app, a pod, a group, an instance or a deployment passes it through here.

// sight is what narrows a view.
type sight struct {
	grants permit.Grants
	whole  *View
	// unmasked leaves the values of env in what may be read.
	unmasked bool
}

// Narrow returns the view as the holder of grants sees it. What they may not read does not
// exist in it, and what they may not deploy has no values in its env, nor quoted in a message.
func (v *View) Narrow(grants permit.Grants) *View {
	if v = v.Whole(); grants.May(permit.Deploy, spec.Root) {
		return v
	}
	narrow := *v
	narrow.sight = &sight{grants: grants, whole: v}
	return &narrow
}

// Whole returns the view that this one was narrowed from, or else itself. Nothing from it may be shown.
func (v *View) Whole() *View {
	if v.sight == nil {
		return v
	}
	return v.sight.whole
}

// Unmasked returns a view that lacks the same records, but has the others as they are stored.
func (v *View) Unmasked() *View {
	if v.sight == nil {
		return v
	}
	unmasked := *v
	unmasked.sight = &sight{v.sight.grants, v.sight.whole, true}
	return &unmasked
}

// Sees reports whether the view would show an app, a pod or all of a group with this id.
func (v *View) Sees(id string) bool { return v.sight == nil || v.sight.grants.May(permit.Read, id) }

// Masks reports whether the view would hide the values of env in an app or pod with this id.
func (v *View) Masks(id string) bool {
	return v.sight != nil && !v.sight.unmasked && !v.sight.grants.May(permit.Deploy, id)
}

// ShowRun returns a definition as the view shows it, or nil.
func (v *View) ShowRun(run *spec.Run) *spec.Run {
	if v.sight == nil {
		return run
	}
	return v.narrowRun(run)
}

func (v *View) narrowRun(run *spec.Run) *spec.Run {
	switch {
	case run == nil || !v.Sees(run.ID):
		return nil
	case v.Masks(run.ID):
		return run.WithoutValues(nil)
	default:
		return run
	}
}

// narrowGroup leaves of a group above a grant only what the way down needs.
func (v *View) narrowGroup(group *Group) *Group {
	switch {
	case group == nil || v.Sees(group.ID):
		return group
	case group.ID == spec.Root || v.sight.grants.Reaches(permit.Read, group.ID):
		return &Group{ID: group.ID, Version: group.Version, EnforceRole: group.EnforceRole}
	default:
		return nil
	}
}

func (v *View) narrowService(s *Service) *Service {
	switch {
	case s == nil || !v.Sees(s.ID):
		return nil
	case !v.Masks(s.ID) || s.LastFailure == nil && s.Trial == nil:
		return s
	default:
		return scrubbed(s, Rewriter.service, slices.Collect(v.Whole().Versions(s.ID))...)
	}
}

// ShowInstance returns an instance as the view shows it, or nil.
func (v *View) ShowInstance(i *Instance) *Instance { return one(v, i, (*View).narrowInstance) }

func (v *View) narrowInstance(i *Instance) *Instance {
	switch {
	case i == nil || !v.Sees(i.RunID):
		return nil
	case !i.hasText() || !v.Masks(i.RunID):
		return i
	default:
		return scrubbed(i, Rewriter.Instance, v.Whole().RunAt(i.RunID, i.Version))
	}
}

func (v *View) narrowJobRun(run *JobRun) *JobRun {
	switch {
	case run == nil || !v.Sees(run.ID):
		return nil
	case !v.Masks(run.ID):
		return run
	default:
		return scrubbed(run, Rewriter.jobRun, slices.Collect(v.Whole().Versions(run.ID))...)
	}
}

func (v *View) narrowEnding(e *Ending) *Ending {
	switch {
	case !v.Sees(e.ID):
		return nil
	case !v.Masks(e.ID):
		return e
	default:
		return scrubbed(e, Rewriter.ending, slices.Collect(v.Whole().Versions(e.ID))...)
	}
}

// ShowDeployment returns the part of a deployment that the view shows, or nil.
func (v *View) ShowDeployment(d *Deployment) *Deployment {
	if v.sight == nil || d == nil {
		return d
	}
	hiddenRun := func(c RunChange) bool { return !v.Sees(c.ID) }
	foreignGroup := func(c GroupChange) bool { return !v.sight.grants.Reaches(permit.Read, c.ID) }
	if !slices.ContainsFunc(d.Runs, func(c RunChange) bool { return v.Sees(c.ID) }) && !slices.ContainsFunc(d.Groups, func(c GroupChange) bool { return v.Sees(c.ID) }) {
		return nil
	}
	if slices.ContainsFunc(d.Runs, hiddenRun) || slices.ContainsFunc(d.Groups, foreignGroup) {
		part := *d
		part.Runs, part.Groups = slices.DeleteFunc(slices.Clone(d.Runs), hiddenRun), slices.DeleteFunc(slices.Clone(d.Groups), foreignGroup)
		part.Steps, part.Message = make([][]Action, len(d.Steps)), ""
		for n, step := range d.Steps {
			part.Steps[n] = slices.DeleteFunc(slices.Clone(step), func(a Action) bool { return !v.Sees(a.RunID) })
		}
		// A reason names the service whose failure it is.
		if slices.ContainsFunc(d.Runs, func(c RunChange) bool { return hiddenRun(c) && strings.Contains(d.Reason, c.ID) }) {
			part.Reason, part.Failure = hiddenCause, nil
		}
		d = &part
	}
	if d.Awaits != "" && !v.Sees(d.Awaits) {
		d = new(*d)
		d.Awaits = ""
	}
	if d.Reason == "" {
		return d
	}
	var masked []*spec.Run
	// The reason may also be the failure of a job that it depends on.
	if f := d.Failure; f != nil {
		ref, _ := spec.ParseTaskID(f.TaskID)
		if id := ref.RunID(); id != "" && !v.Sees(id) {
			d = new(*d)
			d.Reason, d.Failure = hiddenCause, nil
		} else if v.Masks(id) {
			masked = slices.Collect(v.Whole().Versions(id))
		}
	}
	for _, change := range d.Runs {
		if v.Masks(change.ID) && strings.Contains(d.Reason, change.ID) {
			masked = slices.AppendSeq(masked, v.Whole().Versions(change.ID))
		}
	}
	return scrubbed(d, Rewriter.deployment, masked...)
}

const hiddenCause = "the cause lies with an app or pod that is not shown"

// shortestValue keeps values such as "true" and "8080" from being replaced all over a message.
const shortestValue = 6

// Scrubber hides the values of these definitions' env where a text quotes them. It is nil if there are none.
func Scrubber(runs ...*spec.Run) Rewriter {
	var values []string
	for _, run := range runs {
		if run == nil {
			continue
		}
		for _, value := range run.Values() {
			if len(value) >= shortestValue {
				values = append(values, value)
			}
		}
	}
	if values == nil {
		return nil
	}
	return func(text string) string {
		var pairs []string
		for _, value := range slices.SortedFunc(slices.Values(values), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			if strings.Contains(text, value) {
				pairs = append(pairs, value, spec.Hidden)
			}
		}
		if pairs == nil {
			return text
		}
		return strings.NewReplacer(pairs...).Replace(text)
	}
}

// scrubbed returns the record itself if it quotes nothing, since caches go by its address.
func scrubbed[T any](record *T, rewrite func(Rewriter, *T) *T, runs ...*spec.Run) *T {
	scrub, changed := Scrubber(runs...), false
	if scrub == nil {
		return record
	}
	clean := rewrite(func(text string) string {
		shown := scrub(text)
		changed = changed || shown != text
		return shown
	}, record)
	if changed {
		return clean
	}
	return record
}

// narrowTotals adds up the readable parts of a group that is not readable as a whole.
func (v *View) narrowTotals(groupID string) (sum Totals) {
	whole := v.Whole()
	for run := range v.Unmasked().Runs(groupID) {
		sum = sum.withRun(run, 1)
	}
	for s := range v.Unmasked().Services(groupID) {
		sum.Counts = sum.plus(*whole.Counts(s.ID))
	}
	return sum
}

// one, every and listed narrow a record, a sequence and a list. They cost a whole view nothing.

func one[T any](v *View, record *T, narrow func(*View, *T) *T) *T {
	if v.sight == nil {
		return record
	}
	return narrow(v, record)
}

func every[T any](v *View, records iter.Seq[*T], narrow func(*View, *T) *T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for record := range records {
			if v.sight != nil {
				if record = narrow(v, record); record == nil {
					continue
				}
			}
			if !yield(record) {
				return
			}
		}
	}
}

// listed takes the id that all of the list is within.
func listed[T any](v *View, id string, records List[*T], narrow func(*View, *T) *T) List[*T] {
	if v.sight == nil {
		return records
	}
	if !v.Sees(id) {
		return ListOf(slices.Collect(every(v, records.All(), narrow)))
	}
	return List[*T]{records.Len, func(i int) *T { return narrow(v, records.At(i)) }}
}
