package render

import (
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Embeds is a set of optional parts of a response.
type Embeds uint16

// The parts of an app, and then those of a group.
const (
	EmbedCounts Embeds = 1 << iota
	EmbedDeployments
	EmbedTasks
	EmbedReadiness
	EmbedLastFailure
	EmbedTaskStats
	EmbedGroups
	EmbedApps
	EmbedPods
)

// Has reports whether the set holds a part.
func (e Embeds) Has(part Embeds) bool { return e&part != 0 }

var appEmbeds = map[string]Embeds{
	"counts":          EmbedCounts,
	"deployments":     EmbedDeployments,
	"tasks":           EmbedTasks | EmbedDeployments,
	"readiness":       EmbedReadiness,
	"lastTaskFailure": EmbedLastFailure,
	"taskStats":       EmbedTaskStats,
	"failures":        EmbedTasks | EmbedLastFailure | EmbedDeployments,
}

var groupEmbeds = map[string]Embeds{"group.groups": EmbedGroups, "group.apps": EmbedApps, "group.pods": EmbedPods}

// ParseEmbeds reads the values of the embed parameter, and ignores unknown ones.
func ParseEmbeds(values []string) Embeds {
	var embeds Embeds
	for _, value := range values {
		embeds |= groupEmbeds[value]
		for _, prefix := range [...]string{"", "app.", "apps.", "group.apps."} {
			if name, ok := strings.CutPrefix(value, prefix); ok {
				embeds |= appEmbeds[name]
			}
		}
	}
	return embeds
}

// App is a definition with the parts that were asked for.
type App struct {
	*spec.App
	TasksStaged           *int              `json:"tasksStaged,omitempty"`
	TasksRunning          *int              `json:"tasksRunning,omitempty"`
	TasksHealthy          *int              `json:"tasksHealthy,omitempty"`
	TasksUnhealthy        *int              `json:"tasksUnhealthy,omitempty"`
	Deployments           []marathon.Ref    `json:"deployments,omitzero"`
	ReadinessCheckResults []ReadinessResult `json:"readinessCheckResults,omitzero"`
	LastTaskFailure       *TaskFailure      `json:"lastTaskFailure,omitempty"`
	TaskStats             *TaskStats        `json:"taskStats,omitempty"`
	Tasks                 []Task            `json:"tasks,omitzero"`
}

func (a *App) setCounts(c *state.Counts) {
	a.TasksStaged, a.TasksRunning, a.TasksHealthy, a.TasksUnhealthy = &c.Staged, &c.Running, &c.Healthy, &c.Unhealthy
}

// TaskFailure is an app's lastTaskFailure.
type TaskFailure struct {
	AppID     string       `json:"appId"`
	TaskID    string       `json:"taskId"`
	State     string       `json:"state"`
	Message   string       `json:"message"`
	Host      string       `json:"host"`
	SlaveID   string       `json:"slaveId"`
	Timestamp state.Time   `json:"timestamp"`
	Version   spec.Version `json:"version"`
}

// ReadinessResult is the state of a task's readiness check.
type ReadinessResult struct {
	Name         string             `json:"name"`
	TaskID       string             `json:"taskId"`
	Ready        bool               `json:"ready"`
	LastResponse *ReadinessResponse `json:"lastResponse,omitempty"`
}

// ReadinessResponse is kept under preserveLastResponse.
type ReadinessResponse struct {
	Status      int    `json:"status"`
	ContentType string `json:"contentType"`
	Body        string `json:"body"`
}

// Created is the answer to the POST that made an app.
func Created(run *spec.Run, deploymentID string) App {
	app := App{App: run.App, Deployments: []marathon.Ref{{ID: deploymentID}}}
	app.setCounts(&state.Counts{})
	return app
}

// AppendApp writes an [App]. Only EmbedTaskStats depends on now. Any embed of an
// app needs it to be in the view.
func AppendApp(buf []byte, view *state.View, run *spec.Run, embeds Embeds, now state.Time) []byte {
	app, service := App{App: run.App}, view.Service(run.ID)
	if embeds.Has(EmbedCounts) {
		app.setCounts(view.Counts(run.ID))
	}
	if embeds.Has(EmbedDeployments) {
		app.Deployments = []marathon.Ref{}
		if service.Deployment != "" {
			app.Deployments = []marathon.Ref{{ID: service.Deployment}}
		}
	}
	if embeds.Has(EmbedReadiness) {
		app.ReadinessCheckResults = readinessResults(view, run.ID)
	}
	if embeds.Has(EmbedLastFailure) && service.LastFailure != nil {
		f := service.LastFailure
		app.LastTaskFailure = &TaskFailure{run.ID, f.TaskID, f.State.String(), f.Message, f.Host, f.AgentID, f.At, f.Version}
	}
	if embeds.Has(EmbedTaskStats) {
		app.TaskStats = taskStats(view, run, now)
	}
	buf = marathon.AppendJSON(buf, &app)
	if !embeds.Has(EmbedTasks) {
		return buf
	}
	tasks := TaskWriter{View: view}
	return append(tasks.AppendAll(OpenTasks(buf), run.ID), CloseTasks...)
}

// OpenTasks starts the list of tasks in the app that ends buf.
func OpenTasks(buf []byte) []byte { return append(reopen(buf), `,"tasks":[`...) }

// CloseTasks ends that list and the app.
const CloseTasks = "]}"

// readinessResults is empty unless the app is being deployed, and has only the tasks that this launched or waits for.
func readinessResults(view *state.View, runID string) []ReadinessResult {
	results := []ReadinessResult{}
	if view.Service(runID).Deployment == "" || view.Counts(runID).Readiness == 0 {
		return results
	}
	target := view.RunAt(runID, view.Service(runID).Target)
	for instance := range view.Instances(runID) {
		r := instance.Readiness
		if r == nil || instance.Idle() || target == nil || instance.Config != target.ConfigVersion || r.Ready && instance.Version != target.Version {
			continue
		}
		result := ReadinessResult{TaskID: instance.Tasks[0].ID, Ready: r.Ready}
		if check := view.RunAt(runID, instance.Version).Readiness; check != nil {
			result.Name = check.Name
		}
		if r.Status != 0 {
			result.LastResponse = &ReadinessResponse{r.Status, r.ContentType, r.Body}
		}
		results = append(results, result)
	}
	return results
}

// TaskStats sums up an app's tasks by their version. A part without tasks is absent.
type TaskStats struct {
	StartedAfterLastScaling *Stats `json:"startedAfterLastScaling,omitempty"`
	WithLatestConfig        *Stats `json:"withLatestConfig,omitempty"`
	WithOutdatedConfig      *Stats `json:"withOutdatedConfig,omitempty"`
	TotalSummary            *Stats `json:"totalSummary,omitempty"`
}

// Stats is one part of [TaskStats].
type Stats struct {
	Stats struct {
		Counts   marathon.Counts `json:"counts"`
		LifeTime *LifeTime       `json:"lifeTime,omitempty"`
	} `json:"stats"`
}

// LifeTime is how long the started tasks have run.
type LifeTime struct {
	AverageSeconds float64 `json:"averageSeconds"`
	MedianSeconds  float64 `json:"medianSeconds"`
}

func taskStats(view *state.View, run *spec.Run, now state.Time) *TaskStats {
	var scaled, latest, outdated, all []*state.Instance
	for instance := range view.Instances(run.ID) {
		if !instance.Listed() || instance.Idle() {
			continue
		}
		all = append(all, instance)
		if instance.Version >= run.ScaledVersion {
			scaled = append(scaled, instance)
		}
		if instance.Version >= run.ConfigVersion {
			latest = append(latest, instance)
		} else {
			outdated = append(outdated, instance)
		}
	}
	return &TaskStats{statsOf(scaled, now), statsOf(latest, now), statsOf(outdated, now), statsOf(all, now)}
}

func statsOf(instances []*state.Instance, now state.Time) *Stats {
	if len(instances) == 0 {
		return nil
	}
	var (
		stats Stats
		lives []float64
		total float64
	)
	for _, instance := range instances {
		count(&stats.Stats.Counts, instance)
		if started := instance.Tasks[0].StartedAt; started != 0 {
			life := max(0, now.Sub(started).Seconds())
			lives, total = append(lives, life), total+life
		}
	}
	if len(lives) > 0 {
		slices.Sort(lives)
		stats.Stats.LifeTime = &LifeTime{total / float64(len(lives)), lives[len(lives)/2]}
	}
	return &stats
}

func count(c *marathon.Counts, instance *state.Instance) {
	switch ShownState(instance) {
	case mesos.TASK_STAGING, mesos.TASK_STARTING:
		c.Staged++
	case mesos.TASK_RUNNING:
		c.Running++
		if verdict := instance.Verdict(); verdict == state.Healthy {
			c.Healthy++
		} else if verdict == state.Unhealthy {
			c.Unhealthy++
		}
	}
}
