package marathon

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Rules that apps and pods share.

// reservedNames would make an id look like a route of the API.
var reservedNames = []string{"restart", "tasks", "versions"}

const pathMessage = "must be up to 255 characters: lower-case letters, digits and inner hyphens and dots, between slashes"

func resolveID(at *site, base, id string) string {
	id = spec.Canonical(base, id)
	at.require(spec.ValidPath(id), pathMessage)
	if slices.Contains(reservedNames, path.Base(id)) {
		at.fail("must not end in %s", strings.Join(reservedNames, ", "))
	}
	// Everything in a group is resolved against its id, even when that is refused.
	return id[:min(len(id), spec.MaxIDLength)]
}

func resolveRunID(at *site, base, id string) string {
	resolved := resolveID(at, base, id)
	at.require(id != "", "is required")
	at.require(id == "" || resolved != spec.Root, "must not be the root")
	return resolved
}

func resolveDependencies(at *site, base string, ids []string) []string {
	for i, id := range ids {
		at.item(i).require(id != "", "must not be empty")
		ids[i] = resolveID(at.item(i), base, id)
	}
	return withoutRepeats(ids)
}

func (o Options) requireFeature(at *site, feature string) {
	if !o.Offline && !slices.Contains(o.Features, feature) {
		at.fail("needs --enable_features %s", feature)
	}
}

type roleRequest struct {
	id, role string
	baseRole string // of the app that the request is merged into
	accepted []string
	resident bool
}

// resolveRole returns the role that a run gets, and checks what depends on it.
func (o Options) resolveRole(at *site, r roleRequest) string {
	permitted := []string{cmp.Or(o.MesosRole, spec.Unreserved)}
	if top := spec.TopLevel(r.id); top != r.id {
		if o.EnforceRole != nil && o.EnforceRole(top) {
			permitted = nil
		}
		permitted = append(permitted, top[1:])
	}
	role := cmp.Or(r.role, permitted[0])
	if o.Offline && r.role == "" {
		return role
	}
	if !o.Offline && !slices.Contains(permitted, role) && role != r.baseRole && role != o.currentRole(r.id) {
		at.field("role").fail("must be %s", strings.Join(slices.Compact(permitted), " or "))
	}
	at.field("role").require(!r.resident || role != spec.Unreserved, "cannot be * with persistent volumes, which need a reservation; see --mesos_role")

	at = at.field("acceptedResourceRoles")
	for _, accepted := range r.accepted {
		if accepted != spec.Unreserved && accepted != role {
			at.fail("may hold only * and the role, which is %s", spec.Clip(role))
		}
		at.require(!r.resident || accepted == spec.Unreserved, `must be ["*"] with persistent volumes`)
	}
	return role
}

func (o Options) currentRole(id string) string {
	if o.Current != nil {
		if run := o.Current(id); run != nil {
			return run.Role
		}
	}
	return ""
}

func (o Options) checkNetworks(at *site, networks []spec.Network) {
	for _, n := range networks {
		at.require(len(networks) == 1 || n.Mode == spec.ContainerMode, "must be one host network, one bridge network, or container networks only")
		at.require(n.Mode != spec.HostMode || n.Name == "" && len(n.Labels) == 0, "a host network has no name or labels")
		at.require(n.Mode != spec.BridgeMode || n.Name == "", "a bridge network has no name")
		at.require(n.Mode != spec.ContainerMode || n.Name != "" || o.Offline, "a container network needs a name, or --default_network_name")
	}
	at.require(distinct(networks, func(n spec.Network) string { return n.Name }), "must not name a network twice")
}

// networkSet holds the names of a run's networks.
type networkSet map[string]bool

func namesOf(networks []spec.Network) networkSet {
	names := make(networkSet, len(networks))
	for _, n := range networks {
		names[n.Name] = true
	}
	return names
}

// checkPort checks the networks that a port mapping or an endpoint names.
func (networks networkSet) checkPort(at *site, names []string, hostPort *int) {
	for i, name := range names {
		at.field("networkNames").item(i).require(networks[name], "is not one of networks")
	}
	at.require(len(networks) < 2 || hostPort == nil || len(names) == 1, "with several networks, a hostPort needs exactly one entry in networkNames")
}

func (o Options) checkSecrets(at *site, secrets map[string]spec.Secret) {
	if len(secrets) > 0 && !o.OwnSecrets && !o.Offline && !slices.Contains(o.Features, FeatureSecrets) {
		at.fail("needs --enable_features secrets for the agents' resolver, or --secrets_key_file for Ekiden's own")
	}
	_, unnamed := secrets[""]
	at.require(!unnamed, "must not have an empty name")
}

func checkSecretRef(at *site, name string, secrets map[string]spec.Secret) {
	_, ok := secrets[name]
	at.require(ok, "must name an entry of secrets")
}

func checkEnv(at *site, env map[string]spec.EnvValue, secrets map[string]spec.Secret) {
	_, unnamed := env[""]
	at.require(!unnamed, "must not have an empty name")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if secret := env[name].Secret; secret != "" {
			checkSecretRef(at.field(name).field("secret"), secret, secrets)
		}
	}
}

func checkLabels(at *site, labels map[string]string) {
	spec.ParseExtensions(labels, func(key string, err error) { at.field(key).fail("%v", err) })
}

var illegalInURI = regexp.MustCompile("[\\pC\\pZ\"<>\\\\^`{|}]|%([^[:xdigit:]]|.[^[:xdigit:]]|.?$)")

func checkArtifacts(at *site, artifacts []spec.Artifact) {
	for i, a := range artifacts {
		at.item(i).field("uri").require(!illegalInURI.MatchString(a.URI), "must be a URI, with spaces and other special characters percent-encoded")
	}
}

func checkLimits(at *site, limits *spec.ResourceLimits, cpus, mem float64) {
	if limits != nil {
		const message = "must be at least the amount requested"
		at.field("cpus").require(limits.CPUs == nil || float64(*limits.CPUs) >= cpus, message)
		at.field("mem").require(limits.Mem == nil || float64(*limits.Mem) >= mem, message)
	}
}

func checkLinuxInfo(at *site, info *spec.LinuxInfo) {
	if info == nil {
		return
	}
	if s := info.Seccomp; s != nil {
		at.field("seccomp").require(s.Unconfined == (s.ProfileName == ""), "needs either profileName or unconfined")
	}
	if ipc := info.IPCInfo; ipc != nil {
		at.field("ipcInfo").require(ipc.ShmSize == nil || ipc.Mode == "PRIVATE", "shmSize needs mode PRIVATE")
	}
}

func checkConstraints(at *site, constraints [][]string) {
	if len(constraints) > spec.MaxConstraints {
		at.fail("must hold at most %d constraints", spec.MaxConstraints)
		return
	}
	for i, parts := range constraints {
		if _, err := spec.ParseConstraint(parts); err != nil {
			at.item(i).fail("%v", err)
		}
	}
}

func checkUnreachable(at *site, u *spec.UnreachableStrategy, resident bool) {
	at.require(u.Disabled || !resident, `must be "disabled" with persistent volumes`)
	at.field("inactiveAfterSeconds").require(u.InactiveAfterSeconds <= u.ExpungeAfterSeconds, "must not exceed expungeAfterSeconds")
}

func checkPersistent(at *site, p *spec.Persistent) {
	at.field("size").require(p.Size > 0, "must be greater than 0")
	at.require(p.MaxSize == 0 || p.Type == spec.MountDisk, "only a mount volume has a maxSize")
	at.require(p.MaxSize == 0 || p.MaxSize > p.Size, "maxSize must be greater than size")
	at.require(len(p.Constraints) == 0 || p.Type != spec.RootDisk, "a root volume has no constraints")
	at = at.field("constraints")
	checkConstraints(at, p.Constraints)
	for i, c := range p.Constraints {
		onPath := len(c) == 3 && c[0] == "path" && (spec.Operator(c[1]) == spec.Like || spec.Operator(c[1]) == spec.Unlike)
		at.item(i).require(onPath, `must be ["path", "LIKE" or "UNLIKE", pattern]`)
	}
}

// checkKind checks that a check is of one kind, and returns its port if it has one.
func checkKind(at *site, http *spec.HTTPCheck, tcp *spec.TCPCheck, exec *spec.ExecCheck) (*site, *spec.TCPCheck) {
	at.require(countTrue(http != nil, tcp != nil, exec != nil) == 1, "needs exactly one of http, tcp and exec")
	if exec != nil {
		checkCommand(at.field("exec").field("command"), exec.Command)
	}
	if http != nil {
		return at.field("http"), &http.TCPCheck
	}
	return at.field("tcp"), tcp
}

func checkCommand(at *site, c spec.MesosCommand) {
	at.require((c.Shell == "") != (len(c.Argv) == 0), "needs exactly one of shell and argv")
}

// checkRun holds the rules that are easier to state on the derived form.
func checkRun(at *site, r *spec.Run) {
	// Mesos uses task and persistence ids as directory names.
	const maxMesosID, incarnationDigits = 255, 6
	instance := len(spec.InstanceID(r.ID, [16]byte{}))
	for _, name := range r.Containers {
		at.field("id").require(instance+len(name)+len("..")+incarnationDigits <= maxMesosID, "is too long to be part of a Mesos task id")
	}
	for _, v := range r.Volumes {
		usable := len(r.ID)+len(v.Name)+len("#")+len(uuid.Nil.String()) <= maxMesosID && !strings.ContainsAny(v.Name, `#\`) && !strings.ContainsFunc(v.Name, unicode.IsControl)
		at.require(usable, `a persistent volume's name is too long for a Mesos persistence id, or holds #, \ or a control character`)
	}
	for _, fault := range r.InstanceCountFaults() {
		at.field("instances").fail("%s", fault)
	}
}
