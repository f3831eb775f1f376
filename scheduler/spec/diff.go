package spec

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Change is one field that differs. Old or New is nil where the field is absent.
type Change struct {
	// Path is spelt as in [Detail].
	Path string          `json:"path"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
	// Restarts says that running instances are replaced because of this change.
	Restarts bool `json:"restarts"`
}

// Diff lists the fields that differ, by key, and is empty exactly when Compare
// says Same. A list whose length changed is one change. Either run may be nil.
func Diff(old, next *Run) []Change {
	both := old != nil && next != nil
	if both {
		old, next = aligned(old, next)
	}
	changes := diffValues(nil, "", old.tree(), next.tree())
	if !both || len(changes) == 0 {
		return changes
	}
	restarting := map[string]bool{}
	for _, c := range diffValues(nil, "", old.restartFields(next).tree(), next.restartFields(next).tree()) {
		restarting[c.Path] = true
	}
	for i, c := range changes {
		changes[i].Restarts = restarting[c.Path]
	}
	return changes
}

// tree returns the definition as plain JSON values. It always has labels, so
// that they are compared one by one.
func (r *Run) tree() map[string]any {
	tree := map[string]any{"labels": map[string]any{}}
	if r != nil {
		remarshal(r.At(0, 0, 0).JSON(), &tree)
	}
	return tree
}

func diffValues(changes []Change, path string, old, next any) []Change {
	oldObject, _ := old.(map[string]any)
	nextObject, _ := next.(map[string]any)
	oldList, _ := old.([]any)
	nextList, _ := next.([]any)
	switch {
	case oldObject != nil && nextObject != nil:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldObject)), maps.Keys(nextObject))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			changes = diffValues(changes, path+"/"+key, oldObject[key], nextObject[key])
		}
	case len(oldList) > 0 && len(oldList) == len(nextList):
		for i := range oldList {
			changes = diffValues(changes, path+"("+strconv.Itoa(i)+")", oldList[i], nextList[i])
		}
	case !reflect.DeepEqual(old, next):
		changes = append(changes, Change{Path: path, Old: readable(old), New: readable(next)})
	}
	return changes
}

// readable marshals a value without escaping the <, > and & of shell commands.
func readable(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // value came from json.Unmarshal
	return json.RawMessage(strings.TrimSuffix(text.String(), "\n"))
}
