package migrate

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// parallelReads is how many requests Marathon gets at a time.
const parallelReads = 4

// Options says where Marathon is, and how much to ask of it.
type Options struct {
	// URL is the address above /v2. Client adds any credentials.
	URL    *url.URL
	Client *http.Client
	// Versions is how many of each app and pod to carry over, besides those in use.
	Versions int
	// AllowTaskChanges lets tasks, but not definitions, change during the import.
	AllowTaskChanges bool
	// Now is when the imported instances are taken to have entered their conditions.
	Now state.Time
}

// Import reads a Marathon twice, with the past versions in between, and refuses
// it if it is deploying or the two readings differ.
func Import(ctx context.Context, opts Options) (*state.View, Report, error) {
	m := client{opts.Client, opts.URL}
	before, err := m.survey(ctx)
	if err != nil {
		return nil, Report{}, err
	}
	histories, err := m.histories(ctx, &before, opts.Versions)
	if err != nil {
		return nil, Report{}, err
	}
	plugins, err := m.plugins(ctx)
	if err != nil {
		return nil, Report{}, err
	}
	after, err := m.survey(ctx)
	if err == nil {
		err = after.settledSince(&before, !opts.AllowTaskChanges)
	}
	if err != nil {
		return nil, Report{}, err
	}

	b := builder{State: state.New(), now: opts.Now}
	b.report = Report{MarathonVersion: after.info.Version, Flags: after.info.Config.flags(), LeftOut: []Finding{}, Notes: []Finding{}}
	b.report.reviewConfig(&after.info.Config, plugins)
	b.build(&after, histories)
	if err := backup.Check(b.State); err != nil {
		return nil, Report{}, fmt.Errorf("the answers contradict each other: %w", err)
	}
	return b.Freeze(), b.report, nil
}

func (m client) histories(ctx context.Context, s *survey, keep int) ([]*history, error) {
	inUse := map[string]map[spec.Version]bool{}
	for _, seen := range s.sightings {
		if inUse[seen.runID] == nil {
			inUse[seen.runID] = map[spec.Version]bool{}
		}
		inUse[seen.runID][seen.version] = true
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	var histories []*history
	for i, d := range slices.Concat(s.apps, s.pods) {
		h := &history{present: d, pod: i >= len(s.apps), sharedCgroups: marathon.Release(s.info.Version).Before("1.10")}
		histories = append(histories, h)
		reads.Go(func() error { return h.read(ctx, m, s.info.Config.specOptions(), keep, inUse[d.head.ID]) })
	}
	slices.SortFunc(histories, func(a, b *history) int { return strings.Compare(a.present.head.ID, b.present.head.ID) })
	return histories, reads.Wait()
}

func (m client) plugins(ctx context.Context) (ids []string, err error) {
	answer, err := getOptional[struct{ Plugins []struct{ ID string } }](ctx, m, "/v2/plugins")
	for _, plugin := range answer.Plugins {
		ids = append(ids, plugin.ID)
	}
	return ids, err
}

// builder makes the records.
type builder struct {
	*state.State
	report Report
	now    state.Time
}

func (b *builder) put(record state.Record) { b.Apply(state.Change{Record: record}) }

func (b *builder) build(s *survey, histories []*history) {
	c := &s.info.Config
	b.put(&state.Framework{ID: s.info.FrameworkID, Name: cmp.Or(c.FrameworkName, "marathon"), Role: c.role(), User: c.User, Takeover: true})
	b.put(&state.Group{ID: spec.Root, Version: s.root.Version})
	b.putGroup(s.root)
	byRun := map[string][]*sighting{}
	for i := range s.sightings {
		seen := &s.sightings[i]
		byRun[seen.runID] = append(byRun[seen.runID], seen)
	}
	for _, h := range histories {
		id := h.present.head.ID
		if len(h.runs) > 0 {
			b.putInstances(h, byRun[id])
			b.putService(h)
		}
		delete(byRun, id)
		b.report.LeftOut, b.report.Notes = append(b.report.LeftOut, h.report.LeftOut...), append(b.report.Notes, h.report.Notes...)
	}
	for _, seen := range s.sightings {
		if byRun[seen.runID] != nil {
			b.report.leaveOut(seen.id, "it belongs to %q, which Marathon does not show", seen.runID)
		}
	}
}

func (b *builder) putGroup(g group) {
	id := spec.Canonical(spec.Root, g.ID)
	record := &state.Group{ID: id, Version: g.Version, EnforceRole: g.EnforceRole}
	for _, dependency := range g.Dependencies {
		record.Dependencies = append(record.Dependencies, spec.Canonical(id, dependency))
	}
	b.put(record)
	b.raiseGroups(id, g.Version)
	for _, sub := range g.Groups {
		b.putGroup(sub)
	}
}

// raiseGroups makes sure that a group and those above it exist, and are no older
// than a version below them. The core numbers its next deployment after the root.
func (b *builder) raiseGroups(id string, version spec.Version) {
	for ; ; id = spec.Parent(id) {
		if g := b.Group(id); g == nil || g.Version < version {
			raised := *cmp.Or(g, &state.Group{ID: id})
			raised.Version = version
			b.put(&raised)
		}
		if id == spec.Root {
			return
		}
	}
}

func (b *builder) putService(h *history) {
	present := h.runs[len(h.runs)-1]
	for _, run := range h.runs {
		b.put((*state.Definition)(run))
	}
	for _, zone := range marathon.Zones([]*spec.Run{present}) {
		b.put((*state.Zone)(&zone))
	}
	service := &state.Service{ID: present.ID, Spec: present.Version, Target: present.Version}
	if f := h.present.head.LastTaskFailure; f != nil {
		service.LastFailure = &state.Failure{
			TaskID: f.TaskID, AgentID: f.SlaveID, Host: f.Host, Message: f.Message, State: taskState(f.State), Version: f.Version, At: f.Timestamp,
		}
	}
	b.put(service)
	b.raiseGroups(spec.Parent(present.ID), present.Version)
	h.report.reviewRun(present)
}

// putInstances numbers the live instances from the oldest, and then the stopped
// resident ones. Those of the latter that are beyond the count keep their volumes, as after a scale-down.
func (b *builder) putInstances(h *history, sightings []*sighting) {
	var live, stopped []*state.Instance
	for _, seen := range sightings {
		if instance := b.instance(h, seen); instance != nil && instance.Idle() {
			stopped = append(stopped, instance)
		} else if instance != nil {
			live = append(live, instance)
		}
	}
	for _, list := range [...][]*state.Instance{live, stopped} {
		slices.SortFunc(list, func(a, b *state.Instance) int {
			return cmp.Or(cmp.Compare(a.StagedAt, b.StagedAt), strings.Compare(a.ID, b.ID))
		})
	}
	present := h.runs[len(h.runs)-1]
	for index, instance := range slices.Concat(live, stopped) {
		instance.Index, instance.Since, instance.StagedAt = index, b.now, cmp.Or(instance.StagedAt, b.now)
		instance.Retired = instance.Idle() && index >= present.Instances
		b.put(instance)
	}
	if wanted := present.Instances - len(live); wanted > 0 && wanted < len(stopped) {
		h.report.note(present.ID, "Marathon does not say which %d of its %d stopped instances should run; Ekiden will start the first, %q",
			wanted, len(stopped), stopped[0].ID)
	}
}

// instance stores the sighting's agent and returns its record, or nil if it is not carried over.
func (b *builder) instance(h *history, seen *sighting) *state.Instance {
	if len(seen.liveTasks()) == 0 && len(seen.volumes) == 0 && !h.at(0).Resident() {
		return nil
	}
	run := h.at(seen.version)
	instance, err := seen.instance(run)
	if err != nil {
		h.report.leaveOut(seen.id, "%v", err)
		return nil
	}
	if _, matched := seen.ports(run); !matched {
		h.report.note(seen.id, "its host ports do not match its definition, so they may be shown and probed wrongly")
	}
	b.put(&seen.agent)
	return instance
}
