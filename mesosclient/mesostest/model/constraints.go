package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"google.golang.org/protobuf/encoding/protowire"
)

// constraints admit an agent that passes every test of one group. Without a
// group they admit all.
type constraints [][]func(*agent) bool

func (c constraints) admit(a *agent) bool {
	for _, group := range c {
		if !slices.ContainsFunc(group, func(test func(*agent) bool) bool { return !test(a) }) {
			return true
		}
	}
	return len(c) == 0
}

// parseConstraints reads an OfferConstraints message.
func parseConstraints(wire message, roles []string) (map[string]constraints, error) {
	byRole := map[string]constraints{}
	for _, entry := range wire.all(1) {
		role := string(entry.field(1))
		if !slices.Contains(roles, role) {
			return nil, fmt.Errorf("Offer constraints specify `role_constraints` for a role '%s'not contained in the set of roles", role)
		}
		groups, err := parseGroups(entry.field(2).all(1))
		if err != nil {
			return nil, fmt.Errorf("Offer constraints are not valid: A role %s has %w", role, err)
		}
		byRole[role] = groups
	}
	return byRole, nil
}

func parseGroups(groups []message) (constraints, error) {
	if len(groups) == 0 {
		return nil, errors.New("no groups")
	}
	out := make(constraints, len(groups))
	for i, group := range groups {
		for _, constraint := range group.all(1) {
			test, err := parseConstraint(constraint.field(1), constraint.field(2))
			if err != nil {
				return nil, fmt.Errorf("an invalid 'AttributeConstraint': %w", err)
			}
			out[i] = append(out[i], test)
		}
		if len(out[i]) == 0 {
			return nil, errors.New("an empty group")
		}
	}
	return out, nil
}

// The fields of AttributeConstraint.Predicate.
const (
	exists protowire.Number = iota + 1
	notExists
	textEquals
	textNotEquals
	textMatches
	textNotMatches
)

func parseConstraint(selector, predicate message) (func(*agent) bool, error) {
	pseudo, _ := protowire.ConsumeVarint(slices.Concat(selector.ofType(1, protowire.VarintType)...))
	name := string(selector.field(2))
	kind, _, _ := protowire.ConsumeTag(predicate)
	if (pseudo == 0) == (name == "") || kind < exists || kind > textNotMatches {
		return nil, errors.New("exactly one selector and one predicate must be set")
	}
	operand := string(predicate.field(kind).field(1))
	matches := func(text string) bool { return text == operand }
	if kind >= textMatches {
		pattern, err := regexp.Compile("^(?:" + operand + ")$")
		if err != nil {
			return nil, fmt.Errorf("Failed to construct regex from pattern '%s': %w", operand, err)
		}
		matches = pattern.MatchString
	}
	negated := kind%2 == 0
	return func(a *agent) bool {
		text, isText, found := a.attribute(pseudo, name)
		switch {
		case !found:
			return negated
		case kind <= notExists:
			return !negated
		}
		return !isText || matches(text) != negated
	}, nil
}

func (a *agent) attribute(pseudo uint64, name string) (text string, isText, found bool) {
	const hostname, region, zone = 1, 2, 3
	switch pseudo {
	case hostname:
		return a.cfg.Hostname, true, true
	case region:
		return a.cfg.Region, true, a.domain != nil
	case zone:
		return a.cfg.Zone, true, a.domain != nil
	}
	for _, attribute := range a.attributes {
		if attribute.Name == name {
			return attribute.Text.GetValue(), attribute.Type == mesos.TEXT, true
		}
	}
	return "", false, false
}
