package deploy

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// checkQuotas refuses a draft that asks for more of a resource than before, and for more than a quota allows.
// The core's own rollbacks are never refused: while a deployment lasts, the room for them is held.
func (d *draft) checkQuotas() error {
	if d.unasked {
		return nil
	}
	records := d.step.State
	before, after := map[string]state.Usage{}, map[string]state.Usage{}
	for id := range d.runs {
		if quotas := records.QuotasOver(id); len(quotas) > 0 {
			old, next := d.usages(id)
			for _, quota := range quotas {
				before[quota.ID], after[quota.ID] = before[quota.ID].Plus(old), after[quota.ID].Plus(next)
			}
		}
	}
	refusal := &spec.Error{Status: http.StatusUnprocessableEntity, Message: "Quota exceeded"}
	for _, id := range sortedKeys(after) {
		if after[id].Max(before[id]) == before[id] {
			continue
		}
		others := records.Used(id, d.runs)
		for _, limit := range records.Quota(id).Limits {
			old, next := others.Plus(before[id]).Of(limit.Resource), others.Plus(after[id]).Of(limit.Resource)
			if next > limit.Amount && after[id].Of(limit.Resource) > before[id].Of(limit.Resource) {
				refusal.Add("/", fmt.Sprintf("%s would ask for %s %s, up from %s, and its quota is %s", id, amount(next), limit.Resource, amount(old), amount(limit.Amount)))
			}
		}
	}
	if len(refusal.Details) > 0 {
		return refusal
	}
	return nil
}

// usages returns what a service that the draft changes counts for, before and after.
func (d *draft) usages(id string) (old, next state.Usage) {
	records, run := d.step.State, d.runs[id]
	if !d.beside(id) {
		return records.Asks(records.Run(id)), records.Asks(run)
	}
	// The release goes on, and its rollback would keep the new count.
	s := records.Service(id)
	if next = records.Asks(run); records.Fallback(s) != nil {
		next = next.Max(records.Asks(records.Fallback(s).Scaled(run.Instances)))
	}
	return records.Holds(s), next
}

func amount(thousandths int64) string {
	return strconv.FormatFloat(float64(thousandths)/1000, 'f', -1, 64)
}
