package marathon

import (
	"regexp"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

var executorPattern = regexp.MustCompile(`^(//cmd|/?[^/]+(/[^/]+)*)?$`)

// checkApp applies the rules that relate the fields of a normalised app.
func (o Options) checkApp(at *site, app *spec.App) {
	image := app.Container != nil && app.Container.Docker != nil
	commands := countTrue(app.Cmd != "", len(app.Args) > 0)
	at.require(commands < 2, "cmd cannot be combined with args")
	at.field("cmd").require(commands > 0 || image, "is required without args or a container image")
	at.field("executor").require(executorPattern.MatchString(app.Executor), "must be //cmd or a path")
	if app.GPUs > 0 {
		at.require(!usesDockerEngine(app), "gpus need the Mesos containerizer")
		o.requireFeature(at, FeatureGPUs)
	}
	if app.Container != nil {
		o.checkContainer(at.field("container"), app)
	}
	o.checkNetworks(at.field("networks"), app.Networks)
	at.require(!usesDockerEngine(app) || len(app.Networks) == 1, "the Docker engine joins only one network")
	definitions := at.field("portDefinitions")
	definitions.require(distinct(app.PortDefinitions, func(d spec.PortDefinition) string { return d.Name }), "port names must be unique")
	definitions.require(distinct(app.PortDefinitions, func(d spec.PortDefinition) int { return d.Port }), "ports must be unique")

	o.checkSecrets(at.field("secrets"), app.Secrets)
	checkEnv(at.field("env"), app.Env, app.Secrets)
	checkLabels(at.field("labels"), app.Labels)
	checkMigrationLabels(at, app.Labels)
	checkArtifacts(at.field("fetch"), app.Fetch)
	checkLimits(at.field("resourceLimits"), app.ResourceLimits, app.CPUs, app.Mem)
	checkConstraints(at.field("constraints"), app.Constraints)
	checkUnreachable(at.field("unreachableStrategy"), app.UnreachableStrategy, app.Resident())
	checkAppUpgrade(at.field("upgradeStrategy"), app)
	checkAppChecks(at, app)
}

func usesDockerEngine(a *spec.App) bool {
	return a.Container != nil && a.Container.Type == spec.DockerEngine
}

func checkMigrationLabels(at *site, labels map[string]string) {
	if version := labels["DCOS_MIGRATION_API_VERSION"]; version != "" {
		complete := version == "v1" && labels["DCOS_PACKAGE_FRAMEWORK_NAME"] != "" && labels["DCOS_MIGRATION_API_PATH"] != ""
		at.require(complete, "DCOS_MIGRATION_API_VERSION must be v1, and needs DCOS_PACKAGE_FRAMEWORK_NAME and DCOS_MIGRATION_API_PATH")
	}
}

func checkAppUpgrade(at *site, app *spec.App) {
	u := app.UpgradeStrategy
	if app.Labels[spec.SingleInstanceLabel] == "true" {
		const message = "must be 0 under " + spec.SingleInstanceLabel
		at.field("minimumHealthCapacity").require(u.MinimumHealthCapacity == 0, message)
		at.field("maximumOverCapacity").require(u.MaximumOverCapacity == 0, message)
	}
	if app.Resident() || app.UsesDVDI() {
		at.field("maximumOverCapacity").require(u.MaximumOverCapacity == 0, "must be 0 with persistent or DVDI volumes")
	}
}

func checkAppChecks(at *site, app *spec.App) {
	const indexMessage = "portIndex must point into portDefinitions or container.portMappings"
	ports := app.Ports()
	mesosNetworkChecks := 0
	for i, h := range app.HealthChecks {
		at := at.field("healthChecks").item(i)
		byMesos := h.MesosRun() && h.Protocol != spec.Command
		mesosNetworkChecks += countTrue(byMesos)
		at.require((h.Command != nil) == (h.Protocol == spec.Command), "command goes with protocol COMMAND, and only with it")
		at.require(h.PortIndex == nil || *h.PortIndex < len(ports), indexMessage)
		at.require(h.IPProtocol == "IPv4" || byMesos && usesDockerEngine(app), "IPv6 needs a container of type DOCKER and a MESOS_* protocol")
	}
	at.require(mesosNetworkChecks <= 1, "may have at most one MESOS_* health check")
	if len(app.HealthChecks) > maxHealthChecks {
		at.field("healthChecks").fail("must hold at most %d checks", maxHealthChecks)
	}

	if c := app.Check; c != nil {
		at.require(!usesDockerEngine(app), "check needs the Mesos containerizer")
		if at, target := checkKind(at.field("check"), c.HTTP, c.TCP, c.Exec); target != nil {
			at.field("endpoint").require(target.Endpoint == "", "is for pods; use portIndex or port")
			at.require(target.PortIndex == nil || *target.PortIndex < len(ports), indexMessage)
		}
	}

	at = at.field("readinessChecks")
	at.require(len(app.ReadinessChecks) <= 1, "must hold at most one check")
	if len(app.ReadinessChecks) > 0 {
		at, c := at.item(0), app.ReadinessChecks[0]
		at.field("portName").require(slices.ContainsFunc(ports, func(p spec.Port) bool { return p.Name == c.PortName }), "must name a port; the default is http-api")
		at.field("timeoutSeconds").require(c.TimeoutSeconds < c.IntervalSeconds, "must be less than intervalSeconds")
	}
}

func (o Options) checkContainer(at *site, app *spec.App) {
	c := app.Container
	at.field("docker").require(c.Docker != nil || c.Type == spec.MesosEngine, "is required for type DOCKER")
	if d := c.Docker; d != nil {
		at := at.field("docker")
		at.field("parameters").require(len(d.Parameters) == 0 || c.Type == spec.DockerEngine, "is only for type DOCKER")
		if d.PullConfig != nil {
			at.field("pullConfig").require(c.Type == spec.MesosEngine, "is only for type MESOS")
			checkSecretRef(at.field("pullConfig"), d.PullConfig.Secret, app.Secrets)
		}
	}
	checkLinuxInfo(at.field("linuxInfo"), c.LinuxInfo)

	mappings, networks := at.field("portMappings"), namesOf(app.Networks)
	mappings.require(distinct(c.PortMappings, func(m spec.PortMapping) string { return m.Name }), "port names must be unique")
	for i, m := range c.PortMappings {
		networks.checkPort(mappings.item(i), m.NetworkNames, m.HostPort)
	}
	o.checkVolumes(at.field("volumes"), app)
}
