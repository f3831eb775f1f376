package launch

import (
	"cmp"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

type command struct {
	fixed       []byte
	environment environment
}

func newCommand(info *mesos.CommandInfo, env environment) *command {
	return &command{fixed: marshal(info), environment: env}
}

func (c *command) write(w *writer, f field, in *instance) {
	defer w.close(w.open(f))
	w.raw(c.fixed)
	c.environment.write(w, in)
}

func appCommand(app *spec.App) *mesos.CommandInfo {
	hasImage := app.Container != nil && app.Container.Docker != nil
	info := commandInfo(spec.MesosCommand{Shell: app.Cmd, Argv: app.Args}, hasImage)
	info.User, info.URIs = optional(app.User), uris(app.Fetch)
	return info
}

func podCommand(pod *spec.Pod, c *spec.PodContainer) *mesos.CommandInfo {
	var exec spec.Exec
	if c.Exec != nil {
		exec = *c.Exec
	}
	info := commandInfo(exec.Command, c.Image != nil && !exec.OverrideEntrypoint)
	info.User, info.URIs = optional(cmp.Or(c.User, pod.User)), uris(c.Artifacts)
	return info
}

// commandInfo leaves the program unnamed where an image's entry point is to run.
func commandInfo(c spec.MesosCommand, entryPoint bool) *mesos.CommandInfo {
	info := &mesos.CommandInfo{Shell: new(c.Shell != ""), Value: optional(c.Shell), Arguments: c.Argv}
	if len(c.Argv) > 0 && !entryPoint {
		info.Value = &c.Argv[0]
	}
	return info
}

// executorScript starts a custom executor. The app's cmd is shell text; its args are not.
func executorScript(path string, app *spec.App) string {
	words := []string{"chmod ug+rx", quote(path), "&& exec", quote(path)}
	if app.Cmd != "" {
		words = append(words, app.Cmd)
	}
	for _, arg := range app.Args {
		words = append(words, quote(arg))
	}
	return strings.Join(words, " ")
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func uris(artifacts []spec.Artifact) []mesos.CommandInfo_URI {
	list := make([]mesos.CommandInfo_URI, len(artifacts))
	for i, a := range artifacts {
		list[i] = mesos.CommandInfo_URI{
			Value: a.URI, Executable: &a.Executable, Extract: &a.Extract, Cache: &a.Cache,
			OutputFile: optional(a.DestPath),
		}
	}
	return list
}
