package spec

import (
	"regexp/syntax"
	"unicode/utf8"
)

// matchLinear follows all paths through an anchored program at once. Package
// regexp would do the same, but cannot say how much work that was, nor stop.
func matchLinear(program *syntax.Prog, value string) (matched bool, steps int) {
	// reachedAt holds, for each instruction, the last position that reached it, plus 1.
	var room [3][64]uint32
	reachedAt, open, next := room[0][:], append(room[1][:0], uint32(program.Start)), room[2][:0]
	if len(program.Inst) > len(reachedAt) {
		reachedAt = make([]uint32, len(program.Inst))
	}
	steps = 4 + len(program.Inst)/8
	for at, before := 0, rune(-1); len(open) > 0 && steps <= MaxMatchSteps; {
		r, size := rune(-1), 0
		if at < len(value) {
			r, size = utf8.DecodeRuneInString(value[at:])
		}
		for len(open) > 0 {
			pc := open[len(open)-1]
			if open = open[:len(open)-1]; reachedAt[pc] == uint32(at)+1 {
				continue
			}
			reachedAt[pc] = uint32(at) + 1
			steps++
			switch inst := &program.Inst[pc]; inst.Op {
			case syntax.InstMatch:
				return true, steps
			case syntax.InstFail:
			case syntax.InstAlt, syntax.InstAltMatch:
				open = append(open, inst.Out, inst.Arg)
			case syntax.InstCapture, syntax.InstNop:
				open = append(open, inst.Out)
			case syntax.InstEmptyWidth:
				if syntax.EmptyOp(inst.Arg)&^syntax.EmptyOpContext(before, r) == 0 {
					open = append(open, inst.Out)
				}
			default:
				if size > 0 && inst.MatchRune(r) {
					next = append(next, inst.Out)
				}
			}
		}
		at, before, open, next = at+size, r, next, open
	}
	return false, steps
}
