package marathon

import "github.com/ekiden-mesos/ekiden/scheduler/spec"

// Limits on what a request may hold.
const (
	MaxBodyBytes    = 32 << 20
	maxHealthChecks = 256
	maxDepth        = 128
	maxValues       = 2_500_000
	maxItems        = 100_000 // in one list or map; also the apps and groups in one request
)

// The features of --enable_features that definitions depend on.
const (
	FeatureSecrets         = "secrets"
	FeatureGPUs            = "gpu_resources"
	FeatureExternalVolumes = "external_volumes"
)

// Options are the flags and the cluster state that parsing depends on. The zero
// value is Marathon's defaults on an empty cluster.
type Options struct {
	// MesosRole is --mesos_role; empty means "*".
	MesosRole string
	// Features is --enable_features.
	Features []string
	// OwnSecrets says that Ekiden can hold secrets. HoldsSecret reports whether it has one, and may be nil.
	OwnSecrets  bool
	HoldsSecret func(id string) bool
	// DefaultNetwork is --default_network_name.
	DefaultNetwork string
	// BridgeName is --mesos_bridge_name; empty means "mesos-bridge".
	BridgeName string
	// EnforceRole reports whether a top-level group such as "/dev" enforces its
	// role, or would if it were created now. nil means that none does.
	EnforceRole func(topLevel string) bool
	// Current returns the stored run with this id, or nil. The role that it
	// has stays permitted, whatever its group enforces. nil means that there are none.
	Current func(id string) *spec.Run
	// Offline skips the rules that depend on how a cluster is configured:
	// features, permitted roles and the default network.
	Offline bool
	// KeepCounts gives a definition without an instance count that of the stored one, and not 1.
	KeepCounts bool
	// AnySize lifts MaxDefinitionBytes.
	AnySize bool
	// Imported means that the definition runs under Marathon, and must go on meaning what it does there.
	Imported bool
	// Mesos returns the master's release, for warnings. It may be nil.
	Mesos func() Release

	// update is set for a PUT or PATCH of an app, whose old spellings Marathon translates before it checks them.
	update bool
}

func (o Options) stored(id string) *spec.Run {
	if o.Current == nil {
		return nil
	}
	return o.Current(id)
}

// keepCount puts the stored count in the place of one that was not given.
func (o Options) keepCount(count *int, given bool, id string) {
	if stored := o.stored(id); o.KeepCounts && !given && stored != nil {
		*count = stored.Instances
	}
}
