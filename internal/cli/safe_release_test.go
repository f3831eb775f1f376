package cli

import (
	"net/http"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	quickRetries = "backoffSeconds: 0"
	crashOnV2    = `{"cmd":"crash","backoffSeconds":0}`
)

// startSafeCluster has the waits of a default cluster, but short ones.
func startSafeCluster(t *testing.T) *cluster {
	return startClusterWith(t, 3, spec.Defaults{MinHealthy: 200 * time.Millisecond, PlannedDrain: 50 * time.Millisecond})
}

func TestAFailingApplyIsRolledBackOnce(t *testing.T) {
	c := startSafeCluster(t)
	c.app("web", "a", 3).ok("apply", "-")
	c.app("web", "b", 3).ok("apply", "-")
	before := c.tasks("/web")
	c.app("web", "crash", 3, quickRetries).start("apply", "-").exits(exitNotReleased).
		says("was rolled back: /web: the new version has failed", "or directory", "The rollback succeeded")
	c.start("rollback", "web").exits(1).says("has already been rolled back")
	c.start("promote", "web").exits(1)
	c.wantTasks("/web", before)
}

func TestANewAppThatFailsIsLeftInPlace(t *testing.T) {
	c := startSafeCluster(t)
	for _, id := range []string{"fixed", "deleted"} {
		c.app(id, "crash", 1, quickRetries).start("apply", "-").exits(exitNotReleased).says("has failed, and is left in place")
		c.ok("status", id).says("Last failure")
	}
	c.ok("delete", "deleted")
	c.app("fixed", "crash", 1, quickRetries).start("apply", "-").exits(exitNotReleased).says("~ finish app /fixed")
	c.app("fixed", "a", 1).ok("apply", "-")
	c.wantApp("/fixed", "a", 1)
}

func TestAFailingReleaseOnV2NeedsNoForce(t *testing.T) {
	c := startSafeCluster(t)
	for _, id := range []string{"/fixed", "/deleted"} {
		c.app(id, "a", 2).ok("apply", "-")
		c.api.Must(t, http.MethodPut, "/v2/apps"+id, crashOnV2)
		c.start("wait", id).exits(exitNotReleased).says("is failing, and stays in progress")
	}
	c.ok("delete", "deleted")
	c.app("fixed", "b", 2).ok("apply", "-")
	c.wantApp("/fixed", "b", 2)
}

func TestPromoteSucceedsForAGoodReleaseAtAnyCount(t *testing.T) {
	c := startSafeCluster(t)
	for instances, id := range []string{"/none", "/one", "/two"} {
		c.app(id, "a", instances, canaryLabel).ok("apply", "-")
		c.app(id, "b", instances, canaryLabel).ok("apply", "-")
		c.ok("promote", id)
		c.wantApp(id, "b", instances)
	}
}

func TestACrashingCanaryIsPromotedOnlyByForce(t *testing.T) {
	c := startSafeCluster(t)
	c.app("web", "a", 3, canaryLabel).ok("apply", "-")
	before := c.tasks("/web")
	c.api.Must(t, http.MethodPut, "/v2/apps/web", crashOnV2)
	c.start("wait", "web").exits(exitNotReleased)
	id := c.status("/web").Service.Deployment
	c.ok("pause", "web")
	c.ok("status", id).says("the new version has failed").omits("the canary is up")
	c.start("promote", "web").exits(1).says("the canary of /web is failing")
	c.wantTasks("/web", before)
	c.ok("promote", "--force", "--detach", "web")
	c.ok("status", "--json", id).says(`"promoted":true`)
}

func TestACancelledRolloutShowsAndApplyFinishesIt(t *testing.T) {
	c := startSafeCluster(t)
	c.app("web", "a", 3, canaryLabel).ok("apply", "-")
	c.app("web", "b", 3, canaryLabel).ok("apply", "-").says("holds at its canary")
	c.ok("scale", "web", "4").says("succeeded").omits("canary")
	c.ok("wait", "web").says("holds at its canary")
	c.ok("cancel", "web")
	c.ok("status").says("mixed versions")
	c.ok("status", "web").says("mixed versions", "old version")
	c.app("web", "b", 4, canaryLabel).start("plan", "--exit_code", "-").exits(exitDrift)
	c.app("web", "b", 4).ok("apply", "-").says("replaces 3 instances")
	c.wantApp("/web", "b", 4)
	c.ok("status").omits("mixed versions")
}

func TestPromoteAfterAScalingDoesNotPassOffAFailedRelease(t *testing.T) {
	c := startSafeCluster(t)
	c.app("web", "a", 1).ok("apply", "-")
	c.app("web", "crash", 1, quickRetries).start("apply", "-").exits(exitNotReleased)
	c.ok("scale", "web", "2")
	c.start("promote", "web").exits(1)
}
