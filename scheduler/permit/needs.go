package permit

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Need is a setting of a definition that takes a privilege.
type Need struct {
	// Field is spelt as the path of a spec.Detail.
	Field     string
	Privilege Privilege
}

type needs []Need

func (n *needs) add(privilege Privilege, field string, args ...any) {
	*n = append(*n, Need{fmt.Sprintf(field, args...), privilege})
}

// Needs lists the privileges that it takes to run a definition. ownRoles are those that it may use without any.
func Needs(run *spec.Run, ownRoles ...string) []Need {
	var n needs
	for _, role := range append([]string{run.Role}, slices.DeleteFunc(slices.Clone(run.AcceptedRoles), func(role string) bool {
		return role == spec.Unreserved || role == run.Role
	})...) {
		if !slices.Contains(ownRoles, role) {
			n.add(Role.Of(role), "/role")
		}
	}
	for _, use := range run.SecretUses() {
		// The agent's resolver would look such a source up whoever it belongs to.
		if use.ID == "" {
			n.add(AgentSecrets.Of(use.Source), "/secrets/%s/source", use.Name)
		}
	}
	if run.App != nil {
		n.app(run.App)
	} else {
		n.pod(run.Pod)
	}
	return n
}

func (n *needs) app(app *spec.App) {
	n.user("/user", app.User)
	n.artifacts("/fetch", app.Fetch)
	if app.Container == nil {
		return
	}
	n.linux("/container/linuxInfo", app.Container.LinuxInfo, false)
	if docker := app.Container.Docker; docker != nil {
		if docker.Privileged {
			n.add(Privileged, "/container/docker/privileged")
		}
		// The agent puts the image on Docker's command line, where this would be an option.
		if strings.HasPrefix(docker.Image, "-") {
			n.add(DockerParameters, "/container/docker/image")
		}
		for i, parameter := range docker.Parameters {
			n.add(DockerParameters.Of(parameter.Key), "/container/docker/parameters(%d)", i)
		}
	}
	for i, v := range app.Volumes() {
		field := fmt.Sprintf("/container/volumes(%d)", i)
		n.mountPoint(field+"/containerPath", v.ContainerPath)
		// Any other path in the sandbox could be a link that a fetched archive has put there.
		isMounted := func(other spec.Volume) bool { return other.Persistent != nil && other.ContainerPath == v.HostPath }
		if v.HostPath != "" && !slices.ContainsFunc(app.Volumes(), isMounted) {
			n.add(HostPaths.Of(v.HostPath), "%s/hostPath", field)
		}
		if v.External != nil {
			n.add(ExternalVolumes.Of(v.External.Name), "%s/external", field)
		}
	}
}

func (n *needs) pod(pod *spec.Pod) {
	n.user("/user", pod.User)
	n.linux("/linuxInfo", pod.LinuxInfo, false)
	for i, v := range pod.Volumes {
		if v.Host != "" {
			n.add(HostPaths.Of(v.Host), "/volumes(%d)/host", i)
		}
	}
	for i, c := range pod.Containers {
		field := fmt.Sprintf("/containers(%d)", i)
		n.user(field+"/user", c.User)
		n.artifacts(field+"/artifacts", c.Artifacts)
		n.linux(field+"/linuxInfo", c.LinuxInfo, true)
		for m, mount := range c.VolumeMounts {
			n.mountPoint(fmt.Sprintf("%s/volumeMounts(%d)/mountPath", field, m), mount.MountPath)
		}
	}
}

func (n *needs) user(field, user string) {
	if user != "" {
		n.add(User.Of(user), "%s", field)
	}
}

// linux takes nested for a pod's container, whose parent is the pod and not the agent.
func (n *needs) linux(field string, info *spec.LinuxInfo, nested bool) {
	if info != nil && info.Seccomp != nil && *info.Seccomp != (spec.Seccomp{}) {
		n.add(Privileged, "%s/seccomp", field)
	}
	if info != nil && info.IPCInfo != nil && info.IPCInfo.Mode == "SHARE_PARENT" && !nested {
		n.add(Privileged, "%s/ipcInfo", field)
	}
}

// mountPoint is created by the agent, so one that climbs out of the container is a path of the host.
func (n *needs) mountPoint(field, path string) {
	if slices.Contains(strings.Split(path, "/"), "..") {
		n.add(HostPaths.Of(path), "%s", field)
	}
}

// remoteSchemes are those that Mesos's fetcher does not read from the agent's own disk.
var remoteSchemes = []string{"http", "https", "ftp", "ftps", "hdfs", "hftp", "s3", "s3a", "s3n"}

func (n *needs) artifacts(field string, artifacts []spec.Artifact) {
	for i, a := range artifacts {
		if scheme, _, found := strings.Cut(a.URI, "://"); !found || !slices.Contains(remoteSchemes, scheme) {
			n.add(HostPaths.Of(strings.TrimPrefix(a.URI, "file://")), "%s(%d)/uri", field, i)
		}
		if a.DestPath != "" && !filepath.IsLocal(a.DestPath) {
			n.add(HostPaths.Of(a.DestPath), "%s(%d)/destPath", field, i)
		}
	}
}
