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
	m.Must(t, "POST", "/v2/apps", `{"id": "/docs/huge", "cmd": "x", "cpus": 64}`)
	token := m.CreateToken(t, "shop", "/shop=deploy", "/docs=read")
	b := newBrowser(t, m)

	b.open("/")
	b.signIn("", token+"x")
	b.see("[role=alert]", "not accepted")
	b.picture("sign-in")
	b.signIn("", token)
	b.see("header", "token:shop")
	b.see("main", "shop/")
	if page := eval[string](b, `() => document.body.innerText`); strings.Contains(page, "bank") {
		t.Errorf("the page shows another team:\n%s", page)
	}
	b.picture("apps-of-a-token")
	b.keys("gc")
	b.see("tr:has(.tag)", "leader")
	b.lacks("Drain")

	b.open("/apps/shop/web")
	b.press("main", "Scale")
	b.fill("instances", "3")
	b.confirm("Scale")
	b.see(".summary", "3 of 3 running")

	b.open("/apps/docs/huge")
	b.see(".summary", "in progress")
	b.lacks("Scale", "Restart", "Delete", "Edit", "Logs", "Pause", "Roll back", "Stop")
	b.open("/group/docs")
	b.see("tbody", "huge")
	b.lacks("New app", "Delete group")
	b.open("/edit/docs/huge")
	b.see(".empty", "Not allowed")
	b.open("/apps/bank/web")
	b.see(".empty", "token:shop has no read permission on /bank/web")

	m.Must(t, "DELETE", "/ekiden/v1/tokens/shop", "")
	b.see("[role=alert]", "no longer accepts token:shop")
	b.signIn("user", "secret")
	b.see("h1", "/bank/web")
	if _, err := noderig.NewClient(t, m.URL, "").Do("DELETE", "/v2/apps/bank/web", ""); err != nil {
		t.Fatal(err)
	}
	b.keys("gt")
	b.see("tr:has(.bad)", "No valid credentials")
	b.picture("audit")
	b.focus("[type=search]")
	b.keys("/shop/web")
	b.count("main tbody tr", 2)
	b.see("tbody tr:first-child", "token:shop")
	b.press("header", "Sign out")
	b.see("h1", "Sign in")
}
