package deploy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Request is one change to the definitions. See scheduler.Deploy.
type Request struct {
	Expect []Expectation `json:",omitempty"`
	// Put creates or replaces apps and pods, and creates the groups above them.
	// Their versions are ignored. One that equals the present definition is left alone.
	Put []*spec.Run `json:",omitempty"`
	// Restart and Remove name apps and pods. Remove destroys their volumes.
	Restart []string `json:",omitempty"`
	Remove  []string `json:",omitempty"`
	// Omit is Remove as a side effect. Like RemoveGroups, it retains the volumes.
	Omit []string `json:",omitempty"`
	// PutGroups creates groups or replaces their settings.
	PutGroups []state.Group `json:",omitempty"`
	// RemoveGroups removes groups and all below them, except what is also put.
	// Removing and putting one group therefore replaces its contents.
	RemoveGroups []string `json:",omitempty"`
	// Zones has the rules of the time zones that Put names. They replace those that are stored.
	Zones []spec.Zone `json:",omitempty"`
	// Victims are instances to take when Put lowers a count.
	Victims []string `json:",omitempty"`
	// Force supersedes the deployments that hold locks.
	Force bool `json:",omitempty"`
	// Supersede, unless it is empty, limits Force to these deployments.
	Supersede []string `json:",omitempty"`
	// Intent is empty for a change through Marathon's API.
	Intent Intent `json:",omitempty"`
	// DryRun only replies with the plan. It ignores locks.
	DryRun bool        `json:",omitempty"`
	Origin news.Origin `json:",omitzero"`
	// Scope, unless it is empty, limits the deployments that it may supersede to those that change only what these grants may deploy.
	Scope permit.Grants `json:",omitempty"`
	// Secret is set together with the deployment, for its configurations and later ones.
	Secret *SecretChange `json:",omitempty"`

	// unasked marks a rollback that the core has decided on.
	unasked bool
}

// SecretChange is a secret's new value.
type SecretChange struct {
	ID    string
	Value state.SecretValue
}

// Intent says which of Ekiden's own commands a Request is. With any, a configuration that fails its
// trial is rolled back, a new app has a trial too, and a failing or stalled deployment is no obstacle.
type Intent string

// The intents.
const (
	// Apply also finishes the work on what it puts unchanged, if the instances do not run it or it is unproven.
	Apply Intent = "apply"
	// Scale changes only counts.
	Scale Intent = "scale"
	// Return is Apply for an earlier version. It does not hold at a canary.
	Return Intent = "return"
)

// Expectation makes a Request fail with ErrStale unless an app, pod or group is
// still at Version. Version 0 expects it to be absent.
type Expectation struct {
	ID      string
	Group   bool `json:",omitempty"`
	Version spec.Version
}

// Result is what became of a Request.
type Result struct {
	// Deployment is the record as it was at that moment. One that changes nothing has ended, and is not stored.
	Deployment *state.Deployment
	// Runs follows Request.Put, with versions and service ports filled in.
	Runs []*spec.Run
	// Stakes has the instances whose volumes are destroyed, retained or taken back.
	Stakes []instances.Stake
	// LockedBy has, for a dry run, the deployments that only Force would get past.
	LockedBy []string
}

// The errors of this package wrap one of these, or are a *LockedError or a *spec.Error.
var (
	ErrStale              = errors.New("changed in the meantime")
	ErrNotFound           = errors.New("does not exist")
	ErrConflict           = errors.New("is already taken")
	ErrCanaryFailing      = errors.New("promoting it needs force")
	ErrOutOfScope         = errors.New("also changes apps or pods that the caller may not deploy, so it cannot be superseded")
	ErrTooManyDeployments = errors.New("too many deployments are in progress")
)

// NotFound wraps ErrNotFound.
func NotFound(kind, id string) error { return fmt.Errorf("%s '%s' %w", kind, id, ErrNotFound) }

// LockedError names the deployments that stand in the way.
type LockedError struct {
	Deployments []string
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("locked by deployment %s", strings.Join(e.Deployments, ", "))
}
