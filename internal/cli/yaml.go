package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

const (
	maxYAMLDepth = 128
	// maxYAMLSteps bounds merges of merges, which can take long and yield nothing.
	maxYAMLSteps = 10_000_000
)

// textFields hold nothing but text, so `PYTHON: 3.10` and `ekiden.canary: 1` are taken as written.
var textFields = []string{"args", "argv", "cmd", "constraints", "env", "environment", "labels", "parameters", "shell"}

// leadingZero marks numbers that are octal to some readers of YAML and decimal to others.
var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]`)

// yamlDocuments returns the top node of each document that is not empty.
func yamlDocuments(text []byte) ([]*yaml.Node, error) {
	documents, err := parseYAML(text)
	if err != nil {
		return nil, explainYAML(text, err)
	}
	return documents, nil
}

func parseYAML(text []byte) (documents []*yaml.Node, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if top := document.Content[0]; top.ShortTag() != "!!null" {
			documents = append(documents, top)
		}
	}
}

// converter writes YAML nodes as JSON. Decoding them into Go values instead would
// rewrite dates and numbers, and put no limit on what aliases expand to.
type converter struct {
	out   []byte
	steps int
}

func faultAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", n.Line, fmt.Sprintf(format, args...))
}

// convert returns a part of c.out, so the limit on size covers a whole file.
func (c *converter) convert(n *yaml.Node) ([]byte, error) {
	start := len(c.out)
	err := c.value(n, false, 0)
	return c.out[start:], err
}

func (c *converter) step(n *yaml.Node, depth int) error {
	if c.steps++; depth > maxYAMLDepth {
		return faultAt(n, "nested more than %d deep, or an alias contains itself", maxYAMLDepth)
	} else if c.steps > maxYAMLSteps || len(c.out) > marathon.MaxBodyBytes {
		return faultAt(n, "the file expands to more than %d MiB", marathon.MaxBodyBytes>>20)
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (c *converter) value(n *yaml.Node, text bool, depth int) error {
	if err := c.step(n, depth); err != nil {
		return err
	}
	switch n = resolve(n); n.Kind {
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		defer c.close('}')
		return c.fields(n, map[string]bool{}, text, depth)
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		defer c.close(']')
		for _, item := range n.Content {
			if err := c.value(item, text, depth+1); err != nil {
				return err
			}
			c.out = append(c.out, ',')
		}
		return nil
	default:
		return c.scalar(n, text)
	}
}

func (c *converter) close(bracket byte) {
	c.out = append(bytes.TrimSuffix(c.out, []byte(",")), bracket)
}

// fields writes those that are not yet written, and then the ones that << brings in.
func (c *converter) fields(n *yaml.Node, written map[string]bool, text bool, depth int) error {
	var merged []*yaml.Node
	own := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), pair[1]
		switch err := c.step(key, depth); {
		case err != nil:
			return err
		case key.Kind != yaml.ScalarNode:
			return faultAt(key, "a key must be text; a value that starts with a brace needs quotes")
		case key.Style == 0 && strings.Trim(key.Value, noBreakSpaces) != key.Value:
			return faultAt(key, "%s", noBreakCause)
		case key.ShortTag() == "!!merge" && resolve(value).Kind == yaml.SequenceNode:
			merged = append(merged, resolve(value).Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case own[key.Value]:
			return faultAt(key, "%q is given twice", key.Value)
		case !written[key.Value]:
			written[key.Value] = true
			c.out = append(appendJSON(c.out, key.Value), ':')
			if err := c.value(value, text || slices.Contains(textFields, key.Value), depth+1); err != nil {
				return err
			}
			c.out = append(c.out, ',')
		}
		own[key.Value] = true
	}
	for _, source := range merged {
		if resolve(source).Kind != yaml.MappingNode {
			return faultAt(source, "<< takes a mapping, or a list of them")
		}
		if err := c.step(source, depth); err != nil {
			return err
		}
		if err := c.fields(resolve(source), written, text, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) scalar(n *yaml.Node, text bool) error {
	tag := n.ShortTag()
	switch typed := tag == "!!int" || tag == "!!float" || tag == "!!bool"; {
	case tag == "!!null":
		c.out = append(c.out, "null"...)
	case tag == "!!str" || tag == "!!timestamp" || typed && text:
		c.out = appendJSON(c.out, n.Value)
	case !typed:
		return faultAt(n, "the tag %q is not supported; a value that starts with ! needs quotes", tag)
	case leadingZero.MatchString(n.Value):
		return faultAt(n, "a number with a leading zero is ambiguous; drop the zero, or put text in quotes")
	default:
		var value any
		err := n.Decode(&value)
		encoded, unfit := json.Marshal(value)
		if err != nil || unfit != nil {
			return faultAt(n, "the value has no form in JSON")
		}
		c.out = append(c.out, encoded...)
	}
	return nil
}

func appendJSON(out []byte, text string) []byte {
	encoded, _ := json.Marshal(text) // a string always has a form
	return append(out, encoded...)
}

// lineOf returns the line of the field at a path such as /apps(2)/cpus, or of the nearest one around it.
func lineOf(n *yaml.Node, path string) int {
	line, longest := n.Line, 0
	var inner *yaml.Node
	consider := func(step string, at, value *yaml.Node) {
		// A label's name may hold slashes, so the longest name that fits is taken.
		if len(step) > longest && len(step) <= len(path) && path[:len(step)] == step &&
			(len(step) == len(path) || path[len(step)] == '/' || path[len(step)] == '(') {
			line, longest, inner = at.Line, len(step), value
		}
	}
	n = resolve(n)
	for i, child := range n.Content {
		if n.Kind == yaml.SequenceNode {
			consider("("+strconv.Itoa(i)+")", child, child)
		} else if i%2 == 0 {
			consider("/"+child.Value, child, n.Content[i+1])
		}
	}
	if inner == nil || longest == len(path) {
		return line
	}
	return lineOf(inner, path[longest:])
}
