package scheduler_test

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// world is one core, its journal, a model master and the members' probers.
//
// It prints a task as app#index/vN, where N counts the app's configurations.
type world struct {
	t      testing.TB
	out    strings.Builder
	skew   time.Duration // of the core's clock
	now    time.Time
	config scheduler.Config

	core    *scheduler.Core
	intake  func(state.Time, *mesosapi.Event) scheduler.Input
	journal *state.State
	backup  *state.State
	master  *model.Master
	stream  string
	rival   string // its stream
	stallAt string
	stalled []mesosclient.Call
	// Unless the master has a policy, a rejection fails the test.
	policy     *model.Policy
	rejections []scheduler.Rejected
	agents     []string // ids; agent n is printed as aN

	mute        []string // members that send no reports
	probers     []*prober
	behaviours  map[string]model.Behaviour // by a text in the command
	failing     map[string]bool            // task ids
	configs     map[string]map[spec.Version]int
	names       map[string]string // by task id
	instanceIDs []string          // in the order in which they were first listed
	capacity    map[string]*capacity
	deployment  string // the latest
	quiet       bool
}

// capacity is the range that the master has seen of one app.
type capacity struct {
	leastHealthy, mostAlive int
}

func newWorld(t testing.TB) *world {
	w := &world{
		t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), config: scheduler.DefaultConfig(), journal: state.New(),
		probers:    []*prober{{address: "m1"}},
		behaviours: map[string]model.Behaviour{}, failing: map[string]bool{},
		configs: map[string]map[spec.Version]int{}, names: map[string]string{}, capacity: map[string]*capacity{},
	}
	w.config.Member, w.config.Role, w.config.User = "m1", "web", "root"
	w.config.Defaults = spec.Defaults{} // Marathon's timing, until a scenario says safe-defaults
	w.master = model.New(model.Config{Start: w.now, Behave: func(task *mesos.TaskInfo) model.Behaviour {
		return w.behaviours[task.GetCommand().GetValue()]
	}})
	w.lead()
	return w
}

func (w *world) printf(format string, args ...any) {
	if !w.quiet {
		fmt.Fprintf(&w.out, format+"\n", args...)
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v\nafter:\n%s", err, w.out.String())
	}
}

// lead starts a new term from nothing but the journal.
func (w *world) lead() {
	w.elect()
	w.sendMembers()
	w.subscribe()
}

func (w *world) elect() {
	w.config.Term++
	w.config.Seed++
	var err error
	w.core, err = scheduler.New(w.config, w.journal.Fork())
	w.must(err)
}

func (w *world) subscribe() {
	w.intake, w.stream = scheduler.Intake(w.config), ""
	w.rejections = nil
	w.stream = w.call(w.step(scheduler.Subscribing{}).Subscribe).Stream
}

func (w *world) sendMembers() {
	var addresses []string
	for _, p := range w.probers {
		addresses = append(addresses, p.address)
	}
	w.step(scheduler.Members{Addresses: addresses})
}

func (w *world) step(message scheduler.Message) *scheduler.Reply {
	return w.commit(w.core.Step(scheduler.Input{At: state.TimeOf(w.now.Add(w.skew)), Message: message}))
}

func (w *world) commit(frame scheduler.Frame) *scheduler.Reply {
	w.must(frame.Fatal)
	if len(frame.Changes) > 0 {
		entry, err := state.AppendEntry(nil, frame.Changes...)
		w.must(err)
		w.narrate(frame)
		w.must(w.journal.ApplyEntry(entry))
	}
	for _, n := range frame.Notices {
		if !n.Kind.Routine() {
			w.printf("notice %s: %s", n.Kind, w.humanise(strings.Join(strings.Fields(n.Host+" "+n.Text), " ")))
		}
	}
	for _, call := range frame.Calls {
		if len(w.stalled) > 0 || call.Message.Type.String() == w.stallAt {
			w.stalled = append(w.stalled, call)
		} else if w.stream != "" {
			w.call(call)
		}
	}
	return frame.Reply
}

func (w *world) call(call mesosclient.Call) model.Reply {
	if id := w.journal.Framework().ID; id != "" {
		message := *call.Message
		message.FrameworkID = &mesos.FrameworkID{Value: id}
		call.Message = &message
	}
	call, err := scheduler.Unseal(call, openBox)
	w.must(err)
	body, err := call.Append(nil)
	w.must(err)
	request, err := model.DecodeRequest(body)
	w.must(err)
	request.Stream = w.stream
	reply := w.master.Handle(request)
	if reply.Status >= http.StatusMultipleChoices && w.policy != nil {
		w.rejections = append(w.rejections, scheduler.Rejection(call, &mesosclient.StatusError{Code: reply.Status, Body: reply.Body}))
	} else if reply.Status >= http.StatusMultipleChoices {
		w.t.Fatalf("%s: %d %s\nafter:\n%s", call.Message.Type, reply.Status, reply.Body, w.out.String())
	}
	return reply
}

// narrate prints the decisions among a frame's changes, before the journal has them.
func (w *world) narrate(frame scheduler.Frame) {
	said := map[string]bool{}
	say := func(format string, args ...any) {
		if line := fmt.Sprintf(format, args...); !said[line] {
			said[line] = true
			w.printf("%s", line)
		}
	}
	for _, change := range frame.Changes {
		switch record := change.Record.(type) {
		case *state.Instance:
			old := cmp.Or(w.journal.Instance(record.ID), &state.Instance{})
			if record.Incarnation != old.Incarnation {
				say("launch %s on %s", w.name(record), w.agentName(record.AgentID))
			}
			if record.Kill != nil && old.Kill == nil {
				say("kill %s on %s (%s)", w.name(record), w.agentName(record.AgentID), record.Kill.Reason)
			}
		case *state.JobRun:
			if record.Ended != 0 && !change.Remove {
				say("%s: %s", record.ID[1:], w.humanise(record.Sentence()))
			}
		case *state.Deployment:
			if record.Outcome != state.InProgress && !change.Remove {
				say("%s", w.humanise(strings.TrimSuffix(fmt.Sprintf("deployment %s: %s", record.Outcome, record.Reason), ": ")))
			}
		}
	}
}

func (w *world) name(i *state.Instance) string {
	if w.configs[i.RunID] == nil {
		w.configs[i.RunID] = map[spec.Version]int{}
	}
	configs := w.configs[i.RunID]
	configs[i.Config] = cmp.Or(configs[i.Config], len(configs)+1)
	name := fmt.Sprintf("%s#%d/v%d", serviceName(i.RunID), i.Index, configs[i.Config])
	for _, task := range i.Tasks {
		w.names[task.ID] = name
	}
	return name
}

func (w *world) agentName(id string) string {
	for n, known := range w.agents {
		if known == id {
			return fmt.Sprint("a", n+1)
		}
	}
	return id
}

// humanise replaces task ids and hostnames.
func (w *world) humanise(text string) string {
	for id, name := range w.names {
		text = strings.ReplaceAll(text, id, name)
	}
	if id := w.journal.Framework().ID; id != "" {
		text = strings.ReplaceAll(text, id, "F")
	}
	words := strings.Split(text, " ")
	for _, agent := range w.master.Agents() {
		for i, word := range words {
			if strings.TrimSuffix(word, ":") == agent.Hostname {
				words[i] = w.agentName(agent.ID) + word[len(agent.Hostname):]
			}
		}
	}
	return strings.Join(words, " ")
}

// deliver passes events to the core until the master has nothing more to say.
func (w *world) deliver() {
	for {
		w.deliverRejections()
		w.master.Advance(w.now)
		w.measure()
		outputs := w.master.Outputs(nil)
		if len(outputs) == 0 {
			return
		}
		for _, output := range outputs {
			switch {
			case output.Stream != w.stream:
			case output.Event.GetError() != nil && !w.core.Outlook().Status.Subscribed:
				w.refused(output.Event.Error.Message)
			case output.Event == nil:
				w.stream = ""
				w.step(scheduler.Disconnected{})
			default:
				w.commit(w.core.Step(w.intake(state.TimeOf(w.now.Add(w.skew)), output.Event)))
			}
		}
	}
}

func (w *world) measure() {
	for runID, c := range w.capacity {
		healthy, alive := 0, 0
		for _, task := range w.master.Tasks() {
			if ref, _ := spec.ParseTaskID(task.ID); ref.RunID() == runID {
				alive++
				checked := task.Info.HealthCheck != nil
				if task.State == mesos.TASK_RUNNING && !w.failsProbes(task) && (!checked || task.Healthy != nil && *task.Healthy) {
					healthy++
				}
			}
		}
		c.leastHealthy, c.mostAlive = min(c.leastHealthy, healthy), max(c.mostAlive, alive)
	}
}

func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.deliver()
		w.now = w.now.Add(scheduler.TickInterval)
		w.deliver()
		w.step(scheduler.Tick{})
		for _, p := range w.probers {
			p.round(w)
		}
	}
	w.deliver()
}

// settle gives each command two seconds to take effect.
func (w *world) settle() { w.pass(2 * time.Second) }

// checkJournal holds that the changes alone rebuild the core's state, and that a core can be restored from them.
func (w *world) checkJournal() {
	var stored, held bytes.Buffer
	w.must(w.journal.WriteSnapshot(&stored))
	w.must(w.core.View().WriteSnapshot(&held))
	if !bytes.Equal(stored.Bytes(), held.Bytes()) {
		w.t.Fatalf("the journal differs from the core's state after:\n%s", w.out.String())
	}
	loaded, err := state.ReadSnapshot(&stored)
	w.must(err)
	memory := w.core.Memory()
	restored, err := scheduler.Restore(w.config, loaded, memory)
	w.must(err)
	if !bytes.Equal(memory, restored.Memory()) {
		w.t.Fatalf("restored memory:\n%s\nwant:\n%s", restored.Memory(), memory)
	}
}
