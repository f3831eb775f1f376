package spec

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	maxPatternBytes = 64 << 10
	// A backtracking match can take exponential time, and matches run inside the
	// scheduler's loop. One match gets matchTimeout. A pattern as a whole gets
	// patternBudget, and matchAllowance more for each value it is tried on.
	matchTimeout   = 100 * time.Millisecond
	patternBudget  = time.Second
	matchAllowance = 100 * time.Microsecond
	maxRemembered  = 1 << 16
)

// pattern is a Java regular expression that must match a whole value. It is
// safe for concurrent use.
type pattern struct {
	source string // translated
	// linear is nil if the pattern does not suit RE2; the fields below then apply.
	linear *regexp.Regexp

	backtracking *regexp2.Regexp
	mu           sync.Mutex
	answers      map[string]bool
	overspent    time.Duration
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
	p, whole := &pattern{source: source}, `\A(?:`+source+`)\z`
	if suitsRE2(whole) {
		re, err := regexp.Compile(whole)
		p.linear = re
		return p, err
	}
	re, err := regexp2.Compile(whole, regexp2.RE2)
	if err != nil {
		return nil, invalid
	}
	re.MatchTimeout = matchTimeout
	p.backtracking, p.answers = re, map[string]bool{}
	return p, nil
}

// suitsRE2 is also false where a short pattern would need a huge program: RE2
// writes out counted repeats and Unicode classes in full.
func suitsRE2(source string) bool {
	if strings.Contains(source, `\p`) || strings.Contains(source, `\P`) {
		return false
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	return err == nil && programSize(tree) <= 256+16*len(source)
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

// match is undecided only for a pattern that takes too long.
func (p *pattern) match(value string) (matched, decided bool) {
	if p.linear != nil {
		return p.linear.MatchString(value), true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if matched, known := p.answers[value]; known || p.overspent > patternBudget {
		return matched, known
	}
	start := time.Now()
	matched, err := p.backtracking.MatchString(value)
	// The cap keeps one pause of the process from using up the budget.
	p.overspent = max(0, p.overspent+min(time.Since(start), 2*matchTimeout)-matchAllowance)
	if err != nil {
		return false, false
	}
	if len(p.answers) >= maxRemembered {
		clear(p.answers)
	}
	p.answers[value] = matched
	return matched, true
}
