package spec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A class is a set of characters.
type class struct {
	ranges        [][2]rune
	tables        []table
	negated, fold bool
}

type table struct {
	*unicode.RangeTable
	negated bool
}

func (c *class) has(r rune) bool {
	found := c.lists(r)
	if c.fold {
		for other := unicode.SimpleFold(r); !found && other != r; other = unicode.SimpleFold(other) {
			found = c.lists(other)
		}
	}
	return found != c.negated
}

func (c *class) lists(r rune) bool {
	return slices.ContainsFunc(c.ranges, func(span [2]rune) bool { return span[0] <= r && r <= span[1] }) ||
		slices.ContainsFunc(c.tables, func(t table) bool { return unicode.Is(t.RangeTable, r) != t.negated })
}

// steps is the cost of one call of has.
func (c *class) steps() int {
	steps := 1 + len(c.ranges)/8 + 2*len(c.tables)
	if c.fold {
		steps *= 3
	}
	return steps
}

// asciiTable takes the first and the last character of each range.
func asciiTable(bounds string) *unicode.RangeTable {
	var t unicode.RangeTable
	for i := 0; i < len(bounds); i += 2 {
		t.R16 = append(t.R16, unicode.Range16{Lo: uint16(bounds[i]), Hi: uint16(bounds[i+1]), Stride: 1})
	}
	return &t
}

var (
	shorthands = map[rune]*unicode.RangeTable{'d': asciiTable("09"), 'w': asciiTable("09AZ__az"), 's': asciiTable("\t\n\f\r  ")}
	controls   = map[rune]rune{'a': '\a', 'b': '\b', 'e': '\x1b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
)

// bracketed reads what follows an opening bracket. Translation has left no class inside another.
func (p *graphParser) bracketed(c *class) {
	c.negated = p.take("^")
	for !p.take("]") && !p.failed {
		low, single := p.element(c)
		if !single {
			continue
		}
		high := low
		if !strings.HasPrefix(p.rest, "-]") && p.take("-") {
			high, _ = p.element(c)
		}
		c.ranges = append(c.ranges, [2]rune{low, high})
	}
}

// element reads one character, or else a named set of them, which it adds to the class.
func (p *graphParser) element(c *class) (r rune, single bool) {
	if !p.take(`\`) {
		return p.rune(), true
	}
	switch r = p.rune(); r {
	case 'd', 'w', 's', 'D', 'W', 'S':
		c.tables = append(c.tables, table{shorthands[unicode.ToLower(r)], unicode.IsUpper(r)})
		return 0, false
	case 'p', 'P':
		name := p.argument(1)
		named := cmp.Or(unicode.Categories[name], unicode.Scripts[name], unicode.Properties[name])
		c.tables, p.failed = append(c.tables, table{named, r == 'P'}), p.failed || named == nil
		return 0, false
	case 'x':
		return p.code(p.argument(2), 16), true
	case 'u':
		return p.code(p.argument(4), 16), true
	case '0', '1', '2', '3', '4', '5', '6', '7':
		return p.code(string(r)+p.takeMatch(octalPattern), 8), true
	case 'c':
		return unicode.ToUpper(p.rune()) ^ '@', true
	}
	return cmp.Or(controls[r], r), true
}

// argument reads what is in braces, or else so many characters.
func (p *graphParser) argument(length int) (text string) {
	if p.take("{") {
		return p.until("}")
	}
	for range length {
		text += p.char()
	}
	return text
}

func (p *graphParser) code(digits string, base int) rune {
	n, err := strconv.ParseInt(digits, base, 32)
	p.failed = p.failed || err != nil
	return rune(n)
}
