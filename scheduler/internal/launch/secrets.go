package launch

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// A secret that Ekiden holds is written as a Secret of type VALUE with sealed data, which
// Unseal replaces on the way out. No definition can ask for one of that type.
//
// A file reaches its container in a variable, from which a shell writes it before it becomes
// the command. Mesos's own secret volumes need an isolator that is off by default, the Docker
// containerizer has none, and both start the task without the file and without a word.

// filePrefix starts the names of the variables that carry files.
const filePrefix = "EKIDEN_SECRET_FILE_"

// Sealed is a value that Ekiden holds.
type Sealed struct {
	ID, Box string
	// Binary means that it cannot be in a variable as it is.
	Binary bool
}

// secrets tells where each entry of a definition's secrets comes from.
type secrets struct {
	defined map[string]spec.Secret
	held    map[string]Sealed
}

// message takes a name that is not among the definition's secrets as a source.
func (s secrets) message(name string) *mesos.Secret {
	if sealed, ok := s.held[name]; ok {
		return sealed.message(asItIs)
	}
	if secret, ok := s.defined[name]; ok {
		name = secret.Source
	}
	return &mesos.Secret{Type: mesos.Secret_REFERENCE, Reference: &mesos.Secret_Reference{Name: name}}
}

func (s secrets) holds(name string) bool {
	_, ok := s.held[name]
	return ok
}

func (s Sealed) message(as form) *mesos.Secret {
	return &mesos.Secret{Type: mesos.Secret_VALUE, Value: &mesos.Secret_Value{Data: fmt.Appendf(nil, "%s%c%s %s", sealedMark, as, s.ID, s.Box)}}
}

// A file is a held secret at a path in a container.
type file struct {
	path string
	Sealed
}

func (s secrets) appFiles(app *spec.App) (files []file) {
	for _, v := range app.Volumes() {
		if s.holds(v.Secret) {
			files = append(files, file{v.ContainerPath, s.held[v.Secret]})
		}
	}
	return files
}

func (s secrets) podFiles(pod *spec.Pod, c *spec.PodContainer) (files []file) {
	for _, mount := range c.VolumeMounts {
		if name := pod.SecretOf(mount); s.holds(name) {
			files = append(files, file{mount.MountPath, s.held[name]})
		}
	}
	return files
}

// addFiles comes before all other variables, so that none takes a name from it.
func (v *variables) addFiles(files []file) {
	for i, f := range files {
		as := asItIs
		if f.Binary {
			as = inBase64
		}
		v.setSecret(filePrefix+strconv.Itoa(i), f.message(as))
	}
}

func (v *variables) setSecret(name string, secret *mesos.Secret) {
	if v.claim(name) {
		v.fixed.message(environmentVariables, &mesos.Environment_Variable{Name: name, Type: mesos.Environment_Variable_SECRET.Enum(), Secret: secret})
	}
}

// writingFirst has the command start only once all its files are written. Printf is
// built into the shell, so no value is ever the argument of a process.
func writingFirst(files []file, info *mesos.CommandInfo) *mesos.CommandInfo {
	if len(files) == 0 {
		return info
	}
	var script strings.Builder
	for i, f := range files {
		variable, clean := filePrefix+strconv.Itoa(i), path.Clean(f.path)
		// Inside an image, a program may read the file after it has given up root.
		base, mask, decode := "", "022", ""
		if !path.IsAbs(clean) {
			base, mask = `"$MESOS_SANDBOX"/`, "077"
		}
		if f.Binary {
			decode = " | base64 -d"
		}
		dir := base + quote(path.Dir(clean))
		fmt.Fprintf(&script, `(umask %s && { [ -d %s ] || mkdir -p %s; } && printf %%s "${%s:?}"%s > %s) || { echo %s >&2; exit 1; }; unset %s`+"\n",
			mask, dir, dir, variable, decode, base+quote(clean), quote("ekiden: cannot write the secret file "+clean), variable)
	}
	words := info.Arguments
	if info.GetShell() {
		words = []string{"/bin/sh", "-c", info.GetValue()}
	}
	script.WriteString("exec")
	for _, word := range words {
		script.WriteString(" " + quote(word))
	}
	info.Shell, info.Value, info.Arguments = new(true), new(script.String()), nil
	return info
}
