package scheduler_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// In scenarios a box is its value, a number is its own size, and the key of new values is k1 until a rotation.
func (w *world) secret(args string) scheduler.SetSecret {
	id, value, _ := strings.Cut(args, " ")
	size, _ := strconv.Atoi(value)
	return scheduler.SetSecret{ID: id, Value: state.SecretValue{Key: cmp.Or(w.journal.SecretKey(), "k1"), Sealed: value, Binary: value == "binary", Size: size}}
}

func openBox(_, box string) ([]byte, error) { return []byte(box), nil }

func init() {
	// keys KEY... says which keys the leader has. A new leader has none.
	commands["keys"] = func(w *world, keys string) { w.step(scheduler.Keyring{Keys: strings.Fields(keys)}) }
	commands["damaged"] = func(w *world, id string) { w.step(scheduler.Keyring{Keys: []string{"k1"}, Damaged: []string{id}}) }
	// secret ID VALUE
	commands["secret"] = func(w *world, args string) { w.command(w.secret(args)) }
	commands["release-secret"] = func(w *world, args string) {
		set := w.secret(args)
		d := scheduler.Deploy{Secret: (*scheduler.SecretChange)(&set), Intent: scheduler.ToApply}
		for run := range w.journal.SecretUsers(set.ID) {
			d.Restart = append(d.Restart, run.ID)
		}
		w.deploy(d)
	}
	commands["delete-secret"] = func(w *world, id string) { w.command(scheduler.DeleteSecret{ID: id}) }
	// variable NAME prints what each task on Mesos has in it.
	commands["variable"] = func(w *world, name string) {
		var lines []string
		for _, task := range w.master.Tasks() {
			for _, v := range task.Info.GetCommand().GetEnvironment().GetVariables() {
				if v.Name == name {
					lines = append(lines, w.names[task.ID]+": "+cmp.Or(v.GetValue(), "a reference to "+v.Secret.GetReference().GetName()))
				}
			}
		}
		slices.Sort(lines)
		w.show("%s", strings.Join(lines, ", "))
	}
	// quota ID RESOURCE AMOUNT, where -1 lifts the limit.
	commands["quota"] = func(w *world, args string) {
		words := strings.Fields(args)
		w.command(scheduler.SetQuota{ID: words[0], Limits: []state.Limit{{Resource: words[1], Amount: spec.Thousandths(float64(w.number(words[2])))}}})
	}
}
