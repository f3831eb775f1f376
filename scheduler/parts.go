package scheduler

import (
	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/maintenance"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/probing"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/reconcile"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/subscription"
)

// Each part of the core is given only the settings that it uses.

func (c Config) subscription() subscription.Config {
	return subscription.Config{
		FrameworkName: c.FrameworkName, User: c.User, Role: c.Role, Principal: c.Principal, Hostname: c.Hostname, WebUI: c.WebUI,
		FailoverTimeout: c.FailoverTimeout, MinRevive: c.MinRevive,
		Rename: c.Rename, Checkpoint: c.Checkpoint, GPUs: c.GPUs, KeepOffers: c.KeepOffers,
	}
}

func (c Config) probing() probing.Config {
	return probing.Config{Member: c.Member, Term: c.Term, ShareProbes: c.ShareProbes, TokenTimeout: c.TokenTimeout}
}

func (c Config) instances() instances.Config {
	return instances.Config{
		Principal: c.Principal, EnvPrefix: c.EnvPrefix, BridgeName: c.BridgeName, LabelTasks: c.LabelTasks, NoSecretResolver: c.NoSecretResolver,
		ConfirmLaunch: c.ConfirmLaunch, LaunchTimeout: c.LaunchTimeout, ReservationTimeout: c.ReservationTimeout, KillRetry: c.KillRetry,
		StopMargin: c.StopMargin, KeepInstances: c.KeepInstances, LeaveGoneAgents: c.LeaveGoneAgents, KeepEndings: c.KeepEndings,
		AcceptPolicy: c.AcceptPolicy, Fair: c.Fair, OwnOperators: c.OwnOperators, EvictionsPerMinute: c.EvictionsPerMinute,
		HealthKillPercent: c.HealthKillPercent, VolumeRetention: c.VolumeRetention, KnownTerms: c.KnownTerms, Defaults: c.Defaults,
	}
}

func (c Config) maintenance() maintenance.Config {
	return maintenance.Config{Enabled: c.Maintenance, Lead: c.MaintenanceLead}
}

func (c Config) reconcile() reconcile.Config {
	return reconcile.Config{KnownTerms: c.KnownTerms, ReconcileInterval: c.ReconcileInterval, SafeModeTimeout: c.SafeModeTimeout, KillRetry: c.KillRetry}
}

func (c Config) deploy() deploy.Config {
	return deploy.Config{
		MinServicePort: c.MinServicePort, MaxServicePort: c.MaxServicePort, MaxVersions: c.MaxVersions, MaxDeployments: c.MaxDeployments,
		EnforceNewGroups: c.EnforceNewGroups, StallAfter: c.StallAfter, Defaults: c.Defaults,
	}
}
