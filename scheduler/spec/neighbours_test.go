package spec_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestNeighboursAreOtherServices(t *testing.T) {
	run := &spec.Run{ID: "/shop/db1", Ext: spec.ParseExtensions(map[string]string{spec.ApartLabel: "db1, db2,/shop/db2 ../logs"}, nil)}
	if got := run.Apart(); !slices.Equal(got, []string{"/shop/db2", "/logs"}) || run.Near() != nil {
		t.Errorf("apart from %q, near %q", got, run.Near())
	}
	for _, labels := range []map[string]string{
		{spec.NearLabel: ""}, {spec.NearLabel: "/"}, {spec.ApartLabel: "Web"}, {spec.ApartLabel: strings.Repeat("a,", 33)},
		{spec.NearLabel: "web", "ekiden.mode": "daemon"}, {spec.ApartLabel: "web", "ekiden.mode": "daemon"},
	} {
		refused := false
		if ext := spec.ParseExtensions(labels, func(string, error) { refused = true }); !refused || ext.Near != nil || ext.Apart != nil {
			t.Errorf("%q is taken", labels)
		}
	}
	if (spec.Defaults{Labels: map[string]string{spec.NearLabel: "web"}}).Validate() == nil {
		t.Error("ekiden.near is taken as a default")
	}
}
