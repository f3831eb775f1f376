package launch

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Offer constraints are newer than mesos-go.
const (
	callSubscribe       field = 3
	callUpdateFramework field = 19
	offerConstraints    field = 3 // of both
	constraintsByRole   field = 1
	roleGroups          field = 1
	groupConstraints    field = 1
	constraintSelector  field = 1
	constraintPredicate field = 2
	selectorPseudo      field = 1
	selectorAttribute   field = 2

	predicateExists     field = 1
	predicateEquals     field = 3
	predicateMatches    field = 5
	predicateNotMatches field = 6
	predicateText       field = 1
)

var pseudoAttributes = map[string]int{spec.HostnameField: 1, spec.RegionField: 2, spec.ZoneField: 3}

// OfferConstraints returns the Extra bytes that make the master offer only agents on which
// one of the waiting runs may go, for a SUBSCRIBE or an UPDATE_FRAMEWORK call. They are nil
// if nothing can be ruled out, and depend only on the set of constraints, not on its order.
// Constraints on the unknown attributes, whose values the master does not have, are left out.
//
// The master refuses constraints for a role that the framework lacks. Leave out the runs
// of a role that has reservations to release, or their agents may never be offered.
func OfferConstraints(call scheduler.Call_Type, waiting []*spec.Run, unknown ...string) []byte {
	groups := map[string]map[string]bool{}
	for _, run := range waiting {
		if groups[run.Role] == nil {
			groups[run.Role] = map[string]bool{}
		}
		groups[run.Role][string(constraintGroup(run.Constraints, unknown))] = true
	}
	var roles writer
	for _, role := range sortedKeys(groups) {
		if !groups[role][""] { // a run that can go anywhere needs every offer
			roles.roleConstraints(role, sortedKeys(groups[role]))
		}
	}
	if roles.buf == nil {
		return nil
	}
	var w writer
	parent := callUpdateFramework
	if call == scheduler.Call_SUBSCRIBE {
		parent = callSubscribe
	}
	start := w.open(parent)
	w.text(offerConstraints, string(roles.buf))
	w.close(start)
	return w.buf
}

func (w *writer) roleConstraints(role string, groups []string) {
	defer w.close(w.open(constraintsByRole))
	w.text(pairKey, role)
	defer w.close(w.open(pairValue))
	for _, group := range groups {
		w.text(roleGroups, group)
	}
}

// constraintGroup never rules out an agent that the constraints admit. Where the
// master cannot judge a constraint, it is asked only for agents that have the field.
func constraintGroup(constraints []spec.Constraint, unknown []string) []byte {
	var w writer
	for _, c := range constraints {
		pattern, portable := portablePattern(c)
		switch {
		case slices.Contains(unknown, c.Field):
		case c.Operator == spec.Unlike && portable:
			w.constraint(c.Field, predicateNotMatches, pattern)
		case c.Operator == spec.Unlike:
		case c.Operator == spec.Like && portable:
			w.constraint(c.Field, predicateMatches, pattern)
		case c.Exact():
			w.constraint(c.Field, predicateEquals, c.Value)
		default:
			w.constraint(c.Field, predicateExists, "")
		}
	}
	return w.buf
}

func (w *writer) constraint(name string, predicate field, text string) {
	defer w.close(w.open(groupConstraints))
	selector := w.open(constraintSelector)
	if pseudo, ok := pseudoAttributes[name]; ok {
		w.number(selectorPseudo, pseudo)
	} else {
		w.text(selectorAttribute, name)
	}
	w.close(selector)
	defer w.close(w.open(constraintPredicate))
	defer w.close(w.open(predicate))
	if predicate != predicateExists {
		w.text(predicateText, text)
	}
}

// portablePattern returns the pattern of a LIKE or UNLIKE if the master is sure to take it.
// By default a master refuses the whole call, even a SUBSCRIBE, for one pattern that compiles
// to more than 100 instructions. Its compiler is not Go's, so the estimate keeps a wide margin.
func portablePattern(c spec.Constraint) (string, bool) {
	const budget, anyCharacter = 60, 14
	pattern, ok := c.RE2()
	if !ok || len(pattern) > 4*budget || strings.Contains(pattern, "(?") {
		return "", false
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", false
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return "", false
	}
	size := 0
	for _, inst := range program.Inst {
		size += 1 + len(inst.Rune)/2
		for _, r := range inst.Rune {
			if r >= utf8.RuneSelf {
				size += anyCharacter // the master matches bytes
			}
		}
	}
	return pattern, size <= budget
}
