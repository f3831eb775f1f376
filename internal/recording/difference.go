package recording

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/replay"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// How much of a difference is shown: lines of each side, and lines of detail before and from the first that differs.
const (
	shownLines    = 20
	detailContext = 3
	detailLines   = 8
)

// A Difference is the first step at which the core decides otherwise than it did.
type Difference struct {
	Step     uint64     `json:"step"`
	At       state.Time `json:"at"`
	Offset   int64      `json:"offset"`
	Input    string     `json:"input"`
	Recorded Side       `json:"recorded"`
	Replayed Side       `json:"replayed"`
}

// A Side is one of two decisions, without what both begin and end with.
type Side struct {
	Lines []Line `json:"lines"`
	// More counts the lines that are left out.
	More int `json:"more,omitempty"`
	// Detail is the fields of the first call or record, from just before the first that differs.
	Detail []string `json:"detail,omitempty"`
}

func (d *Difference) Error() string {
	return fmt.Sprintf("the decision at step %d differs from the recorded one", d.Step)
}

// A part is one call, change or refusal of a decision.
type part struct {
	// key is equal for equal parts.
	key      string
	describe func() (lines []Line, detail []string)
}

// compare returns nil if the decisions agree in all that the recording can show.
func compare(m *Moment, replayed decision, stripped, allRecords bool) error {
	stored, err := decodeOutcome(m.Outcome)
	if err != nil {
		return &replay.Error{Offset: m.Offset, Err: fmt.Errorf("the decision at step %d: %w", m.Step, err)}
	}
	if !allRecords {
		stored.changes, replayed.changes = instancesAmong(stored.changes), instancesAmong(replayed.changes)
	}
	calls := make([][]byte, len(replayed.calls))
	for i, call := range replayed.calls {
		if calls[i], err = call.Append(nil); err != nil {
			return fmt.Errorf("step %d: %w", m.Step, err)
		}
	}
	was, is := trimCommon(partsOf(m.Calls, stored, stripped), partsOf(calls, replayed.outcome, stripped))
	if len(was)+len(is) == 0 {
		return nil
	}
	d := &Difference{Step: m.Step, At: m.input.At, Offset: m.Offset, Input: describeCue(m.cue)[0].Text, Recorded: sideOf(was), Replayed: sideOf(is)}
	from := max(0, commonPrefix(d.Recorded.Detail, d.Replayed.Detail, func(a, b string) bool { return a == b })-detailContext)
	for _, side := range []*Side{&d.Recorded, &d.Replayed} {
		side.Detail = side.Detail[from:min(from+detailContext+detailLines, len(side.Detail))]
		if len(was) == 0 || len(is) == 0 {
			side.Detail = nil
		}
	}
	return d
}

func instancesAmong(changes []state.Change) []state.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change state.Change) bool {
		_, is := change.Record.(*state.Instance)
		return !is
	})
}

func partsOf(calls [][]byte, o outcome, stripped bool) (parts []part) {
	if o.refusal != "" {
		parts = append(parts, part{"refusal " + o.refusal, func() ([]Line, []string) { return []Line{refusalLine(o.refusal)}, nil }})
	}
	for _, wire := range calls {
		if stripped {
			if masked, err := maskCall(wire); err == nil {
				wire, _ = masked.Append(nil)
			}
		}
		parts = append(parts, part{"call " + string(wire), func() ([]Line, []string) {
			return describer{}.call(wire), replay.FormatCall(wire)
		}})
	}
	for _, change := range o.changes {
		if stripped {
			// Stripping a text and then cutting it short is not the same as the reverse.
			change.Record = state.Rewriter(func(string) string { return masked }).Record(change.Record)
		}
		entry, _ := state.AppendEntry(nil, change)
		parts = append(parts, part{"change " + string(entry), func() ([]Line, []string) {
			fields, _ := json.MarshalIndent(presentable(change.Record), "", "  ")
			return []Line{describeChange(change)}, strings.Split(string(fields), "\n")
		}})
	}
	return parts
}

func trimCommon(a, b []part) ([]part, []part) {
	n := commonPrefix(a, b, func(x, y part) bool { return x.key == y.key })
	for a, b = a[n:], b[n:]; len(a) > 0 && len(b) > 0 && a[len(a)-1].key == b[len(b)-1].key; {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return a, b
}

func commonPrefix[T any](a, b []T, equal func(T, T) bool) (n int) {
	for n < min(len(a), len(b)) && equal(a[n], b[n]) {
		n++
	}
	return n
}

func sideOf(parts []part) Side {
	side := Side{Lines: []Line{}}
	for i, p := range parts {
		if len(side.Lines) >= shownLines {
			side.More = len(parts) - i
			break
		}
		lines, detail := p.describe()
		if side.Lines = append(side.Lines, lines...); i == 0 {
			side.Detail = detail
		}
	}
	if extra := len(side.Lines) - shownLines; extra > 0 {
		side.Lines, side.More = slices.Clip(side.Lines[:shownLines]), side.More+extra
	}
	return side
}
