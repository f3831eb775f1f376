package ui_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

const sleepers = `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 2}`

func TestAStandbyServesThePagesThroughAChangeOfLeaderInARollout(t *testing.T) {
	t.Parallel()
	chromium(t)
	master := mesostest.New(t, mesostest.Config{Agents: 1})
	group := noderig.StartGroup(t, 2, noderig.Options{Master: master.URL(), ZK: zkrig.Shared(t).URL(zkrig.FreshPath()), Credentials: "user:secret"})
	leader, standby := group[0], group[1]
	leader.Deploy(t, "/web", `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 2, "labels": {"ekiden.canary": "1"}}`)
	b := newBrowser(t, standby)

	b.open("/apps/web")
	b.signIn("user", "secret")
	b.press("main", "Scale")
	b.fill("instances", "3")
	b.confirm("Scale")
	b.see(".summary", "3 of 3 running")

	b.keys("gc")
	b.see("tr:has(.tag)", "standby")
	b.see("header", "Leader "+leader.Addr)
	b.count("tr:has(.shards)", 2)
	b.picture("cluster-members")

	b.open("/apps/web")
	b.upgrade("sleep 1001")
	b.see(".summary .badge", "canary")
	leader.Kill()
	b.see("header", "Leader "+standby.Addr)
	b.count("#notices .notice", 0)
	b.press("main", "Promote")
	b.settled("/web", "sleep 1001", 3)
	b.count(".setback", 0)
	b.keys("gc")
	b.see("tr:has(.tag)", "leader")
}

func TestAServerThatIsFrozenOrHasNoMesosSaysSo(t *testing.T) {
	t.Parallel()
	chromium(t)
	port, err := zkrig.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	absent := fmt.Sprint("127.0.0.1:", port)
	b := browse(t, noderig.Options{Master: absent})
	b.open("/cluster")
	b.see(".facts", "connection refused")
	b.press("main", "Leave safe mode")
	b.press("dialog", "Leave safe mode")
	b.see("dialog [role=alert]", absent)
	b.see("dialog [role=alert]", "connection refused")
	b.confirm("Cancel")
	b.picture("cluster-disconnected")

	// These words are for a request that has yet to time out.
	b.member.Freeze(t)
	frozen := time.Now()
	b.see("#notices", "Ekiden is not answering.")
	t.Log("noticed after", time.Since(frozen))
	b.count("header .dot.good", 0)
	b.member.Thaw(t)
	b.count("header .dot.good", 1)
}

func TestAgentsAreListedAndDrained(t *testing.T) {
	t.Parallel()
	b := browse(t, noderig.Options{Args: []string{"--simulate", "--agents", "3"}})
	b.member.Deploy(t, "/web", `{"cmd": "x", "cpus": 1.5}`)
	host := b.member.AwaitRunning(t, "/web", 1)[0].Host
	b.open("/cluster")
	b.count(".agents tbody tr", 3)
	b.see(".tile", "Free CPUs")
	b.press(".agents thead", "Instances")
	b.see(".agents:has([aria-sort]) tbody tr:first-child", host)
	b.picture("cluster")
	b.press(".agents tbody", host)
	b.see("tbody", "/web")
	b.picture("agent")
	b.press("main", "Drain")
	b.see("dialog", "1 instance will move")
	b.confirm("Drain")
	b.see("h1", "drained")
	if now := b.member.AwaitRunning(t, "/web", 1)[0].Host; now == host {
		t.Errorf("the instance is still on %s", host)
	}
	b.press("main", "Undrain")
	b.confirm("Undrain")
	b.see("h1", "active")
}

func TestSafeModeAndUnknownTasks(t *testing.T) {
	t.Parallel()
	chromium(t)
	master := mesostest.New(t, mesostest.Config{Agents: 1})
	b := browse(t, noderig.Options{Master: master.URL()})
	m := b.member
	m.AwaitReconciled(t)
	m.Stop(t)
	beforeTheApp := t.TempDir()
	if err := os.CopyFS(beforeTheApp, os.DirFS(m.Options.DataDir)); err != nil {
		t.Fatal(err)
	}
	m.Restart(t)
	m.Deploy(t, "/web", sleepers)

	b.open("/cluster")
	b.see("main", "subscribed")
	m.Stop(t)
	b.see("#notices", "Ekiden did not answer. What you see may be out of date.")
	b.picture("out-of-touch")

	master.FilterEvents(func(event *scheduler.Event) bool { return event.Type != scheduler.Event_UPDATE })
	m.Restart(t)
	b.see("#notices", "Safe mode")
	b.see("td", "0 / 2")
	b.picture("safe-mode")
	b.press("main", "Leave safe mode")
	b.confirm("Leave safe mode")
	b.count("#notices .notice", 0)

	m.Stop(t)
	master.FilterEvents(nil)
	m.Options.DataDir = beforeTheApp
	m.Restart(t)
	b.see("#notices", "Mesos runs 2 tasks with no record")
	b.see("td", "web.instance-")
	b.see("button", "Kill them")
	b.picture("unknown-tasks")
	b.press("main", "Kill them")
	b.confirm("Kill")
	b.count("#notices .notice", 0)
	b.count("td.mono", 0)
}
