package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// expire makes a token's time run out.
func (c *cluster) expire(h holder, name string) holder {
	token := *c.Latest().AccessToken(name)
	token.Expires = rest.Now()
	for _, command := range []scheduler.Command{scheduler.RevokeAccessToken{Name: name}, scheduler.CreateAccessToken{Token: token}} {
		_, err := c.Submit(c.t.Context(), command, nil)
		c.must(err)
	}
	return h
}

func TestATokenIsShownOnceAndWorksInEveryForm(t *testing.T) {
	c := newCluster(t, closed)
	standby, admin := c.join(closed), c.admin()
	created := admin.via(standby).do("POST /ekiden/v1/tokens", `{"name":"ci","grants":["/shop=deploy","/=read"],"allow":["user=shop"],"maxPriority":70,"ttlSeconds":60}`).is(201)
	text := created.str("token")
	for _, authorization := range []string{"Bearer " + text, "bearer " + text, "token=" + text, basic("anybody:" + text), basic(":" + text)} {
		holder{standby, authorization}.get("/ekiden/v1/whoami").
			has("caller", `"token:ci"`, "grants", `["/=read","/shop=deploy"]`, "allow", `["user=shop"]`, "maxPriority", "70", "expires", created.json("expires"))
	}
	admin.get("/ekiden/v1/whoami").has("caller", `"user:root"`, "grants", `["/=admin"]`)
	admin.get("/ekiden/v1/tokens").has("items.*.name", `["ci"]`, "items.0.creator", `"user:root"`).lacks(text, c.Latest().AccessToken("ci").Hash)
	admin.do("DELETE /ekiden/v1/tokens/"+text, "").is(204)
	admin.do("DELETE /ekiden/v1/tokens/"+text, "").is(404).lacks(text)
	for record := range c.Latest().Records() {
		stored, _ := json.Marshal(record)
		wantText(t, "a record", string(stored), false, text[len("ekiden_ci_"):])
	}
}

func TestBadRequestsForTokens(t *testing.T) {
	c := newCluster(t, closed)
	c.issue("taken", "/=read", "")
	for body, want := range map[string]int{
		`{"name":"taken","grants":["/=read"]}`:               409,
		`{"name":"a_b","grants":["/=read"]}`:                 422,
		`{"name":"a"}`:                                       422,
		`{"name":"a","grants":[null]}`:                       422,
		`{"name":"a","grants":["/shop/=deploy"]}`:            400,
		`{"name":"a","grants":["=admin"]}`:                   400,
		`{"name":"a","grants":["/=none"]}`:                   400,
		`{"name":"a","grants":["/=read"],"allow":["user="]}`: 400,
		`{"name":"a","grants":["/=read"],"allow":["all"]}`:   400,
		`{"name":"a","grants":["/=read"],"maxPriority":101}`: 422,
		`{"name":"a","grants":["/=admin"],"maxPriority":50}`: 422,
		`{"name":"a","grants":["/=read"],"ttlSeconds":-1}`:   422,
		`{"name":"a","grants":["/=read"],"ttlSeconds":1e18}`: 422,
	} {
		if got := c.admin().do("POST /ekiden/v1/tokens", body); got.status != want {
			t.Errorf("%s: %d %s, want %d", body, got.status, got.text, want)
		}
	}
	equal(t, "tokens", c.Latest().NumAccessTokens(), 1)
}

func TestAServerIsOpenOnlyWithoutPasswordsAndTokens(t *testing.T) {
	c := newCluster(t)
	const request = `{"name":"only","grants":["/=admin"]}`
	c.get("/ekiden/v1/whoami").has("caller", `"anonymous"`)
	c.do("POST /ekiden/v1/tokens", request).is(409).says("message", "--http_credentials")

	guarded := c.join(closed)
	c.elect(guarded)
	c.do("POST /v2/apps", anApp).is(401) // an open standby is no way around the leader's password
	only := holder{c.member, "Bearer " + c.admin().via(guarded).do("POST /ekiden/v1/tokens", request).is(201).str("token")}
	c.elect(c.member)
	c.do("GET /v2/apps", "").is(401)
	c.do("GET /ekiden/v1/status", "").is(401)
	only.do("POST /v2/apps", anApp, "Host", "any.example").is(201)
	only.do("DELETE /ekiden/v1/tokens/only", "").is(409).says("message", "open to everybody")
}

func TestARevocationEndsStreamsOnEveryMember(t *testing.T) {
	c := newCluster(t, closed)
	standby, ci, other := c.join(closed), c.issue("ci", "/=read", ""), c.issue("other", "/=read", "")
	expiring := c.issue("expiring", "/=read", "")
	direct, relayed, bystander, late := ci.listen(""), ci.via(standby).listen(""), other.listen(""), expiring.listen("")
	c.admin().via(standby).do("DELETE /ekiden/v1/tokens/ci", "").is(204)
	direct.ends()
	relayed.ends()
	ci.via(standby).do("GET /v2/apps", "").is(401)

	c.expire(expiring, "expiring")
	c.admin().apply(anApp)
	for late.lines.Scan() {
		wantText(t, "the stream of an expired token", late.lines.Text(), false, "api_post_event")
	}
	bystander.until("api_post_event")
}

func TestWithoutTheStoreATokenStillReadsAMembersCondition(t *testing.T) {
	c := newCluster(t, closed)
	scraper := c.issue("scraper", "/=read", "")
	c.mu.Lock()
	c.unreadable = errors.New("no session")
	c.mu.Unlock()
	scraper.get("/metrics")
	scraper.get("/ekiden/v1/status")
	scraper.do("GET /v2/apps", "").is(503)
	holder{c.member, "Bearer ekiden_new_X"}.do("GET /metrics", "").is(503)
}

func TestMembersNeedNotShareAPassword(t *testing.T) {
	c := newCluster(t, closed)
	standby := holder{c.join(func(config *Config) { config.Credentials = "a:x,y, b:new" }), basic("b:new")}
	standby.do("POST /v2/apps", anApp).is(201)
	holder{standby.member, basic("a:x,y")}.get("/v2/queue")
	holder{standby.member, basic("a:x,y, b:new")}.do("GET /v2/apps", "").is(401)
	standby.via(c.member).do("GET /v2/apps", "").is(401)
	c.admin().get("/ekiden/v1/deployments").has("items.0.author", `"user:b"`)

	for _, key := range []string{"", "guess"} {
		c.do("DELETE /v2/apps/a", "", rest.MemberKeyHeader, key, rest.CallerHeader, "user:root", rest.ViaHeader, "1.1 x").is(401)
		c.do("POST /ekiden/v1/reports", `{"member":"m"}`, rest.MemberKeyHeader, key).is(401)
	}
	c.do("POST /ekiden/v1/reports", `{"member":"m"}`, rest.MemberKeyHeader, memberKey).is(204)
	c.do("GET /v2/apps", "", rest.MemberKeyHeader, memberKey).is(401)
}

func TestAReaderSeesNoValuesAndCannotWriteThemBack(t *testing.T) {
	c := newCluster(t, closed)
	reader, ci := c.issue("reader", "/=read", ""), c.issue("ci", "/shop=deploy", "")
	const app = `{"id":"/shop/web","cmd":%q,"env":{"SAME":"1","KEY":%q,"REF":{"secret":"s"}},"secrets":{"s":{"source":"/shop/s"}}}`
	ci.apply(fmt.Sprintf(app, "x", "first-value"))
	second := ci.start(fmt.Sprintf(app, "x", "second-value")).str("deploymentId")
	ci.do("POST /ekiden/v1/deployments/"+second+"/cancel", "").is(200)

	read := reader.get("/v2/apps/shop/web").has("app.env", fmt.Sprintf(`{"SAME":%q,"KEY":%[1]q,"REF":{"secret":"s"}}`, spec.Hidden))
	reader.get("/ekiden/v1/diff/shop/web").has("fields", fmt.Sprintf(`[{"path":"/env/KEY","old":%q,"new":%q,"restarts":true}]`, spec.Hidden, spec.HiddenChanged))
	reader.get("/ekiden/v1/services/shop/web").has("stale", "1")
	for _, writer := range []holder{ci, c.admin()} {
		writer.do("PUT /v2/apps/shop/web", read.json("app")).is(422).says("details.0.errors.0", "placeholder")
	}
	ci.get("/v2/apps/shop/web").has("app.env.KEY", `"second-value"`)
}

func TestCachedListingsAreKeptApartByWhatTheyShow(t *testing.T) {
	c := newCluster(t, closed)
	apps := func(value string) string {
		return strings.ReplaceAll(manyApps(90, 1), `"cmd"`, `"env":{"KEY":"`+value+`"},"cmd"`)
	}
	c.admin().apply(apps("first"))
	c.admin().apply(`{"id":"/g1/large","cmd":"x","instances":260,"cpus":0.001,"mem":1,"portDefinitions":[],"env":{"KEY":"first"}}`)
	callers := []holder{c.admin(), c.issue("all", "/=read", ""), c.issue("g0", "/=read /g0=deploy", ""), c.issue("g1", "/g1=deploy", ""), c.issue("g2", "/g1=read /g2/a2=read", "")}
	for _, value := range []string{"second", "third"} {
		for _, path := range []string{embeddedListing, "/v2/tasks", "/v2/apps/g1/large"} {
			for _, caller := range callers {
				_, fresh := attempt{"GET", path, ""}.send(holder{&member{server: New(c.member, c.server.config)}, caller.authorization})
				if _, cached := (attempt{"GET", path, ""}).send(caller); cached != fresh {
					t.Fatalf("%s differs from a fresh answer:\n%.500s\n%.500s", path, cached, fresh)
				}
			}
		}
		c.admin().apply(`{"id":"/g1/a1","cmd":"x","cpus":0.01,"env":{"KEY":"` + value + `"}}`)
	}
	callers[4].get("/v2/apps").has("apps.#", "32").lacks("first", "third")
	callers[4].get("/ekiden/v1/instances?offset=290").has("total", "291", "items.*.service", `["/g2/a2"]`)
	callers[4].get("/ekiden/v1/groups").has("items.*.id", `["/g1","/g2"]`, "items.*.running", "[290,1]", "items.*.services", "[31,1]")
}
