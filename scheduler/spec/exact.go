package spec

import "strconv"

// Exact reports whether Value is the only text that passes the constraint.
func (c Constraint) Exact() bool {
	if c.Operator == Is {
		number, err := strconv.ParseFloat(c.Value, 64)
		return err != nil || FormatScalar(number) == c.Value
	}
	return c.Operator == Cluster && c.Value != ""
}
