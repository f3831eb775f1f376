package cli

import (
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestTokensAndTheAuditTrail(t *testing.T) {
	c := startClusterWith(t, 1, spec.Defaults{}, func(config *api.Config) { config.Credentials = "root:sesame" })
	created := c.ok("token", "create", "ci", "--grant", "/shop=deploy", "--grant", "/=read", "--allow", "user=shop", "--max_priority", "60", "--ttl", "90d")
	text, alone := strings.CutSuffix(created.out.String(), "\n")
	if !alone || !strings.HasPrefix(text, "ekiden_ci_") || strings.ContainsAny(text, " \n") {
		t.Fatalf("want only the token on standard output: %s", created)
	}
	as := "--token=" + text
	c.ok("token", "list").says("ci", "/=read,/shop=deploy", "user=shop", "60", "user:root").omits(text)
	if token := decoded[[]wire.AccessToken](c.ok("token", "--json"))[0]; token.Expires.Sub(token.Created).Hours() != 90*24 {
		t.Errorf("it lasts from %v to %v", token.Created, token.Expires)
	}
	c.ok("whoami", as).says("token:ci", "up to 60")
	c.start("token", "list", as).exits(1).says("no admin permission on /")
	for _, bad := range [][]string{{"--grant", "/shop/=deploy"}, {"--grant", "/=read", "--ttl", "0d"}, {"--grant", "/=read", "--allow", "root"}, {}} {
		c.start(append([]string{"token", "create", "other"}, bad...)...).exits(exitUsage)
	}

	c.app("/shop/web", "a", 1).ok("apply", "-", as)
	c.app("/shop/web", "b", 1).ok("apply", "-", as, "-m", "Fix the basket")
	c.app("/shop/web", "b", 1, "user: root").start("apply", "-", as).exits(1).says("/user", "--allow user=root")
	c.app("/bank/web", "a", 1).start("apply", "-", as).exits(1).says("no deploy permission on /bank/web")
	c.ok("audit", "shop/web", as).says("token:ci", "127.0.0.1", "/shop/web: change cmd", "Fix the basket", "refused with 403").omits("bank", "user:root")
	c.ok("audit").says("create token:ci", "/bank/web")
	c.ok("deployments").says("token:ci", "Fix the basket")
	c.ok("status", "shop/web").says("Changed by", "token:ci: Fix the basket")
	c.ok("diff", "shop/web").says("by token:ci: Fix the basket")

	c.ok("token", "revoke", "ci")
	c.start("status", as).exits(1).says("EKIDEN_TOKEN").omits(text)
	c.start("token", "revoke", "ci").exits(1).says("does not exist")
}
