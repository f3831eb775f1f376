package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// noBreakSpaces look like spaces, and come with text that was copied from a web page or a word processor.
const noBreakSpaces = "\u00a0\u2007\u202f"

const (
	tabCause     = "a tab is used as indentation, and YAML takes only spaces"
	noBreakCause = "the line has a no-break space, which looks like a space and is none"
	quoteCause   = "a variable needs quotes around it in JSON, and inside YAML's brackets and braces"
)

var plainSpaces = strings.NewReplacer("\t", "  ", "\u00a0", " ", "\u2007", " ", "\u202f", " ")

// invisibleCause names what may be wrong with a line of YAML and cannot be seen, or returns "".
func invisibleCause(line string) string {
	switch indentation := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]; {
	case strings.Contains(indentation, "\t"):
		return tabCause
	case strings.ContainsAny(line, noBreakSpaces):
		return noBreakCause
	default:
		return ""
	}
}

// explainYAML adds such a cause to a parser's error, with the line that has it. The parser
// often blames a line before it. One far away is blamed only if spaces make the error go.
func explainYAML(text []byte, err error) error {
	reported, message := splitLine(err)
	lines := strings.Split(string(text), "\n")
	suspect := func(line string) bool { return invisibleCause(line) != "" }
	from := min(max(0, reported-2), len(lines))
	at := from + slices.IndexFunc(lines[from:], suspect)
	if at < from {
		at = slices.IndexFunc(lines, suspect)
	}
	if at < 0 {
		return err
	}
	if _, remains := parseYAML([]byte(plainSpaces.Replace(string(text)))); remains != nil && (at < from || at > reported) {
		return err
	}
	return fmt.Errorf("line %d: %s (%s)", at+1, invisibleCause(lines[at]), strings.TrimPrefix(message, "yaml: "))
}

// splitLine parts an error's line, or 0, from the rest of it.
func splitLine(err error) (line int, message string) {
	message = err.Error()
	if match := linePrefix.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	return line, message
}

// addCauses completes the faults of a file whose lines have a no-break space. With one
// after a colon, YAML reads the next line as text, and the fault is the line before's.
func addCauses(found faults, text []byte) {
	if len(found) == 0 {
		return
	}
	lines := strings.Split(string(text), "\n")
	for i, f := range found {
		for at := f.Line; at > 0 && at <= min(f.Line+1, len(lines)) && !strings.Contains(found[i].Message, noBreakCause); at++ {
			if strings.ContainsAny(lines[at-1], noBreakSpaces) && (at == f.Line || strings.HasSuffix(strings.TrimSpace(lines[f.Line-1]), ":")) {
				found[i].Line, found[i].Message = at, f.Message+"; "+noBreakCause
			}
		}
	}
}

// bareReference is a variable without quotes where JSON, or YAML in its style, expects a value.
var bareReference = regexp.MustCompile(`(":|\[|,|\{[^}]*:)\s*\$\{var\.`)

// atReference reports whether a parser's error is at or just before one.
func atReference(text []byte, err error) bool {
	line, _ := splitLine(err)
	lines := strings.Split(string(text), "\n")
	return slices.ContainsFunc(lines[min(max(0, line-1), len(lines)):min(line+1, len(lines))], bareReference.MatchString)
}
