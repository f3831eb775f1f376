package launch

import (
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	dvdiPrefix = "dvdi/"
	dvdiDriver = "dvdi/driver"
	// ephemeralDirectory, in the executor's sandbox, holds a pod's ephemeral volumes.
	ephemeralDirectory = "volumes/"
)

// CSI volumes are newer than mesos-go.
const (
	csiSourceType = 5

	volumeSource         field = 5
	sourceType           field = 1
	sourceCSI            field = 6
	csiPluginName        field = 1
	csiProvisioning      field = 2
	provisioningID       field = 1
	provisioningAccess   field = 2
	provisioningStage    field = 3
	provisioningPublish  field = 4
	provisioningContext  field = 5
	capabilityBlock      field = 1
	capabilityMount      field = 2
	capabilityAccessMode field = 3
	mountFSType          field = 1
	mountFlags           field = 2
	accessModeMode       field = 1
)

var csiAccessModes = map[string]int{
	"SINGLE_NODE_WRITER": 1, "SINGLE_NODE_READER_ONLY": 2, "MULTI_NODE_READER_ONLY": 3,
	"MULTI_NODE_SINGLE_WRITER": 4, "MULTI_NODE_MULTI_WRITER": 5,
}

// appVolume writes nothing for a persistent volume, which is one of the task's resources, or for a file that the command writes.
func (w *writer) appVolume(v spec.Volume, secrets secrets) {
	if v.Persistent != nil || secrets.holds(v.Secret) {
		return
	}
	volume := mesos.Volume{ContainerPath: v.ContainerPath, Mode: mode(v.Mode == spec.ReadOnly), HostPath: optional(v.HostPath)}
	isCSI := v.External != nil && v.External.Options.CSI != nil
	switch {
	case v.Secret != "":
		volume.Mode, volume.Source = mode(true), secretVolume(v.Secret, secrets)
	case v.External != nil && !isCSI:
		volume.Source = dockerVolume(v.External)
	}
	defer w.close(w.open(containerVolumes))
	w.raw(marshal(&volume))
	if isCSI {
		w.csiSource(v.External.Name, v.External.Options.CSI, secrets)
	}
}

func podVolume(v spec.PodVolume, mount spec.VolumeMount, secrets secrets) mesos.Volume {
	volume := mesos.Volume{ContainerPath: mount.MountPath, Mode: mode(mount.ReadOnly)}
	switch {
	case v.Host != "":
		volume.HostPath = &v.Host
	case v.Secret != "":
		volume.Mode, volume.Source = mode(true), secretVolume(v.Secret, secrets)
	case v.Persistent != nil:
		volume.Source = executorPath(v.Name)
	default:
		volume.Source = executorPath(ephemeralDirectory + v.Name)
	}
	return volume
}

func mode(readOnly bool) *mesos.Volume_Mode {
	if readOnly {
		return mesos.RO.Enum()
	}
	return mesos.RW.Enum()
}

func executorPath(path string) *mesos.Volume_Source {
	return &mesos.Volume_Source{
		Type:        mesos.Volume_Source_SANDBOX_PATH,
		SandboxPath: &mesos.Volume_Source_SandboxPath{Type: mesos.Volume_Source_SandboxPath_PARENT, Path: path},
	}
}

func secretVolume(name string, secrets secrets) *mesos.Volume_Source {
	return &mesos.Volume_Source{Type: mesos.Volume_Source_SECRET, Secret: secrets.message(name)}
}

// dockerVolume passes the dvdi/ options on to the driver, without their prefix.
func dockerVolume(external *spec.External) *mesos.Volume_Source {
	options := merged(external.Options.DVDI, nil)
	if external.Size > 0 {
		options[dvdiPrefix+"size"] = strconv.FormatInt(external.Size, 10)
	}
	var parameters []mesos.Parameter
	for _, key := range sortedKeys(options) {
		if name, ok := strings.CutPrefix(key, dvdiPrefix); ok && !strings.EqualFold(key, dvdiDriver) {
			parameters = append(parameters, mesos.Parameter{Key: name, Value: strings.TrimSpace(options[key])})
		}
	}
	volume := &mesos.Volume_Source_DockerVolume{Driver: optional(options[dvdiDriver]), Name: external.Name}
	if len(parameters) > 0 {
		volume.DriverOptions = &mesos.Parameters{Parameter: parameters}
	}
	return &mesos.Volume_Source{Type: mesos.Volume_Source_DOCKER_VOLUME, DockerVolume: volume}
}

func (w *writer) csiSource(id string, csi *spec.CSIOptions, secrets secrets) {
	defer w.close(w.open(volumeSource))
	w.number(sourceType, csiSourceType)
	defer w.close(w.open(sourceCSI))
	w.text(csiPluginName, csi.PluginName)
	defer w.close(w.open(csiProvisioning))
	w.text(provisioningID, id)
	w.csiCapability(csi.Capability)
	w.secretMap(provisioningStage, csi.NodeStageSecret, secrets)
	w.secretMap(provisioningPublish, csi.NodePublishSecret, secrets)
	for _, key := range sortedKeys(csi.VolumeContext) {
		w.pair(provisioningContext, key, csi.VolumeContext[key])
	}
}

func (w *writer) csiCapability(c spec.CSICapability) {
	defer w.close(w.open(provisioningAccess))
	if c.AccessType == "block" {
		w.close(w.open(capabilityBlock))
	} else {
		start := w.open(capabilityMount)
		w.text(mountFSType, c.FSType)
		for _, flag := range c.MountFlags {
			w.text(mountFlags, flag)
		}
		w.close(start)
	}
	defer w.close(w.open(capabilityAccessMode))
	w.number(accessModeMode, csiAccessModes[c.AccessMode])
}

func (w *writer) secretMap(f field, names map[string]string, secrets secrets) {
	for _, key := range sortedKeys(names) {
		start := w.open(f)
		w.text(pairKey, key)
		w.message(pairValue, secrets.message(names[key]))
		w.close(start)
	}
}
