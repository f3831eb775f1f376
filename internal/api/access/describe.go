package access

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// describe notes what a Deploy changes. It names fields, and gives no value but a count.
func (p passage) describe(c *scheduler.Deploy) {
	if c.Secret != nil {
		p.r.Note(c.Secret.ID, "set the secret")
	}
	kept := make(map[string]bool, len(c.Put)+len(c.PutGroups))
	for _, run := range c.Put {
		kept[run.ID] = true
		if what := difference(p.view.Run(run.ID), run); what != "" {
			p.r.Note(run.ID, what)
		}
	}
	for _, group := range c.PutGroups {
		kept[group.ID] = true
		if old := p.view.Group(group.ID); old == nil {
			p.r.Note(group.ID, "create the group")
		} else if !sameSettings(old, &group) {
			p.r.Note(group.ID, "change the group's settings")
		}
	}
	for _, id := range c.Restart {
		p.r.Note(id, "restart")
	}
	gone := slices.Concat(c.Remove, c.Omit)
	for _, id := range c.RemoveGroups {
		if !kept[id] {
			p.r.Note(id, "delete the group")
		}
		for run := range p.view.Runs(id) {
			gone = append(gone, run.ID)
		}
	}
	for _, id := range gone {
		if !kept[id] {
			p.r.Note(id, "delete")
		}
	}
}

// difference is empty if there is none. old may be nil.
func difference(old, next *spec.Run) string {
	if old == nil || (old.App == nil) != (next.App == nil) {
		return "create"
	}
	same := next.KeepServicePorts(old).Scaled(old.Instances).At(old.Version, old.ConfigVersion, old.ScaledVersion)
	fields := changedFields(old.App, same.App)
	if old.Pod != nil {
		fields = changedFields(old.Pod, same.Pod)
	}
	var parts []string
	if fields != nil {
		parts = append(parts, "change "+strings.Join(fields, ", "))
	}
	if old.Instances != next.Instances {
		parts = append(parts, fmt.Sprintf("scale from %d to %d", old.Instances, next.Instances))
	}
	return strings.Join(parts, "; ")
}

// changedFields looks only at the top level, and so costs far less than spec.Diff for the many apps that a file leaves alone.
func changedFields[T spec.App | spec.Pod](old, next *T) (names []string) {
	if old == nil {
		return nil
	}
	a, b := reflect.ValueOf(old).Elem(), reflect.ValueOf(next).Elem()
	for i := range a.NumField() {
		if x, y := a.Field(i), b.Field(i); !reflect.DeepEqual(x.Interface(), y.Interface()) && !bytes.Equal(asJSON(x), asJSON(y)) {
			name, _, _ := strings.Cut(a.Type().Field(i).Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// asJSON is empty for an empty list or map, whether or not that is nil.
func asJSON(field reflect.Value) []byte {
	if kind := field.Kind(); (kind == reflect.Slice || kind == reflect.Map) && field.Len() == 0 {
		return nil
	}
	text, _ := json.Marshal(field.Interface()) // a definition always has a form
	return text
}
