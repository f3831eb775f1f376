package recording

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// maxExplained bounds the waiting apps that are explained after one OFFERS event. Each costs a look at every agent.
const maxExplained = 10

// A Timeline prints moments as text, or as one JSON object a line. Call Flush at the end.
type Timeline struct {
	Filter Filter
	JSON   bool
	// All shows the ticks, heartbeats and reports that changed nothing, and each change to a shard.
	All bool
	out *bufio.Writer
}

// An Entry is one moment of a timeline.
type Entry struct {
	Step   uint64     `json:"step"`
	At     state.Time `json:"at"`
	Offset int64      `json:"offset"`
	Input  string     `json:"input"`
	Lines  []Line     `json:"lines,omitempty"`
}

// NewTimeline returns a timeline that prints everything but idle steps to w, as text.
func NewTimeline(w io.Writer) *Timeline { return &Timeline{out: bufio.NewWriter(w)} }

// Flush writes what is buffered.
func (t *Timeline) Flush() error { return t.out.Flush() }

// Step prints the input of a moment with its decisions and their reasons.
func (t *Timeline) Step(m *Moment) error {
	decided := decisionOf(&m.Frame)
	if !t.All && routine(m.input.Message) && len(decided.calls)+len(decided.changes)+len(m.Frame.Notices) == 0 {
		return nil
	}
	lines := append(describeCue(m.cue), t.consequences(m, decided)...)
	input := lines[0].Text
	if t.Filter != (Filter{}) {
		if !slices.ContainsFunc(lines, t.Filter.matches) && !landmark(m.input.Message) {
			return nil
		}
		lines = append(lines[:1], t.relevant(lines[1:])...)
	}
	return t.entry(Entry{m.Step, m.input.At, m.Offset, input, lines[1:]})
}

func routine(message scheduler.Message) bool {
	switch m := message.(type) {
	case scheduler.Tick:
		return true
	case scheduler.Report:
		return len(m.Verdicts)+len(m.Readiness)+len(m.Opinions) == 0
	case scheduler.Mesos:
		return m.Event.Type == mesosapi.Event_HEARTBEAT
	default:
		return false
	}
}

// landmark is true for what concerns every app: a start, and the beginning and end of a subscription.
func landmark(message scheduler.Message) bool {
	m, ok := message.(scheduler.Mesos)
	return message == nil || message == scheduler.Disconnected{} || ok && m.Event.Type == mesosapi.Event_SUBSCRIBED
}

// relevant keeps the lines that match, any refusal, and the declined offers if what matches was left waiting.
func (t *Timeline) relevant(lines []Line) []Line {
	waiting := slices.ContainsFunc(lines, func(l Line) bool { return l.Kind == WaitLine && t.Filter.matches(l) })
	return slices.DeleteFunc(lines, func(l Line) bool {
		declined := l.Kind == CallLine && l.Reason != ""
		return !t.Filter.matches(l) && l.Kind != RefusalLine && (!waiting || !declined)
	})
}

func (t *Timeline) consequences(m *Moment, decided decision) (lines []Line) {
	if decided.refusal != "" {
		lines = append(lines, refusalLine(decided.refusal))
	}
	folded := 0
	for _, change := range decided.changes {
		if !t.All && bookkeeping(change) {
			folded++
		} else {
			lines = append(lines, describeChange(change))
		}
	}
	if folded > 0 {
		lines = append(lines, linef(ChangeLine, "changes to shards and their tokens: %d", folded))
	}
	d := describerOf(m)
	for _, call := range decided.calls {
		wire, _ := call.Append(nil)
		lines = append(lines, d.call(wire)...)
	}
	for _, notice := range m.Frame.Notices {
		lines = append(lines, describeNotice(notice))
	}
	if len(d.hosts) > 0 {
		lines = append(lines, t.waits(m, maxExplained)...)
	}
	return lines
}

// bookkeeping is true for the records that a change of members writes by the dozen.
func bookkeeping(change state.Change) bool {
	_, shard := change.Record.(*state.Shard)
	token, isToken := change.Record.(*state.Token)
	return shard || isToken && token.RunID == ""
}

func describerOf(m *Moment) (d describer) {
	if event, ok := m.input.Message.(scheduler.Mesos); ok && len(event.Event.Offers) > 0 {
		d = describer{map[string]string{}, map[string]string{}}
		for _, offer := range event.Event.Offers {
			d.hosts[offer.ID] = offer.Agent.Hostname
		}
		for _, refusal := range m.Frame.Refusals {
			d.reasons[refusal.OfferID] = refusal.Why()
		}
	}
	return d
}

func describeNotice(n news.Notice) Line {
	line := linef(NoticeLine, "%s%s%s%s", n.Kind, when(n.Subject != "", " "+n.Subject), when(n.Host != "", " on "+n.Host), when(n.Text != "", ": "+n.Text))
	line.Host, line.Reason = n.Host, string(n.Kind)
	if spec.ValidPath(n.Subject) && n.Subject[0] == '/' {
		return line.of(n.Subject)
	}
	return line.about(n.Subject)
}

// waits says why apps that pass the filter have launches left to make.
func (t *Timeline) waits(m *Moment, limit int) (lines []Line) {
	outlook, view := m.Core.Outlook(), m.Core.View()
	for waiting := range outlook.Queue() {
		if line := (Line{Kind: WaitLine, App: waiting.RunID}); t.Filter.matches(line) {
			line.Text = fmt.Sprintf("%s has %d to launch: %s", line.App, waiting.Count, outlook.Explain(view, line.App, m.input.At).Sentence)
			if lines = append(lines, line); len(lines) == limit {
				break
			}
		}
	}
	return lines
}

// State prints every record at a moment, and what the core is waiting for.
func (t *Timeline) State(m *Moment) error {
	var lines []Line
	for record := range m.Core.View().Records() {
		line := describeChange(state.Change{Record: record})
		line.Record = presentable(record)
		lines = append(lines, line)
	}
	outlook := m.Core.Outlook()
	for task := range outlook.UnknownTasks() {
		lines = append(lines, linef(NoticeLine, "unknown task %s on agent %s", task.TaskID, task.AgentID).about(task.TaskID))
	}
	lines = slices.DeleteFunc(append(lines, t.waits(m, -1)...), func(l Line) bool { return !t.Filter.matches(l) })
	status := outlook.Status
	summary := "state: " + when(!status.Subscribed, "not ") + "subscribed" + when(status.Subscribed && status.SafeMode, ", in safe mode")
	return t.entry(Entry{m.Step, m.input.At, m.Offset, summary, lines})
}

func (t *Timeline) entry(e Entry) error {
	if t.JSON {
		return json.NewEncoder(t.out).Encode(e)
	}
	_, err := fmt.Fprintf(t.out, "#%d %s %s\n", e.Step, e.At, printable(e.Input))
	for _, line := range e.Lines {
		fmt.Fprintf(t.out, "    %s\n", line)
	}
	return err
}

// Difference prints both sides. An error in writing is left for Flush.
func (t *Timeline) Difference(d *Difference) {
	if t.JSON {
		_ = json.NewEncoder(t.out).Encode(map[string]*Difference{"difference": d})
		return
	}
	_ = t.entry(Entry{Step: d.Step, At: d.At, Input: d.Input})
	t.side("recorded", d.Recorded)
	t.side("replayed", d.Replayed)
}

func (t *Timeline) side(name string, side Side) {
	fmt.Fprintf(t.out, "  %s:%s\n", name, when(len(side.Lines) == 0, " nothing in its place"))
	for _, line := range side.Lines {
		fmt.Fprintf(t.out, "    %s\n", line)
	}
	if side.More > 0 {
		fmt.Fprintf(t.out, "    and %d more\n", side.More)
	}
	for _, line := range side.Detail {
		fmt.Fprintf(t.out, "      | %s\n", printable(line))
	}
}

// Summary prints how far a replay came. An error in writing is left for Flush.
func (t *Timeline) Summary(s Summary) {
	switch {
	case t.JSON:
		_ = json.NewEncoder(t.out).Encode(map[string]Summary{"summary": s})
	case s.Capture:
		fmt.Fprintf(t.out, "replayed %d steps with %d calls; a master's stream has no decisions to compare them with\n", s.Steps, s.Calls)
	default:
		fmt.Fprintf(t.out, "replayed %d steps with %d calls; %d decisions match the recording\n", s.Steps, s.Calls, s.Compared)
	}
}
