package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Isolation holds that one user cannot hurt another.
const Isolation Rule = "isolation"

const (
	hostileGroup = "/hostile"
	// The bystander runs from the start. The newcomer is deployed in the calm, in a role of its own.
	bystander, newcomer = "/bystander", "/newcomer"
	// newcomerWithin covers a fault that outlasts the storm, and a failover after it.
	newcomerWithin = 2 * time.Minute

	largeEnv = 100 << 10
	// maxRound is the size of a round, and one launch more.
	maxRound = 25_000<<10 + 2*largeEnv
)

var (
	forbiddenRoles = []string{"admin", "others", "zoo"}
	unlistedRoles  = []string{"misspelt"}
)

// hostile is a second user, whose every request is legal. It goes on into the calm, until two
// well-behaved apps have shown that they run in spite of it, and then it deletes what it has made.
type hostile struct {
	dice
	w *world
	// An absent or leaving one makes no more trouble.
	absent, leaving bool
	// newcomerSince is when the newcomer was first seen in the journal.
	newcomerSince state.Time
}

func newHostile(w *world) *hostile {
	h := &hostile{dice: dice{rand.New(rand.NewPCG(w.number, 14))}, w: w}
	// With a limit on deployments, the operator has chosen to let users compete for them.
	if h.absent = !h.chance(0.2) || w.config.MaxDeployments > 0; !h.absent {
		w.after(2*time.Second, h.act)
	}
	return h
}

// mischiefs give an app's role and fields.
var mischiefs = []func(*hostile) (kind, role, fields string){
	func(h *hostile) (string, string, string) {
		return "refused role", pick(h.dice, slices.Concat(forbiddenRoles, unlistedRoles)...), `"cmd":"works","constraints":[["rack","IS","a"]]`
	},
	func(h *hostile) (string, string, string) {
		return "new role", fmt.Sprint("role", h.IntN(30)), `"cmd":"works"`
	},
	func(h *hostile) (string, string, string) {
		return "fits nowhere", h.w.config.Role, `"cmd":"works","instances":1000000,"disk":1e9`
	},
	func(h *hostile) (string, string, string) {
		return "crash loop", h.w.config.Role, fmt.Sprintf(`"cmd":%q,"instances":2,"backoffSeconds":1,"backoffFactor":1`, pick(h.dice, crashes, neverStarts))
	},
	func(h *hostile) (string, string, string) {
		kind, instances := "large env", 1
		if h.chance(0.03) {
			kind, instances = "more than a round", maxRound/largeEnv+10
		}
		return kind, h.w.config.Role, fmt.Sprintf(`"cmd":"works","instances":%d,"backoffSeconds":30,"env":{"A":%q}`, instances, strings.Repeat("x", largeEnv))
	},
}

func (h *hostile) act() {
	if h.leaving {
		return
	}
	h.ensure(bystander, h.w.config.Role)
	kind, role, fields := pick(h.dice, mischiefs...)(h)
	h.w.note("hostile: "+kind, role)
	run := h.parse(fmt.Sprintf("%s/%c", hostileGroup, 'a'+h.IntN(4)), role, fields)
	times := 1
	// A million scaled during a release would be met by the version before it, which does fit.
	if h.chance(0.05) && kind != "fits nowhere" && kind != "large env" && kind != "more than a round" {
		h.w.note("hostile: flood of changes", "")
		times = 30
	}
	for n := 0; n < times && run != nil; n++ {
		h.w.user.send(scheduler.Deploy{Put: []*spec.Run{run.Scaled(run.Instances + n%3)}, Force: true})
	}
	h.w.after(h.upTo(pick(h.dice, time.Second, 15*time.Second)), h.act)
}

func (h *hostile) parse(id, role, fields string) *spec.Run {
	body := fmt.Sprintf(`{"role":%q,"cpus":0.001,"mem":1,"portDefinitions":[],%s}`, role, fields)
	run, _, err := marathon.ParseApp([]byte(body), id, nil, marathon.Options{MesosRole: role})
	h.w.noError(err)
	return run
}

// ensure deploys a well-behaved app, unless the journal has it.
func (h *hostile) ensure(id, role string) {
	if h.w.ledger.state.Run(id) != nil {
		return
	}
	if run := h.parse(id, role, `"cmd":"works","instances":2,"backoffFactor":1`); run != nil {
		h.w.user.send(scheduler.Deploy{Put: []*spec.Run{run}, Expect: []scheduler.Expectation{{ID: id}}})
	}
}

// whole reports whether both instances of a well-behaved app really run.
func (h *hostile) whole(id string) bool {
	running := 0
	for i := range h.w.ledger.state.Instances(id) {
		task, found := h.w.mesos.Task(i.Tasks[0].ID)
		running += one(found && task.State == mesos.TASK_RUNNING)
	}
	return running >= 2
}

// missingPeace is asked throughout the calm. It sees the well-behaved apps through, and then the hostile user out.
func (h *hostile) missingPeace() string {
	w := h.w
	switch {
	case h.absent:
		return ""
	case h.leaving && w.ledger.state.Group(hostileGroup) == nil:
		return ""
	case h.leaving:
		w.user.send(scheduler.Deploy{RemoveGroups: []string{hostileGroup}, Force: true})
		return "the hostile user's apps are not deleted"
	case w.ledger.state.Run(newcomer) == nil:
		h.ensure(newcomer, "newcomer")
		return "the newcomer is not deployed"
	case h.newcomerSince == 0:
		h.newcomerSince = w.now
	}
	if !h.whole(newcomer) && w.now.Sub(h.newcomerSince) > newcomerWithin {
		w.fail(Isolation, "%s does not run beside the hostile user's apps", newcomer)
	}
	if h.leaving = h.whole(newcomer) && h.whole(bystander); h.leaving {
		w.note("whole beside a hostile user", "")
	}
	return "a well-behaved app is not whole"
}

// judge holds a round to its size, and that no well-behaved app is blamed for a launch that Mesos has refused.
func (h *hostile) judge(frame *scheduler.Frame) {
	size := 0
	for _, call := range frame.Calls {
		size += len(call.Extra)
	}
	if size > maxRound {
		h.w.fail(Isolation, "one step made %d bytes of calls", size)
	}
	for _, change := range frame.Changes {
		if s, ok := change.Record.(*state.Service); ok && !spec.Within(s.ID, hostileGroup) && s.LastFailure != nil &&
			s.LastFailure.State == mesos.TASK_ERROR && strings.HasSuffix(s.LastFailure.Message, injected) {
			h.w.fail(Isolation, "%s is blamed for a call that another app made too large", s.ID)
		}
	}
}
