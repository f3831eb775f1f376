package launch

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	labelPrefix = "MARATHON_APP_LABEL_"
	// A label is left out of the environment from these lengths on.
	labelValueLimit = 512
	labelKeyLimit   = labelValueLimit - len(labelPrefix)
)

// A variable has one of: a text, a reference into the secret store, or a value for each instance.
type variable struct {
	text   string
	secret string
	value  func(buf []byte, in *instance) []byte
}

// variables is an environment being put together. A later entry replaces an earlier one.
type variables map[string]variable

type environment struct {
	fixed   []byte
	varying []varying

	// numbered lists the ports that declare no number. Their variable is named after the
	// number they get, with this prefix, unless the name is taken.
	numbered []int
	prefix   string
	taken    variables
}

type varying struct {
	name  string
	value func(buf []byte, in *instance) []byte
}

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

func (w *writer) pair(f field, key, value string) {
	defer w.close(w.open(f))
	w.text(pairKey, key)
	w.text(pairValue, value)
}

// In an app, the user's variables replace generated ones.
func (t *Template) appEnvironment(app *spec.App) environment {
	vars := make(variables, 24+len(app.Labels)+len(app.Env))
	t.addContext(vars, spec.AppContainer, app.Labels)
	vars.addResources("MARATHON_APP_RESOURCE_", app.CPUs, app.Mem, app.Disk, app.GPUs)
	if c := app.Container; c != nil && c.Type == spec.DockerEngine && c.Docker != nil {
		vars["MARATHON_APP_DOCKER_IMAGE"] = variable{text: c.Docker.Image}
	}
	vars[t.config.EnvPrefix+"HOST"] = variable{value: appendHostname}
	numbered := t.addPorts(vars, len(app.PortDefinitions))
	vars.addUser(app.Env, app.Secrets)

	env := vars.compile()
	if len(numbered) > 0 {
		env.numbered, env.prefix, env.taken = numbered, t.config.EnvPrefix+"PORT_", vars
	}
	return env
}

// In a pod, generated variables replace the user's.
func (t *Template) podEnvironment(pod *spec.Pod, c *spec.PodContainer) environment {
	vars := variables{}
	vars.addUser(pod.Environment, pod.Secrets)
	vars.addUser(c.Environment, pod.Secrets)
	labels := map[string]string{}
	maps.Copy(labels, pod.Labels)
	maps.Copy(labels, c.Labels)
	t.addContext(vars, c.Name, labels)
	vars.addResources("MARATHON_CONTAINER_RESOURCE_", c.Resources.CPUs, c.Resources.Mem, c.Resources.Disk, c.Resources.GPUs)
	vars["MARATHON_CONTAINER_ID"] = variable{text: c.Name}
	vars["HOST"] = variable{value: appendHostname}
	vars["MESOS_EXECUTOR_ID"] = variable{value: func(buf []byte, in *instance) []byte { return append(buf, in.executorID...) }}

	prefix := strings.ToUpper(t.config.EnvPrefix)
	for i, port := range t.run.Ports {
		name := escape(port.Name)
		vars[prefix+"ENDPOINT_"+name] = portVariable(i, (*instance).innerPort)
		if port.WantsHostPort {
			vars[prefix+"EP_HOST_"+name] = portVariable(i, (*instance).effectivePort)
		}
		if port.ContainerPort != 0 {
			vars[prefix+"EP_CONTAINER_"+name] = variable{text: strconv.Itoa(port.ContainerPort)}
		}
	}
	return vars.compile()
}

func (t *Template) addContext(vars variables, container string, labels map[string]string) {
	vars["MARATHON_APP_ID"] = variable{text: t.run.ID}
	vars["MARATHON_APP_VERSION"] = variable{text: t.run.Version.String()}
	vars["MARATHON_APP_ENFORCE_GROUP_ROLE"] = variable{text: strings.ToUpper(strconv.FormatBool(t.config.EnforceRole))}
	vars["MESOS_TASK_ID"] = variable{value: func(buf []byte, in *instance) []byte {
		return append(buf, in.taskID(container)...)
	}}
	vars["EKIDEN_INSTANCE_INDEX"] = variable{value: func(buf []byte, in *instance) []byte {
		return strconv.AppendInt(buf, int64(in.Index), 10)
	}}

	var names []string
	for _, key := range sortedKeys(labels) {
		if utf8.RuneCountInString(key) < labelKeyLimit && utf8.RuneCountInString(labels[key]) < labelValueLimit {
			name := escape(key)
			names = append(names, name)
			vars[labelPrefix+name] = variable{text: labels[key]}
		}
	}
	slices.Sort(names)
	vars["MARATHON_APP_LABELS"] = variable{text: strings.Join(slices.Compact(names), " ")}
}

// addPorts adds an app's PORT variables, and returns the ports that declare no number.
// The first of the run's ports are its port definitions, which declare their service port.
func (t *Template) addPorts(vars variables, definitions int) (numbered []int) {
	if len(t.run.Ports) == 0 {
		return nil
	}
	name := t.config.EnvPrefix + "PORT"
	var onHost, generated []int
	for i, port := range t.run.Ports {
		effective := portVariable(i, (*instance).effectivePort)
		vars[name+strconv.Itoa(i)] = effective
		declared := port.ContainerPort
		if i < definitions {
			declared = port.ServicePort
		}
		if declared != 0 {
			vars[name+"_"+strconv.Itoa(declared)] = effective
		} else {
			numbered = append(numbered, i)
		}
		if port.Name != "" {
			vars[name+"_"+strings.ToUpper(port.Name)] = effective
		}
		if port.WantsHostPort {
			onHost = append(onHost, i)
		} else if declared == 0 {
			generated = append(generated, i)
		}
	}
	assigned := slices.Concat(onHost, generated)
	if len(assigned) > 0 {
		vars[name] = portVariable(assigned[0], (*instance).effectivePort)
	}
	vars[name+"S"] = portList(assigned)
	return numbered
}

func portVariable(i int, number func(*instance, int) int) variable {
	return variable{value: func(buf []byte, in *instance) []byte {
		return strconv.AppendInt(buf, int64(number(in, i)), 10)
	}}
}

func portList(ports []int) variable {
	return variable{value: func(buf []byte, in *instance) []byte {
		for n, i := range ports {
			if n > 0 {
				buf = append(buf, ',')
			}
			buf = strconv.AppendInt(buf, int64(in.effectivePort(i)), 10)
		}
		return buf
	}}
}

func appendHostname(buf []byte, in *instance) []byte { return append(buf, in.Agent.Hostname...) }

func (v variables) addResources(prefix string, cpus, mem, disk float64, gpus int) {
	v[prefix+"CPUS"] = variable{text: decimal(cpus)}
	v[prefix+"MEM"] = variable{text: decimal(mem)}
	v[prefix+"DISK"] = variable{text: decimal(disk)}
	v[prefix+"GPUS"] = variable{text: strconv.Itoa(gpus)}
}

func (v variables) addUser(env map[string]spec.EnvValue, secrets map[string]spec.Secret) {
	for name, value := range env {
		if value.Secret != "" {
			v[name] = variable{secret: secretSource(value.Secret, secrets)}
		} else {
			v[name] = variable{text: value.Value}
		}
	}
}

func (v variables) compile() environment {
	var env environment
	w := writer{buf: make([]byte, 0, 512)}
	for _, name := range sortedKeys(v) {
		switch entry := v[name]; {
		case entry.value != nil:
			env.varying = append(env.varying, varying{name: name, value: entry.value})
		case entry.secret != "":
			w.message(environmentVariables, &mesos.Environment_Variable{
				Name: name, Type: mesos.Environment_Variable_SECRET.Enum(), Secret: secretReference(entry.secret),
			})
		default:
			w.pair(environmentVariables, name, entry.text)
		}
	}
	env.fixed = w.buf
	return env
}

// secretSource looks a name up in the definition's secrets.
// A name that is not there is already a name in the store.
func secretSource(name string, secrets map[string]spec.Secret) string {
	if secret, ok := secrets[name]; ok {
		return secret.Source
	}
	return name
}

func secretReference(source string) *mesos.Secret {
	return &mesos.Secret{Type: mesos.Secret_REFERENCE, Reference: &mesos.Secret_Reference{Name: source}}
}

var oddCharacters = regexp.MustCompile(`[^a-zA-Z0-9_]+`)

func escape(name string) string { return strings.ToUpper(oddCharacters.ReplaceAllString(name, "_")) }

// decimal always has a fraction, as in 128.0, because start scripts cut it off.
func decimal(value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
