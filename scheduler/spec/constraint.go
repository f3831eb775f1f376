package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Operator is the operator of a constraint.
type Operator string

// The constraint operators.
const (
	Unique  Operator = "UNIQUE"
	Cluster Operator = "CLUSTER"
	GroupBy Operator = "GROUP_BY"
	Like    Operator = "LIKE"
	Unlike  Operator = "UNLIKE"
	MaxPer  Operator = "MAX_PER"
	Is      Operator = "IS"
)

// The constraint fields that are not agent attributes.
const (
	HostnameField = "@hostname"
	RegionField   = "@region"
	ZoneField     = "@zone"
)

// MaxConstraints bounds one list of constraints.
const MaxConstraints = 256

// Constraint is a parsed placement rule. Build one with [NewConstraint].
type Constraint struct {
	// Field is HostnameField for both spellings of the hostname.
	Field    string
	Operator Operator
	// Value is as the user wrote it, or empty.
	Value string
	// N is the number given to MAX_PER or GROUP_BY, or 0.
	N int

	scalar  string // for IS, Value as a scalar attribute prints; empty if it is not a number
	pattern *pattern
	key     string
}

var (
	isValuePattern = regexp.MustCompile(`^[a-zA-Z0-9_/.-]+$`)
	scalarPattern  = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
)

// NewConstraint checks and parses a constraint. An empty value is an absent one.
func NewConstraint(field string, op Operator, value string) (Constraint, error) {
	if field == "hostname" {
		field = HostnameField
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s %s %s", len(field), field, op, value))
	c := Constraint{Field: field, Operator: op, Value: value, key: hex.EncodeToString(digest[:16])}
	if field == "" {
		return c, errors.New("missing field name")
	}
	var err error
	switch op {
	case Cluster:
	case Unique:
		if value != "" {
			err = errors.New("UNIQUE takes no value")
		}
	case GroupBy, MaxPer:
		if value != "" || op == MaxPer {
			c.N, err = parseCount(op, value)
		}
	case Is:
		if !isValuePattern.MatchString(value) {
			err = errors.New("IS needs a value made of letters, digits and _/.-")
		}
		if scalarPattern.MatchString(value) {
			number, _ := strconv.ParseFloat(value, 64)
			c.scalar = FormatScalar(number)
		}
	case Like, Unlike:
		c.pattern, err = compilePattern(value)
	default:
		err = fmt.Errorf("operator %q is not one of UNIQUE, CLUSTER, GROUP_BY, LIKE, UNLIKE, MAX_PER, IS", Clip(string(op)))
	}
	return c, err
}

func parseCount(op Operator, value string) (int, error) {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s needs a whole number as its value", op)
	}
	return int(n), nil
}

// FormatScalar prints a scalar attribute as constraints see it: with up to
// three decimals.
func FormatScalar(value float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', 3, 64), "0"), ".")
}

// Matches reports whether an agent whose field has this value passes, as far as
// the value alone decides: UNLIKE passes when the pattern does not match, and
// operators that depend on other instances always pass.
func (c Constraint) Matches(value string) bool {
	switch c.Operator {
	case Is:
		return value == c.Value || c.scalar != "" && value == c.scalar
	case Cluster:
		return c.Value == "" || value == c.Value
	case Like, Unlike:
		answer, _ := c.Ask(value)
		return answer == c.Wants()
	default:
		return true
	}
}

// Key is equal for equal constraints, and has the same small length however long they are.
func (c Constraint) Key() string { return c.key }

// HasPattern reports whether the operator is LIKE or UNLIKE.
func (c Constraint) HasPattern() bool { return c.pattern != nil }

// Ask matches the constraint's pattern. Both results depend on the pattern and the value alone.
func (c Constraint) Ask(value string) (answer Answer, steps int) { return c.pattern.match(value) }

// Wants returns the answer of its pattern with which an agent passes the constraint.
func (c Constraint) Wants() Answer {
	if c.Operator == Like {
		return Match
	}
	return NoMatch
}

// Exact reports whether Value is the only text that passes the constraint.
func (c Constraint) Exact() bool {
	if c.Operator == Is {
		return c.scalar == "" || c.scalar == c.Value
	}
	return c.Operator == Cluster && c.Value != ""
}

// RE2 returns the pattern of a LIKE or UNLIKE in RE2's syntax, without anchors.
// It is false for other operators and for patterns that do not suit RE2.
func (c Constraint) RE2() (string, bool) {
	if c.pattern == nil || c.pattern.linear == nil {
		return "", false
	}
	return c.pattern.source, true
}

// String returns "field:OPERATOR" or "field:OPERATOR:value".
func (c Constraint) String() string {
	text := c.Field + ":" + string(c.Operator)
	if c.Value != "" {
		text += ":" + c.Value
	}
	return text
}

// ParseConstraint parses the form that apps and volumes use.
func ParseConstraint(parts []string) (Constraint, error) {
	switch len(parts) {
	case 2:
		return NewConstraint(parts[0], Operator(parts[1]), "")
	case 3:
		return NewConstraint(parts[0], Operator(parts[1]), parts[2])
	default:
		return Constraint{}, errors.New("a constraint is [field, operator] or [field, operator, value]")
	}
}
