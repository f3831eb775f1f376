package scheduler_test

import (
	"encoding/json"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func init() {
	// explain-with-quota JSON explains /web, given the master's quota for one role.
	commands["explain-with-quota"] = func(w *world, text string) {
		var quota mesosclient.RoleQuota
		w.must(json.Unmarshal([]byte(text), &quota))
		outlook := w.core.Outlook().WithRoleQuotas([]mesosclient.RoleQuota{quota})
		w.show("%s", w.humanise(outlook.Explain(w.core.View(), "/web", state.TimeOf(w.now)).Sentence))
	}
}
