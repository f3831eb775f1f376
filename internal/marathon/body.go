package marathon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const byteOrderMark = "\ufeff"

// InvalidJSON is Marathon's message for a body of the wrong form.
const InvalidJSON = "Invalid JSON"

// object is a JSON object as encoding/json reads it.
type object = map[string]any

// readJSON unmarshals a request body that is within the limits.
func readJSON[T any](body []byte) (T, error) {
	var value T
	body = bytes.TrimPrefix(body, []byte(byteOrderMark))
	if err := checkBody(body); err != nil {
		return value, badRequest(err)
	}
	err := json.Unmarshal(body, &value)
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax):
		line := 1 + bytes.Count(body[:max(0, syntax.Offset-1)], []byte("\n"))
		return value, badRequest(fmt.Errorf("line %d: %w", line, err))
	case err != nil:
		return value, malformed("holds a number out of range, or an object where a list belongs")
	}
	return value, nil
}

func readObject(body []byte) (object, error) {
	value, err := readJSON[any](body)
	if err != nil {
		return nil, err
	}
	obj, ok := value.(object)
	if !ok {
		return nil, malformed("must be an object")
	}
	return obj, nil
}

// checkBody bounds the memory that unmarshalling will take, before it starts.
func checkBody(body []byte) error {
	if len(body) > MaxBodyBytes {
		return fmt.Errorf("the body is larger than %d MiB", MaxBodyBytes>>20)
	}
	if !utf8.Valid(body) {
		return errors.New("the body is not UTF-8")
	}
	switch size := measure(body); {
	case size.depth > maxDepth:
		return fmt.Errorf("the body is nested more than %d deep", maxDepth)
	case size.values > maxValues:
		return fmt.Errorf("the body holds more than %d values", maxValues)
	default:
		return nil
	}
}

// extent is the size of a JSON text.
type extent struct{ depth, values, keys, objects int }

func measure(body []byte) (size extent) {
	depth, quoted := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '{' || c == '[':
			depth++
			size.depth = max(size.depth, depth)
			size.values++
			size.objects += countTrue(c == '{')
		case c == '}' || c == ']':
			depth--
		case c == ',':
			size.values++
		case c == ':':
			size.keys++
		}
	}
	return size
}

func badRequest(err error) *spec.Error {
	return &spec.Error{Status: http.StatusBadRequest, Message: InvalidJSON, Details: []spec.Detail{{Path: "/", Errors: []string{err.Error()}}}}
}

func malformed(text string) *spec.Error {
	err := spec.Invalid("/", "%s", text)
	err.Message = InvalidJSON
	return err
}

// Kind is the kind of definition in a body.
type Kind uint8

// The kinds of definition.
const (
	AppKind Kind = iota
	PodKind
	GroupKind
)

// Header is what a body says before it is parsed in full.
type Header struct {
	// Kind is told from the fields that only a pod or a group has.
	Kind Kind
	// ID is canonical, or empty if the body has none.
	ID string
	// Rollback is the version to return to, if the body holds only that and an id.
	Rollback spec.Version
}

// ReadHeader looks at one JSON object. Errors are *Error.
func ReadHeader(body []byte) (Header, error) {
	obj, err := readObject(body)
	if err != nil {
		return Header{}, err
	}
	var head struct {
		ID      string       `json:"id"`
		Version spec.Version `json:"version"`
	}
	var r findings
	if err := r.decode(object{"id": obj["id"], "version": obj["version"]}, &head, false); err != nil {
		return Header{}, err
	}
	var h Header
	switch {
	case has(obj, "containers"):
		h.Kind = PodKind
	case has(obj, "apps") || has(obj, "groups") || has(obj, "scaleBy") || has(obj, "enforceRole"):
		h.Kind = GroupKind
	}
	if head.ID != "" {
		h.ID = spec.Canonical(spec.Root, head.ID)
	}
	if hasOnly(obj, "version") {
		h.Rollback = head.Version
	}
	return h, nil
}

// SplitList returns the elements of a JSON array. Errors are *Error.
func SplitList(body []byte) ([]json.RawMessage, error) {
	list, err := readJSON[[]json.RawMessage](body)
	switch {
	case err != nil:
		return nil, err
	case list == nil:
		return nil, malformed("must be a list")
	case len(list) > maxItems:
		return nil, malformed(fmt.Sprintf("must hold at most %d items", maxItems))
	}
	return list, nil
}

// has reports whether a field is given. Clients send null for those they leave alone.
func has(obj object, key string) bool { return obj[key] != nil }

// idIn resolves an object's id against a group, before the object is checked.
func idIn(obj object, group string) string {
	id, _ := obj["id"].(string)
	return spec.Canonical(group, id)
}

// objectsIn returns the elements of a list, with nil for any that is no object.
func objectsIn(obj object, key string) []object {
	list, _ := obj[key].([]any)
	objects := make([]object, len(list))
	for i, item := range list {
		objects[i], _ = item.(object)
	}
	return objects
}

// hasOnly reports whether key is given, with at most an id beside it.
func hasOnly(obj object, key string) bool {
	for other, value := range obj {
		if value != nil && other != key && other != "id" {
			return false
		}
	}
	return has(obj, key)
}
