package ui_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// apply sends definitions as one deployment.
func (b *browser) apply(definitions ...string) (plan wire.Plan) {
	b.t.Helper()
	answer := b.member.Must(b.t, "POST", "/ekiden/v1/apply?message=as+planned", "["+strings.Join(definitions, ",")+"]")
	if err := json.Unmarshal(answer.Body, &plan); err != nil {
		b.t.Fatal(err)
	}
	return plan
}

func (b *browser) deployment(id string) (d wire.DeploymentDetail) {
	b.t.Helper()
	b.member.Get(b.t, "/ekiden/v1/deployments/"+id, &d)
	return d
}

func (b *browser) wrote(n int) {
	b.t.Helper()
	if got := eval[int](b, `() => window.writes`); got != n {
		b.t.Fatalf("the page has sent %d writes, want %d", got, n)
	}
}

func withCanary(id, cmd, more string) string {
	return fmt.Sprintf(`{"id": %q, "cmd": %q, "cpus": 0.1, "instances": 2, "labels": {"ekiden.canary": "1"}%s}`, id, cmd, more)
}

func TestOnePressActsOnceOnWhatWasShown(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	for n := range 7 {
		b.apply(withCanary(fmt.Sprint("/app-", n), "old", ""))
	}
	b.member.AwaitDeployments(t)
	for n := range 7 {
		b.apply(withCanary(fmt.Sprint("/app-", n), "new", ""))
	}
	b.open("/deployments")
	b.count(".summary .primary", 7)
	b.picture("deployments-held")
	b.watchRequests()

	// Each second click comes at the worst time, when another button is under the pointer.
	at := b.locate("Pause")
	b.click(at, 1)
	b.locate("Resume")
	b.click(at, 2)
	b.wrote(1)
	b.press("main", "Resume")
	b.count(".summary .primary", 7)

	at = b.locate("Promote")
	b.click(at, 1)
	b.count(".summary", 6)
	b.locate("Promote")
	b.click(at, 2)
	b.wrote(3)
	b.press(".summary:nth-of-type(6)", "Promote")
	b.count(".summary", 5)

	const dependent = `, "dependencies": ["/first"]`
	b.member.Must(t, "POST", "/ekiden/v1/apply", "["+withCanary("/first", "old", "")+","+withCanary("/second", "old", dependent)+"]")
	noderig.Eventually(t, "both run", func() bool { return b.service("/second").Deployment == "" })
	id := b.apply(withCanary("/first", "new", ""), withCanary("/second", "new", dependent)).DeploymentID
	b.open("/deployments/" + id)
	b.see("h1", "canary")
	b.watchRequests()
	b.until("the page to stand still", `(id) => { window.hold = true; return window.held.some(({url}) => url.endsWith(id)); }`, id)
	b.member.Must(t, "POST", "/ekiden/v1/deployments/"+id+"/promote", "")
	noderig.Eventually(t, "the next canary is up", func() bool { d := b.deployment(id); return d.CurrentStep == 2 && d.Promotable })
	b.press("main", "Promote")
	b.see("dialog", "Nothing was promoted")
	if d := b.deployment(id); d.Promoted || d.Outcome != "in progress" {
		t.Errorf("the second step was promoted unseen: %+v", d.Deployment)
	}
}

func TestADialogSaysWhatItEndsAndEndsNothingElse(t *testing.T) {
	t.Parallel()
	b := browse(t, simulated)
	before := b.apply(`{"id": "/web", "cmd": "old", "cpus": 0.1}`).Version.String()
	b.member.AwaitDeployments(t)
	first := b.apply(`{"id": "/web", "cmd": "new", "cpus": 64, "instances": 2, "labels": {"ekiden.deadline": "1h"}}`, `{"id": "/api", "cmd": "x", "cpus": 64}`)
	after := first.Version.String()

	b.open("/deployments/" + first.DeploymentID[:8])
	b.see(".changes", "Goes from 1 to 2 instances, and replaces the old ones.")
	b.see(".changes del", "old")
	b.see(".changes", "/api Starts 1 instance.")
	b.see(".facts", "anonymous")
	b.see(".facts", "as planned")
	b.see(".facts", "The rollback is in 5")
	b.picture("deployment-of-two")
	b.press("main", "Roll back")
	b.see(".fates tr:first-child", "/api\tNo version: it is deleted")
	b.see(".fates tr:last-child", "/web\t"+before)
	b.picture("roll-back")
	b.confirm("Cancel")
	b.press("main", "Stop")
	b.see(".fates tr:first-child", "/api\t"+after)
	b.see(".fates tr:last-child", "/web\t"+after)
	b.confirm("Cancel")

	b.open("/apps/api")
	b.press("main", "Restart")
	b.press("dialog", "Restart")
	b.see("dialog .notice", first.DeploymentID[:8])
	b.see(".fates tr:first-child", "/api\tWhat you now ask for")
	b.see(".fates tr:last-child", "/web\t"+after)
	b.picture("lock")

	b.member.Must(t, "POST", "/ekiden/v1/deployments/"+first.DeploymentID+"/cancel", "")
	second := b.apply(`{"id": "/api", "cmd": "y", "cpus": 64}`).DeploymentID
	b.press("dialog", "Restart anyway")
	b.see("dialog .notice", "another deployment has begun. Deployment "+second[:8])
	if got := b.deployment(second).Outcome; got != "in progress" {
		t.Fatalf("a deployment that the dialog did not name is %s", got)
	}
	b.confirm("Restart anyway")
	if got := b.deployment(second).Outcome; got != "superseded" {
		t.Errorf("the deployment that the dialog named is %s", got)
	}
}

func TestAMissedDeadlineIsShownOnThePageOfItsApp(t *testing.T) {
	t.Parallel()
	const hopeless = `{"id": %q, "cmd": "x", "cpus": 64, "labels": {"ekiden.deadline": "1s"}}`
	b := browse(t, simulated)
	b.member.Deploy(t, "/web", sleepers)
	b.open("/apps/web")
	b.see("h1", "running")
	b.apply(fmt.Sprintf(hopeless, "/web"))
	b.see(".setback", "was rolled back")
	b.see(".setback", "/web missed its deadline of 1s")
	b.picture("rolled-back")
	b.member.AwaitDeployments(t)
	b.member.Deploy(t, "/web", `{"cmd": "better"}`)
	b.count(".setback", 0)

	b.open("/apps/fresh")
	b.see(".empty", "Not found")
	b.apply(fmt.Sprintf(hopeless, "/fresh"))
	b.see(".empty", "It no longer exists")
	b.see(".setback", "/fresh missed its deadline of 1s")
	b.picture("gone")
}
