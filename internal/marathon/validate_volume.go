package marathon

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const dvdiDriver = "dvdi/driver"

var optionKeyPattern = regexp.MustCompile(`^` + spec.DNSLabel + `/[A-Za-z0-9]([-A-Za-z0-9._:]*[A-Za-z0-9])?$`)

func (o Options) checkVolumes(at *site, app *spec.App) {
	var externalNames, persistentPaths []string
	for i, v := range app.Volumes() {
		at := at.item(i)
		kinds := countTrue(v.HostPath != "", v.Persistent != nil, v.External != nil, v.Secret != "")
		at.require(kinds <= 1, "needs exactly one of hostPath, persistent, external and secret")
		at.field("hostPath").require(kinds > 0, "is required without persistent, external or secret")
		at.field("mode").require(v.Mode != "" || v.Secret != "", "is required")
		if v.Persistent != nil || v.External != nil {
			at.field("containerPath").require(v.ContainerPath != "." && v.ContainerPath != "..", "must not be . or ..")
		}
		switch {
		case v.Persistent != nil:
			persistentPaths = append(persistentPaths, v.ContainerPath)
			at.field("containerPath").require(!strings.Contains(v.ContainerPath, "/"), "must not contain / for a persistent volume")
			at.field("mode").require(v.Mode != spec.ReadOnly, "must be RW for a persistent volume")
			checkPersistent(at.field("persistent"), v.Persistent)
		case v.External != nil:
			externalNames = append(externalNames, v.External.Name)
			o.requireFeature(at, FeatureExternalVolumes)
			checkExternal(at, v, usesDockerEngine(app))
		case v.Secret != "":
			checkSecretRef(at, v.Secret, app.Secrets)
		}
	}
	at.require(distinct(externalNames, itself), "external volumes must have different names")
	at.require(distinct(persistentPaths, itself), "persistent volumes must have different paths")
}

func checkExternal(volume *site, v spec.Volume, dockerEngine bool) {
	at, e := volume.field("external"), v.External
	at.field("name").require(e.Name != "", "is required")
	switch csi := e.Options.CSI; {
	case e.Provider == spec.DVDIProvider:
		volume.field("mode").require(v.Mode != spec.ReadOnly || dockerEngine, "must be RW for a DVDI volume under the Mesos containerizer")
		at.field("size").require(e.Size == 0 || !dockerEngine, "is not for containers of type DOCKER")
		checkDVDIOptions(at, e.Options.DVDI, dockerEngine)
	case e.Provider != spec.CSIProvider:
		at.field("provider").fail("must be dvdi or csi")
	case csi == nil:
		at.field("options").fail("needs pluginName and capability")
	default:
		c := csi.Capability
		volume.field("volume").require(v.Mode != spec.ReadWrite || !strings.HasSuffix(c.AccessMode, "READER_ONLY"), "mode must be RO for a read-only accessMode")
		at = at.field("options").field(spec.CSIKey)
		at.field("fsType").require(c.AccessType != "mount" || c.FSType != "", "is required for accessType mount")
		at.require(c.AccessType == "mount" || c.FSType == "" && len(c.MountFlags) == 0, "fsType and mountFlags need accessType mount")
	}
}

// checkDVDIOptions has Marathon's paths, which quote a key in two ways.
func checkDVDIOptions(external *site, options map[string]string, dockerEngine bool) {
	at := external.field("options")
	external.field(`options("`+dvdiDriver+`")`).require(labelPattern.MatchString(options[dvdiDriver]), "must name the volume driver")
	at.require(len(options) <= 1 || !dockerEngine, "may hold only "+dvdiDriver+" for containers of type DOCKER")
	for _, key := range slices.Sorted(maps.Keys(options)) {
		at, value := at.field(`"`+key+`"`), options[key]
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
