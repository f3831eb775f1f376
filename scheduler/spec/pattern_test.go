package spec

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dlclark/regexp2"
)

// libraryAnswer is what a library makes of the pattern, if it is quick enough.
func libraryAnswer(p *pattern, value string) (matched, known bool) {
	if p.linear != nil {
		return regexp.MustCompile(anchored(p.source)).MatchString(value), true
	}
	re := regexp2.MustCompile(anchored(p.source), regexp2.RE2)
	re.MatchTimeout = time.Second
	matched, err := re.MatchString(value)
	return matched, err == nil
}

func pick(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }

func randomPattern(random *rand.Rand, depth int) (java string) {
	for range 1 + random.IntN(3) {
		switch kind := random.IntN(12); {
		case kind == 0:
			java += pick(random, `^`, `$`, `\b`, `\B`, `\A`, `\Z`, `(?i)`, `(?s)`, `(?m)`, `(?-i)`, `(?<=a)`, `(?<!b|a-)`, `(?<=[ab]{1,2})`, `|`, `|`)
			continue
		case kind < 5 && depth > 0:
			java += pick(random, "(", "(", "(?:", "(?=", "(?!", "(?>", "(?i:", "(?x: ") + randomPattern(random, depth-1) + ")"
		default:
			java += pick(random, "a", "a", "b", "A", "-", ".", ".", "[ab]", "[^a]", `[a-c&&[^b]]`, `[\d-]`, `\w`, `\W`, `\S`, `\x61`, `\u0062`, `\pL`, `\p{Alpha}`, `\n`, `\1`, `\055`)
		}
		if random.IntN(2) == 0 {
			java += pick(random, "*", "+", "?", "{2}", "{0,2}", "{1,}", "{2,3}") + pick(random, "", "", "", "?", "+")
		}
	}
	return java
}

func TestPatternsAgreeWithTheLibraries(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(1, 2)), map[bool]int{}
	for range 4000 {
		java := randomPattern(random, 2)
		p, err := compilePattern(java)
		if err != nil || strings.Contains(java, `\1`) && p.linear == nil && p.backtracking.groups == 0 {
			continue
		}
		for range 8 {
			var value string
			for range random.IntN(6) {
				value += pick(random, "a", "a", "a", "b", "b", "A", "-", "1", "\n", "é")
			}
			answer, _ := p.match(value)
			if want, known := libraryAnswer(p, value); known && (answer == GivenUp || want != (answer == Match)) {
				t.Errorf("%s on %q: answer %d, want a match: %t", java, value, answer, want)
			}
			compared[answer == Match]++
		}
	}
	if compared[true] < 1000 || compared[false] < 1000 {
		t.Errorf("too few comparisons: %v", compared)
	}
}

const hostname = "ip-10-120-33-201.eu-central-1.compute.internal"

func TestNestedRepeatsAreDecided(t *testing.T) {
	for _, row := range []struct {
		java, value string
		want        Answer
	}{
		{`(?!.*gpu)([a-z0-9]+[-.]?)*\.zone1`, hostname, NoMatch},
		{`(?!.*gpu)([a-z0-9]+[-.]?)*\.zone1`, hostname + ".zone1", Match},
		{`(?!.*gpu)([a-z0-9]+[-.]?)*\.zone1`, "gpu.zone1", NoMatch},
		{`(?=a)(a+)+b`, strings.Repeat("a", 200), NoMatch},
		{`(?=a)(a|aa){1,90}b`, strings.Repeat("a", 100), NoMatch},
		{`.*.*.*.*.*.*.*.*.*.*x`, hostname, NoMatch},
	} {
		c, _ := NewConstraint("f", Like, row.java)
		if got, steps := c.Ask(row.value); got != row.want {
			t.Errorf("%s on %s: answer %d after %d steps, want %d", row.java, row.value, got, steps, row.want)
		}
	}
}

// hopeless are patterns that no budget is enough for, each with a value.
var hopeless = [][2]string{
	{`(.*)(.*)(.*)(.*)(.*)(.*)\1\2\3\4\5\6x`, hostname},
	{`(?=.)` + strings.Repeat(`(?:.|.)`, 40) + `x`, hostname},
	{`(?i)` + strings.Repeat(`\pL*\b?`, 40) + `1`, strings.Repeat("é", 40)},
	{`(?=.)((){2000000000}){2000000000}`, hostname},
	{strings.Repeat(`.?`, 30_000) + `x`, hostname},
	{`(?(a)a|b)`, "a"},
}

func TestAHopelessMatchIsGivenUp(t *testing.T) {
	for _, row := range hopeless {
		like, err := NewConstraint("f", Like, row[0])
		if err != nil {
			t.Fatalf("%.40s: %v", row[0], err)
		}
		unlike, _ := NewConstraint("f", Unlike, row[0])
		if answer, steps := like.Ask(row[1]); answer != GivenUp || steps > MaxMatchSteps*3/2 || like.Matches(row[1]) || unlike.Matches(row[1]) {
			t.Errorf("%.40s: answer %d after %d steps", row[0], answer, steps)
		}
	}
}

// BenchmarkMatch shows that a step takes about as long whatever the pattern.
func BenchmarkMatch(b *testing.B) {
	for i, row := range append([][2]string{{`ip-11-.*`, hostname}, {`.*\.internal`, hostname}, {`(?!.*gpu)([a-z0-9]+[-.]?)*\.zone1`, hostname}}, hopeless...) {
		b.Run(fmt.Sprint(i), func(b *testing.B) {
			c, _ := NewConstraint("f", Like, row[0])
			var steps int
			for b.Loop() {
				_, steps = c.Ask(row[1])
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*steps), "ns/step")
		})
	}
}

func FuzzPattern(f *testing.F) {
	for _, c := range javaPatterns {
		f.Add(c.pattern, c.yes)
	}
	f.Fuzz(func(t *testing.T, java, value string) {
		p, err := compilePattern(java)
		if err != nil {
			return
		}
		answer, steps := p.match(value)
		if steps > 4*MaxMatchSteps+len(value) {
			t.Fatalf("%s on %q took %d steps", java, value, steps)
		}
		if p.linear != nil && answer != GivenUp {
			if want, _ := libraryAnswer(p, value); want != (answer == Match) {
				t.Fatalf("%s on %q: answer %d", java, value, answer)
			}
		}
	})
}
