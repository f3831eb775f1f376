package rest

import (
	"net/http"

	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Permission is what a route asks of its caller. Every route states one with Needs.
// A route that does not is open only to an admin of the root, and fails a test.
type Permission uint8

// The server checks these before the handler runs.
const (
	unstated Permission = iota
	// Nothing is for a route that takes no credentials.
	Nothing
	// AnyCaller is for an answer that says nothing about any app, pod or group.
	AnyCaller
	// ReadID, DeployID and AdminID need that level on the {id} in the path, or on the root if it has none.
	ReadID
	DeployID
	AdminID
	// ReadRoot and AdminRoot need that level on the root.
	ReadRoot
	AdminRoot
	// Membership is for what members send each other.
	Membership
)

// These leave it to the handler which ids the caller may use.
const (
	// ReadEach is for a handler that shows only what the caller may read. View and Outlook see to
	// that for apps, pods, groups, instances and deployments; for other records, ask Caller.May.
	ReadEach Permission = iota + Membership + 1
	// DeployEach is for a handler that calls Require for each id that it finds in the body, the query or
	// the records. Submit does that for the commands that access.Gate lists.
	DeployEach
)

// Needs states the route's permission.
func (r *Route) Needs(permission Permission) *Route {
	r.Permission = permission
	return r
}

// Stated reports whether a route with this permission has called Needs.
func (p Permission) Stated() bool { return p != unstated }

// Require returns a 403 unless the caller has a level on an app, pod or group. The
// answer depends only on the id, so call it before looking the id up.
func (r *Request) Require(level permit.Level, id string) error {
	if !r.Caller.May(level, id) {
		r.Trail.targets, r.cleared = []string{id}, false
		return Refuse(http.StatusForbidden, "%s has no %s permission on %s.", r.Caller.Name, level, Clip(id))
	}
	if level >= permit.Deploy {
		r.Trail.targets, r.cleared = append(r.Trail.targets, id), true
	}
	return nil
}

// Cleared reports whether the caller has been found to be allowed to change something that the request names.
func (r *Request) Cleared() bool { return r.cleared }

// Authorize checks as much of the route's permission as the path tells.
func (r *Request) Authorize() error {
	switch r.Route.Permission {
	case Nothing, AnyCaller, ReadEach:
		return nil
	case DeployEach:
		if !r.Caller.Reaches(permit.Deploy, spec.Root) {
			return Refuse(http.StatusForbidden, "%s may only read.", r.Caller.Name)
		}
		return nil
	case ReadID:
		return r.Require(permit.Read, r.ID())
	case DeployID:
		return r.Require(permit.Deploy, r.ID())
	case AdminID:
		return r.Require(permit.Admin, r.ID())
	case ReadRoot:
		return r.Require(permit.Read, spec.Root)
	case Membership:
		if r.FromMember {
			return nil
		}
	}
	err := r.Require(permit.Admin, spec.Root)
	r.Trail.targets = nil // it concerns the cluster, and not the root group
	return err
}
