package marathon

import "github.com/ekiden-mesos/ekiden/scheduler/spec"

// checkDockerEngine refuses what Mesos's Docker containerizer drops without a word.
func (o Options) checkDockerEngine(at *site, run *spec.Run) {
	if !run.DockerEngine() {
		return
	}
	for i, v := range run.App.Volumes() {
		if isCSI(v) && !o.launchesNothing(run) {
			at.field("container").field("volumes").item(i).fail("the Docker engine would start the task without this CSI volume; use container type MESOS")
		}
	}
}

// launchesNothing lets what is stored be changed in harmless ways, such as scaling it down, although it could not be created.
func (o Options) launchesNothing(run *spec.Run) bool {
	old := o.stored(run.ID)
	return old != nil && run.Instances <= old.Instances && spec.Compare(old, run) != spec.Restart
}
