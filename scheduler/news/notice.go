package news

// Notice is a decision or a timeout that an operator may want to know of.
type Notice struct {
	Kind NoticeKind
	// Subject is the id of the app, instance, task or deployment.
	Subject string `json:",omitempty"`
	// Host is the agent's hostname or the member's host:port.
	Host string `json:",omitempty"`
	Text string `json:",omitempty"`
}

// NoticeKind names a notice in logs and metric labels.
type NoticeKind string

// The notice kinds.
const (
	SafeModeEnded      NoticeKind = "safe_mode_ended"
	TakeoverEnded      NoticeKind = "takeover_ended"
	DeploymentEnded    NoticeKind = "deployment_ended"
	EvacuationStarted  NoticeKind = "evacuation_started"
	SafeModeTimedOut   NoticeKind = "safe_mode_timed_out"
	DeadlineMissed     NoticeKind = "deadline_missed"
	ReleaseFailing     NoticeKind = "release_failing"
	DeploymentGivenUp  NoticeKind = "deployment_given_up"
	LaunchTimedOut     NoticeKind = "launch_timed_out"
	ClockJumped        NoticeKind = "clock_jumped"
	KillIgnored        NoticeKind = "kill_ignored"
	InstanceStalled    NoticeKind = "instance_stalled"
	NoFittingOffer     NoticeKind = "no_fitting_offer"
	HealthKill         NoticeKind = "health_kill"
	TokenRevoked       NoticeKind = "token_revoked"
	UnknownTaskKilled  NoticeKind = "unknown_task_killed"
	UnknownTasksHeld   NoticeKind = "unknown_tasks_held"
	StoreOutdated      NoticeKind = "store_outdated"
	SurplusKept        NoticeKind = "surplus_kept"
	UnknownVolume      NoticeKind = "unknown_volume"
	VolumeUnfit        NoticeKind = "volume_unfit"
	VolumeExpired      NoticeKind = "volume_expired"
	ReservationMissing NoticeKind = "reservation_missing"
	ReservationGivenUp NoticeKind = "reservation_given_up"
	RoleRefused        NoticeKind = "role_refused"
	Evicted            NoticeKind = "evicted"
	EvictionMissed     NoticeKind = "eviction_missed"
	RebalanceEnded     NoticeKind = "rebalance_ended"
	RebalanceFailed    NoticeKind = "rebalance_failed"
	CallRejected       NoticeKind = "call_rejected"
	RunFailed          NoticeKind = "run_failed"
	RunSkipped         NoticeKind = "run_skipped"
)

// Routine reports whether the notice is information rather than a warning.
func (k NoticeKind) Routine() bool {
	return k == SafeModeEnded || k == TakeoverEnded || k == DeploymentEnded || k == EvacuationStarted || k == RebalanceEnded
}
