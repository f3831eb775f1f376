package spec

import (
	"strings"
	"testing"
)

var javaPatterns = []struct {
	pattern, yes, no string
	linear           bool
}{
	{`rack-[1-3]`, "rack-2", "rack-22", true},
	{`a|b`, "b", "ab", true},
	{`a`, "a", "a\n", true},
	{`(?i)RACK\d+?`, "rack12", "rack", true},
	{`\Qa.b\E+`, "a.bb", "a.ba.b", true},
	{`\p{Alpha}+\P{Alpha}\h`, "ab1 ", "abc ", true},
	{`[^\d.]\x{41}`, "xA", ".A", true},
	{`[]a-]+`, "]a-", "b", true},
	{`[a-c[x-z]\p{Digit}]`, "y", "[", true},
	{`[[:alpha:]]`, ":", "b", true},
	{`(?!gpu).*`, "cpu-1", "gpu-1", false},
	{`.*(?<!-old)`, "a-new", "a-old", false},
	{`(\w)\1`, "aa", "ab", false},
	{`(?<n>\w)\k<n>`, "aa", "ab", false},
	{`[a-z&&[^aeiou]]+`, "xyz", "xaz", false},
	{`[^a-c[x-z]]`, "m", "y", false},
	{`a*+b|x*+x`, "aab", "xx", false},
	{`(ab)++\Q.\E`, "abab.", "ababx", false},
	{`\p{Lu}\pL`, "Éé", "éé", false},
	{`(x{30}){30}`, strings.Repeat("x", 900), "x", false},
	{`x{2000}`, strings.Repeat("x", 2000), "x", false},
}

func TestJavaPatterns(t *testing.T) {
	for _, c := range javaPatterns {
		like, err := NewConstraint("f", Like, c.pattern)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		unlike, _ := NewConstraint("f", Unlike, c.pattern)
		if !like.Matches(c.yes) || like.Matches(c.no) || unlike.Matches(c.yes) || !unlike.Matches(c.no) {
			t.Errorf("%s, as %s, must match %q and not %q", c.pattern, like.pattern.source, c.yes, c.no)
		}
		if _, linear := like.RE2(); linear != c.linear {
			t.Errorf("%s: RE2 is %t", c.pattern, linear)
		}
	}
	for _, bad := range []string{`(`, `a)|(b`, `[a`, `a\`, `*`, `[z-a]`, `[a&&]`, strings.Repeat("(", 100) + strings.Repeat(")", 100), strings.Repeat("a", maxPatternBytes+1)} {
		if _, err := NewConstraint("f", Like, bad); err == nil {
			t.Errorf("%.40s was accepted", bad)
		}
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		op           Operator
		value, agent string
		want         bool
	}{
		{Is, "a", "a", true}, {Is, "a", "b", false}, {Is, "10.0", "10", true}, {Is, "1.2501", "1.25", true}, {Is, "100", "1", false},
		{Is, "007", "007", true}, {Cluster, "", "a", true}, {Cluster, "a", "b", false}, {MaxPer, "1", "a", true},
	} {
		constraint, err := NewConstraint("f", c.op, c.value)
		if err != nil || constraint.Matches(c.agent) != c.want {
			t.Errorf("%v on %q: want %t, %v", constraint, c.agent, c.want, err)
		}
	}
}

func TestExact(t *testing.T) {
	for text, want := range map[string]bool{"IS:a": true, "IS:1.5": true, "IS:1.50": false, "CLUSTER:a": true, "CLUSTER:": false, "LIKE:a": false} {
		op, value, _ := strings.Cut(text, ":")
		if c, err := NewConstraint("f", Operator(op), value); err != nil || c.Exact() != want {
			t.Errorf("%s: want %t, %v", text, want, err)
		}
	}
}

func TestCanaryOf(t *testing.T) {
	for _, c := range []struct {
		canary  Canary
		n, want int
	}{{Canary{}, 5, 0}, {Canary{Count: 2}, 5, 2}, {Canary{Count: 9}, 5, 5}, {Canary{Percent: 10}, 5, 1}, {Canary{Percent: 10}, 30, 3}, {Canary{Percent: 10}, 0, 0}} {
		if got := c.canary.Of(c.n); got != c.want {
			t.Errorf("%+v of %d is %d, want %d", c.canary, c.n, got, c.want)
		}
	}
}
