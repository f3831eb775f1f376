package marathon

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// podScope is what a pod's containers refer to.
type podScope struct {
	*spec.Pod
	networks networkSet
	mounted  map[string]bool // has a key for each volume
}

// checkPod applies the rules that relate the fields of a normalised pod.
func (o Options) checkPod(at *site, pod *spec.Pod) {
	o.checkNetworks(at.field("networks"), pod.Networks)
	o.checkSecrets(at.field("secrets"), pod.Secrets)
	checkEnv(at.field("environment"), pod.Environment, pod.Secrets)
	checkLabels(at.field("labels"), pod.Labels)
	checkLinuxInfo(at.field("linuxInfo"), pod.LinuxInfo)
	at.field("linuxInfo").field("seccomp").require(pod.LinuxInfo == nil || pod.LinuxInfo.Seccomp == nil, "belongs in a container")

	scope := podScope{pod, namesOf(pod.Networks), map[string]bool{}}
	for _, v := range pod.Volumes {
		scope.mounted[v.Name] = false
	}
	var endpoints []spec.Endpoint
	for i := range pod.Containers {
		o.checkPodContainer(at.field("containers").item(i), &pod.Containers[i], scope)
		endpoints = append(endpoints, pod.Containers[i].Endpoints...)
	}
	at.field("containers").require(distinct(pod.Containers, func(c spec.PodContainer) string { return c.Name }), "container names must be unique")
	at.require(distinct(endpoints, func(e spec.Endpoint) string { return e.Name }), "endpoint names must be unique across containers")
	at.require(distinct(endpoints, func(e spec.Endpoint) int { return e.ContainerPort }), "container ports must be unique across containers")
	at.require(distinct(endpoints, func(e spec.Endpoint) int { return *cmp.Or(e.HostPort, new(0)) }), "host ports must be unique across containers")

	checkPodVolumes(at.field("volumes"), scope)
	checkScheduling(at, pod)
}

func (o Options) checkPodContainer(at *site, c *spec.PodContainer, pod podScope) {
	if c.Exec != nil {
		checkCommand(at.field("exec").field("command"), c.Exec.Command)
	}
	if c.Image != nil && c.Image.PullConfig != nil {
		checkSecretRef(at.field("image").field("pullConfig"), c.Image.PullConfig.Secret, pod.Secrets)
	}
	if c.Resources.GPUs > 0 {
		o.requireFeature(at.field("resources").field("gpus"), FeatureGPUs)
	}
	checkLimits(at.field("resourceLimits"), c.ResourceLimits, c.Resources.CPUs, c.Resources.Mem)
	at.field("resourceLimits").require(c.ResourceLimits == nil || !pod.LegacySharedCgroups, "cannot be combined with legacySharedCgroups")
	checkEnv(at.field("environment"), c.Environment, pod.Secrets)
	checkArtifacts(at.field("artifacts"), c.Artifacts)
	checkLinuxInfo(at.field("linuxInfo"), c.LinuxInfo)
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		at.field("labels").field(key).require(!strings.HasPrefix(key, spec.LabelPrefix), "belongs in the pod's labels")
	}
	for i, e := range c.Endpoints {
		at, mode := at.field("endpoints").item(i), networkMode(pod.Pod)
		at.field("containerPort").require(e.ContainerPort == 0 || mode != spec.HostMode, "is not for host networking")
		at.field("containerPort").require(e.ContainerPort != 0 || mode != spec.ContainerMode, "is required on a container network")
		at.field("protocol").require(distinct(e.Protocol, itself), "must not repeat a protocol")
		pod.networks.checkPort(at, e.NetworkNames, e.HostPort)
	}
	for i, m := range c.VolumeMounts {
		_, declared := pod.mounted[m.Name]
		at.field("volumeMounts").item(i).field("name").require(declared, "must name one of the pod's volumes")
		if declared {
			pod.mounted[m.Name] = true
		}
	}
	if h := c.HealthCheck; h != nil {
		at.field("healthCheck").field("timeoutSeconds").require(h.TimeoutSeconds < h.IntervalSeconds, "must be less than intervalSeconds")
		podContainer{c}.checkEndpoint(checkKind(at.field("healthCheck"), h.HTTP, h.TCP, h.Exec))
	}
	if k := c.Check; k != nil {
		podContainer{c}.checkEndpoint(checkKind(at.field("check"), k.HTTP, k.TCP, k.Exec))
	}
}

// podContainer is what a check's endpoint refers to.
type podContainer struct{ *spec.PodContainer }

func (c podContainer) checkEndpoint(at *site, target *spec.TCPCheck) {
	if target == nil {
		return
	}
	declared := slices.ContainsFunc(c.Endpoints, func(e spec.Endpoint) bool { return e.Name == target.Endpoint })
	at.field("endpoint").require(declared, "must name one of the container's endpoints")
	at.require(target.Port == nil && target.PortIndex == nil, "port and portIndex are for apps; use endpoint")
}

func checkPodVolumes(at *site, pod podScope) {
	at.require(distinct(pod.Volumes, func(v spec.PodVolume) string { return v.Name }), "volume names must be unique")
	for i, v := range pod.Volumes {
		at := at.item(i)
		at.require(pod.mounted[v.Name], "must be mounted by a container")
		at.require(countTrue(v.Host != "", v.Persistent != nil, v.Secret != "") <= 1, "may have only one of host, persistent and secret")
		if v.Persistent != nil {
			checkPersistent(at.field("persistent"), v.Persistent)
		}
		if v.Secret != "" {
			checkSecretRef(at.field("secret"), v.Secret, pod.Secrets)
		}
	}
}

func checkScheduling(at *site, pod *spec.Pod) {
	s, resident := &pod.Scheduling, pod.Resident()
	at.field("upgrade").field("maximumOverCapacity").require(!resident || s.Upgrade.MaximumOverCapacity == 0, "must be 0 with persistent volumes")
	at = at.field("scheduling")
	checkUnreachable(at.field("unreachableStrategy"), s.UnreachableStrategy, resident)
	constraints := make([][]string, len(s.Placement.Constraints))
	for i, c := range s.Placement.Constraints {
		constraints[i] = []string{c.FieldName, c.Operator, c.Value}
	}
	checkConstraints(at.field("placement").field("constraints"), constraints)
}
