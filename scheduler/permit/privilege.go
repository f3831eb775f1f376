package permit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Privilege allows a kind of setting by which a task could reach beyond its own team.
// It is the kind, for any value, or the kind and one value, as in "user=shop". The text is stored.
type Privilege string

// The kinds of privilege.
const (
	HostPaths        Privilege = "host_paths"
	Privileged       Privilege = "privileged"
	DockerParameters Privilege = "docker_parameters"
	ExternalVolumes  Privilege = "external_volumes"
	AgentSecrets     Privilege = "agent_secrets"
	Role             Privilege = "role"
	User             Privilege = "user"
)

var kinds = []Privilege{HostPaths, Privileged, DockerParameters, ExternalVolumes, AgentSecrets, Role, User}

// Of narrows a kind to one value.
func (p Privilege) Of(value string) Privilege { return p + "=" + Privilege(value) }

// UnmarshalText refuses an empty value, which an unset variable would leave.
func (p *Privilege) UnmarshalText(text []byte) error {
	kind, value, narrowed := strings.Cut(string(text), "=")
	if !slices.Contains(kinds, Privilege(kind)) || narrowed && (value == "" || Privilege(kind) == Privileged) || len(value) > spec.MaxIDLength {
		return fmt.Errorf("%.100q is not a privilege; these are %v, and all but %s may have a value, as in user=shop", text, kinds, Privileged)
	}
	*p = Privilege(text)
	return nil
}

// Rights are all that a caller may do. The zero value is nothing.
type Rights struct {
	Grants
	Privileges []Privilege
	// MaxPriority is the highest ekiden.priority.
	MaxPriority int
}

// Has reports whether the rights include a privilege. An admin of the root has them all.
func (r Rights) Has(wanted Privilege) bool {
	kind, _, _ := strings.Cut(string(wanted), "=")
	return slices.Contains(r.Privileges, wanted) || slices.Contains(r.Privileges, Privilege(kind)) || r.May(Admin, spec.Root)
}
