package wire

import "github.com/ekiden-mesos/ekiden/scheduler/state"

// Volume is one persistent volume. Those of one instance are kept and destroyed together.
type Volume struct {
	// ID is Mesos's persistence id.
	ID       string `json:"id"`
	Service  string `json:"service"`
	Instance string `json:"instance"`
	// Name is the containerPath or the pod volume's name. A stray has no name and no size.
	Name    string      `json:"name,omitempty"`
	SizeMiB int64       `json:"sizeMiB,omitempty"`
	Host    string      `json:"host"`
	Role    string      `json:"role"`
	State   VolumeState `json:"state"`
	// Until is when a retained volume is destroyed.
	Until state.Time `json:"until,omitzero"`
}

// VolumeState says why a volume exists.
type VolumeState string

// The states.
const (
	VolumeInUse      VolumeState = "used"
	VolumeSuspended  VolumeState = "suspended"  // kept for the next scale-up
	VolumeRetained   VolumeState = "retained"   // kept for a while, in case its service returns
	VolumeStray      VolumeState = "stray"      // offered by Mesos, and not on record
	VolumeDestroying VolumeState = "destroying" // as soon as its agent offers it
)

// VolumeChange is a volume as a plan finds it. Until is as the plan leaves it.
type VolumeChange struct {
	Volume
	Effect VolumeEffect `json:"effect"`
}

// VolumeEffect is what a plan does to a volume.
type VolumeEffect string

// The effects.
const (
	DestroyVolume VolumeEffect = "destroy"
	RetainVolume  VolumeEffect = "retain"
	ReuseVolume   VolumeEffect = "reuse"
	// LeaveVolume means that it stays retained, because the definition does not fit its reservation.
	LeaveVolume VolumeEffect = "leave"
)

// VolumeIDs names volumes by their own ids, or by those of their instances.
type VolumeIDs struct {
	IDs []string `json:"ids"`
}

// Volumes are those that a request has acted on.
type Volumes struct {
	Volumes []Volume `json:"volumes"`
}
