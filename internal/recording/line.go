package recording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// A Line is one fact about a step.
type Line struct {
	Kind LineKind `json:"kind"`
	Text string   `json:"text"`
	// App is an app, pod or group, and Task the id of a task or an instance.
	App   string `json:"app,omitempty"`
	Task  string `json:"task,omitempty"`
	Offer string `json:"offer,omitempty"`
	Host  string `json:"host,omitempty"`
	// Reason is why an offer was declined, or the kind of a notice.
	Reason string `json:"reason,omitempty"`
	// Record is the whole record, in a listing of the state.
	Record any `json:"record,omitempty"`

	// apps are those of a deployment.
	apps []string
}

// LineKind says what a Line tells of.
type LineKind string

// The kinds of line.
const (
	InputLine   LineKind = "input"
	CallLine    LineKind = "call"
	ChangeLine  LineKind = "record"
	RefusalLine LineKind = "refusal"
	NoticeLine  LineKind = "notice"
	WaitLine    LineKind = "wait"
)

var marks = map[LineKind]string{InputLine: "<", CallLine: ">", ChangeLine: "=", RefusalLine: "x", NoticeLine: "!", WaitLine: "?"}

func linef(kind LineKind, format string, args ...any) Line {
	return Line{Kind: kind, Text: fmt.Sprintf(format, args...)}
}

func refusalLine(why string) Line { return linef(RefusalLine, "refused: %s", why) }

func (l Line) String() string { return marks[l.Kind] + " " + printable(l.Text) }

func (l Line) of(app string) Line {
	l.App = app
	return l
}

// about sets the task or instance, and the app if the id shows it.
func (l Line) about(id string) Line {
	l.Task = id
	if task, ok := spec.ParseTaskID(id); ok {
		return l.of(task.RunID())
	}
	if app, ok := spec.ParseInstanceID(id); ok {
		return l.of(app)
	}
	return l
}

// printable keeps text from tasks and users on its line, and out of the terminal's control.
func printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// A Filter chooses lines. Each part that is set must match.
type Filter struct {
	// App is an app, a pod, or a group with all below it.
	App string
	// Task is any part of a task's id. The whole id also matches its instance.
	Task string
}

func (f Filter) matches(l Line) bool {
	within := func(app string) bool { return app != "" && spec.Within(app, spec.Canonical(spec.Root, f.App)) }
	return (f.App == "" || within(l.App) || slices.ContainsFunc(l.apps, within)) &&
		(f.Task == "" || strings.Contains(l.Task, f.Task) || l.Task != "" && strings.HasPrefix(f.Task, l.Task+"."))
}
