package spec

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

// Group is a request to change a group. What it leaves nil stays as it is.
type Group struct {
	ID string
	// Apps, when not nil, replace the apps directly in the group.
	Apps []*Run
	// Groups, when not nil, replace the subgroups.
	Groups []*Group
	// Dependencies are absolute.
	Dependencies []string
	// EnforceRole is set only on top-level groups.
	EnforceRole *bool
	// ScaleBy and Version (a rollback) are set only on the outermost group, and
	// only when nothing else is.
	ScaleBy *float64
	Version Version
	// ReadBack marks a definition that carries a version, as responses do.
	ReadBack bool
}

// All yields the group and every group below it, parents first.
func (g *Group) All() iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		for queue := []*Group{g}; len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].Groups...)
		}
	}
}

// ScaleCount applies a group's scaleBy to one instance count, rounding up. A
// result past MaxInstances is returned as MaxInstances+1, for CheckUpdate to refuse.
func ScaleCount(instances int, factor float64) int {
	// 100 x 1.1 is a hair above 110 in floating point.
	const hair = 1e-14
	return int(min(math.Ceil(float64(instances)*factor*(1-hair)), MaxInstances+1))
}

type groupBody struct {
	ID           string      `json:"id"`
	Apps         []App       `json:"apps"`
	Groups       []groupBody `json:"groups"`
	Pods         ignoredPods `json:"pods"`
	Dependencies []string    `json:"dependencies"`
	ScaleBy      *float64    `json:"scaleBy"`
	Version      *Version    `json:"version"`
	EnforceRole  *bool       `json:"enforceRole"`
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
func ParseGroup(body []byte, id string, opts Options) (*Group, []Warning, error) {
	obj, err := readObject(body)
	if err != nil {
		return nil, nil, err
	}
	if countMembers(obj) > maxItems {
		return nil, nil, malformed(fmt.Sprintf("must hold at most %d apps and groups", maxItems))
	}
	var r report
	r.warnRepeats(body, obj)
	var g groupBody
	if err := r.decode(obj, &g, false); err != nil {
		return nil, r.warnings, err
	}
	at := r.top()
	id = resolveID(at.field("id"), Canonical(Root, id), g.ID)
	switch {
	case g.ScaleBy != nil:
		at.field("scaleBy").require(hasOnly(obj, "scaleBy"), "may only be combined with id")
		return finish(&r, &Group{ID: id, ScaleBy: g.ScaleBy})
	case hasOnly(obj, "version"):
		at.field("version").require(*g.Version != 0, "must be one of the group's versions")
		return finish(&r, &Group{ID: id, Version: *g.Version})
	case g.Version != nil:
		// A rollback padded with empty lists must not pass for a group that was read back.
		at.field("version").require(bool(g.Pods) || len(g.Apps)+len(g.Groups) > 0, "may only be combined with id")
	}
	return finish(&r, opts.group(at, &g, id))
}

func countMembers(group object) int {
	apps, _ := group["apps"].([]any)
	groups, _ := group["groups"].([]any)
	n := len(apps) + len(groups)
	for _, item := range groups {
		sub, _ := item.(object)
		n += countMembers(sub)
	}
	return n
}

func (o Options) group(at *site, body *groupBody, id string) *Group {
	g := &Group{ID: id, ReadBack: body.Version != nil, Dependencies: resolveDependencies(at.field("dependencies"), id, body.Dependencies)}
	at.field("scaleBy").require(body.ScaleBy == nil, "is allowed only on the outermost group")
	if enforce := body.EnforceRole; enforce != nil && id != Root && Parent(id) == Root {
		g.EnforceRole = enforce
		o.EnforceRole = func(string) bool { return *enforce }
	} else {
		at.field("enforceRole").require(enforce == nil || !*enforce, "can be set only on a top-level group")
	}

	taken := map[string]bool{}
	claim := func(at *site, child string) {
		if child == id || Parent(child) != id {
			at.fail("must be directly inside %s", clip(id))
		}
		at.require(!taken[child], "is used twice in this group")
		taken[child] = true
	}
	if body.Apps != nil {
		g.Apps = make([]*Run, 0, len(body.Apps))
	}
	for i := 0; i < len(body.Apps) && !at.report.full(); i++ {
		// The copy lets the other apps of this request be collected without this one.
		at, app := at.field("apps").item(i), new(body.Apps[i])
		g.Apps = append(g.Apps, o.appRun(at, app, id, nil))
		claim(at.field("id"), app.ID)
	}
	if body.Groups != nil {
		g.Groups = make([]*Group, 0, len(body.Groups))
	}
	for i := 0; i < len(body.Groups) && !at.report.full(); i++ {
		at, sub := at.field("groups").item(i), &body.Groups[i]
		at.field("id").require(sub.ID != "", "is required")
		child := resolveID(at.field("id"), id, sub.ID)
		claim(at.field("id"), child)
		g.Groups = append(g.Groups, o.group(at, sub, child))
	}
	return g
}
