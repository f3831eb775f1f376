package wire

import (
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// AuditPath lists the audit trail. Members post to it what they have refused themselves.
const AuditPath = "/ekiden/v1/audit"

// Anonymous is the name of every caller on a server that has no passwords and no tokens.
const Anonymous = "anonymous"

// Rights are what a caller may do.
type Rights struct {
	// Grants are spelt as in "/shop=deploy", and Allow as in "host_paths" or "user=shop".
	Grants      []permit.Grant     `json:"grants"`
	Allow       []permit.Privilege `json:"allow"`
	MaxPriority int                `json:"maxPriority"`
}

// AccessTokenRequest asks for a new token.
type AccessTokenRequest struct {
	Name   string             `json:"name" schema:"required"`
	Grants []permit.Grant     `json:"grants" schema:"required"`
	Allow  []permit.Privilege `json:"allow,omitempty"`
	// MaxPriority is 50 if it is absent.
	MaxPriority *int `json:"maxPriority,omitempty"`
	// TTLSeconds is 0 for a token that lasts until it is revoked.
	TTLSeconds int64 `json:"ttlSeconds,omitempty"`
}

// AccessToken describes a token. Only the answer that creates it has its text.
type AccessToken struct {
	Name string `json:"name"`
	Rights
	Created state.Time `json:"created"`
	Creator string     `json:"creator"`
	Expires state.Time `json:"expires,omitzero"`
	Token   string     `json:"token,omitempty"`
}

// Identity is who the server takes the caller for.
type Identity struct {
	// Caller is "token:NAME", "user:NAME", or on an open server "anonymous".
	Caller string `json:"caller"`
	Rights
	Expires state.Time `json:"expires,omitzero"`
}

// AuditEntry is a write, or the refusal of one. Of one that goes beyond what the reader may
// read, it has only some of the changes, and no Request or Message.
type AuditEntry struct {
	At state.Time `json:"at"`
	// Caller is empty for one that had no valid credentials.
	Caller  string        `json:"caller"`
	Address string        `json:"address"`
	Request string        `json:"request,omitempty"`
	Message string        `json:"message,omitempty"`
	Changes []AuditChange `json:"changes"`
	// Status and Refusal are set if it was refused.
	Status     int    `json:"status,omitempty"`
	Refusal    string `json:"refusal,omitempty"`
	Deployment string `json:"deployment,omitempty"`
}

// AuditChange is one thing that a write did or asked for. It has no ID if it concerns the whole cluster.
type AuditChange struct {
	ID   string `json:"id,omitempty"`
	What string `json:"what,omitempty"`
}

// Authorship says who made a version or a deployment, and why. Either may be empty.
type Authorship struct {
	Author  string `json:"author,omitempty"`
	Message string `json:"message,omitempty"`
}

// VersionAuthorship is that of one version.
type VersionAuthorship struct {
	Version spec.Version `json:"version"`
	Authorship
}
