package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

// variables are the values of --var and --var_file, which are text.
type variables struct {
	values map[string]string
	used   map[string]bool
}

const variableName = `[A-Za-z_][A-Za-z0-9_-]*`

var assignment = regexp.MustCompile(`(?s)^(` + variableName + `)=(.*)$`)

// variables reads the files in order, and then the flags. The last value of a name counts.
func (f *Files) variables(stdin io.Reader) (*variables, faults, error) {
	v := &variables{map[string]string{}, map[string]bool{}}
	for _, name := range f.VarFiles {
		text, err := readText(name, stdin)
		if err == nil {
			err = v.read(name, text)
		}
		if err != nil {
			return nil, faults{faultIn(name, err)}, nil
		}
	}
	for _, flag := range f.Vars {
		match := assignment.FindStringSubmatch(flag)
		if match == nil || !utf8.ValidString(flag) {
			return nil, nil, usagef("--var must look like NAME=VALUE, in UTF-8")
		}
		v.values[match[1]] = match[2]
	}
	return v, nil, nil
}

// read takes NAME=VALUE lines, or one mapping in JSON or YAML.
func (v *variables) read(name string, text []byte) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8")
	}
	for line := range strings.Lines(string(text)) {
		if line = statement(line); assignment.MatchString(line) {
			return v.readLines(string(text))
		} else if line != "" {
			return v.readMapping(name, text)
		}
	}
	return nil
}

// statement is empty for a blank line or a comment.
func statement(line string) string {
	if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
		return ""
	}
	return strings.TrimPrefix(line, "export ")
}

func (v *variables) readLines(text string) error {
	for i, line := range strings.Split(text, "\n") {
		if line = statement(line); line == "" {
			continue
		}
		match := assignment.FindStringSubmatch(line)
		if match == nil || strings.Contains(line, "\r") {
			return fmt.Errorf("line %d: must look like NAME=VALUE", i+1)
		}
		value := match[2]
		switch {
		case len(value) > 1 && strings.ContainsAny(value[:1], `"'`) && strings.HasSuffix(value, value[:1]):
			value = value[1 : len(value)-1]
		case strings.Contains(value, " #") || strings.TrimLeft(value, "\"' \t\u00a0") != value:
			return fmt.Errorf("line %d: it is unclear where the value starts or ends; put all of it in quotes, and a comment on its own line", i+1)
		}
		v.values[match[1]] = value
	}
	return nil
}

var errNotVariables = errors.New("it must hold NAME=VALUE lines, or one mapping of names to values")

func (v *variables) readMapping(name string, text []byte) error {
	if !isJSON(name, text) {
		documents, err := yamlDocuments(text)
		if err != nil {
			return err
		} else if len(documents) != 1 {
			return errNotVariables
		}
		var c converter
		if err := c.value(documents[0], true, 0); err != nil {
			return err
		}
		text = c.out
	} else if _, err := splitJSON(name, text); err != nil {
		return err
	}
	var mapping map[string]json.RawMessage
	if json.Unmarshal(text, &mapping) != nil {
		return errNotVariables
	}
	for name, raw := range mapping {
		if !assignment.MatchString(name+"=") || bytes.ContainsAny(raw[:1], "{[n") {
			return fmt.Errorf("%q must be a name of letters, digits, _ and -, with text or a number as its value", name)
		}
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // a number, true or false stays as it is written
		v.values[name] = value
	}
	return nil
}

// warnUnused names each --var that no file refers to.
func (f *Files) warnUnused(o *output, v *variables) {
	for _, flag := range f.Vars {
		if name, _, _ := strings.Cut(flag, "="); !v.used[name] {
			o.notef("warning: --var %s is not used; a file refers to it as ${var.%s}", name, name)
		}
	}
}
