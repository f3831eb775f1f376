package spec

import "regexp"

type pattern struct {
	source string
	linear *regexp.Regexp
}

func compilePattern(source string) (*pattern, error) {
	re, err := regexp.Compile(`^(?:` + source + `)$`)
	return &pattern{source: source, linear: re}, err
}

func (p *pattern) match(s string) (matched, decided bool) { return p.linear.MatchString(s), true }
