package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Report is what an operator has to know about an import.
type Report struct {
	MarathonVersion string `json:"marathonVersion"`
	// Flags make `ekiden serve` behave as this Marathon does, as far as its API tells.
	Flags []string `json:"flags"`
	// LeftOut lists the apps, pods and instances that the records lack. Their tasks will be unknown ones.
	LeftOut []Finding `json:"leftOut"`
	// Notes are about what is carried over with a difference.
	Notes []Finding `json:"notes"`
}

// Finding is one line of a report.
type Finding struct {
	Subject string `json:"subject"`
	Text    string `json:"text"`
}

func (r *Report) leaveOut(subject, format string, args ...any) {
	r.LeftOut = append(r.LeftOut, Finding{subject, fmt.Sprintf(format, args...)})
}

func (r *Report) note(subject, format string, args ...any) {
	r.Notes = append(r.Notes, Finding{subject, fmt.Sprintf(format, args...)})
}

// marathonsFailoverSeconds is its default, which nobody chose and which is less safe than ours.
const marathonsFailoverSeconds = "604800"

// flags leaves out the defaults, and the name, role and user, which are in the records.
func (c *config) flags() []string {
	flags, defaults := []string{}, scheduler.DefaultConfig()
	add := func(name, value, standard string) {
		if value != standard && value != "" && value != "0" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	add("enable_features", strings.Join(slices.Sorted(slices.Values(c.Features)), ","), "")
	add("default_network_name", c.DefaultNetwork, "")
	add("mesos_bridge_name", c.BridgeName, defaults.BridgeName)
	add("env_vars_prefix", c.EnvPrefix, "")
	add("new_group_enforce_role", strings.ToLower(c.EnforceRole), "off")
	add("local_port_min", fmt.Sprint(c.MinServicePort), fmt.Sprint(defaults.MinServicePort))
	add("local_port_max", fmt.Sprint(c.MaxServicePort), fmt.Sprint(defaults.MaxServicePort))
	add("failover_timeout", fmt.Sprint(c.FailoverTimeout), marathonsFailoverSeconds)
	if c.Checkpoint != nil && !*c.Checkpoint {
		flags = append(flags, "--disable_checkpoint")
	}
	return flags
}

// specOptions checks no rule about roles or features: Marathon has accepted these definitions, perhaps under other flags.
func (c *config) specOptions() marathon.Options {
	return marathon.Options{MesosRole: c.role(), DefaultNetwork: c.DefaultNetwork, BridgeName: c.BridgeName, Offline: true, Imported: true}
}

func (c *config) role() string { return cmp.Or(c.Role, spec.Unreserved) }

func (r *Report) reviewConfig(c *config, plugins []string) {
	const shortFailoverSeconds = 3600
	if c.FailoverTimeout > 0 && c.FailoverTimeout < shortFailoverSeconds {
		r.note("--failover_timeout", "Mesos kills every task unless Ekiden subscribes within %d seconds of Marathon's end", c.FailoverTimeout)
	}
	if c.Executor != "" && c.Executor != "//cmd" {
		r.note("--executor", "Ekiden has no default executor, so apps that name none will be launched without %q", c.Executor)
	}
	for _, plugin := range plugins {
		r.note("plugin "+plugin, "Ekiden runs no plugins; whatever this one checks or adds to tasks ends with Marathon")
	}
}

func (r *Report) reviewRun(run *spec.Run) {
	if run.App != nil && len(run.App.Secrets) > 0 || run.Pod != nil && len(run.Pod.Secrets) > 0 {
		r.note(run.ID, "its next launch needs its secrets: set them with `ekiden secret set`, or under the Mesos containerizer leave them to the agents' secret resolver")
	}
	if run.Ext.IsJob {
		r.note(run.ID, "its labels make it a job, so Ekiden will let its tasks end, and run it again only on a schedule, a change or ekiden run")
	}
	if run.Ext.Daemon {
		r.note(run.ID, "its labels make it a daemon, so Ekiden will run one instance on each matching agent and kill any others")
	}
}
