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
	Names    []string `arg:"" name:"file" help:"JSON or YAML with an app, a pod, a group or a list of them, or a directory of such files. - is standard input."`
	Vars     []string `name:"var" sep:"none" placeholder:"NAME=VALUE" help:"The value of a variable that the files refer to. May be repeated."`
	VarFiles []string `name:"var_file" sep:"none" placeholder:"FILE" help:"Variables as NAME=VALUE lines, YAML or JSON. May be repeated."`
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
	// Warnings do not make the files invalid.
	Warnings []fault `json:"warnings,omitempty"`
}

func (v *validateCommand) Run(t *Terminal) error {
	return v.print(t, func(o *output) error {
		c, names, err := v.checker(o)
		if err != nil {
			return err
		}
		for _, name := range names {
			// Files for different clusters may share ids, so each is checked alone.
			c.definitions, c.defined, c.size = nil, nil, 0
			known := len(c.faults)
			if c.file(name, t); len(c.faults) == known && !c.faults.full() {
				o.paintf(green, "%s: valid (%s)", c.definitions[0].file, count(len(c.definitions), "definition"))
			}
		}
		if len(c.faults) > 0 {
			return c.faults.report(o)
		}
		v.warnUnused(o, c.variables)
		warnings := missingDependencies(c.contents)
		for _, warning := range warnings {
			o.notef("warning: %s", warning)
		}
		return o.document(verdict{Valid: true, Faults: []fault{}, Warnings: warnings})
	})
}

// checker returns one that has the variables, and the files to give it.
func (f *Files) checker(o *output) (*checker, []string, error) {
	variables, found, err := f.variables(o.In)
	if err != nil {
		return nil, nil, err
	} else if len(found) > 0 {
		return nil, nil, found.report(o)
	}
	names, found := f.files()
	return &checker{variables: variables, faults: found, options: marathon.Options{Offline: true}}, names, nil
}

// load returns the definitions of all files, or reports their faults.
func (f *Files) load(o *output) ([]definition, error) {
	c, names, err := f.checker(o)
	if err != nil {
		return nil, err
	}
	c.options.AnySize = true // the server knows whether a large one is stored already
	for _, name := range names {
		c.file(name, o.Terminal)
	}
	if len(c.faults) > 0 {
		return nil, c.faults.report(o)
	}
	f.warnUnused(o, c.variables)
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

// faultIn is for an error that keeps a whole file from being read.
func faultIn(file string, err error) fault {
	line, message := splitLine(err)
	return fault{File: file, Line: line, Message: message}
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
	variables *variables
	options   marathon.Options

	definitions []definition
	contents    []contents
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
	known := len(c.faults)
	if err == nil {
		err = c.text(name, text)
	}
	if err != nil {
		c.faults = append(c.faults, faultIn(name, err))
	}
	addCauses(c.faults[known:], text)
}

func (c *checker) text(name string, text []byte) error {
	found, err := splitFile(name, text)
	if err != nil {
		return err
	}
	known := len(c.faults)
	for i, d := range found {
		found[i].body = c.variables.substitute(d.body, func(path, message string) { c.faults.add(d, path, message) })
		if c.size += len(found[i].body) + 1; c.size > marathon.MaxBodyBytes {
			return errTooLarge
		}
	}
	if len(c.faults) > known {
		return nil // whatever else is wrong may follow from these
	}
	for i := 0; i < len(found) && !c.faults.full(); i++ {
		c.check(found[i])
	}
	c.definitions = append(c.definitions, found...)
	return nil
}

func (c *checker) check(d definition) {
	parsed, warnings, err := parse(d, c.options)
	c.contents = append(c.contents, parsed)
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
	for _, id := range parsed.ids {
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
