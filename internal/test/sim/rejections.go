package sim

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/commit"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// injected is the reason for a call that is rejected on its way to the master.
const injected = "rejected by a proxy"

// gate is whatever makes Mesos say no: its ACLs, its list of roles, and a proxy in front of it.
// The hostile user's roles are refused for good. All else is allowed again in the calm.
type gate struct {
	dice
	w *world
	// strict runs have ACLs that change, and members that disagree on --checkpoint.
	strict bool
	// flaky is the probability that the proxy rejects any one call.
	flaky float64
	// maxAccept is the largest ACCEPT that the proxy passes on, or 0.
	maxAccept int
	policy    model.Policy
	// refused has the tasks that the master has turned down for a denied RESERVE or CREATE.
	refused map[string]bool
}

func newGate(w *world) *gate {
	g := &gate{dice: dice{rand.New(rand.NewPCG(w.number, 13))}, w: w, refused: map[string]bool{}}
	g.strict, g.flaky, g.maxAccept = g.chance(0.2), sometimes(g.dice, 0.15, pick(g.dice, 0.02, 0.15)), sometimes(g.dice, 0.5, largeEnv)
	g.enforce(model.Policy{})
	if g.strict {
		w.after(0, g.change)
	}
	return g
}

func (g *gate) enforce(policy model.Policy) {
	policy.ForbiddenRoles = append(policy.ForbiddenRoles, forbiddenRoles...)
	policy.UnlistedRoles = append(policy.UnlistedRoles, unlistedRoles...)
	policy.Reject = g.reject
	g.policy = policy
	g.w.mesos.SetPolicy(policy)
}

// change draws new ACLs again and again, until the storm is over.
func (g *gate) change() {
	w := g.w
	if w.calmSince != 0 {
		g.enforce(model.Policy{})
		return
	}
	roles := []string{"shop", "data"}
	// If the default role is refused from the start, the members rightly exit.
	if w.ledger.state.Framework().ID != "" {
		roles = append(roles, w.config.Role)
	}
	some := func(p float64) []string {
		return slices.DeleteFunc(slices.Clone(roles), func(string) bool { return !g.chance(p) })
	}
	g.enforce(model.Policy{
		ForbiddenRoles: some(0.2), UnlistedRoles: some(0.1),
		ForbiddenOperations: map[mesos.Offer_Operation_Type][]string{
			mesos.Offer_Operation_RESERVE: some(0.3), mesos.Offer_Operation_CREATE: some(0.3),
		},
	})
	w.note("new ACLs", strings.Join(slices.Concat(g.policy.ForbiddenRoles, g.policy.UnlistedRoles), " "))
	w.after(g.faultLength(), g.change)
}

// reject is the proxy.
func (g *gate) reject(call *mesosapi.Call) model.Reply {
	switch {
	case call.Accept != nil && g.maxAccept > 0 && call.Accept.Size() > g.maxAccept && !g.w.weather.crowded:
		return model.Reply{Status: http.StatusRequestEntityTooLarge, Body: injected}
	case g.w.calmSince == 0 && g.chance(g.flaky):
		return model.Reply{Status: http.StatusInternalServerError, Body: injected}
	}
	return model.Reply{}
}

// checkpoint is a new term's setting.
func (g *gate) checkpoint() bool { return !g.strict || g.chance(0.7) }

// explains reports whether the gate is the cause of a reply. Any other rejection is the scheduler's fault.
func (g *gate) explains(reply model.Reply) bool {
	return reply.Body == injected || strings.HasPrefix(reply.Body, "Not authorized") || strings.HasSuffix(reply.Body, "--roles") ||
		g.strict && strings.Contains(reply.Body, "FrameworkInfo.checkpoint")
}

// deniedVolumes reports whether a TASK_ERROR is that of a first launch in a role that may not reserve or create.
func (g *gate) deniedVolumes(taskID string) bool {
	stored, denied := g.w.ledger.stored[taskID], g.policy.ForbiddenOperations
	if stored == nil || stored.instance.Reservation == nil || stored.instance.Incarnation > 1 ||
		!slices.Contains(slices.Concat(denied[mesos.Offer_Operation_RESERVE], denied[mesos.Offer_Operation_CREATE]), stored.instance.Role) {
		return false
	}
	g.w.note("denied reservation", taskID)
	g.refused[taskID] = true
	return true
}

// neverHadData reports whether an instance's only launch was refused.
func (g *gate) neverHadData(i *state.Instance) bool {
	return i.Incarnation == 1 && g.refused[i.Tasks[0].ID]
}

// rejected carries the master's answer to a call back to the core.
func (l *link) rejected(call mesosclient.Call, answer *mesosclient.StatusError) {
	w, input := l.w, scheduler.Rejection(call, answer)
	w.note("rejected "+input.Call.String(), answer.Body)
	for _, id := range input.Offers {
		delete(w.ledger.answered, id)
	}
	for _, id := range input.Tasks {
		w.gate.refused[id] = true
	}
	if l.severed {
		return
	}
	l.toProcess(func() {
		l.term.step(commit.Step{Input: l.term.input(input), Answer: func(reply *scheduler.Reply) {
			if reply != nil {
				w.note("new subscription after a rejection", l.term.String())
				l.sever()
			}
		}})
	})
}

// judgeRoles holds that one app's role does not keep all others from Mesos for as long as it is refused.
func (j *judge) judgeRoles(roles []string) {
	if j.rolesRefused && len(roles) >= len(j.roles) {
		j.w.fail(Isolation, "SUBSCRIBE was refused with the roles %q, and the next names %q", j.roles, roles)
	}
	j.roles, j.rolesRefused = roles, false
}

// refused tells the core that the master has turned its SUBSCRIBE down.
func (t *term) refused(refusal *mesosclient.Refusal) {
	t.w.note("rejected SUBSCRIBE", refusal.Message)
	t.step(commit.Step{Input: t.input(scheduler.Rejected{Call: mesosapi.Call_SUBSCRIBE, Reason: refusal.Message}), Answer: func(reply *scheduler.Reply) {
		if reply != nil {
			t.after(0, func() { t.exit(reply.Err) })
		}
	}})
}
