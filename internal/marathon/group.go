package marathon

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// GroupRequest is a request to change a group. What it leaves nil stays as it is.
type GroupRequest struct {
	ID string
	// Apps, when not nil, replace the apps directly in the group.
	Apps []*spec.Run
	// Groups, when not nil, replace the subgroups.
	Groups []*GroupRequest
	// Dependencies are absolute.
	Dependencies []string
	// EnforceRole is set only on top-level groups.
	EnforceRole *bool
	// ScaleBy and Version (a rollback) are set only on the outermost group, and
	// only when nothing else is.
	ScaleBy *float64
	Version spec.Version
	// ReadBack marks a definition that carries a version, as responses do.
	ReadBack bool
	// WrittenID is the outermost group's id as the body has it, or nil if it has none.
	WrittenID *string
}

// All yields the group and every group below it, parents first.
func (g *GroupRequest) All() iter.Seq[*GroupRequest] {
	return func(yield func(*GroupRequest) bool) {
		for queue := []*GroupRequest{g}; len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].Groups...)
		}
	}
}

// ScaleCount applies a group's scaleBy to one instance count, rounding up. A
// result past MaxInstances is returned as MaxInstances+1, for CheckUpdate to refuse.
func ScaleCount(instances int, factor float64) int {
	// 100 x 1.1 is a hair above 110 in floating point.
	const hair = 1e-14
	return int(min(math.Ceil(float64(instances)*factor*(1-hair)), spec.MaxInstances+1))
}

type groupBody struct {
	ID           string        `json:"id"`
	Apps         []AppRequest  `json:"apps"`
	Groups       []groupBody   `json:"groups"`
	Pods         ignoredPods   `json:"pods"`
	Dependencies []string      `json:"dependencies"`
	ScaleBy      *float64      `json:"scaleBy"`
	Version      *spec.Version `json:"version"`
	EnforceRole  *bool         `json:"enforceRole"`
}

// ignoredPods stands for a group's pods, which only responses carry.
type ignoredPods bool

// warn tells pods that somebody wrote from those that were read back.
func (p *ignoredPods) warn(at *site, value any) {
	*p = true
	list, _ := value.([]any)
	written := func(item any) bool {
		pod, _ := item.(object)
		return has(pod, "containers") && !has(pod, "version")
	}
	if slices.ContainsFunc(list, written) {
		at.ignore("pods are created one by one, not through a group")
	}
}

// ParseGroup reads a group, as ParseApp reads an app. id is from the URL, and
// the body's id is resolved against it.
func ParseGroup(body []byte, id string, opts Options) (*GroupRequest, []Warning, error) {
	obj, err := readObject(body)
	if err != nil {
		return nil, nil, err
	}
	if countAppsAndGroups(obj) > maxItems {
		return nil, nil, malformed(fmt.Sprintf("must hold at most %d apps and groups", maxItems))
	}
	var r findings
	if opts.weighGroup(r.top(), idIn(obj, spec.Canonical(spec.Root, id)), obj); r.faults > 0 {
		return nil, nil, r.err(spec.NotValid)
	}
	r.warnRepeats(body, obj)
	var g groupBody
	if err := r.decode(obj, &g, false); err != nil {
		return nil, r.warnings, err
	}
	at := r.top()
	id = resolveID(at.field("id"), spec.Canonical(spec.Root, id), g.ID)
	request := &GroupRequest{ID: id}
	switch {
	case g.ScaleBy != nil:
		at.field("scaleBy").require(hasOnly(obj, "scaleBy"), "may only be combined with id")
		request.ScaleBy = g.ScaleBy
	case hasOnly(obj, "version"):
		at.field("version").require(*g.Version != 0, "must be one of the group's versions")
		request.Version = *g.Version
	default:
		// A rollback padded with empty lists must not pass for a group that was read back.
		at.field("version").require(g.Version == nil || bool(g.Pods) || len(g.Apps)+len(g.Groups) > 0, "may only be combined with id")
		request = opts.group(at, &g, obj, id)
	}
	if has(obj, "id") {
		request.WrittenID = &g.ID
	}
	return finish(&r, request)
}

func countAppsAndGroups(group object) int {
	n := len(objectsIn(group, "apps"))
	for _, sub := range objectsIn(group, "groups") {
		n += 1 + countAppsAndGroups(sub)
	}
	return n
}

// group takes the body both decoded and as it was sent.
func (o Options) group(at *site, body *groupBody, sent object, id string) *GroupRequest {
	g := &GroupRequest{ID: id, ReadBack: body.Version != nil, Dependencies: resolveDependencies(at.field("dependencies"), id, body.Dependencies)}
	at.field("scaleBy").require(body.ScaleBy == nil, "is allowed only on the outermost group")
	if enforce := body.EnforceRole; enforce != nil && id != spec.Root && spec.Parent(id) == spec.Root {
		g.EnforceRole = enforce
		o.EnforceRole = func(string) bool { return *enforce }
	} else {
		at.field("enforceRole").require(enforce == nil || !*enforce, "can be set only on a top-level group")
	}

	sentApps, sentGroups := objectsIn(sent, "apps"), objectsIn(sent, "groups")
	taken := map[string]bool{}
	claim := func(at *site, child string) {
		if child == id || spec.Parent(child) != id {
			at.fail("must be directly inside %s", spec.Clip(id))
		}
		at.require(!taken[child], "is used twice in this group")
		taken[child] = true
	}
	if body.Apps != nil {
		g.Apps = make([]*spec.Run, 0, len(body.Apps))
	}
	for i := 0; i < len(body.Apps) && !at.findings.full(); i++ {
		at, app := at.field("apps").item(i), &body.Apps[i]
		o.keepCount(&app.Instances, has(sentApps[i], "instances"), idIn(sentApps[i], id))
		g.Apps = append(g.Apps, o.appRun(at, app, id, nil))
		claim(at.field("id"), app.ID)
	}
	if body.Groups != nil {
		g.Groups = make([]*GroupRequest, 0, len(body.Groups))
	}
	for i := 0; i < len(body.Groups) && !at.findings.full(); i++ {
		at, sub := at.field("groups").item(i), &body.Groups[i]
		at.field("id").require(sub.ID != "", "is required")
		child := resolveID(at.field("id"), id, sub.ID)
		claim(at.field("id"), child)
		g.Groups = append(g.Groups, o.group(at, sub, sentGroups[i], child))
	}
	return g
}
