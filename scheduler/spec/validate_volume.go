package spec

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const dvdiDriver = "dvdi/driver"

var optionKeyPattern = regexp.MustCompile(`^` + dnsLabel + `/[A-Za-z0-9]([-A-Za-z0-9._:]*[A-Za-z0-9])?$`)

func (o Options) checkVolumes(at *site, app *App) {
	var externalNames, persistentPaths []string
	for i, v := range app.volumes() {
		at := at.item(i)
		kinds := countTrue(v.HostPath != "", v.Persistent != nil, v.External != nil, v.Secret != "")
		at.require(kinds == 1, "needs exactly one of hostPath, persistent, external and secret")
		at.field("mode").require(v.Mode != "" || v.Secret != "", "is required")
		if v.Persistent != nil || v.External != nil {
			at.field("containerPath").require(v.ContainerPath != "." && v.ContainerPath != "..", "must not be . or ..")
		}
		switch {
		case v.Persistent != nil:
			persistentPaths = append(persistentPaths, v.ContainerPath)
			at.field("containerPath").require(!strings.Contains(v.ContainerPath, "/"), "must not contain / for a persistent volume")
			at.field("mode").require(v.Mode != ReadOnly, "must be RW for a persistent volume")
			checkPersistent(at.field("persistent"), v.Persistent)
		case v.External != nil:
			externalNames = append(externalNames, v.External.Name)
			o.requireFeature(at, FeatureExternalVolumes)
			checkExternal(at, v, app.usesDockerEngine())
		case v.Secret != "":
			checkSecretRef(at, v.Secret, app.Secrets)
		}
	}
	at.require(distinct(externalNames, itself), "external volumes must have different names")
	at.require(distinct(persistentPaths, itself), "persistent volumes must have different paths")
}

func checkExternal(volume *site, v Volume, dockerEngine bool) {
	at, e := volume.field("external"), v.External
	at.field("name").require(e.Name != "", "is required")
	switch csi := e.Options.CSI; {
	case e.Provider == DVDIProvider:
		volume.field("mode").require(v.Mode != ReadOnly || dockerEngine, "must be RW for a DVDI volume under the Mesos containerizer")
		at.field("size").require(e.Size == 0 || !dockerEngine, "is not for containers of type DOCKER")
		checkDVDIOptions(at.field("options"), e.Options.DVDI, dockerEngine)
	case e.Provider != CSIProvider:
		at.field("provider").fail("must be dvdi or csi")
	case csi == nil:
		at.field("options").fail("needs pluginName and capability")
	default:
		c := csi.Capability
		volume.field("mode").require(v.Mode != ReadWrite || !strings.HasSuffix(c.AccessMode, "READER_ONLY"), "must be RO for a read-only accessMode")
		at = at.field("options").field(csiKey)
		at.field("fsType").require(c.AccessType != "mount" || c.FSType != "", "is required for accessType mount")
		at.require(c.AccessType == "mount" || c.FSType == "" && len(c.MountFlags) == 0, "fsType and mountFlags need accessType mount")
	}
}

func checkDVDIOptions(at *site, options map[string]string, dockerEngine bool) {
	at.field(dvdiDriver).require(labelPattern.MatchString(options[dvdiDriver]), "must name the volume driver")
	at.require(len(options) <= 1 || !dockerEngine, "may hold only "+dvdiDriver+" for containers of type DOCKER")
	for _, key := range slices.Sorted(maps.Keys(options)) {
		at, value := at.field(key), options[key]
		at.require(optionKeyPattern.MatchString(key), "must be named like provider/option")
		if options[dvdiDriver] != "rexray" {
			continue
		}
		switch key {
		case "dvdi/volumetype", "dvdi/newfstype":
			at.require(labelPattern.MatchString(value), stringPatterns["port"].message)
		case "dvdi/iops":
			n, err := strconv.ParseInt(value, 10, 64)
			at.require(err == nil && n > 0, "must be a positive whole number")
		case "dvdi/overwritefs":
			at.require(strings.EqualFold(value, "true") || strings.EqualFold(value, "false"), "must be true or false")
		}
	}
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
	for _, v := range r.App.volumes() {
		if v.External != nil && v.exclusive() {
			names = append(names, v.External.Provider+":"+v.External.Name)
		}
	}
	return names
}

// checkInstances applies to scaling as well as to a new definition.
func checkInstances(at *site, r *Run) {
	at = at.field("instances")
	if r.Instances < 0 || r.Instances > MaxInstances {
		at.fail("must be from 0 to %d", MaxInstances)
	}
	if r.App == nil || r.Instances <= 1 && !r.Ext.Daemon {
		return
	}
	at.require(r.Labels[singleInstanceLabel] != "true", "must be at most 1, and not a daemon, under "+singleInstanceLabel)
	at.require(!r.App.usesDVDI() && r.ExclusiveVolumes() == nil, "must be at most 1, and not a daemon, with an external volume that one task holds")
}
