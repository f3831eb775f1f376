package cli

import (
	"encoding/json"
	"regexp"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Revealing is the flag of the commands that print changes to definitions.
type Revealing struct {
	ShowValues bool `name:"show_values" help:"Print the values of environment variables off a terminal too."`
}

const hiddenValue = "(hidden)"

// conceal keeps the values of variables out of what may be a CI job's log.
func (r Revealing) conceal(t *Terminal, fields []spec.Change) {
	if r.ShowValues || t.Live {
		return
	}
	for i := range fields {
		field := &fields[i]
		field.Old, field.New = concealJSON(field.Path, field.Old), concealJSON(field.Path, field.New)
	}
}

func (r Revealing) concealPlan(t *Terminal, plan wire.Plan) {
	for _, change := range plan.Changes {
		r.conceal(t, change.Fields)
	}
}

var (
	// mayHoldVariables matches the paths of all that has variables in it, and variablePath those of the variables.
	mayHoldVariables = regexp.MustCompile(`^/(env|environment|containers)\b`)
	variablePath     = regexp.MustCompile(`^(/env|(/containers(\(\d+\))?)?/environment)/`)
)

func concealJSON(path string, text json.RawMessage) json.RawMessage {
	if text == nil || !mayHoldVariables.MatchString(path) {
		return text
	}
	var value any
	_ = json.Unmarshal(text, &value) // it is part of an answer that was decoded
	text, _ = json.Marshal(concealValue(path, value))
	return text
}

func concealValue(path string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		if variablePath.MatchString(path) {
			return v // names a secret
		}
		for key := range v {
			v[key] = concealValue(path+"/"+key, v[key])
		}
	case []any:
		for i := range v {
			v[i] = concealValue(path, v[i])
		}
	default:
		if variablePath.MatchString(path) {
			return hiddenValue
		}
	}
	return value
}
