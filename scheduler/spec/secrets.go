package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxSecretBytes bounds a secret's value. Mesos hands a task's whole environment to
// its launcher as one argument, which Linux limits to 128 KiB.
const MaxSecretBytes = 32 << 10

// IsText reports whether a value can be in an environment variable.
func IsText(value []byte) bool { return utf8.Valid(value) && !slices.Contains(value, 0) }

var secretNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][-A-Za-z0-9_.]*$`)

// ValidSecretID reports whether id is a group's id followed by a name.
func ValidSecretID(id string) bool {
	group, name := path.Split(id)
	return len(id) <= MaxIDLength && secretNamePattern.MatchString(name) && (group == Root || group != "//" && ValidPath(strings.TrimSuffix(group, "/")))
}

// SecretID returns the id of the secret that a source means to an app or pod. It is
// empty unless that is in the group of the app or pod, or in one above it.
func SecretID(runID, source string) string {
	if id := "/" + strings.TrimPrefix(source, "/"); ValidSecretID(id) && Within(Parent(Owner(runID)), Parent(id)) {
		return id
	}
	return ""
}

// SecretUse is one place where a definition names an entry of its secrets.
type SecretUse struct {
	// Name is that of the entry, and ID what SecretID makes of its Source.
	Name, Source, ID string
	// Variable says that the value becomes an environment variable.
	Variable bool
	// Containers are the indexes of those that get the value as a variable or a file.
	Containers []int
	// Unwritable says why Ekiden cannot write the file that is asked for, or is empty.
	Unwritable string
}

// DockerEngine reports whether Mesos's Docker containerizer runs the instances.
func (r *Run) DockerEngine() bool {
	return r.App != nil && r.App.Container != nil && r.App.Container.Type == DockerEngine
}

// Secrets returns the entries of the app's or pod's secrets.
func (r *Run) Secrets() map[string]Secret {
	if r.App != nil {
		return r.App.Secrets
	}
	return r.Pod.Secrets
}

// SecretUses lists the uses in a fixed order. An entry that nothing names has none.
func (r *Run) SecretUses() []SecretUse {
	if len(r.Secrets()) == 0 {
		return nil
	}
	u := secretUses{run: r}
	if r.App != nil {
		u.app(r.App)
	} else {
		u.pod(r.Pod)
	}
	return u.list
}

type secretUses struct {
	run  *Run
	list []SecretUse
}

func (u *secretUses) add(use SecretUse) {
	if entry, ok := u.run.Secrets()[use.Name]; ok && use.Name != "" {
		use.Source, use.ID = entry.Source, SecretID(u.run.ID, entry.Source)
		u.list = append(u.list, use)
	}
}

func (u *secretUses) env(env map[string]EnvValue, containers ...int) {
	start := len(u.list)
	for _, value := range env {
		u.add(SecretUse{Name: value.Secret, Variable: true, Containers: containers})
	}
	slices.SortFunc(u.list[start:], func(a, b SecretUse) int { return cmp.Compare(a.Name, b.Name) })
}

func (u *secretUses) app(app *App) {
	u.env(app.Env, 0)
	if app.Container == nil {
		return
	}
	image, entryPoint := app.Container.Docker, false
	if image != nil {
		entryPoint = app.Cmd == "" && !app.CustomExecutor() || slices.ContainsFunc(image.Parameters, func(p DockerParameter) bool { return p.Key == "entrypoint" })
		if image.PullConfig != nil {
			u.add(SecretUse{Name: image.PullConfig.Secret})
		}
	}
	for _, v := range app.Container.Volumes {
		if v.Secret != "" {
			u.add(SecretUse{Name: v.Secret, Containers: []int{0}, Unwritable: unwritable(v.ContainerPath, image != nil, entryPoint, "cmd")})
		} else if v.External != nil && v.External.Options.CSI != nil {
			for _, names := range []map[string]string{v.External.Options.CSI.NodeStageSecret, v.External.Options.CSI.NodePublishSecret} {
				for _, name := range slices.Sorted(maps.Values(names)) {
					u.add(SecretUse{Name: name})
				}
			}
		}
	}
}

func (u *secretUses) pod(pod *Pod) {
	all := make([]int, len(pod.Containers))
	for i := range all {
		all[i] = i
	}
	u.env(pod.Environment, all...)
	for i, c := range pod.Containers {
		if u.env(c.Environment, i); c.Image != nil && c.Image.PullConfig != nil {
			u.add(SecretUse{Name: c.Image.PullConfig.Secret})
		}
		entryPoint := c.Exec == nil || c.Exec.Command.Shell == "" && (c.Image != nil && !c.Exec.OverrideEntrypoint || len(c.Exec.Command.Argv) == 0)
		for _, mount := range c.VolumeMounts {
			if name := pod.SecretOf(mount); name != "" {
				u.add(SecretUse{Name: name, Containers: []int{i}, Unwritable: unwritable(mount.MountPath, c.Image != nil, entryPoint, "exec, as a shell command or with overrideEntrypoint")})
			}
		}
	}
}

// SecretOf returns the entry of secrets that a mount stands for, or "".
func (p *Pod) SecretOf(mount VolumeMount) string {
	if i := slices.IndexFunc(p.Volumes, func(v PodVolume) bool { return v.Name == mount.Name }); i >= 0 {
		return p.Volumes[i].Secret
	}
	return ""
}

// unwritable follows from the way in which a file is made: by a shell in the container, which then becomes the command.
func unwritable(file string, hasImage, entryPoint bool, field string) string {
	switch clean := path.Clean(file); {
	case entryPoint:
		return "a file is written just before the command starts, and the image's entry point is unknown; name the command in " + field
	case clean == "." || clean == "/" || clean == ".." || strings.HasPrefix(clean, "../") || strings.ContainsRune(clean, 0):
		return fmt.Sprintf("%q is not the path of a file in the container", Clip(file))
	case path.IsAbs(clean) && !hasImage:
		return fmt.Sprintf("without an image, %q would be written on the agent itself; use a path relative to the sandbox", Clip(file))
	}
	return ""
}

// RedactedSecretID replaces the name in a secret's id or source, and keeps the group that decides who may use it.
func RedactedSecretID(id string, hash func(string) string) string {
	group, name := path.Split(id)
	return group + hash(name)
}
