package ui_test

import (
	"slices"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func (b *browser) service(id string) (service wire.ServiceDetail) {
	b.t.Helper()
	b.member.Get(b.t, "/ekiden/v1/services"+id, &service)
	return service
}

// settled waits until the app has n tasks that run cmd and the page knows it, and returns their ids.
func (b *browser) settled(id, cmd string, n int) []string {
	b.t.Helper()
	b.member.AwaitDeployments(b.t)
	tasks := b.member.AwaitRunning(b.t, id, n)
	if got := b.service(id).App.Cmd; got != cmd {
		b.t.Fatalf("%s runs %q, want %q", id, got, cmd)
	}
	b.see("h1", "running")
	b.count(".instances tbody tr", n)
	b.count(".instances .badge.warn", 0)
	return noderig.IDs(tasks)
}

func (b *browser) upgrade(cmd string) {
	b.t.Helper()
	b.press("main", "Edit")
	b.fill("/cmd", cmd)
	b.press("main", "Review")
	b.see("dialog ins", cmd)
	b.see("dialog", "Replaces 3 instances.")
	b.picture("review")
	b.confirm("Deploy")
}

func TestCreateScaleUpgradeAndRollBack(t *testing.T) {
	t.Parallel()
	const id, first, second = "/shop/web", "sleep 1001", "sleep 1002"
	b := browse(t, noderig.Options{})
	b.open("/")
	b.see(".empty", "No apps here yet")
	b.picture("apps-empty")

	b.keys("n")
	b.fill("/id", id)
	b.fill("/cmd", first)
	b.fill("/labels/ekiden.canary", "1")
	b.press("main", "Review")
	b.see("dialog", "Starts 1 instance.")
	b.confirm("Deploy")
	b.settled(id, first, 1)

	b.press("main", "Scale")
	b.fill("instances", "3")
	b.confirm("Scale")
	original := b.settled(id, first, 3)

	b.upgrade(second)
	b.see(".summary .badge", "canary")
	b.picture("canary")
	b.press("main", "Roll back")
	b.confirm("Roll back")
	after := b.settled(id, first, 3)
	if kept := slices.DeleteFunc(after, func(task string) bool { return !slices.Contains(original, task) }); len(kept) < 2 {
		t.Fatalf("a canary of one left only %v of %v", kept, original)
	}

	b.upgrade(second)
	b.press("main", "Promote")
	b.settled(id, second, 3)

	// The oldest version had one instance, and a canary.
	b.press("main", "Versions")
	b.see("del", first)
	b.focus(".list a:last-child")
	b.keys("\r")
	b.press("main", "Changed since")
	b.see("ins", second)
	b.see(".diff", "/instances")
	b.picture("versions")
	b.press("main", "Roll back to this version")
	b.see("dialog ins", first)
	b.confirm("Roll back")
	b.settled(id, first, 3)

	b.keys("gd")
	b.see("td", "rolled back")
	b.picture("deployments")
}

func TestALockIsForcedOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	b.member.Must(t, "POST", "/v2/apps", `{"id": "/huge", "cmd": "sleep 1000", "cpus": 64}`)
	b.open("/apps/%2Fhuge?tab=explain")
	b.see("main", "needs 64 cpus")
	b.see("td", "InsufficientCpus")
	b.picture("explain")

	b.press("main", "Pause")
	b.see(".summary .badge", "paused")
	b.press("main", "Resume")
	b.see(".summary .badge", "in progress")

	b.press("main", "Scale")
	b.fill("instances", "2")
	b.keys("\r")
	b.see("dialog", "Scale anyway")
	b.see("dialog :focus", "Cancel")
	b.keys("\r")
	b.count("dialog[open]", 0)
	if got := b.service("/huge").Instances; got != 1 {
		t.Fatalf("pressing Enter twice scaled the app to %d", got)
	}
	b.press("main", "Scale")
	b.fill("instances", "2")
	b.press("dialog", "Scale")
	b.confirm("Scale anyway")
	b.see(".summary", "0 of 2 running")

	b.keys("gd")
	b.see("td", "superseded")
	b.keys("j\r")
	b.see("h2", "What it waits for")
	b.picture("deployment")
	b.press("main", "Stop")
	b.confirm("Stop")
	b.see("h1", "cancelled")
}

func TestKillRestartAndDelete(t *testing.T) {
	t.Parallel()
	const id, cmd = "/team/web", "sleep 1000"
	b := browse(t, simulated)
	b.member.Deploy(t, id, `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 3}`)
	b.member.Deploy(t, "/team/other", `{"cmd": "sleep 1000", "cpus": 0.1}`)
	b.open("/apps" + id)
	before := b.settled(id, cmd, 3)

	victim := eval[string](b, `() => document.querySelector('tbody [title]').title`) + "._app.1"
	b.press("tbody", "Kill")
	b.focus("[value=scale]")
	b.keys(" ")
	b.confirm("Kill")
	left := b.settled(id, cmd, 2)
	if !slices.Contains(before, victim) || slices.Contains(left, victim) {
		t.Fatalf("killing %s of %v left %v", victim, before, left)
	}

	b.press("main", "Restart")
	b.confirm("Restart")
	if now := b.settled(id, cmd, 2); slices.Contains(now, left[0]) || slices.Contains(now, left[1]) {
		t.Fatalf("a restart of %v gave %v", left, now)
	}

	b.press("main", "Delete")
	b.confirm("Delete")
	b.see("td", "other")
	b.count("main tbody tr", 1)
	b.member.AwaitDeployments(t)

	b.press("main", "Delete group")
	b.fill("id", "/tea")
	b.press("dialog", "Delete")
	b.see("dialog", "That is not /team.")
	b.service("/team/other")
	b.fill("id", "/team")
	b.confirm("Delete")
	b.see(".empty", "No apps here yet")
}
