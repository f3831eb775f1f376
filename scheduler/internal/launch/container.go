package launch

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

type container struct {
	fixed    []byte
	docker   *mapped // nil unless the Docker engine runs it
	networks []mapped
}

// mapped is a DockerInfo or a NetworkInfo: fixed fields, followed by port mappings.
type mapped struct {
	fixed []byte
	ports []int // indexes into the run's ports
}

func (c *container) write(w *writer, f field, in *instance) {
	defer w.close(w.open(f))
	w.raw(c.fixed)
	if c.docker != nil {
		start := w.open(containerDocker)
		c.docker.write(w, dockerPortMappings, in)
		w.pair(dockerParameters, "label", "MESOS_TASK_ID="+in.taskID(spec.AppContainer))
		w.close(start)
	}
	for i := range c.networks {
		start := w.open(containerNetworks)
		c.networks[i].write(w, networkPortMappings, in)
		w.close(start)
	}
}

func (m *mapped) write(w *writer, mappings field, in *instance) {
	w.raw(m.fixed)
	for _, i := range m.ports {
		for _, protocol := range in.run.Ports[i].Protocols {
			start := w.open(mappings)
			w.number(mappingHostPort, in.Ports[i])
			w.number(mappingContainerPort, in.innerPort(i))
			w.text(mappingProtocol, protocol)
			w.close(start)
		}
	}
}

// appContainer is nil for a plain command.
func (t *Template) appContainer(app *spec.App) *container {
	if app.Container == nil && t.run.HostNetwork() && !app.TTY {
		return nil
	}
	var from spec.Container
	if app.Container != nil {
		from = *app.Container
	}
	c := &container{}
	info := mesos.ContainerInfo{Type: mesos.ContainerInfo_MESOS.Enum(), TTYInfo: tty(app.TTY)}
	if from.Type == spec.DockerEngine && from.Docker != nil {
		info.Type = mesos.ContainerInfo_DOCKER.Enum()
		c.docker, info.NetworkInfos = t.dockerEngine(from.Docker)
	} else {
		info.Mesos, info.LinuxInfo = &mesos.ContainerInfo_MesosInfo{}, linuxInfo(from.LinuxInfo)
		if d := from.Docker; d != nil {
			info.Mesos.Image = image(d.Image, d.ForcePullImage, d.PullConfig, t.secrets)
		}
		c.networks = t.networks([]mesos.NetworkInfo_IPAddress{{}})
	}
	w := writer{buf: marshal(&info)}
	for _, volume := range from.Volumes {
		w.appVolume(volume, t.secrets)
	}
	c.fixed = w.buf
	return c
}

// podContainer is the executor's, whose networks the pod's tasks share.
func (t *Template) podContainer(pod *spec.Pod) *container {
	info := mesos.ContainerInfo{Type: mesos.ContainerInfo_MESOS.Enum(), LinuxInfo: linuxInfo(pod.LinuxInfo)}
	return &container{fixed: marshal(&info), networks: t.networks(nil)}
}

func (t *Template) nestedContainer(pod *spec.Pod, c *spec.PodContainer) *container {
	info := mesos.ContainerInfo{Type: mesos.ContainerInfo_MESOS.Enum(), TTYInfo: tty(c.TTY), LinuxInfo: linuxInfo(c.LinuxInfo)}
	if info.LinuxInfo == nil {
		info.LinuxInfo = &mesos.LinuxInfo{}
	}
	info.LinuxInfo.ShareCgroups = &pod.LegacySharedCgroups
	if i := c.Image; i != nil {
		info.Mesos = &mesos.ContainerInfo_MesosInfo{Image: image(i.ID, i.ForcePull, i.PullConfig, t.secrets)}
	}
	for _, mount := range c.VolumeMounts {
		if i := slices.IndexFunc(pod.Volumes, func(v spec.PodVolume) bool { return v.Name == mount.Name }); i >= 0 && !t.secrets.holds(pod.Volumes[i].Secret) {
			info.Volumes = append(info.Volumes, podVolume(pod.Volumes[i], mount, t.secrets))
		}
	}
	return &container{fixed: marshal(&info)}
}

// dockerEngine also returns the NetworkInfo that names a user-defined Docker network.
func (t *Template) dockerEngine(d *spec.Docker) (docker *mapped, named []mesos.NetworkInfo) {
	info := mesos.ContainerInfo_DockerInfo{
		Image: d.Image, Privileged: &d.Privileged, ForcePullImage: &d.ForcePullImage,
		Network: mesos.ContainerInfo_DockerInfo_HOST.Enum(),
	}
	for _, p := range d.Parameters {
		info.Parameters = append(info.Parameters, mesos.Parameter{Key: p.Key, Value: p.Value})
	}
	docker = &mapped{}
	if !t.run.HostNetwork() {
		network := t.run.Networks()[0]
		docker.ports = t.mappedPorts(network)
		info.Network = mesos.ContainerInfo_DockerInfo_BRIDGE.Enum()
		if network.Mode == spec.ContainerMode {
			info.Network = mesos.ContainerInfo_DockerInfo_USER.Enum()
			named = []mesos.NetworkInfo{{Name: &network.Name}}
		}
	}
	docker.fixed = marshal(&info)
	return docker, named
}

func (t *Template) networks(addresses []mesos.NetworkInfo_IPAddress) []mapped {
	var networks []mapped
	for _, network := range t.run.Networks() {
		info := mesos.NetworkInfo{Name: &network.Name, Labels: mesosLabels(network.Labels), IPAddresses: addresses}
		switch network.Mode {
		case spec.HostMode:
			continue
		case spec.BridgeMode:
			info.Name = &t.config.BridgeName
		}
		networks = append(networks, mapped{fixed: marshal(&info), ports: t.mappedPorts(network)})
	}
	return networks
}

func (t *Template) mappedPorts(network spec.Network) (ports []int) {
	for i, port := range t.run.Ports {
		if port.WantsHostPort && joins(port, network) {
			ports = append(ports, i)
		}
	}
	return ports
}

func joins(port spec.Port, network spec.Network) bool {
	return network.Mode == spec.BridgeMode || len(port.NetworkNames) == 0 || slices.Contains(port.NetworkNames, network.Name)
}

func image(name string, forcePull bool, config *spec.PullConfig, secrets secrets) *mesos.Image {
	docker := &mesos.Image_Docker{Name: name}
	if config != nil {
		docker.Config = secrets.message(config.Secret)
	}
	return &mesos.Image{Type: mesos.Image_DOCKER.Enum(), Docker: docker, Cached: new(!forcePull)}
}

func linuxInfo(from *spec.LinuxInfo) *mesos.LinuxInfo {
	if from == nil {
		return nil
	}
	info := &mesos.LinuxInfo{}
	if s := from.Seccomp; s != nil {
		info.Seccomp = &mesos.SeccompInfo{ProfileName: optional(s.ProfileName), Unconfined: &s.Unconfined}
	}
	if ipc := from.IPCInfo; ipc != nil {
		info.IPCMode = mesos.LinuxInfo_IpcMode(mesos.LinuxInfo_IpcMode_value[ipc.Mode]).Enum()
		if ipc.ShmSize != nil {
			info.SHMSize = new(uint32(*ipc.ShmSize))
		}
	}
	return info
}

func tty(wanted bool) *mesos.TTYInfo {
	if !wanted {
		return nil
	}
	return &mesos.TTYInfo{}
}
