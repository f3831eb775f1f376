package spec

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"

	dotnet "github.com/dlclark/regexp2/syntax"
)

const maxPatternBytes = 64 << 10

// MaxMatchSteps is where a match is given up. Matches run inside the core, so their
// cost is counted and never timed. A step takes some ten nanoseconds.
const MaxMatchSteps = 500_000

// Answer is what a pattern makes of a value. Recordings hold these numbers.
type Answer = byte

// The answers. An agent fails both LIKE and UNLIKE if the match was given up.
const (
	NoMatch Answer = iota
	Match
	GivenUp
)

// pattern is a Java regular expression that must match a whole value. It never changes.
type pattern struct {
	source string // translated
	// linear is set if the pattern suits RE2, and otherwise backtracking.
	linear       *syntax.Prog
	backtracking *graph
}

func compilePattern(java string) (*pattern, error) {
	if java == "" || len(java) > maxPatternBytes {
		return nil, fmt.Errorf("LIKE and UNLIKE need a regular expression of up to %d KiB", maxPatternBytes>>10)
	}
	invalid := errors.New("the value is not a valid regular expression")
	source, ok := translateJava(java)
	if !ok {
		return nil, invalid
	}
	p := &pattern{source: source, linear: linearProgram(anchored(source))}
	if p.linear == nil {
		if _, err := dotnet.Parse(anchored(source), dotnet.RE2); err != nil {
			return nil, invalid
		}
		p.backtracking = parseGraph(source)
	}
	return p, nil
}

func anchored(source string) string { return `\A(?:` + source + `)\z` }

// linearProgram is nil also where a short pattern would need a huge program: RE2
// writes out counted repeats and Unicode classes in full.
func linearProgram(source string) *syntax.Prog {
	if strings.Contains(source, `\p`) || strings.Contains(source, `\P`) {
		return nil
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil || programSize(tree) > 256+16*len(source) {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil
	}
	return program
}

func programSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

func (p *pattern) match(value string) (answer Answer, steps int) {
	var matched bool
	if p.linear != nil {
		matched, steps = matchLinear(p.linear, value)
	} else {
		matched, steps = p.backtracking.match(value)
	}
	switch {
	case steps > MaxMatchSteps:
		return GivenUp, steps
	case matched:
		return Match, steps
	}
	return NoMatch, steps
}
