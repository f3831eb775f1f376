package placement

import (
	"strconv"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// Group names the agent's values for the run's GROUP_BY constraints. Agents of
// one group always have the same [Spread.Crowding].
func Group(run *spec.Run, agent *offers.Agent) string {
	var key []byte
	for _, constraint := range run.Constraints {
		if constraint.Operator == spec.GroupBy {
			value, ok := fieldValue(agent, constraint.Field)
			key = strconv.AppendBool(strconv.AppendQuote(key, value), ok)
		}
	}
	return string(key)
}
