package election

import "time"

// Context is what one member knows about the cluster at one moment, and the one
// place where its parts ask about leadership, term, pre-check and safe mode. It is
// a value: a change is a new Context, and ExitRules is never written in place.
// The zero Context is a standby that may do nothing.
type Context struct {
	// Leader is set while this member leads.
	Leader bool `json:"leader"`
	// LeaderAddress is the host:port of the first in the roster, or empty. That member
	// may not have begun its term yet, or may just have ended it.
	LeaderAddress string `json:"leaderAddress,omitempty"`
	// Term is the number of this member's term, or 0 on a standby.
	Term uint64 `json:"term"`
	// LeaderReady is set once the leader has loaded its state and takes writes.
	LeaderReady bool `json:"leaderReady"`
	// Stuck is set while a leader that takes writes has finished none of its work for some seconds.
	Stuck bool `json:"stuck,omitempty"`
	// PreCheckDone is set once the framework id is settled and SUBSCRIBED was seen.
	PreCheckDone bool `json:"preCheckDone"`
	// SafeMode is set while Mesos has yet to answer for some tasks.
	SafeMode bool `json:"safeMode"`
	// SafeModeDeadline is when safe mode ends even if its rules are not met.
	SafeModeDeadline time.Time `json:"safeModeDeadline,omitzero"`
	// ExitRules must all be met for safe mode to end before its deadline.
	ExitRules []ExitRule `json:"exitRules,omitempty"`
}

// ExitRule is one condition for leaving safe mode.
type ExitRule struct {
	Name string `json:"name"`
	Have int    `json:"have"`
	Need int    `json:"need"`
}

// Met reports whether the rule no longer holds safe mode.
func (r ExitRule) Met() bool { return r.Have >= r.Need }

// TakesWrites reports whether this member leads and is ready for commands.
func (c Context) TakesWrites() bool { return c.Leader && c.LeaderReady }

// Check returns ErrNotLeader unless this member leads in the given term.
func (c Context) Check(term uint64) error {
	if !c.Leader || term == 0 || term != c.Term {
		return ErrNotLeader
	}
	return nil
}
