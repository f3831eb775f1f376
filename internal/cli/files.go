package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// definition is one app, pod or group in a file.
type definition struct {
	file string
	// body is JSON.
	body []byte
	// line finds a field of it, or returns 0.
	line func(path string) int
}

var errTooLarge = fmt.Errorf("one request takes at most %d MiB of definitions", spec.MaxBodyBytes>>20)

// readText reads a file, or standard input for "-", as UTF-8.
func readText(name string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, withoutPath(err)
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), spec.MaxBodyBytes+1))
	if len(text) > spec.MaxBodyBytes {
		return nil, errTooLarge
	}
	return text, withoutPath(err)
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// splitFile returns the definitions in a series of documents, each of which may be a list.
func splitFile(name string, text []byte) (found []definition, err error) {
	extension, start := strings.ToLower(filepath.Ext(name)), bytes.TrimSpace(text)
	if extension != ".yaml" && extension != ".yml" && (bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))) {
		found, err = splitJSON(name, text)
	} else {
		found, err = splitYAML(name, text)
	}
	if err == nil && len(found) == 0 {
		err = errors.New("it holds no definition")
	}
	return found, err
}

func splitYAML(name string, text []byte) (found []definition, _ error) {
	documents, err := yamlDocuments(text)
	if err != nil {
		return nil, err
	}
	var c converter
	for _, document := range documents {
		for _, item := range itemsOf(document) {
			body, err := c.convert(item)
			if err != nil {
				return nil, err
			}
			found = append(found, definition{name, body, func(path string) int { return lineOf(item, path) }})
		}
	}
	return found, nil
}

func itemsOf(document *yaml.Node) []*yaml.Node {
	if document.Kind == yaml.SequenceNode {
		return document.Content
	}
	return []*yaml.Node{document}
}

func splitJSON(name string, text []byte) (found []definition, _ error) {
	lineAt := func(offset int64) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var document json.RawMessage
		before := decoder.InputOffset()
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			// Unlike the decoder's offsets, Unmarshal's count every byte.
			syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text[before:], &document))
			return nil, fmt.Errorf("line %d: %w", lineAt(max(0, before+syntax.Offset-1)), syntax)
		}
		items, err := []json.RawMessage{document}, error(nil)
		if document[0] == '[' {
			if items, err = spec.SplitList(document); err != nil {
				return nil, err
			}
		}
		// encoding/json keeps no positions, but JSON is YAML too, a few escapes aside.
		start, nodes := decoder.InputOffset()-int64(len(document)), sync.OnceValue(func() []*yaml.Node {
			if documents, _ := yamlDocuments(document); len(documents) == 1 {
				return itemsOf(documents[0])
			}
			return nil
		})
		for i, item := range items {
			found = append(found, definition{name, item, func(path string) int {
				if len(nodes()) != len(items) {
					return 0
				}
				return lineAt(start) - 1 + lineOf(nodes()[i], path)
			}})
		}
	}
}

// joinDefinitions returns the body for plan and apply.
func joinDefinitions(definitions []definition) []byte {
	body := []byte{'['}
	for _, d := range definitions {
		body = append(append(body, d.body...), ',')
	}
	body[len(body)-1] = ']'
	return body
}
