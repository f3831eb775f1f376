package scheduler

import (
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// TickInterval is how often the core expects a [Tick].
const TickInterval = 250 * time.Millisecond

// Input is one thing that happened. The core's clock never runs backwards, whatever At says.
type Input struct {
	At      state.Time
	Message Message
}

// Message is Tick, Subscribing, Mesos, Disconnected, Members, Report or a [Command].
type Message interface {
	handle(*Core)
}

// Tick lets time pass.
type Tick struct{}

// Subscribing asks for the SUBSCRIBE call, which comes back in the frame's reply.
type Subscribing struct{}

// Mesos is an event of the subscription, after the offer operators.
type Mesos struct {
	Event *offers.Event
}

// Disconnected says that the subscription has ended.
type Disconnected struct{}

// Members lists every member of the group as host:port, the leader included.
type Members struct {
	Addresses []string
}

// Report is what a member says about the checks it runs. Members send one at
// least every second. All of it may be repeated.
type Report struct {
	Member string `json:"member"`
	// Round must differ from the last report's for the member to count as working.
	Round uint64 `json:"round"`
	// Claims are the generations of tokens that the member has honoured.
	Claims []uint64 `json:"claims,omitempty"`
	// Verdicts and Readiness count only for shards that the member owns and has claimed.
	Verdicts  []ProbeVerdict     `json:"verdicts,omitempty"`
	Readiness []ReadinessVerdict `json:"readiness,omitempty"`
	// Opinions count only for instances that name the member as Confirmer.
	Opinions []Opinion `json:"opinions,omitempty"`
}

// Launch identifies one life of an instance.
type Launch struct {
	Instance    string `json:"instance"`
	Incarnation int    `json:"incarnation"`
}

// ProbeVerdict replaces the stored verdict of one of an instance's Probes. A
// member sends it when a probe passes and the record is not alive, when one
// fails and the record has no failure, and when the failures reach the limit
// and the record's have not. Failures in the grace period are left out.
type ProbeVerdict struct {
	Launch
	Probe  int          `json:"probe"`
	Health state.Health `json:"health"`
}

// ReadinessVerdict replaces the stored state of an instance's readiness check.
type ReadinessVerdict struct {
	Launch
	Readiness state.Readiness `json:"readiness"`
}

// Opinion is a second member's own result for the probes that an instance is failing.
type Opinion struct {
	Launch
	Alive bool `json:"alive"`
}
