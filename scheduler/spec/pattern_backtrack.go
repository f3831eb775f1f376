package spec

import (
	"math"
	"slices"
	"unicode"
)

// maxMatchDepth bounds the stack of a match.
const maxMatchDepth = 10_000

// unbounded is the most of a repeat that states none.
const unbounded = math.MaxInt

// A graph is a pattern that needs backtracking, such as one that looks ahead.
type graph struct {
	start         *node // nil if the pattern cannot be matched
	loops, groups int
	refers        bool // it has a back-reference
}

type op uint8

const (
	opNothing op = iota
	opAccept     // ends the graph, or the body of one of the next three
	opAhead
	opBehind
	opAtomic
	opClass
	opRun // a repeated class
	opLoop
	opAgain // ends the body of a loop, which is its own body
	opChoice
	opAssert
	opOpen
	opClose
	opReference
)

type node struct {
	op                         op
	lazy, negated, lines, fold bool
	assertion                  rune
	number                     int // of a loop or a group
	least, most                int
	class                      *class
	next, body                 *node
	branches                   []*node
}

// A walk is one match of a graph. Whatever a failed path has changed in it is put back.
type walk struct {
	text         []rune
	steps, depth int
	// mustEnd is where the body of a look-behind has to end, or -1. ended is where the last body did.
	mustEnd, ended int
	loops          []loop
	visits         int
	// groups is nil unless the graph has back-references.
	groups []capture
}

type capture struct {
	opened int
	text   []rune // nil until the group has matched
}

type loop struct {
	lap
	deadEnds []lap // by position
}

// A lap is one time round a loop. visit tells apart the times that the loop was entered.
type lap struct{ visit, count, began int }

func (g *graph) match(value string) (matched bool, steps int) {
	if g.start == nil {
		return false, MaxMatchSteps + 1
	}
	w := walk{text: []rune(value), steps: 16 + len(value)/4 + g.loops + g.groups, mustEnd: -1, loops: make([]loop, g.loops)}
	if g.refers {
		w.groups = make([]capture, g.groups+1)
	}
	matched = w.from(g.start, 0)
	return matched, w.steps
}

func (w *walk) spent() bool { return w.steps > MaxMatchSteps }

// from reports whether a path leads from the node to an opAccept.
func (w *walk) from(n *node, at int) bool {
	if w.depth++; w.depth > maxMatchDepth {
		w.steps = max(w.steps, MaxMatchSteps+1)
	}
	found := w.follow(n, at)
	w.depth--
	return found
}

func (w *walk) follow(n *node, at int) bool {
	for ; at >= 0 && !w.spent(); n = n.next {
		switch w.steps++; n.op {
		case opNothing:
		case opClass:
			if !w.takes(n.class, at) {
				return false
			}
			at++
		case opAssert:
			if !w.holds(n, at) {
				return false
			}
		case opReference:
			at = w.repeat(n, at)
		case opOpen, opClose:
			if w.groups != nil {
				return w.capture(n, at)
			}
		case opAccept:
			w.ended = at
			return w.mustEnd < 0 || at == w.mustEnd
		case opChoice:
			return slices.ContainsFunc(n.branches, func(branch *node) bool { return !w.spent() && w.from(branch, at) })
		case opRun:
			return w.run(n, at)
		case opLoop:
			w.visits++
			return w.round(n, lap{visit: w.visits, began: at})
		case opAgain:
			return w.again(n.body, at)
		case opAhead, opBehind, opAtomic:
			return w.look(n, at)
		}
	}
	return false
}

func (w *walk) takes(c *class, at int) bool {
	w.steps += c.steps()
	return at < len(w.text) && !w.spent() && c.has(w.text[at])
}

func (w *walk) run(n *node, at int) bool {
	length := 0
	for ; length < n.most; length++ {
		if n.lazy && length >= n.least && w.from(n.next, at+length) {
			return true
		}
		if !w.takes(n.class, at+length) {
			if n.lazy {
				return false
			}
			break
		}
	}
	if n.lazy {
		return w.from(n.next, at+length)
	}
	for ; length >= n.least && !w.spent(); length-- {
		if w.from(n.next, at+length) {
			return true
		}
	}
	return false
}

// again ends a lap. One that took no text would be followed by the same for ever.
func (w *walk) again(n *node, at int) bool {
	done := w.loops[n.number].lap
	if at == done.began && done.count+1 >= n.least {
		return w.from(n.next, at)
	}
	return w.round(n, lap{visit: done.visit, count: done.count + 1, began: at})
}

// round goes round a loop once more, or leaves it. It remembers the positions from which
// both failed, which is what keeps a loop in a loop from taking exponential time.
func (w *walk) round(n *node, next lap) bool {
	l, at, mayLeave := &w.loops[n.number], next.began, next.count >= n.least
	if l.deadEnds != nil {
		if known := l.deadEnds[at]; known.visit == next.visit && (known.count <= next.count || n.most == unbounded) && mayLeave {
			return false
		}
	}
	before := l.lap
	l.lap = next
	w.steps += 2
	if mayLeave && n.lazy && w.from(n.next, at) || next.count < n.most && w.from(n.body, at) || mayLeave && !n.lazy && w.from(n.next, at) {
		return true
	}
	// With back-references, what follows depends on the path and not only on the position.
	if l.lap = before; mayLeave && w.groups == nil && !w.spent() {
		if l.deadEnds == nil {
			l.deadEnds = make([]lap, len(w.text)+1)
			w.steps += len(w.text)
		}
		l.deadEnds[at] = next
	}
	return false
}

// look matches a body that is never backtracked into, and goes on.
func (w *walk) look(n *node, at int) bool {
	groups, mustEnd := slices.Clone(w.groups), w.mustEnd
	w.steps += 4 * len(groups)
	if w.mustEnd = -1; n.op == opBehind {
		w.mustEnd = at
	}
	found := w.from(n.body, at)
	for start := at - 1; n.op == opBehind && !found && start >= 0 && !w.spent(); start-- {
		found = w.from(n.body, start)
	}
	if w.mustEnd = mustEnd; n.op == opAtomic {
		at = w.ended
	}
	if found != n.negated && w.from(n.next, at) {
		return true
	}
	copy(w.groups, groups)
	return false
}

func (w *walk) capture(n *node, at int) bool {
	group := &w.groups[n.number]
	before := *group
	if n.op == opOpen {
		group.opened = at
	} else {
		group.text = w.text[group.opened:at]
	}
	if w.from(n.next, at) {
		return true
	}
	*group = before
	return false
}

// repeat returns the position after a repetition of a group's text, or -1.
func (w *walk) repeat(n *node, at int) int {
	text := w.groups[n.number].text
	end := at + len(text)
	w.steps += len(text)
	same := func(a, b rune) bool { return a == b || n.fold && unicode.ToLower(a) == unicode.ToLower(b) }
	if text == nil || end > len(w.text) || !slices.EqualFunc(text, w.text[at:end], same) {
		return -1
	}
	return end
}

func (w *walk) holds(n *node, at int) bool {
	first, last := at == 0, at == len(w.text)
	switch n.assertion {
	case '^', 'A', 'G':
		return first || n.lines && w.text[at-1] == '\n'
	case '$', 'z':
		return last || n.lines && w.text[at] == '\n'
	case 'Z':
		return last || at == len(w.text)-1 && w.text[at] == '\n'
	}
	w.steps += 4
	boundary := (!first && inWord(w.text[at-1])) != (!last && inWord(w.text[at]))
	return boundary == (n.assertion == 'b')
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
