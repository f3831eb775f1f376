package spec

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	octalPattern     = regexp.MustCompile(`^[0-7]{1,2}`)
	flagsPattern     = regexp.MustCompile(`^[a-zA-Z+-]*[:)]`)
	groupNamePattern = regexp.MustCompile(`^P?[<'][\pL\pN_]+[>']`)
)

// graphParser reads a translated pattern that is known to be valid.
type graphParser struct {
	translator
	graph
	flags flags
	// names has each group's number, by that number and by its name.
	names      map[string]int
	references map[*node]string
}

type flags struct{ fold, lines, dotAll, spaced bool }

// A fragment is a part of a graph. What follows it is set in last.next.
type fragment struct{ first, last *node }

func single(n *node) fragment { return fragment{n, n} }

// parseGraph returns a graph that gives every match up if the source has syntax
// that Java lacks, such as a conditional. A stored definition may hold that.
func parseGraph(source string) *graph {
	p := graphParser{translator: translator{rest: source}, names: map[string]int{}, references: map[*node]string{}}
	whole := p.alternatives()
	whole.last.next = &node{op: opAssert, assertion: 'z', next: &node{op: opAccept}}
	for n, name := range p.references {
		n.number = p.names[name]
		p.failed = p.failed || n.number == 0
	}
	if p.failed || p.rest != "" {
		return &graph{}
	}
	return &graph{start: whole.first, loops: p.loops, groups: p.groups, refers: len(p.references) > 0}
}

func (p *graphParser) rune() rune {
	r, _ := utf8.DecodeRuneInString(p.char())
	return r
}

func (p *graphParser) until(end string) (text string) {
	text, p.rest, _ = strings.Cut(p.rest, end)
	return text
}

func (p *graphParser) skipComments() {
	for {
		if p.flags.spaced {
			p.rest = strings.TrimLeft(p.rest, " \t\n\v\f\r")
		}
		switch {
		case p.flags.spaced && p.take("#"):
			p.until("\n")
		case p.take("(?#"):
			p.until(")")
		default:
			return
		}
	}
}

// alternatives reads up to the parenthesis that closes the current group.
func (p *graphParser) alternatives() fragment {
	branch := p.concatenation()
	if !strings.HasPrefix(p.rest, "|") {
		return branch
	}
	choice, join := &node{op: opChoice}, &node{}
	for ; ; branch = p.concatenation() {
		choice.branches, branch.last.next = append(choice.branches, branch.first), join
		if !p.take("|") {
			return fragment{choice, join}
		}
	}
}

func (p *graphParser) concatenation() fragment {
	var head node
	last := &head
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' && !p.failed; p.skipComments() {
		f := p.repeated(p.term())
		last.next, last = f.first, f.last
	}
	if head.next == nil {
		return single(&node{})
	}
	return fragment{head.next, last}
}

func (p *graphParser) repeated(body fragment) fragment {
	p.skipComments()
	if p.rest == "" || !strings.Contains("*+?{", p.rest[:1]) {
		return body
	}
	n := &node{most: unbounded}
	switch quantifier := p.takeMatch(quantifierPattern); quantifier {
	case "":
		return body
	case "*":
	case "+":
		n.least = 1
	case "?":
		n.most = 1
	default:
		least, most, ranged := strings.Cut(strings.Trim(quantifier, "{}"), ",")
		if n.least = int(p.code(least, 10)); !ranged || most != "" {
			n.most = int(p.code(cmp.Or(most, least), 10))
		}
	}
	p.skipComments()
	if n.lazy = p.take("?"); body.first == body.last && body.first.op == opClass {
		n.op, n.class = opRun, body.first.class
		return single(n)
	}
	n.op, n.body, n.number = opLoop, body.first, p.loops
	body.last.next = &node{op: opAgain, body: n}
	p.loops++
	return single(n)
}

func (p *graphParser) term() fragment {
	c := &class{fold: p.flags.fold}
	escaped := func(letters string) bool {
		return len(p.rest) > 1 && p.rest[0] == '\\' && strings.Contains(letters, p.rest[1:2])
	}
	switch {
	case p.take("("):
		return p.group()
	case p.rest[0] == '^' || p.rest[0] == '$':
		return single(&node{op: opAssert, assertion: p.rune(), lines: p.flags.lines})
	case escaped("AGZzBb") && p.take(`\`):
		return single(&node{op: opAssert, assertion: p.rune()})
	case p.take(`\k<`):
		return p.reference(p.until(">"))
	case escaped("123456789") && p.take(`\`):
		number := p.char()
		for p.rest != "" && p.names[number+p.rest[:1]] != 0 {
			number += p.char()
		}
		return p.reference(number)
	case p.take("["):
		p.bracketed(c)
	case p.take("."):
		if c.negated, c.fold = true, false; !p.flags.dotAll {
			c.ranges = [][2]rune{{'\n', '\n'}}
		}
	default:
		if r, single := p.element(c); single {
			c.ranges = [][2]rune{{r, r}}
		}
	}
	return single(&node{op: opClass, class: c})
}

func (p *graphParser) reference(name string) fragment {
	n := &node{op: opReference, fold: p.flags.fold}
	p.references[n] = name
	return single(n)
}

var lookarounds = []struct {
	opening string
	node
}{
	{"?=", node{op: opAhead}}, {"?!", node{op: opAhead, negated: true}},
	{"?<=", node{op: opBehind}}, {"?<!", node{op: opBehind, negated: true}}, {"?>", node{op: opAtomic}},
}

// group reads what follows an opening parenthesis.
func (p *graphParser) group() fragment {
	outer := p.flags
	inside := func() fragment {
		f := p.alternatives()
		p.flags, p.failed = outer, !p.take(")") || p.failed
		return f
	}
	for _, kind := range lookarounds {
		if p.take(kind.opening) {
			n, body := kind.node, inside()
			n.body, body.last.next = body.first, &node{op: opAccept}
			return single(&n)
		}
	}
	var name string
	if p.take("?") {
		if letters := p.takeMatch(flagsPattern); letters != "" {
			if p.flags.set(letters); strings.HasSuffix(letters, ")") {
				return single(&node{})
			}
			return inside()
		}
		name = strings.Trim(strings.TrimPrefix(p.takeMatch(groupNamePattern), "P"), "<'>")
		p.failed = p.failed || name == ""
	}
	p.groups++
	number := p.groups
	p.names[name], p.names[strconv.Itoa(number)] = number, number
	body := inside()
	body.last.next = &node{op: opClose, number: number}
	return fragment{&node{op: opOpen, number: number, next: body.first}, body.last.next}
}

func (f *flags) set(letters string) {
	on := true
	for _, letter := range strings.ToLower(letters) {
		switch letter {
		case '-', '+':
			on = letter == '+'
		case 'i':
			f.fold = on
		case 'm':
			f.lines = on
		case 's':
			f.dotAll = on
		case 'x':
			f.spaced = on
		}
	}
}
