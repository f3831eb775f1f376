// Package launch builds the operations of an ACCEPT call as Marathon builds them: a task
// or a task group for each instance, and the reservations and volumes of resident ones.
//
// A [Template] marshals, once for each version of a run, all that its instances share. An
// [Accept] adds what is particular to each and yields protobuf bytes, so it can also carry
// fields that mesos-go lacks. The same input always gives the same bytes.
//
// Nothing here checks that resources are on offer; package placement does that.
package launch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	defaultBridgeName = "mesos-bridge"
	commandExecutor   = "//cmd"
)

// Config is what a launch needs beyond the run's definition.
type Config struct {
	FrameworkID string
	// Principal owns reservations and volumes. It must be the framework's, if that has one.
	Principal string
	// EnvPrefix goes before the names of host and port variables.
	EnvPrefix string
	// BridgeName is the CNI network behind container/bridge mode; empty means mesos-bridge.
	BridgeName string
	// DefaultExecutor runs apps that name none; empty means Mesos's command executor.
	DefaultExecutor string
	// EnforceRole says whether the run's top-level group enforces its role.
	EnforceRole bool
	// LabelTasks adds ConfigLabel to each task's labels.
	LabelTasks bool
	// NumberExecutors gives a pod's later incarnations executors of their own. Mesos would
	// otherwise hand the tasks to the last one, which drops them while it is exiting.
	NumberExecutors bool
	// Secrets has the values that Ekiden holds, by the names of the run's entries. Its others go to the agent's resolver.
	Secrets map[string]Sealed
}

// ConfigLabel has the run's ConfigVersion.
const ConfigLabel = spec.LabelPrefix + "config"

// Identity names one launch of an instance.
type Identity struct {
	InstanceID string
	// Incarnation is the last part of the task ids, and is never used twice for an instance.
	Incarnation int
	// Index is the value of EKIDEN_INSTANCE_INDEX.
	Index int
}

// Template is one version of a run, ready to be launched many times. It is immutable.
type Template struct {
	run      *spec.Run
	config   Config
	secrets  secrets
	tasks    []task
	executor *executor // nil for an app on the command executor
	size     int
}

// A task is one container's TaskInfo. Here and in its parts, fixed holds
// the marshalled fields that are the same for every instance.
type task struct {
	fixed     []byte
	name      string // as in task ids
	need      spec.Resources
	process   process // empty if the executor has it
	checks    []check
	discovery discovery
}

type executor struct {
	fixed   []byte
	need    spec.Resources
	process process
}

// A process is the command and container of a task or an executor. Either may be nil.
type process struct {
	command   *command
	container *container
}

// NewTemplate prepares the launches of a run.
func NewTemplate(run *spec.Run, config Config) *Template {
	config.BridgeName = cmp.Or(config.BridgeName, defaultBridgeName)
	t := &Template{run: run, config: config, secrets: secrets{run.Secrets(), config.Secrets}}
	if run.App != nil {
		t.prepareApp(run.App)
	} else {
		t.preparePod(run.Pod)
	}
	t.size = t.measure()
	return t
}

func (t *Template) prepareApp(app *spec.App) {
	var grace *time.Duration
	if seconds := app.TaskKillGracePeriodSeconds; seconds != nil {
		grace = duration(float64(*seconds))
	}
	main := task{
		fixed:     t.taskFields(hostname(app.ID), app.Labels, app.ResourceLimits, grace),
		name:      spec.AppContainer,
		need:      resources(app.CPUs, app.Mem, app.Disk, app.GPUs),
		checks:    t.appChecks(app),
		discovery: t.discovery(0),
	}
	info := appCommand(app)
	owner := &main.process
	if path := cmp.Or(app.Executor, t.config.DefaultExecutor, commandExecutor); path != commandExecutor {
		info.Shell, info.Value, info.Arguments = nil, new(executorScript(path, app)), nil
		t.executor = &executor{}
		if r := app.ExecutorResources; r != nil && app.CustomExecutor() {
			t.executor.need = resources(r.CPUs, r.Mem, r.Disk, 0)
		}
		owner = &t.executor.process
	}
	files := t.secrets.appFiles(app)
	*owner = process{command: newCommand(writingFirst(files, info), t.appEnvironment(app, files)), container: t.appContainer(app)}
	t.tasks = []task{main}
}

func (t *Template) preparePod(pod *spec.Pod) {
	var w writer
	w.number(executorType, int(mesos.ExecutorInfo_DEFAULT))
	w.id(executorFrameworkID, t.config.FrameworkID)
	w.labels(executorLabels, pod.Labels)
	r := pod.ExecutorResources
	t.executor = &executor{
		fixed:   w.buf,
		need:    resources(r.CPUs, r.Mem, r.Disk, 0),
		process: process{container: t.podContainer(pod)},
	}
	for i := range pod.Containers {
		c := &pod.Containers[i]
		var grace *time.Duration
		if c.Lifecycle != nil && c.Lifecycle.KillGracePeriodSeconds != nil {
			grace = duration(*c.Lifecycle.KillGracePeriodSeconds)
		}
		files := t.secrets.podFiles(pod, c)
		t.tasks = append(t.tasks, task{
			fixed: t.taskFields(c.Name, c.Labels, c.ResourceLimits, grace),
			name:  c.Name,
			need:  resources(c.Resources.CPUs, c.Resources.Mem, c.Resources.Disk, c.Resources.GPUs),
			process: process{
				command:   newCommand(writingFirst(files, podCommand(pod, c)), t.podEnvironment(pod, c, files)),
				container: t.nestedContainer(pod, c),
			},
			checks:    t.podChecks(c),
			discovery: t.discovery(i),
		})
	}
}

func (t *Template) writeTaskLabels(w *writer, defined map[string]string) {
	if !t.config.LabelTasks {
		w.labels(taskLabels, defined)
		return
	}
	defer w.close(w.open(taskLabels))
	keys := sortedKeys(defined)
	at, overridden := slices.BinarySearch(keys, ConfigLabel)
	w.pairs(keys[:at], defined)
	w.pair(labelsLabels, ConfigLabel, t.run.ConfigVersion.String())
	if overridden {
		at++
	}
	w.pairs(keys[at:], defined)
}

func (t *Template) taskFields(name string, labels map[string]string, limits *spec.ResourceLimits, grace *time.Duration) []byte {
	w := writer{buf: make([]byte, 0, 96)} // room for a plain app's
	w.text(taskName, name)
	t.writeTaskLabels(&w, labels)
	if limits != nil {
		w.limit("cpus", limits.CPUs)
		w.limit("mem", limits.Mem)
	}
	if grace != nil {
		w.message(taskKillPolicy, &mesos.KillPolicy{GracePeriod: &mesos.DurationInfo{Nanoseconds: int64(*grace)}})
	}
	return w.buf
}

func (w *writer) limit(name string, limit *spec.Limit) {
	if limit != nil {
		defer w.close(w.open(taskLimits))
		w.text(pairKey, name)
		w.message(pairValue, &mesos.Value_Scalar{Value: float64(*limit)})
	}
}

func (w *writer) labels(f field, labels map[string]string) {
	if len(labels) > 0 {
		defer w.close(w.open(f))
		w.pairs(sortedKeys(labels), labels)
	}
}

func (w *writer) pairs(keys []string, labels map[string]string) {
	for _, key := range keys {
		w.pair(labelsLabels, key, labels[key])
	}
}

func mesosLabels(labels map[string]string) *mesos.Labels {
	if len(labels) == 0 {
		return nil
	}
	list := make([]mesos.Label, 0, len(labels))
	for _, key := range sortedKeys(labels) {
		list = append(list, mesos.Label{Key: key, Value: new(labels[key])})
	}
	return &mesos.Labels{Labels: list}
}

func sortedKeys[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil
	}
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}

func resources(cpus, mem, disk float64, gpus int) spec.Resources {
	return spec.Resources{
		CPUs: spec.Thousandths(cpus), Mem: spec.Thousandths(mem),
		Disk: spec.Thousandths(disk), GPUs: spec.Thousandths(float64(gpus)),
	}
}

// duration saturates at a century, well short of overflow on the agent.
func duration(seconds float64) *time.Duration {
	const century = 100 * 365 * 24 * 3600
	return new(time.Duration(min(seconds, century) * float64(time.Second)))
}

// hostname turns /a/b into b.a.
func hostname(runID string) string {
	segments := strings.Split(strings.TrimPrefix(runID, "/"), "/")
	slices.Reverse(segments)
	return strings.Join(segments, ".")
}

// optional leaves an empty string unset.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
