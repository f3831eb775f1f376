package spec

import (
	"slices"
	"strings"
)

// Volumes returns those of the app's container, if it has one.
func (a *App) Volumes() []Volume {
	if a.Container == nil {
		return nil
	}
	return a.Container.Volumes
}

// Resident reports whether the app has a persistent volume.
func (a *App) Resident() bool {
	return slices.ContainsFunc(a.Volumes(), func(v Volume) bool { return v.Persistent != nil })
}

// Resident reports whether the pod has a persistent volume.
func (p *Pod) Resident() bool {
	return slices.ContainsFunc(p.Volumes, func(v PodVolume) bool { return v.Persistent != nil })
}

// UsesDVDI reports whether the app has an external volume of that provider.
func (a *App) UsesDVDI() bool {
	return slices.ContainsFunc(a.Volumes(), func(v Volume) bool { return v.External != nil && v.External.Provider == DVDIProvider })
}

// exclusive reports whether only one task may mount an external volume this way.
func (v Volume) exclusive() bool {
	if csi := v.External.Options.CSI; csi != nil {
		mode := csi.Capability.AccessMode
		return strings.HasPrefix(mode, "SINGLE_NODE") || mode == "MULTI_NODE_SINGLE_WRITER" && v.Mode == ReadWrite
	}
	return !v.External.Shared
}

// ExclusiveVolumes returns "provider:name" for each external volume that no
// other app may also claim.
func (r *Run) ExclusiveVolumes() []string {
	if r.App == nil {
		return nil
	}
	var names []string
	for _, v := range r.App.Volumes() {
		if v.External != nil && v.exclusive() {
			names = append(names, v.External.Provider+":"+v.External.Name)
		}
	}
	return names
}
