package scheduler

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// Members lists every member of the group as host:port, the leader included.
type Members struct {
	Addresses []string
}

func (in Members) handle(c *Core) { c.probing.SetRoster(in.Addresses) }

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

func (r Report) handle(c *Core) {
	if !c.probing.Hear(r.Member, r.Round) {
		return
	}
	if c.probing.Claim(r.Member, r.Claims) {
		c.deployer.TouchSteps()
	}
	for _, v := range r.Verdicts {
		if i := c.fleet.Serving(v.Instance, v.Incarnation); i != nil {
			c.fleet.TakeVerdict(r.Member, i, v.Probe, v.Health)
		}
	}
	for _, v := range r.Readiness {
		if i := c.fleet.Serving(v.Instance, v.Incarnation); i != nil {
			c.fleet.TakeReadiness(r.Member, i, v.Readiness)
		}
	}
	for _, o := range r.Opinions {
		if i := c.fleet.Serving(o.Instance, o.Incarnation); i != nil {
			c.fleet.TakeOpinion(r.Member, i, o.Alive)
		}
	}
}

// Launch identifies one life of an instance.
type Launch struct {
	Instance    string `json:"instance"`
	Incarnation int    `json:"incarnation"`
}

// ProbeVerdict replaces the stored verdict of one of an instance's Probes. A
// member sends it when a probe passes and the record is not alive, when one
// fails and the record has no failure, and when the failures reach the limit
// and the record's have not. Failures in the grace period do not count, and are
// sent as a verdict that has only a Cause, when that differs from the record's.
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
