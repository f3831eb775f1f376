package scheduler

import (
	"errors"
	"fmt"
	"strings"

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
type Deploy struct {
	Expect []Expectation `json:",omitempty"`
	// Put creates or replaces apps and pods, and creates the groups above them.
	// Their versions are ignored. One that equals the present definition is left alone.
	Put []*spec.Run `json:",omitempty"`
	// Restart and Remove name apps and pods.
	Restart []string `json:",omitempty"`
	Remove  []string `json:",omitempty"`
	// PutGroups creates groups or replaces their settings.
	PutGroups []state.Group `json:",omitempty"`
	// RemoveGroups removes groups and all below them, except what is also put.
	// Removing and putting one group therefore replaces its contents.
	RemoveGroups []string `json:",omitempty"`
	// Victims are instances to take when Put lowers a count.
	Victims []string `json:",omitempty"`
	// Force supersedes the deployments that hold locks.
	Force bool `json:",omitempty"`
	// DryRun only replies with the plan. It ignores locks.
	DryRun bool   `json:",omitempty"`
	Origin Origin `json:",omitzero"`
}

// Expectation makes a Deploy fail with ErrStale unless an app, pod or group is
// still at Version. Version 0 expects it to be absent.
type Expectation struct {
	ID      string
	Group   bool `json:",omitempty"`
	Version spec.Version
}

// Origin says who asked, for events.
type Origin struct {
	ClientIP, URI string
}

// Steer acts on a deployment that is in progress.
type Steer struct {
	ID   string
	Move Move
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

// Kill ends the tasks of instances, which are then relaunched. Wipe also destroys
// their volumes. Unknown ids are skipped.
type Kill struct {
	Instances []string
	Wipe      bool `json:",omitempty"`
}

// ResetDelay forgets the launch backoff of an app or pod.
type ResetDelay struct {
	RunID string
}

// EnforceRole changes that setting of a group, without a deployment.
type EnforceRole struct {
	GroupID string
	Enforce bool
}

// ExitSafeMode stops waiting for Mesos to confirm tasks.
type ExitSafeMode struct{}

// KillUnknown is the operator's word that the tasks now listed as unknown may be killed.
type KillUnknown struct{}

// Adopt records tasks that run under our framework id but were launched by the
// scheduler before us. During a takeover nothing is launched before the first
// Adopt, which may be empty. Instances of unknown apps are skipped. The core sets
// Index, and replaces a Version that it does not have with the present one.
// Agents are those of the instances, and any whose records need completing.
type Adopt struct {
	Instances []*state.Instance
	Agents    []*state.Agent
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
	ErrStale              = errors.New("changed in the meantime")
	ErrNotFound           = errors.New("does not exist")
	ErrConflict           = errors.New("is already taken")
	ErrTooManyDeployments = errors.New("too many deployments are in progress")
	ErrNotSubscribed      = errors.New("not subscribed to Mesos")
)

func notFound(kind, id string) error { return fmt.Errorf("%s '%s' %w", kind, id, ErrNotFound) }

// LockedError names the deployments that stand in the way.
type LockedError struct {
	Deployments []string
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("locked by deployment %s", strings.Join(e.Deployments, ", "))
}
