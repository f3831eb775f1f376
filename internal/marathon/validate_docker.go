package marathon

import (
	"maps"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// checkDockerEngine refuses what Mesos's Docker containerizer drops without a word. An app
// that is stored so may still be changed in ways that launch nothing, such as scaling it down.
func (o Options) checkDockerEngine(at *site, run *spec.Run) {
	if run.App == nil || !usesDockerEngine(run.App) {
		return
	}
	var dropped []*site
	for _, name := range slices.Sorted(maps.Keys(run.App.Env)) {
		if run.App.Env[name].Secret != "" {
			dropped = append(dropped, at.field("env").field(name))
		}
	}
	for i, v := range run.App.Volumes() {
		if v.Secret != "" || isCSI(v) {
			dropped = append(dropped, at.field("container").field("volumes").item(i))
		}
	}
	if old := o.stored(run.ID); len(dropped) == 0 || old != nil && run.Instances <= old.Instances && spec.Compare(old, run) != spec.Restart {
		return
	}
	for _, at := range dropped {
		at.fail("the Docker engine would start the task without this secret or CSI volume; use container type MESOS")
	}
}
