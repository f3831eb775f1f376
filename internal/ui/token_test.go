package ui_test

import (
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

func TestATokenSignsInAndSeesItsOwnTeam(t *testing.T) {
	t.Parallel()
	chromium(t)
	m := noderig.Start(t, noderig.Options{Master: mesostest.New(t, mesostest.Config{Agents: 1}).URL(), Credentials: "user:secret"})
	m.Deploy(t, "/shop/web", sleepers)
	m.Deploy(t, "/bank/web", sleepers)
	m.Credentials = "anybody:" + m.CreateToken(t, "shop", "/shop=deploy")
	b := newBrowser(t, m)

	b.open("/")
	b.see("main", "shop")
	if page := eval[string](b, `() => document.body.innerText`); strings.Contains(page, "bank") {
		t.Errorf("the page shows another team:\n%s", page)
	}
	b.keys("gc")
	b.see("tr:has(.tag)", "leader")
	b.open("/apps/shop/web")
	b.press("main", "Scale")
	b.fill("instances", "3")
	b.confirm("Scale")
	b.see(".summary", "3 of 3 running")
	b.open("/apps/bank/web")
	b.see("#notices", "token:shop has no read permission on /bank/web")
}
