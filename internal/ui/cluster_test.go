package ui_test

import (
	"os"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

const sleepers = `{"cmd": "sleep 1000", "cpus": 0.1, "instances": 2}`

func TestAStandbyServesThePagesThroughAHandOver(t *testing.T) {
	t.Parallel()
	chromium(t)
	master := mesostest.New(t, mesostest.Config{Agents: 1})
	group := noderig.StartGroup(t, 2, noderig.Options{Master: master.URL(), ZK: zkrig.Shared(t).URL(zkrig.FreshPath()), Credentials: "user:secret"})
	leader, standby := group[0], group[1]
	leader.Deploy(t, "/web", sleepers)
	b := newBrowser(t, standby)

	b.open("/apps/web")
	b.press("main", "Scale")
	b.fill("instances", "3")
	b.confirm("Scale")
	b.see(".summary", "3 of 3 running")

	b.keys("gc")
	b.see("tr:has(.tag)", "standby")
	b.see("header", "Leader "+leader.Addr)
	b.count("tr:has(.shards)", 2)
	b.picture("cluster")
	leader.Stop(t)
	b.see("tr:has(.tag)", "leader")
	b.see("header", "Leader "+standby.Addr)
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
