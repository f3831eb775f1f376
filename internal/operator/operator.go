// Package operator runs the offer operators that a program adds to Ekiden. It lets
// them do only what a recording can hold, and keeps their faults from the scheduler.
package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Convert names the stage that comes before all operators.
const Convert = "convert"

// Operator is ekiden.Operator, which explains the fields.
type Operator struct {
	Name       string
	Mark       func(*offers.Offer)
	Attributes []string
	Refresh    func(context.Context) (changed bool, err error)
}

// Check refuses operators that cannot run together.
func Check(operators []Operator) error {
	taken := []string{Convert}
	for _, builtIn := range scheduler.Operators(scheduler.Config{Maintenance: true, GPUs: true}) {
		taken = append(taken, builtIn.Name)
	}
	for _, o := range operators {
		if err := offers.CheckName(o.Name); err != nil {
			return fmt.Errorf("the operator's name %w", err)
		}
		if slices.Contains(taken, o.Name) {
			return fmt.Errorf("operator %q: another operator has that name", o.Name)
		}
		if o.Mark == nil {
			return fmt.Errorf("operator %q: it has no Mark function", o.Name)
		}
		for _, name := range o.Attributes {
			if err := offers.CheckName(name); err != nil {
				return fmt.Errorf("operator %q: the attribute %w", o.Name, err)
			}
			if strings.HasPrefix(name, "@") || "@"+name == spec.HostnameField {
				return fmt.Errorf("operator %q: a constraint on %q does not look at attributes; choose another name", o.Name, name)
			}
		}
		taken = append(taken, o.Name)
	}
	return nil
}

// Attributes returns the names of all that the operators may set, sorted.
func Attributes(operators []Operator) (names []string) {
	for _, o := range operators {
		names = append(names, o.Attributes...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
