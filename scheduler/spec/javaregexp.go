package spec

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// translateJava rewrites the syntax that Java has and RE2 and regexp2 lack or
// read differently: \Q..\E, \h, POSIX names in \p{..}, nested and intersected
// classes, and possessive quantifiers. It is false if brackets do not balance.
func translateJava(java string) (string, bool) {
	t := translator{rest: java}
	source := t.sequence(0)
	return source, !t.failed && t.rest == ""
}

const maxPatternDepth = 64

type translator struct {
	rest   string
	failed bool
}

func (t *translator) take(prefix string) bool {
	rest, ok := strings.CutPrefix(t.rest, prefix)
	t.rest = rest
	return ok
}

func (t *translator) char() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	c := t.rest[:size]
	t.rest, t.failed = t.rest[size:], t.failed || size == 0
	return c
}

func (t *translator) takeMatch(re *regexp.Regexp) string {
	const longest = 80
	match := re.FindString(t.rest[:min(len(t.rest), longest)])
	t.rest = t.rest[len(match):]
	return match
}

var (
	quantifierPattern = regexp.MustCompile(`^([*+?]|\{[0-9]+(,[0-9]*)?\})`)
	longEscapePattern = regexp.MustCompile(`^([pPx]\{[^}]{1,64}\}|[pP][A-Z]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|k<\w+>)`)
)

// sequence translates up to the parenthesis that closes the current group.
func (t *translator) sequence(depth int) string {
	var out strings.Builder
	t.failed = t.failed || depth > maxPatternDepth
	for t.rest != "" && t.rest[0] != ')' && !t.failed {
		if t.take(`\Q`) {
			// A quantifier binds to the last character only.
			literal, rest, _ := strings.Cut(t.rest, `\E`)
			_, size := utf8.DecodeLastRuneInString(literal)
			out.WriteString(regexp.QuoteMeta(literal[:len(literal)-size]))
			t.rest = rest
			out.WriteString(t.quantified(regexp.QuoteMeta(literal[len(literal)-size:])))
			continue
		}
		out.WriteString(t.quantified(t.atom(depth)))
	}
	return out.String()
}

func (t *translator) quantified(atom string) string {
	if t.rest == "" || !strings.Contains("*+?{", t.rest[:1]) {
		return atom
	}
	quantifier := t.takeMatch(quantifierPattern)
	if quantifier != "" && t.take("+") {
		return "(?>" + atom + quantifier + ")"
	}
	return atom + quantifier
}

func (t *translator) atom(depth int) string {
	switch {
	case t.take("("):
		inner := t.sequence(depth + 1)
		t.failed = !t.take(")") || t.failed
		return "(" + inner + ")"
	case t.take("["):
		return t.class(depth + 1)
	case t.take(`\`):
		return t.escape()
	default:
		return t.char()
	}
}

var javaClasses = map[string]string{
	"h": ` \t\xA0`, "v": `\n\x0B\f\r\x85`,
	"p{Lower}": "a-z", "p{Upper}": "A-Z", "p{Alpha}": "a-zA-Z", "p{Digit}": "0-9", "p{Alnum}": "a-zA-Z0-9",
	"p{XDigit}": "0-9a-fA-F", "p{Blank}": ` \t`, "p{Space}": ` \t-\r`, "p{ASCII}": `\x00-\x7F`,
	"p{Punct}": `!-/:-@\[-\x60{-~`, "p{Graph}": "!-~", "p{Print}": " -~", "p{Cntrl}": `\x00-\x1F\x7F`,
}

// escape translates what follows a backslash. Java's own classes come back in brackets.
func (t *translator) escape() string {
	name := t.takeMatch(longEscapePattern)
	if name == "" {
		name = t.char()
	}
	if members, ok := javaClasses[name]; ok {
		return "[" + members + "]"
	}
	if name != "" {
		if members, ok := javaClasses[strings.ToLower(name[:1])+name[1:]]; ok {
			return "[^" + members + "]"
		}
	}
	return `\` + name
}

// class translates what follows an opening bracket into something that matches one character.
func (t *translator) class(depth int) string {
	t.failed = t.failed || depth > maxPatternDepth
	negated := t.take("^")
	operands := []string{t.union(depth, true)}
	for t.take("&&") {
		operands = append(operands, t.union(depth, false))
	}
	t.failed = !t.take("]") || t.failed
	last := len(operands) - 1
	if negated && last == 0 && strings.HasPrefix(operands[0], "[") && !strings.HasPrefix(operands[0], "[^") {
		return "[^" + operands[0][1:]
	}
	result := operands[last]
	if last > 0 {
		result = "(?:(?=" + strings.Join(operands[:last], ")(?=") + ")" + result + ")"
	}
	if negated {
		result = `(?:(?!` + result + `)[\s\S])`
	}
	return result
}

// union translates the members of a class up to its end or the next &&.
func (t *translator) union(depth int, first bool) string {
	var plain strings.Builder
	var nested []string
	for ; !t.failed && !strings.HasPrefix(t.rest, "&&") && (first || !strings.HasPrefix(t.rest, "]")); first = false {
		switch {
		case t.take("["):
			nested = append(nested, t.class(depth+1))
		case t.take(`\Q`):
			var literal string
			literal, t.rest, _ = strings.Cut(t.rest, `\E`)
			plain.WriteString(strings.ReplaceAll(regexp.QuoteMeta(literal), "-", `\-`))
		case t.take(`\`):
			if member := t.escape(); strings.HasPrefix(member, "[") {
				nested = append(nested, member)
			} else {
				plain.WriteString(member)
			}
		default:
			plain.WriteString(regexp.QuoteMeta(t.char()))
		}
	}
	if plain.Len() > 0 {
		nested = append(nested, "["+plain.String()+"]")
	}
	t.failed = t.failed || len(nested) == 0
	if len(nested) == 1 {
		return nested[0]
	}
	return "(?:" + strings.Join(nested, "|") + ")"
}
