package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

// NewerValue stands for an enum name that mesos-go lacks. Zero would not do: as a task state it is STARTING.
const NewerValue = 9999

// decodeJSON decodes an event as protobuf would, where mesos-go's own decoder
// fails on the first enum name that it does not know.
func decodeJSON(record []byte) (*scheduler.Event, []string, error) {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, nil, err
	}
	if len(bytes.TrimSpace(record[decoder.InputOffset():])) > 0 {
		return nil, nil, errors.New("something follows the JSON object")
	}
	var t translator
	known, err := json.Marshal(t.value(tree, field{message: eventSchema()}, 0))
	if err = errors.Join(err, t.err); err != nil {
		return nil, nil, err
	}
	event := new(scheduler.Event)
	if err := json.Unmarshal(known, event); err != nil {
		// The decoder's own message quotes the whole event.
		return nil, nil, errors.New("a JSON value has the wrong type for its field")
	}
	if _, err := event.Marshal(); err != nil {
		return nil, nil, err
	}
	slices.Sort(t.newer)
	return event, slices.Compact(t.newer), nil
}

// A translator reduces JSON to the fields and enum names that mesos-go knows.
type translator struct {
	newer []string
	err   error
}

func (t *translator) value(value any, f field, depth int) any {
	if depth > maxNesting {
		t.err = errors.New("messages are nested too deeply")
		return nil
	}
	switch value := value.(type) {
	case string:
		if _, known := f.enum[value]; f.enum != nil && !known {
			t.newer = append(t.newer, value)
			return NewerValue
		}
	case []any:
		for i := range value {
			value[i] = t.value(value[i], f, depth+1)
		}
		return slices.DeleteFunc(value, func(item any) bool { return item == nil })
	case map[string]any:
		t.object(value, f.message, depth)
	}
	return value
}

func (t *translator) object(object map[string]any, s *schema, depth int) {
	if s == nil {
		t.err = errors.New("a JSON object is in the place of a plain value")
		return
	}
	for name, value := range object {
		if f, known := s.byName[name]; known {
			object[name] = t.value(value, f, depth+1)
		} else {
			delete(object, name)
		}
	}
}
