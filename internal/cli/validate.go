package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// maxFaults is how many are reported at once.
const maxFaults = 100

// Files are the arguments of the commands that read definitions.
type Files struct {
	Names []string `arg:"" name:"file" help:"JSON or YAML with an app, a pod, a group or a list of them. - is standard input."`
}

type validateCommand struct {
	Files  `embed:""`
	Format `embed:""`
	// URL has no effect. It lets a script give every command the same flags.
	URL string `name:"url" hidden:""`
}

// verdict is the JSON form of a check of files.
type verdict struct {
	Valid  bool    `json:"valid"`
	Faults []fault `json:"faults"`
}

func (v *validateCommand) Run(t *Terminal) error {
	return v.print(t, func(o *output) error {
		// Files for different clusters may share ids, so each is checked alone.
		var faults faults
		for _, name := range v.Names {
			c := checker{faults: faults}
			if c.file(name, t); len(c.faults) == len(faults) && !faults.full() {
				o.paintf(green, "%s: valid (%s)", c.definitions[0].file, count(len(c.definitions), "definition"))
			}
			faults = c.faults
		}
		if len(faults) > 0 {
			return faults.report(o)
		}
		return o.document(verdict{Valid: true, Faults: []fault{}})
	})
}

// load returns the definitions of all files, or reports their faults.
func (f *Files) load(o *output) ([]definition, error) {
	var c checker
	for _, name := range f.Names {
		c.file(name, o.Terminal)
	}
	if len(c.faults) > 0 {
		return nil, c.faults.report(o)
	}
	return c.definitions, nil
}

// fault is a mistake in a file. Line and Field are unset if it has no one place.
type fault struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (f fault) String() string {
	text := f.File
	if f.Line > 0 {
		text += ":" + strconv.Itoa(f.Line)
	}
	if f.Field != "" {
		text += ": " + f.Field
	}
	return text + ": " + f.Message
}

type faults []fault

func (f faults) full() bool { return len(f) >= maxFaults }

func (f *faults) add(d definition, path, message string) {
	if path == "/" {
		path = ""
	}
	if !f.full() {
		*f = append(*f, fault{d.file, d.line(path), path, message})
	}
}

// report prints the faults, and returns the command's error.
func (f faults) report(o *output) error {
	for _, fault := range f {
		o.notef("%s", fault)
	}
	summary := "found " + count(len(f), "fault")
	if f.full() {
		summary += ", and stopped looking"
	}
	return errors.Join(errors.New(summary), o.document(verdict{Faults: f}))
}

// checker holds files to the rules that need no cluster.
type checker struct {
	definitions []definition
	faults      faults
	size        int
	// defined gives the file of each id.
	defined map[string]string
}

// linePrefix opens the errors of the parsers that know a position.
var linePrefix = regexp.MustCompile(`^(?:yaml: )?line (\d+): `)

func (c *checker) file(name string, t *Terminal) {
	if c.faults.full() || c.size > marathon.MaxBodyBytes {
		return
	}
	text, err := readText(name, t.In)
	if name == "-" {
		name = "<stdin>"
	}
	var found []definition
	if err == nil {
		found, err = splitFile(name, text)
	}
	for _, d := range found {
		if c.size += len(d.body) + 1; c.size > marathon.MaxBodyBytes {
			err = errTooLarge
		}
	}
	if err != nil {
		f := fault{File: name, Message: err.Error()}
		if match := linePrefix.FindStringSubmatch(f.Message); match != nil {
			f.Line, _ = strconv.Atoi(match[1])
			f.Message = f.Message[len(match[0]):]
		}
		c.faults = append(c.faults, f)
		return
	}
	for i := 0; i < len(found) && !c.faults.full(); i++ {
		c.check(found[i])
	}
	c.definitions = append(c.definitions, found...)
}

func (c *checker) check(d definition) {
	ids, warnings, err := parse(d.body)
	for _, w := range warnings {
		c.faults.add(d, w.Path, describeWarning(w))
	}
	if invalid, ok := errors.AsType[*spec.Error](err); ok {
		for _, detail := range invalid.Details {
			c.faults.add(d, detail.Path, strings.Join(detail.Errors, "; "))
		}
	} else if err != nil {
		c.faults.add(d, "", err.Error())
	}
	if c.defined == nil {
		c.defined = map[string]string{}
	}
	for _, id := range ids {
		if file, taken := c.defined[id]; taken {
			c.faults.add(d, "/id", fmt.Sprintf("%s is already defined in %s", id, file))
		}
		c.defined[id] = d.file
	}
}

func describeWarning(w marathon.Warning) string {
	switch {
	case w.Reason != "":
		return "would be ignored: " + w.Reason
	case w.Suggestion != "":
		return fmt.Sprintf("unknown field; did you mean %s?", w.Suggestion)
	default:
		return "unknown field"
	}
}

// parse returns the ids of all that a valid body defines.
func parse(body []byte) (ids []string, warnings []marathon.Warning, err error) {
	header, err := marathon.ReadHeader(body)
	options := marathon.Options{Offline: true}
	switch {
	case err != nil:
		return nil, nil, err
	case header.Kind == marathon.GroupKind:
		var top *marathon.GroupRequest
		if top, warnings, err = marathon.ParseGroup(body, spec.Root, options); err == nil {
			ids = idsBelow(top)
		}
	case header.Kind == marathon.PodKind:
		_, warnings, err = marathon.ParsePod(body, "", options)
	case header.Rollback == 0:
		_, warnings, err = marathon.ParseApp(body, "", nil, options)
	}
	switch {
	case err != nil:
		return nil, warnings, err
	case header.ID == "":
		return nil, warnings, spec.Invalid("/id", "is required")
	default:
		return append(ids, header.ID), warnings, nil
	}
}

func idsBelow(top *marathon.GroupRequest) (ids []string) {
	for group := range top.All() {
		for _, app := range group.Apps {
			ids = append(ids, app.ID)
		}
		for _, sub := range group.Groups {
			ids = append(ids, sub.ID)
		}
	}
	return ids
}

// position opens the path of a fault that the server finds in one element of a list.
var position = regexp.MustCompile(`^\((\d+)\)`)

// blameFiles reports a refusal of definitions by file and line, where it can.
func blameFiles(o *output, definitions []definition, err error) error {
	refused, ok := errors.AsType[*refusal](err)
	if !ok || len(refused.body.Details) == 0 {
		return err
	}
	var found faults
	for _, detail := range refused.body.Details {
		at, path := 0, detail.Path
		if match := position.FindStringSubmatch(path); match != nil {
			at, _ = strconv.Atoi(match[1])
			path = path[len(match[0]):]
		} else if len(definitions) > 1 {
			return err
		}
		if at >= len(definitions) {
			return err
		}
		found.add(definitions[at], path, strings.Join(detail.Errors, "; "))
	}
	return found.report(o)
}
