package news

import (
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Wait is one thing that a deployment is waiting for.
type Wait struct {
	Kind  WaitKind
	RunID string
	// Subject is an instance id, if the wait concerns one.
	Subject string
	// Host is the machine to look at: an agent's hostname or a member's host:port.
	Host  string
	Since state.Time
	Text  string
}

// WaitKind says what a Wait is for.
type WaitKind string

// The wait kinds. Waits are listed in this order.
const (
	WaitPaused    WaitKind = "paused"
	WaitSafeMode  WaitKind = "safeMode"
	WaitToken     WaitKind = "token"
	WaitFailure   WaitKind = "failure"
	WaitSecret    WaitKind = "secret"
	WaitBackoff   WaitKind = "backoff"
	WaitOffer     WaitKind = "offer"
	WaitKill      WaitKind = "kill"
	WaitLaunch    WaitKind = "launch"
	WaitHealth    WaitKind = "health"
	WaitReadiness WaitKind = "readiness"
	WaitJob       WaitKind = "job"
	WaitProof     WaitKind = "proof"
	WaitCanary    WaitKind = "canary"
)

// CanaryHold reads all the waits of a deployment. It reports whether some app or pod
// holds at its canary, and whether a promotion is all that the deployment waits for.
// Stand-ins beside a canary do not count: the old version may be too broken ever to start.
func CanaryHold(waits []Wait) (some, only bool) {
	holding := map[string]bool{}
	for _, wait := range waits {
		if wait.Kind == WaitCanary {
			holding[wait.RunID] = true
		}
	}
	other := func(wait Wait) bool {
		return !holding[wait.RunID] || wait.Kind != WaitCanary && wait.Kind != WaitBackoff && wait.Kind != WaitOffer
	}
	return len(holding) > 0, len(holding) > 0 && !slices.ContainsFunc(waits, other)
}
