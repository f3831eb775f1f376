package scheduler_test

import (
	"maps"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler"
)

func init() { maps.Copy(commands, volumeCommands) }

var volumeCommands = map[string]func(w *world, args string){
	// omit APP deletes it as a side effect.
	"omit": func(w *world, id string) { w.deploy(scheduler.Deploy{Omit: []string{"/" + id}, Force: true}) },
	// replace-group ID JSON... makes those apps all that the group holds.
	"replace-group": func(w *world, args string) {
		id, apps, _ := strings.Cut(args, " ")
		w.deploy(scheduler.Deploy{RemoveGroups: []string{id}, Put: w.parse(apps)})
	},
	// stakes JSON... prints what putting those would do to volumes.
	"stakes": func(w *world, args string) {
		fates := map[scheduler.Fate]string{
			scheduler.Destroyed: "destroyed", scheduler.Retained: "retained", scheduler.Reclaimed: "reclaimed", scheduler.Unfit: "unfit",
		}
		for _, stake := range w.step(scheduler.Deploy{Put: w.parse(args), DryRun: true}).Stakes {
			w.show("%s: %s", w.name(stake.Instance), fates[stake.Fate])
		}
	},
	// destroy NAME destroys the volumes of the instances whose names start so.
	"destroy": func(w *world, name string) {
		var destroy scheduler.DestroyVolumes
		for i := range w.journal.AllInstances() {
			if strings.HasPrefix(w.name(i), name) {
				destroy.Instances = append(destroy.Instances, i.ID)
			}
		}
		if w.step(destroy).Err != nil {
			w.show("refused")
		}
	},
	"destroy-strays": func(w *world, _ string) {
		for id, stray := range w.core.Outlook().Strays() {
			w.show("%d on %s", len(stray.Volumes), w.agentName(stray.AgentID))
			w.command(scheduler.DestroyVolumes{Instances: []string{id}})
		}
	},
}
