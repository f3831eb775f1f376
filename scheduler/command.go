package scheduler

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Command is a [Message] from a user. Its frame always has a [Reply], and a
// command that fails changes nothing.
type Command interface {
	Message
	command()
}

// Deploy changes definitions, as one deployment. The caller works the change out
// from a view and names in Expect what it read there; the core checks whatever
// involves several definitions, assigns service ports and versions, and plans.
type Deploy deploy.Request

// Expectation makes a Deploy fail with ErrStale unless an app, pod or group is still at a version.
type Expectation = deploy.Expectation

// Intent says which of Ekiden's own commands a Deploy is.
type Intent = deploy.Intent

// The intents. A change through Marathon's API has none.
const (
	ToApply  = deploy.Apply
	ToScale  = deploy.Scale
	ToReturn = deploy.Return
)

func (d Deploy) handle(c *Core) {
	result, err := c.deployWithSecret(deploy.Request(d))
	c.reply(Reply{Deployment: result.Deployment, Runs: result.Runs, Stakes: result.Stakes, LockedBy: result.LockedBy, Err: err})
}

// Steer acts on a deployment that is in progress.
type Steer struct {
	ID   string
	Move Move
	// Force promotes a canary that is failing, and waives the trial.
	Force bool `json:",omitempty"`
	// Step, unless it is 0, makes the move fail with ErrStale if the deployment is at another. It counts from 1.
	Step int `json:",omitempty"`
	// Origin and Scope are those of the Deploy that a RollBack makes. Scope is a pointer so that a Steer can be compared.
	Origin news.Origin    `json:",omitzero"`
	Scope  *permit.Grants `json:",omitempty"`
}

// Move is what a Steer does.
type Move string

// The moves.
const (
	Pause    Move = "pause"
	Resume   Move = "resume"
	Promote  Move = "promote"  // past its canaries
	RollBack Move = "rollback" // by a new deployment, which is the one in the reply
	Cancel   Move = "cancel"   // stop where it stands
)

func (st Steer) handle(c *Core) {
	move := map[Move]func(string) (*state.Deployment, error){
		Pause: c.deployer.Pause, Resume: c.deployer.Resume, Cancel: c.deployer.Cancel,
		RollBack: func(id string) (*state.Deployment, error) {
			return c.deployer.RollBack(id, st.Origin, *cmp.Or(st.Scope, new(permit.Grants)))
		},
		Promote: func(id string) (*state.Deployment, error) { return c.deployer.Promote(id, st.Force) },
	}[st.Move]
	if move == nil {
		c.reply(Reply{Err: spec.Invalid("/move", "%q is not a way to steer a deployment.", st.Move)})
		return
	}
	if d := c.step.State.Deployment(st.ID); st.Step != 0 && d != nil && d.Outcome == state.InProgress && d.Step+1 != st.Step {
		c.reply(Reply{Err: fmt.Errorf("the deployment has %w: it is at step %d, not %d", ErrStale, d.Step+1, st.Step)})
		return
	}
	deployment, err := move(st.ID)
	c.reply(Reply{Deployment: deployment, Err: err})
}

// Kill ends the tasks of instances, which are then relaunched. With Wipe, new instances
// replace them and their volumes are destroyed. Unknown ids are skipped.
type Kill struct {
	Instances []string
	Wipe      bool `json:",omitempty"`
}

func (k Kill) handle(c *Core) {
	var found []*state.Instance
	seen := map[string]bool{}
	for _, id := range k.Instances {
		if i := c.fleet.Instance(id); i != nil && !seen[id] {
			seen[id], found = true, append(found, i.Instance)
			c.fleet.KillAsked(i, k.Wipe)
		}
	}
	c.reply(Reply{Instances: found})
}

// ResetDelay forgets the launch backoff of an app or pod, and any pause of its evictions.
type ResetDelay struct {
	RunID string
}

func (r ResetDelay) handle(c *Core) {
	s := c.fleet.Service(r.RunID)
	if s == nil || s.Spec == 0 {
		c.reply(Reply{Err: deploy.NotFound("app", r.RunID)})
		return
	}
	c.fleet.ResetDelay(s)
	c.fleet.ResumeEvictions(s)
	c.reply(Reply{})
}

// EnforceRole changes that setting of a group, without a deployment.
type EnforceRole struct {
	GroupID string
	Enforce bool
}

func (e EnforceRole) handle(c *Core) {
	c.reply(Reply{Err: c.deployer.EnforceRole(e.GroupID, e.Enforce)})
}

// ExitSafeMode stops waiting for Mesos to confirm tasks.
type ExitSafeMode struct{}

func (ExitSafeMode) handle(c *Core) {
	if !c.mesos.Subscribed {
		c.reply(Reply{Err: ErrNotSubscribed})
		return
	}
	c.fleet.StopHolding()
	c.reply(Reply{})
}

// KillUnknown is the operator's word that the tasks now listed as unknown may be killed.
type KillUnknown struct{}

func (KillUnknown) handle(c *Core) {
	c.reconciler.ReleaseUnknown()
	c.reply(Reply{})
}

// Adopt records tasks that run under our framework id but were launched by the
// scheduler before us. During a takeover nothing is launched before the first
// Adopt, which may be empty. Instances of unknown apps are skipped. The core sets
// Index, and replaces a Version that it does not have with the present one.
// Agents are those of the instances, and any whose records need completing.
type Adopt struct {
	Instances []*state.Instance
	Agents    []*state.Agent
}

func (a Adopt) handle(c *Core) {
	adopted := c.reconciler.Adopt(a.Instances, a.Agents)
	c.deployer.CancelOutlived(adopted)
	c.reply(Reply{Instances: adopted})
}

func (Deploy) command()       {}
func (Steer) command()        {}
func (Kill) command()         {}
func (ResetDelay) command()   {}
func (EnforceRole) command()  {}
func (ExitSafeMode) command() {}
func (KillUnknown) command()  {}
func (Adopt) command()        {}

// The errors in a Reply wrap one of these, or are a *LockedError or a *spec.Error.
var (
	ErrStale              = deploy.ErrStale
	ErrNotFound           = deploy.ErrNotFound
	ErrConflict           = deploy.ErrConflict
	ErrTooManyDeployments = deploy.ErrTooManyDeployments
	ErrCanaryFailing      = deploy.ErrCanaryFailing
	ErrOutOfScope         = deploy.ErrOutOfScope
	ErrNotSubscribed      = errors.New("not subscribed to Mesos")
)

// LockedError names the deployments that stand in the way.
type LockedError = deploy.LockedError
