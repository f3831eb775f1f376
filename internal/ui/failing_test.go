package ui_test

import (
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestAFailingReleaseIsRolledBack(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{SafeDefaults: true})
	b.member.Deploy(t, "/web", `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 3, "backoffSeconds": 0}`)
	b.open("/apps/web")
	before := b.settled("/web", "sleep 1000", 3)
	b.upgrade("exit 3")
	if after := b.settled("/web", "sleep 1000", 3); !slices.Equal(after, before) {
		t.Errorf("the tasks went from %v to %v", before, after)
	}
	b.keys("gd")
	b.see("td", "the new version has failed")
}

func TestACanaryThatHasFailedIsPromotedOnlyWhenAskedTwice(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{})
	b.member.Deploy(t, "/web", `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 3, "backoffSeconds": 0, "labels": {"ekiden.canary": "1"}}`)
	cmd := "mkdir " + t.TempDir() + "/once && exit 3; sleep 1000"
	b.member.Must(t, "PUT", "/v2/apps/web", `{"cmd": "`+cmd+`"}`)
	b.open("/apps/web")
	b.see(".summary", "the canary is up again")
	b.press("main", "Promote")
	b.see("dialog", "the canary of /web is failing")
	b.confirm("Promote anyway")
	b.settled("/web", cmd, 3)
}
