package command

import (
	"cmp"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// schedulerFlags steer the core's decisions.
type schedulerFlags struct {
	FrameworkName   string  `name:"framework_name" placeholder:"NAME" help:"Name to register with. Default: the stored name, or marathon."`
	MesosUser       string  `name:"mesos_user" placeholder:"USER" help:"User that tasks run as if they name none. It is fixed when the framework first registers. Default: the stored user, or this process's."`
	MesosRole       string  `name:"mesos_role" placeholder:"ROLE" help:"Role of apps that name none. Default: the stored role, or *."`
	FailoverTimeout seconds `name:"failover_timeout" default:"315360000" help:"Seconds for which Mesos keeps tasks running without a scheduler. The default is ten years."`
	Checkpoint      bool    `name:"checkpoint" default:"true" negatable:"disable_checkpoint" help:"Let tasks outlive a restart of their agent. On by default, and fixed when the framework first registers."`

	Features       []string `name:"enable_features" placeholder:"NAME" help:"Any of secrets, external_volumes and gpu_resources. Marathon's others are not needed."`
	Deprecated     []string `name:"deprecated_features" placeholder:"NAME" help:"Marathon's. Those that Ekiden lacks are refused."`
	AcceptedRoles  string   `name:"accepted_resource_roles_default_behavior" default:"any" help:"Resources for apps without acceptedResourceRoles: any, unreserved or reserved."`
	EnforceRole    string   `name:"new_group_enforce_role" default:"off" help:"With top, a new top-level group enforces its role; or off."`
	GPUScheduling  string   `name:"gpu_scheduling_behavior" default:"restricted" help:"With restricted, agents with GPUs take only apps that need them; or unrestricted."`
	DefaultNetwork string   `name:"default_network_name" placeholder:"NAME" help:"Container network for apps that name none."`
	BridgeName     string   `name:"mesos_bridge_name" default:"mesos-bridge" help:"CNI network for Mesos containers in bridge mode."`
	EnvPrefix      string   `name:"env_vars_prefix" placeholder:"PREFIX" help:"Prefix for the HOST and PORT variables of tasks."`
	MinServicePort port     `name:"local_port_min" default:"10000" help:"Lowest service port to assign."`
	MaxServicePort port     `name:"local_port_max" default:"20000" help:"Highest service port to assign."`
	MaxVersions    count    `name:"zk_max_versions" default:"50" help:"Versions to keep of each app and pod."`
	MaxDeployments count    `name:"max_running_deployments" default:"0" help:"Most deployments at a time; 0 is no limit."`

	DefaultLabels labelList `name:"default_labels" placeholder:"KEY=VALUE,..." help:"Defaults for ekiden.* labels, which do not show in definitions. ekiden.min_healthy=0s,ekiden.drain=0s gives Marathon's timing."`

	VolumeRetention period `name:"volume_retention" default:"7d" help:"How long to keep the volumes of an app or pod that was not deleted by its own id, such as 7d, 12h or a number of seconds."`

	MaxPerOffer      count `name:"max_instances_per_offer" default:"0" help:"Most instances to launch on one offer; 0 is no limit."`
	MaxEvictions     count `name:"max_evictions_per_minute" default:"30" help:"Most instances to evict in a minute for those of a higher ekiden.priority; 0 turns eviction off."`
	DeclineFor       pause `name:"decline_offer_duration" default:"120000" help:"Milliseconds for which unused resources are refused."`
	MinRevive        pause `name:"min_revive_offers_interval" default:"1000" help:"Least milliseconds between requests for refused resources."`
	SuppressOffers   bool  `name:"suppress_offers" default:"true" negatable:"disable_suppress_offers" help:"Stop offers while nothing waits. On by default."`
	OfferConstraints bool  `name:"mesos_offer_constraints" negatable:"disable_mesos_offer_constraints" help:"Have the master filter offers by constraints. Needs Mesos 1.11."`

	ConfirmLaunch      millis `name:"task_launch_confirm_timeout" default:"15000" help:"Milliseconds before Mesos is asked about a launch that stays silent."`
	LaunchTimeout      millis `name:"task_launch_timeout" default:"300000" help:"Milliseconds that a task may take to start running."`
	ReservationTimeout millis `name:"task_reservation_timeout" default:"20000" help:"Milliseconds to wait for a new reservation to show."`
	KillRetry          millis `name:"kill_retry_timeout" default:"30000" help:"Most milliseconds between repeated kills of a task."`
	ReconcileInterval  millis `name:"reconciliation_interval" default:"600000" help:"Milliseconds between comparisons of all tasks with Mesos."`
	SafeModeTimeout    millis `name:"safe_mode_timeout" default:"900000" help:"Milliseconds to wait for Mesos to answer for every task. Keep it above the master's agent_reregister_timeout."`
	StallAfter         millis `name:"deployment_stall_timeout" default:"60000" help:"Milliseconds that a deployment waits for one thing before that is logged."`

	Maintenance       bool    `name:"maintenance_mode" default:"true" negatable:"disable_maintenance_mode" help:"Avoid and leave agents ahead of their maintenance. On by default."`
	MaintenanceLead   seconds `name:"draining_seconds" default:"900" help:"Seconds before a maintenance window at which that begins."`
	HealthKillPercent count   `name:"health_kill_percent" default:"10" help:"Share of an app, and at least one instance, that may be killed as unhealthy in a minute without a healthy successor."`
	ShareProbes       bool    `name:"assignment_tokens" default:"true" negatable:"disable_assignment_tokens" help:"Share HTTP, HTTPS and TCP checks among all members. On by default."`
	TokenTimeout      millis  `name:"assignment_token_timeout" default:"10000" help:"Milliseconds that a member has to take up its checks before they are moved."`
}

// features lists, besides those that definitions depend on, the ones that are always on.
var features = []string{marathon.FeatureSecrets, marathon.FeatureExternalVolumes, marathon.FeatureGPUs, "vips", "task_killing", "maintenance_mode"}

// choose returns the position of a flag's value among its choices. Like Marathon, it ignores case.
func choose(flag, value string, choices ...string) (int, error) {
	if i := slices.Index(choices, strings.ToLower(value)); i >= 0 {
		return i, nil
	}
	return 0, badFlagf("--%s must be one of %s, not %q", flag, strings.Join(choices, ", "), value)
}

func (f *schedulerFlags) check() error {
	for i, feature := range f.Features {
		known, err := choose("enable_features", strings.TrimSpace(feature), features...)
		if err != nil {
			return err
		}
		f.Features[i] = features[known]
	}
	switch {
	case f.MinServicePort < 1 || f.MinServicePort > f.MaxServicePort:
		return badFlagf("--local_port_min must be from 1 to --local_port_max")
	case f.HealthKillPercent > 100:
		return badFlagf("--health_kill_percent must be from 0 to 100")
	case f.MaxVersions < 1:
		return badFlagf("--zk_max_versions must be at least 1")
	case f.FailoverTimeout == 0:
		return badFlagf("--failover_timeout 0 would make Mesos kill every task at the first lost connection; give it days")
	}
	return checkDeprecated(f.Deprecated)
}

// config returns the core's settings, except those that describe the member.
func (f *schedulerFlags) config() (scheduler.Config, error) {
	accept, badAccept := choose("accepted_resource_roles_default_behavior", f.AcceptedRoles, "any", "unreserved", "reserved")
	enforce, badEnforce := choose("new_group_enforce_role", f.EnforceRole, "off", "top")
	shareGPUs, badGPUs := choose("gpu_scheduling_behavior", f.GPUScheduling, "restricted", "unrestricted")

	c := scheduler.DefaultConfig()
	if err := cmp.Or(badAccept, badEnforce, badGPUs, f.check()); err != nil {
		return c, err
	}
	if c.User = f.MesosUser; c.User == "" {
		current, err := user.Current()
		if err != nil {
			return c, badFlagf("this process's user has no name (%v); set --mesos_user", err)
		}
		c.User = current.Username
	}
	c.FrameworkName, c.Rename = cmp.Or(f.FrameworkName, c.FrameworkName), f.FrameworkName != ""
	c.Role, c.FailoverTimeout, c.Checkpoint = f.MesosRole, f.FailoverTimeout.Duration(), f.Checkpoint
	c.GPUs, c.ShareGPUHosts = slices.Contains(f.Features, marathon.FeatureGPUs), shareGPUs == 1
	c.AcceptPolicy = []spec.AcceptPolicy{spec.AcceptAny, spec.AcceptUnreserved, spec.AcceptReserved}[accept]
	c.EnforceNewGroups, c.EnvPrefix, c.BridgeName = enforce == 1, f.EnvPrefix, f.BridgeName
	c.MinServicePort, c.MaxServicePort = int(f.MinServicePort), int(f.MaxServicePort)
	c.MaxVersions, c.MaxDeployments, c.MaxPerOffer = int(f.MaxVersions), int(f.MaxDeployments), int(f.MaxPerOffer)
	c.VolumeRetention, c.Defaults.Labels = time.Duration(f.VolumeRetention), f.DefaultLabels
	c.EvictionsPerMinute = int(f.MaxEvictions)
	c.DeclineFor, c.MinRevive = f.DeclineFor.Duration(), f.MinRevive.Duration()
	c.KeepOffers, c.OfferConstraints = !f.SuppressOffers, f.OfferConstraints
	c.ConfirmLaunch, c.LaunchTimeout = f.ConfirmLaunch.Duration(), f.LaunchTimeout.Duration()
	c.ReservationTimeout, c.KillRetry = f.ReservationTimeout.Duration(), f.KillRetry.Duration()
	c.ReconcileInterval, c.SafeModeTimeout = f.ReconcileInterval.Duration(), f.SafeModeTimeout.Duration()
	c.Maintenance, c.MaintenanceLead = f.Maintenance, f.MaintenanceLead.Duration()
	c.HealthKillPercent, c.StallAfter = int(f.HealthKillPercent), f.StallAfter.Duration()
	c.ShareProbes, c.TokenTimeout = f.ShareProbes, f.TokenTimeout.Duration()
	return c, nil
}

func (f *schedulerFlags) specOptions() marathon.Options {
	return marathon.Options{MesosRole: f.MesosRole, Features: f.Features, DefaultNetwork: f.DefaultNetwork, BridgeName: f.BridgeName}
}
