package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

const (
	canaryLabel = "labels: {ekiden.canary: 1}"
	neverFits   = "constraints: [[rack, IS, none]]"
)

func (c *cluster) wantTasks(id string, want []string) {
	c.t.Helper()
	if got := c.tasks(id); !slices.Equal(got, want) {
		c.t.Fatalf("%s runs %v, want %v", id, got, want)
	}
}

func (c *cluster) wantApp(id, cmd string, instances int) {
	c.t.Helper()
	status := c.status(id)
	outdated := slices.ContainsFunc(status.Instances, func(i wire.Instance) bool { return i.Outdated })
	if status.Service.App.Cmd != cmd || status.Service.Running != instances || len(status.Instances) != instances || outdated {
		c.t.Fatalf("want %d instances of %q, got %q in %+v", instances, cmd, status.Service.App.Cmd, status)
	}
}

func TestPlanChangesNothingAndApplyDoesWhatItSaid(t *testing.T) {
	c := startCluster(t, 3)
	c.given("id: shop\napps:\n%s", strings.ReplaceAll("- {id: web, X}\n- {id: api, X}\n- {id: same, X}\n- {id: gone, X}\n- {id: tag, X}", "X", "cmd: a, cpus: 0.1, instances: 2")).ok("apply", "-")
	web, same := c.tasks("/shop/web"), c.tasks("/shop/same")
	group := writeFile(t, "shop.yaml", `id: shop
apps:
- {id: web, cmd: "b && c > d", cpus: 0.1, instances: 2, dependencies: [api]}
- {id: api, cmd: a, cpus: 0.1, instances: 3}
- {id: same, cmd: a, cpus: 0.1, instances: 2}
- {id: tag, cmd: a, cpus: 0.1, instances: 2, labels: {ekiden.drain: 1ms}}`)
	pod := c.pod("/cache", "a", 1)
	pod.ok("plan", group, "-").prints(`~ restart app /shop/web: replaces 2 instances
    /cmd: "a" -> "b && c > d"  (restarts)
    /dependencies: (unset) -> ["/shop/api"]
~ scale app /shop/api: 2 -> 3 instances
    /instances: 2 -> 3
~ relabel app /shop/tag: no instance is touched
    /labels/ekiden.drain: (unset) -> "1ms"
+ create pod /cache: 1 instance
- delete app /shop/gone: 2 instances
1 to create, 1 to restart, 1 to scale, 1 to relabel, 1 to delete, 1 unchanged; 2 running instances to replace.
Order:
  1. /shop/gone
  2. /cache, /shop/api, /shop/tag
  3. /shop/web
`)
	planned := decoded[wire.Plan](pod.ok("plan", "--json", group, "-"))
	c.wantTasks("/shop/web", web)
	if n := len(decoded[[]wire.Deployment](c.ok("deployments", "--json"))); n != 1 {
		t.Fatalf("%d deployments after two plans", n)
	}

	applied := decoded[result](pod.ok("apply", "--json", group, "-"))
	if applied.Outcome != succeeded || len(applied.Deployments) != 1 || len(applied.Changes) != len(planned.Changes) {
		t.Errorf("got %+v", applied)
	}
	c.wantApp("/shop/web", "b && c > d", 2)
	c.wantTasks("/shop/same", same)
	c.start("status", "/shop/gone").exits(1).says("'/shop/gone' does not exist")
	pod.ok("apply", group, "-").prints("No app or pod changes.\n")
	c.app("agent", "a", 1, "labels: {ekiden.mode: daemon}").ok("plan", "-").says("+ create app /agent: an instance on every matching agent\n")
	c.ok("diff", "/shop/api").says("1 change\n  /instances: 2 -> 3\n")
}

func TestTheServersRefusalsNameTheFile(t *testing.T) {
	c := startCluster(t, 1)
	good, bad := writeFile(t, "good.yaml", "id: a\ncmd: x"), writeFile(t, "bad.yaml", "id: b\ncmd: x\nrole: other")
	c.start("apply", good, bad).exits(1).says(bad + ":3: /role: ")
	c.given("id: c\ncmd: x\ndependencies: [c]").start("apply", "-").exits(1).says("<stdin>:3: /dependencies: Dependency graph has cyclic")
	c.given("id: c\ncmd: x\ninstance: 2").start("apply", good, "-").exits(1).says("did you mean /instances?")
	c.ok("status").says("No apps or pods.")
}

func TestAMissedDeadlineFailsTheCommand(t *testing.T) {
	c := startCluster(t, 3)
	c.app("web", "a", 2).ok("apply", "-")
	before := c.tasks("/web")
	c.app("web", "crash", 2, "labels: {ekiden.deadline: 1s}").start("apply", "-").exits(exitNotReleased).
		says("was rolled back: /web missed its deadline of 1s", "The rollback succeeded").omits("\x1b")
	c.wantTasks("/web", before)

	got := decoded[result](c.start("wait", "--json", "web").exits(exitNotReleased))
	if got.Outcome != rolledBack || len(got.Deployments) != 2 || got.Deployments[1].Outcome != succeeded {
		t.Fatalf("got %+v", got)
	}
	c.start("rollback", "web").exits(1).says("/web has already been rolled back")
	c.ok("rollback", got.Deployments[0].ID)
	c.ok("deployments", "web").says("undoes "+got.Deployments[0].ID, "missed its deadline")
	c.wantTasks("/web", before)

	// The broken version is not one to return to.
	c.app("web", "b", 2).ok("apply", "-")
	c.ok("rollback", "web")
	c.wantApp("/web", "a", 2)
}

func TestARepeatedApplyWaitsForTheFirst(t *testing.T) {
	c := startCluster(t, 1)
	stuck := c.app("web", "a", 1, neverFits)
	id := decoded[result](stuck.ok("apply", "--detach", "--json", "-")).Deployments[0].ID
	stuck.start("apply", "--timeout", "50ms", "-").exits(exitUndecided).says("No app or pod changes.", "(50ms have passed), but deployment "+id+" goes on")

	interrupted := stuck.start("apply", "-").awaits("Waiting for deployment " + id)
	interrupted.interrupt()
	interrupted.exits(exitUndecided).says("goes on: /web: ")

	again := stuck.start("apply", "-").awaits("step 2/2: 0/1 ready; /web: ")
	c.app("web", "b", 1).ok("plan", "-").says("Deployment " + id + " is in the way")
	for _, args := range [][]string{{"apply", "-"}, {"scale", "web", "2"}, {"restart", "web"}, {"delete", "web"}} {
		c.app("web", "b", 1).start(args...).exits(1).says("deployment " + id + " is in the way")
	}
	c.app("web", "b", 1).ok("apply", "--force", "-")
	again.exits(exitNotReleased).says("was superseded")
}

func TestCanary(t *testing.T) {
	c := startCluster(t, 3)
	c.app("shop/web", "a", 3, canaryLabel).ok("apply", "-").says("succeeded")
	before := c.tasks("/shop/web")

	if got := decoded[result](c.app("shop/web", "b", 3, canaryLabel).ok("apply", "--json", "-")); got.Outcome != atCanary {
		t.Fatalf("got %+v", got)
	}
	c.ok("rollback", "shop/web").says("Rolling back deployment", "succeeded")
	c.wantApp("/shop/web", "a", 3)
	if kept := slices.DeleteFunc(c.tasks("/shop/web"), func(id string) bool { return !slices.Contains(before, id) }); len(kept) != 2 {
		t.Fatalf("of the old tasks, %v are left", kept)
	}

	patient := c.app("shop/web", "c", 3, canaryLabel).start("apply", "--through_canary", "-").awaits("the canary is up")
	c.ok("wait", "shop").says("holds at its canary", "ekiden promote ")
	c.ok("promote", "shop")
	c.wantApp("/shop/web", "c", 3)
	patient.exits(0).says("succeeded")
	c.ok("promote", "shop/web").says("Nothing is left to promote")
	c.start("promote", "shop/typo").exits(1).says("does not exist")

	c.ok("rollback", "shop/web").omits("canary")
	c.wantApp("/shop/web", "a", 3)
}

func TestACanaryHoldsWithoutOldInstances(t *testing.T) {
	c := startCluster(t, 3)
	c.app("web", "a", 0, canaryLabel).ok("apply", "-")
	c.app("web", "b", 3, canaryLabel).ok("apply", "-").says("holds at its canary")
	c.ok("promote", "web")
	c.wantApp("/web", "b", 3)
}

func TestPauseResumeAndCancel(t *testing.T) {
	c := startCluster(t, 1)
	c.app("shop/a", "a", 1, neverFits).ok("apply", "-d", "-").says("is in progress")
	c.app("shop/b", "a", 1, neverFits).ok("apply", "-d", "-")
	c.start("pause", "shop").exits(1).says("several deployments are in progress below /shop")
	id := decoded[wire.Deployment](c.ok("pause", "--json", "shop/a")).ID
	c.ok("status", id).says("paused until an operator resumes it", "/shop/a  [........................]  0/1 ready")
	resumed := c.start("resume", id).awaits("Waiting for deployment")
	c.ok("status", id).omits("paused")
	c.ok("cancel", "shop/a").prints("Deployment " + id + " of /shop/a is cancelled.\n")
	resumed.exits(exitNotReleased).says("was cancelled")
	c.start("pause", id).exits(1).says("has already ended")
	c.ok("deployments", "--active").says("/shop/b").omits("/shop/a")
	c.start("wait", "00000000-0000-0000-0000-000000000000").exits(exitUndecided).says("is not on record")
}

func TestScaleRestartRollBackAndDelete(t *testing.T) {
	c := startCluster(t, 3)
	for id, define := range map[string]func(id, cmd string, instances int) shell{
		"/app": func(id, cmd string, instances int) shell { return c.app(id, cmd, instances) }, "/pod": c.pod,
	} {
		define(id, "a", 1).ok("apply", "-")
		first := c.status(id).Service.Version
		c.start("rollback", id).exits(1).says("no earlier configuration")
		define(id, "b", 1).ok("apply", "-")
		kept := c.tasks(id)[0]
		c.ok("scale", id, "3").says("1 -> 3 instances")
		before := c.tasks(id)
		c.ok("restart", id).says("replaces 3 instances")
		if after := c.tasks(id); len(before) != 3 || before[0] != kept || len(after) != 3 || slices.ContainsFunc(after, func(task string) bool { return slices.Contains(before, task) }) {
			t.Fatalf("%s went from %s to %v to %v", id, kept, before, after)
		}

		c.ok("rollback", id).says("to its previous configuration")
		c.start("rollback", id).exits(1).says("has already been rolled back")
		define(id, "a", 3).ok("plan", "-").prints("No app or pod changes.\n")
		c.ok("rollback", id, "--to", first.String())
		define(id, "a", 1).ok("plan", "-").prints("No app or pod changes.\n")
		c.start("scale", id, "1000001").exits(1).says("1000000")
		c.ok("delete", id).says("- delete " + id[1:] + " " + id + ": 1 instance")
	}
	if left := c.mesos.Tasks(); len(left) != 0 {
		t.Errorf("%d tasks are left", len(left))
	}
}

func TestDeleteTakesNoMoreThanWasMeant(t *testing.T) {
	c := startCluster(t, 1)
	c.app("shop/web", "a", 1).ok("apply", "-")
	before := c.tasks("/shop/web")
	for _, id := range []string{"", "/", "//", "/shop/", "shop/web/..", ".", "shop?force=true", "/shop/*"} {
		c.start("delete", "--recursive", id).exits(exitUsage)
	}
	c.start("delete", "shop").exits(1).says("add --recursive")
	c.start("delete", "shop/web/tasks").exits(1).says("does not exist")
	c.wantTasks("/shop/web", before)
	c.ok("delete", "-r", "shop").says("- delete app /shop/web")
	c.start("status", "shop").exits(1)
}

func TestLiveProgressIsRedrawnAndThenRemoved(t *testing.T) {
	c := startCluster(t, 1)
	c.live = true
	apply := c.app("web", "a", 2, "constraints: [[hostname, UNIQUE]]").start("apply", "-").awaits("/web  [############............]  1/2 ready")
	apply.interrupt()
	text := apply.exits(exitUndecided).says(string(green) + "+ create").out.String()
	if !strings.HasSuffix(text, "A\x1b[J") {
		t.Errorf("the display is left behind: %q", text)
	}
}
