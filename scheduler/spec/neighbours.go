package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The labels that place an app or pod by where others run.
const (
	NearLabel  = "ekiden.near"
	ApartLabel = "ekiden.apart"
)

const maxNeighbours = 32

// Near returns the ids of the other services of which one must run on an instance's host.
func (r *Run) Near() []string { return r.others(r.Ext.Near) }

// Apart returns the ids of the other services that must not be on an instance's host.
func (r *Run) Apart() []string { return r.others(r.Ext.Apart) }

// others leaves out the run itself, so that several can share one label.
func (r *Run) others(names []string) (ids []string) {
	for _, name := range names {
		if id := Canonical(Parent(r.ID), name); id != r.ID && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func parseNeighbours(into *[]string, value string) error {
	names := splitList(value)
	invalid := func(name string) bool {
		id := Canonical(Root, name)
		return id == Root || !ValidPath(id)
	}
	if len(names) == 0 || len(names) > maxNeighbours || slices.ContainsFunc(names, invalid) {
		return fmt.Errorf("must list from 1 to %d ids of apps or pods, such as /shop/web,cache", maxNeighbours)
	}
	*into = names
	return nil
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// checkNeighbours refuses them on a daemon, whose instances belong to their agents.
func (e *Extensions) checkNeighbours(report func(key string, err error)) {
	err := errors.New("cannot be used with ekiden.mode=daemon; use constraints to choose its agents")
	if e.Daemon && e.Near != nil {
		e.Near = nil
		report(NearLabel, err)
	}
	if e.Daemon && e.Apart != nil {
		e.Apart = nil
		report(ApartLabel, err)
	}
}
