package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Reasons to try an import again later.
var (
	ErrDeploying = errors.New("deployments are running in Marathon")
	ErrMoved     = errors.New("Marathon's state changed while it was being read") //nolint:staticcheck // Marathon is a name.
)

// survey is everything but the past versions, read in one go.
type survey struct {
	info       info
	root       group
	apps, pods []definition
	sightings  []sighting
}

func (m client) survey(ctx context.Context) (s survey, err error) {
	if s.info, err = get[info](ctx, m, "/v2/info"); err != nil {
		return s, err
	}
	if s.info.FrameworkID == "" || s.info.Config.User == "" {
		return s, errors.New("/v2/info names no frameworkId or no mesos_user, so this is not a Marathon that has registered with Mesos")
	}
	if err := m.checkIdle(ctx); err != nil {
		return s, err
	}
	if s.root, err = get[group](ctx, m, "/v2/groups?embed=group.groups"); err != nil {
		return s, err
	}
	if s.apps, err = getList[definition](ctx, m, "/v2/apps?embed=apps.lastTaskFailure", "apps"); err != nil {
		return s, err
	}
	if s.pods, err = getOptional[[]definition](ctx, m, "/v2/pods"); err != nil {
		return s, err
	}
	if s.sightings, err = m.sightings(ctx, len(s.pods) > 0); err != nil {
		return s, err
	}
	return s, m.checkIdle(ctx)
}

func (m client) checkIdle(ctx context.Context) error {
	deployments, err := get[[]struct {
		ID                         string
		AffectedApps, AffectedPods []string
	}](ctx, m, "/v2/deployments")
	if err != nil || len(deployments) == 0 {
		return err
	}
	var names []string
	for _, d := range deployments {
		names = append(names, fmt.Sprintf("%q of %s", d.ID, some(quoted(slices.Concat(d.AffectedApps, d.AffectedPods)))))
	}
	return fmt.Errorf("%w: %s; let them finish or cancel them, then import again", ErrDeploying, some(names))
}

func (m client) sightings(ctx context.Context, withPods bool) (all []sighting, err error) {
	tasks, err := getList[task](ctx, m, "/v2/tasks", "tasks")
	if err != nil {
		return nil, err
	}
	for i := range tasks {
		all = append(all, tasks[i].sighting())
	}
	if !withPods {
		return all, nil
	}
	pods, err := get[[]podStatus](ctx, m, "/v2/pods/::status")
	for _, pod := range pods {
		for i := range pod.Instances {
			all = append(all, pod.Instances[i].sighting(pod.ID))
		}
	}
	return all, err
}

// settledSince returns ErrMoved unless both surveys show the same definitions and,
// if asked, the same live tasks. A task may start running or change its health.
func (s *survey) settledSince(earlier *survey, withTasks bool) error {
	if changed := differences(earlier.versions(), s.versions()); len(changed) > 0 {
		return fmt.Errorf("%w: %s; stop whatever deploys to it, then import again", ErrMoved, some(quoted(changed)))
	}
	if changed := differences(earlier.liveTasks(), s.liveTasks()); withTasks && len(changed) > 0 {
		return fmt.Errorf("%w: the tasks %s began or ended; import again, or pass --allow_task_changes if some app never holds still",
			ErrMoved, some(quoted(changed)))
	}
	return nil
}

func (s *survey) versions() map[string]string {
	versions := map[string]string{"the framework id": s.info.FrameworkID}
	for _, d := range slices.Concat(s.apps, s.pods) {
		versions[d.head.ID] = d.head.Version.String()
	}
	for queue := []group{s.root}; len(queue) > 0; queue = append(queue[1:], queue[0].Groups...) {
		// enforceRole changes without a new version.
		versions["group "+queue[0].ID] = fmt.Sprint(queue[0].Version, queue[0].EnforceRole)
	}
	return versions
}

func (s *survey) liveTasks() map[string]string {
	agents := map[string]string{}
	for _, seen := range s.sightings {
		for _, id := range seen.liveTasks() {
			agents[id] = seen.agent.ID
		}
	}
	return agents
}

// differences returns the keys that only one map has, or whose values differ.
func differences(a, b map[string]string) []string {
	changed := map[string]bool{}
	for _, pair := range [...][2]map[string]string{{a, b}, {b, a}} {
		for key, value := range pair[0] {
			if other, ok := pair[1][key]; !ok || other != value {
				changed[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

func quoted(names []string) []string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = fmt.Sprintf("%q", name)
	}
	return texts
}

// some lists the first few items.
func some(items []string) string {
	const few = 5
	if len(items) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
	}
	return strings.Join(items, ", ")
}
