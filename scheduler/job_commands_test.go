package scheduler_test

import (
	"maps"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func init() { maps.Copy(commands, jobCommands) }

var jobCommands = map[string]func(w *world, args string){
	// run ID [COMMAND...]
	"run": func(w *world, args string) {
		words := strings.Fields(args)
		w.command(scheduler.StartRun{ID: "/" + words[0], Command: words[1:]})
	},
	// stop-run ID NUMBER
	"stop-run": func(w *world, args string) {
		id, number, _ := strings.Cut(args, " ")
		w.command(scheduler.StopRun{ID: "/" + id, Number: w.number(number)})
	},
	// finish TASK has each of its containers exit with 0, and finish-one only the first.
	"finish": func(w *world, name string) {
		for _, task := range w.instance(name).Tasks {
			if !state.Terminal(task.State) {
				w.must(w.master.ExitTask(task.ID, 0))
			}
		}
	},
	"finish-one": func(w *world, name string) { w.must(w.master.ExitTask(w.instance(name).Tasks[0].ID, 0)) },
	// runs ID prints the history, newest first.
	"runs": func(w *world, id string) {
		for run := range w.journal.JobRuns("/" + id) {
			due := ""
			if run.Due != 0 {
				due = " for " + run.Due.Time().Format(time.DateTime)
			}
			w.show("%d: %s%s, %s, %d tasks", run.Number, run.Cause, due, run.Outcome, len(run.Tasks))
		}
	},
	// until TIME is jump to a time in UTC.
	"until": func(w *world, text string) {
		at, err := time.Parse(time.DateTime, text)
		w.must(err)
		w.now = at
	},
	// put-first APP puts its oldest stored version back, as a rollback through Marathon's API does.
	"put-first": func(w *world, id string) {
		for run := range w.journal.Versions("/" + id) {
			w.deploy(scheduler.Deploy{Put: []*spec.Run{run}})
			return
		}
	},
	// launched TASK prints what Mesos was given.
	"launched": func(w *world, name string) {
		for _, task := range w.master.Tasks() {
			if task.ID != w.instance(name).Tasks[0].ID {
				continue
			}
			w.show("command %q, %d ports, %d volumes", task.Info.Command.GetValue(), len(task.Info.GetDiscovery().GetPorts().GetPorts()), len(task.Info.GetContainer().GetVolumes()))
			for _, v := range task.Info.Command.GetEnvironment().GetVariables() {
				if v.Name == "MARATHON_APP_ID" || !strings.HasPrefix(v.Name, "MARATHON_") && v.Name != "MESOS_TASK_ID" && v.Name != "HOST" {
					w.show("%s=%s", v.Name, v.GetValue()+v.GetSecret().GetReference().GetName())
				}
			}
		}
	},
}

// serviceName calls every one-off of /web "web/one-off".
func serviceName(id string) string {
	if spec.IsOneOff(id) {
		return spec.Owner(id)[1:] + "/one-off"
	}
	return id[1:]
}
