package launch

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	labelPrefix = "MARATHON_APP_LABEL_"
	// A label is left out of the environment from these lengths on.
	labelValueLimit = 512
	labelKeyLimit   = labelValueLimit - len(labelPrefix)
)

type environment struct {
	fixed   []byte
	varying []variable

	// numbered lists the ports that declare no number. Their variable is named after the
	// number they get, with this prefix, unless the name is taken.
	numbered []int
	prefix   string
	taken    map[string]struct{}
}

// A variable differs from instance to instance.
type variable struct {
	name  string
	value appender
}

type appender func(buf []byte, in *instance) []byte

func (e *environment) write(w *writer, in *instance) {
	defer w.close(w.open(commandEnvironment))
	w.raw(e.fixed)
	for i := range e.varying {
		entry := w.open(environmentVariables)
		w.text(pairKey, e.varying[i].name)
		value := w.open(pairValue)
		w.buf = e.varying[i].value(w.buf, in)
		w.close(value)
		w.close(entry)
	}
	for _, i := range e.numbered {
		number := strconv.Itoa(in.effectivePort(i))
		if _, taken := e.taken[e.prefix+number]; !taken {
			w.pair(environmentVariables, e.prefix+number, number)
		}
	}
}

// In an app, the user's variables win over generated ones.
func (t *Template) appEnvironment(app *spec.App, files []file) environment {
	vars := newVariables(app.Env, app.Labels)
	vars.addFiles(files)
	vars.addUser(app.Env, t.secrets)
	vars.vary(t.config.EnvPrefix+"HOST", appendHostname)
	numbered := t.addPorts(&vars, len(app.PortDefinitions))
	t.addContext(&vars, spec.AppContainer, app.Labels)
	vars.addResources("MARATHON_APP_RESOURCE_", app.CPUs, app.Mem, app.Disk, app.GPUs)
	if c := app.Container; c != nil && c.Type == spec.DockerEngine && c.Docker != nil {
		vars.set("MARATHON_APP_DOCKER_IMAGE", c.Docker.Image)
	}
	if len(numbered) == 0 {
		return vars.finish()
	}
	return environment{fixed: vars.fixed.buf, varying: vars.varying, numbered: numbered, prefix: t.config.EnvPrefix + "PORT_", taken: vars.names}
}

// In a pod, generated variables win over the container's, and those over the pod's.
func (t *Template) podEnvironment(pod *spec.Pod, c *spec.PodContainer, files []file) environment {
	vars := newVariables(c.Environment, c.Labels)
	vars.addFiles(files)
	prefix := strings.ToUpper(t.config.EnvPrefix)
	for i, port := range t.run.Ports {
		name := escape(port.Name)
		vars.vary(prefix+"ENDPOINT_"+name, portNumberOf(i, (*instance).innerPort))
		if port.WantsHostPort {
			vars.vary(prefix+"EP_HOST_"+name, portNumberOf(i, (*instance).effectivePort))
		}
		if port.ContainerPort != 0 {
			vars.set(prefix+"EP_CONTAINER_"+name, strconv.Itoa(port.ContainerPort))
		}
	}
	t.addContext(&vars, c.Name, merged(pod.Labels, c.Labels))
	vars.addResources("MARATHON_CONTAINER_RESOURCE_", c.Resources.CPUs, c.Resources.Mem, c.Resources.Disk, c.Resources.GPUs)
	vars.set("MARATHON_CONTAINER_ID", c.Name)
	vars.vary("HOST", appendHostname)
	vars.vary("MESOS_EXECUTOR_ID", func(buf []byte, in *instance) []byte { return append(buf, in.executorID...) })
	vars.addUser(c.Environment, t.secrets)
	vars.addUser(pod.Environment, t.secrets)
	return vars.finish()
}

func (t *Template) addContext(vars *variables, container string, labels map[string]string) {
	vars.set("MARATHON_APP_ID", spec.Owner(t.run.ID))
	vars.set("MARATHON_APP_VERSION", t.run.Version.String())
	vars.set("MARATHON_APP_ENFORCE_GROUP_ROLE", strings.ToUpper(strconv.FormatBool(t.config.EnforceRole)))
	vars.vary("MESOS_TASK_ID", func(buf []byte, in *instance) []byte { return append(buf, in.taskID(container)...) })
	vars.vary("EKIDEN_INSTANCE_INDEX", func(buf []byte, in *instance) []byte { return strconv.AppendInt(buf, int64(in.Index), 10) })

	var names []string
	for _, key := range sortedKeys(labels) {
		if utf8.RuneCountInString(key) < labelKeyLimit && utf8.RuneCountInString(labels[key]) < labelValueLimit {
			name := escape(key)
			names = append(names, name)
			vars.set(labelPrefix+name, labels[key])
		}
	}
	slices.Sort(names)
	vars.set("MARATHON_APP_LABELS", strings.Join(slices.Compact(names), " "))
}

// addPorts adds an app's PORT variables, and returns the ports that declare no number.
// The first of the run's ports are its port definitions, which declare their service port.
func (t *Template) addPorts(vars *variables, definitions int) (numbered []int) {
	if len(t.run.Ports) == 0 {
		return nil
	}
	name := t.config.EnvPrefix + "PORT"
	var onHost, generated []int
	// Of two ports that declare the same number, the later one has its variable.
	for i, port := range slices.Backward(t.run.Ports) {
		effective := portNumberOf(i, (*instance).effectivePort)
		vars.vary(name+strconv.Itoa(i), effective)
		if port.Name != "" {
			vars.vary(name+"_"+strings.ToUpper(port.Name), effective)
		}
		declared := port.ContainerPort
		if i < definitions {
			declared = port.ServicePort
		}
		if declared != 0 {
			vars.vary(name+"_"+strconv.Itoa(declared), effective)
		} else {
			numbered = append(numbered, i)
		}
		if port.WantsHostPort {
			onHost = append(onHost, i)
		} else if declared == 0 {
			generated = append(generated, i)
		}
	}
	assigned := slices.Concat(generated, onHost)
	slices.Reverse(assigned)
	if len(assigned) > 0 {
		vars.vary(name, portList(assigned[:1]))
	}
	vars.vary(name+"S", portList(assigned))
	return numbered
}

func portNumberOf(i int, number func(*instance, int) int) appender {
	return func(buf []byte, in *instance) []byte { return strconv.AppendInt(buf, int64(number(in, i)), 10) }
}

func portList(ports []int) appender {
	return func(buf []byte, in *instance) []byte {
		for n, i := range ports {
			if n > 0 {
				buf = append(buf, ',')
			}
			buf = strconv.AppendInt(buf, int64(in.effectivePort(i)), 10)
		}
		return buf
	}
}

func appendHostname(buf []byte, in *instance) []byte { return append(buf, in.Agent.Hostname...) }

// variables is an environment being put together. The first to use a name keeps it.
type variables struct {
	names   map[string]struct{}
	fixed   writer
	varying []variable
}

// newVariables has room for those of a plain app, and for those that come from these.
func newVariables(env map[string]spec.EnvValue, labels map[string]string) variables {
	const framing = 8
	size := 384
	for name, value := range env {
		size += framing + len(name) + len(value.Value)
	}
	for key, value := range labels {
		size += framing + len(labelPrefix) + 2*len(key) + len(value)
	}
	return variables{names: nameSets.Get().(map[string]struct{}), fixed: writer{buf: make([]byte, 0, size)}, varying: make([]variable, 0, 8)}
}

// nameSets spares each template a map that is larger than all else in it.
var nameSets = sync.Pool{New: func() any { return map[string]struct{}{} }}

// finish returns the environment. The variables are of no use afterwards.
func (v *variables) finish() environment {
	// A set costs its largest size to clear, so that of an unusual definition is not kept.
	if len(v.names) <= 256 {
		clear(v.names)
		nameSets.Put(v.names)
	}
	return environment{fixed: v.fixed.buf, varying: v.varying}
}

func (v *variables) claim(name string) bool {
	before := len(v.names)
	v.names[name] = struct{}{}
	return len(v.names) > before
}

func (v *variables) set(name, text string) {
	if v.claim(name) {
		v.fixed.pair(environmentVariables, name, text)
	}
}

func (v *variables) vary(name string, value appender) {
	if v.claim(name) {
		v.varying = append(v.varying, variable{name: name, value: value})
	}
}

func (v *variables) addResources(prefix string, cpus, mem, disk float64, gpus int) {
	v.set(prefix+"CPUS", decimal(cpus))
	v.set(prefix+"MEM", decimal(mem))
	v.set(prefix+"DISK", decimal(disk))
	v.set(prefix+"GPUS", strconv.Itoa(gpus))
}

func (v *variables) addUser(env map[string]spec.EnvValue, secrets secrets) {
	for _, name := range sortedKeys(env) {
		if value := env[name]; value.Secret == "" {
			v.set(name, value.Value)
		} else {
			v.setSecret(name, secrets.message(value.Secret))
		}
	}
}

func merged(base, over map[string]string) map[string]string {
	all := make(map[string]string, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// escape gives capitals for letters, and one underscore for each run of bytes that a variable's name cannot have.
func escape(name string) string {
	escaped, inRun := make([]byte, 0, 64), false
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		allowed := 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
		if allowed {
			escaped = append(escaped, c)
		} else if !inRun {
			escaped = append(escaped, '_')
		}
		inRun = !allowed
	}
	return string(escaped)
}

// decimal always has a fraction, as in 128.0, because start scripts cut it off.
func decimal(value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
