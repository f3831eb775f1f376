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

	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// definition is one app, pod or group in a file.
type definition struct {
	file string
	// body is JSON.
	body []byte
	// line finds a field of it, or returns 0.
	line func(path string) int
}

// maxDefinitions is the longest list that the server takes.
const maxDefinitions = 100_000

var (
	errTooLarge = fmt.Errorf("one request takes at most %d MiB of definitions", marathon.MaxBodyBytes>>20)
	errTooMany  = fmt.Errorf("one request takes at most %d definitions", maxDefinitions)
)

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
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), marathon.MaxBodyBytes+1))
	if len(text) > marathon.MaxBodyBytes {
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
	if isJSON(name, text) {
		found, err = splitJSON(name, text)
	} else {
		found, err = splitYAML(name, text)
	}
	switch {
	case err != nil && atReference(text, err):
		return nil, fmt.Errorf("%w; %s", err, quoteCause)
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, errors.New("it holds no definition")
	case len(found) > maxDefinitions:
		return nil, errTooMany
	default:
		return found, nil
	}
}

func isJSON(name string, text []byte) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json":
		return true
	case ".yaml", ".yml":
		return false
	default:
		text = bytes.TrimSpace(text)
		return len(text) > 0 && (text[0] == '{' || text[0] == '[')
	}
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
	for decoder := json.NewDecoder(bytes.NewReader(text)); len(found) <= maxDefinitions; {
		var document json.RawMessage
		before := decoder.InputOffset()
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			// Unlike the decoder's offsets, Unmarshal's count every byte.
			if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text[before:], &document)); ok {
				err = fmt.Errorf("line %d: %w", lineAt(max(0, before+syntax.Offset-1)), syntax)
			}
			return nil, err
		}
		start := decoder.InputOffset() - int64(len(document))
		items, err := jsonItems(name, document, func() int { return lineAt(start) })
		if err != nil {
			return nil, err
		}
		found = append(found, items...)
	}
	return found, nil
}

// jsonItems returns the elements of a list, or else the document itself.
func jsonItems(name string, document json.RawMessage, firstLine func() int) (found []definition, err error) {
	items := []json.RawMessage{document}
	if document[0] == '[' {
		items, err = marathon.SplitList(document)
	}
	// encoding/json keeps no positions, but JSON is YAML too, a few escapes aside.
	nodes := sync.OnceValue(func() []*yaml.Node {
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
			return firstLine() - 1 + lineOf(nodes()[i], path)
		}})
	}
	return found, err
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

// ReadDefinitions reads a file as apply does, and returns its apps, pods and groups as a JSON list.
func ReadDefinitions(name string, stdin io.Reader) ([]byte, error) {
	text, err := readText(name, stdin)
	if err != nil {
		return nil, err
	}
	found, err := splitFile(name, text)
	if err != nil {
		return nil, err
	}
	return joinDefinitions(found), nil
}
