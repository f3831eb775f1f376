package api

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// logBook may be read while a server writes to it.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func TestTheAuditTrailSaysWhoChangedWhat(t *testing.T) {
	var log logBook
	logged := func(config *Config) { config.Log = slog.New(slog.NewTextHandler(&log, nil)) }
	c := newCluster(t, closed, logged)
	standby := c.join(closed, logged)
	ci, admin := c.issue("ci", "/shop=deploy", "").via(standby), c.admin()
	ci.apply(`{"id":"/shop/web","cmd":"x","env":{"KEY":"first-value"}}`)
	const next = `{"id":"/shop/web","cmd":"y","instances":2,"env":{"KEY":"second-value"}}`
	ci.do("POST /ekiden/v1/plan", next).is(200)
	ci.do("PUT /v2/groups/shop?dryRun=true", `{"scaleBy":2}`).is(200)
	made := ci.do("POST /ekiden/v1/apply?force=true&password=oops&message=Fix+%3Cit%3E", next, rest.ForwardedHeader, "192.0.2.1", rest.ViaHeader+"-Not", "x").is(200)
	ci.via(c.member).do("PUT /v2/apps/shop/web", `{"cmd":"z"}`, rest.ForwardedHeader, "192.0.2.1", rest.ViaHeader, "1.1 x").is(409)
	ci.do("DELETE /v2/apps/rival/web", "").is(403)
	ci.do("PUT /v2/apps/shop/web?message="+strings.Repeat("x", 1001), "{}").is(400)
	admin.via(standby).do("POST /logging", `{"level":"info"}`).is(200)
	standby.do("DELETE /v2/apps/shop/web", "").is(401)

	trail := admin.get("/ekiden/v1/audit").lacks("-value", "oops", "192.0.2.1").
		has("items.*.caller", `["","user:root","token:ci","token:ci","token:ci","token:ci","token:ci","user:root"]`, "items.*.status", "[401,null,400,403,409,null,null,null]").
		has("items.5.changes", `[{"id":"/shop/web","what":"change cmd, env; scale from 1 to 2"}]`, "items.5.message", `"Fix <it>"`, "items.5.address", `"127.0.0.1"`,
			"items.5.request", `"POST /ekiden/v1/apply?force=true"`, "items.5.deployment", made.json("deploymentId"), "items.6.changes.0.what", `"create"`)
	trail.says("items.7.changes.0.what", "create token:ci with grants [/shop=deploy]").says("items.3.refusal", "no deploy permission on /rival/web")
	equal(t, "log lines", strings.Count(log.String(), "msg=audit "), 8)
	wantText(t, "the log", log.String(), true, `caller=token:ci client=127.0.0.1 request="POST /ekiden/v1/apply?force=true" changes="/shop/web: change cmd, env; scale from 1 to 2" message="Fix <it>"`)
	admin.get("/ekiden/v1/audit?service=/rival").has("items.*.status", "[403]")

	by := `{"author":"token:ci","message":"Fix <it>"}`
	for path, at := range map[string]string{"/ekiden/v1/deployments": "items.0.", "/ekiden/v1/services/shop/web": "authors.0.", "/ekiden/v1/diff/shop/web": ""} {
		answer := ci.get(path)
		equal(t, path, fmt.Sprintf(`{"author":%q,"message":%q}`, answer.str(at+"author"), answer.str(at+"message")), by)
	}
	admin.do("POST /ekiden/v1/audit", `{"Caller":"token:ci"}`).is(403)
	c.do("POST /ekiden/v1/audit", `{"Caller":"user:x"}`, rest.MemberKeyHeader, memberKey).is(204)
	admin.do("DELETE /v2/leader", "").is(200)
	admin.get("/ekiden/v1/audit").has("items.0.request", `"DELETE /v2/leader"`)
}

func TestEveryWriteAndEveryRefusalHasOneEntry(t *testing.T) {
	w := newWorld(t)
	newest := func() (entry state.AuditEntry) {
		for e := range w.Latest().Audit() {
			return *e
		}
		return entry
	}
	for _, route := range w.routesToTry() {
		if !route.Audited() || route.Name == "DELETE /v2/leader" {
			continue
		}
		for _, caller := range []holder{w.issue(fmt.Sprint("t", w.Latest().NumAccessTokens()), "/=read", "").via(w.standby), w.admin().via(w.standby)} {
			a, before := w.attempts(route, own)[0], newest().Number
			status, text := a.send(caller)
			if status < http.StatusBadRequest {
				status = 0
			}
			if entry := newest(); entry.Number != before+1 || entry.Status != status || !strings.HasPrefix(entry.Request, a.method) {
				t.Errorf("%v got %d %s, and after entry %d the newest is %+v", a, status, text, before, entry)
			}
		}
	}
}

func TestNoCallerPushesOutAnothersEntries(t *testing.T) {
	c := newCluster(t, closed)
	quiet, loud := c.issue("quiet", "/shop=deploy", ""), c.issue("loud", "/rival=deploy", "")
	quiet.apply(`{"id":"/shop/a","cmd":"x","instances":0}`)
	quiet.do("POST /v2/apps", `{"id":"/shop/a","cmd":"x"}`).is(409)
	loud.apply(`{"id":"/rival/a","cmd":"x","instances":0}`)
	message := "?message=" + strings.Repeat("m", 1000)
	for range 400 {
		attempt{"DELETE", "/v2/apps/shop/a" + message, ""}.send(loud)
	}
	loud.get("/ekiden/v1/audit?service=/rival").has("total", "1") // nor do its refusals push out its own writes
	for range 400 {
		attempt{"PUT", "/v2/apps/rival/a" + message, "{}"}.send(loud)
		attempt{"PUT", "/v2/apps/shop/a" + message, "{}"}.send(holder{c.member, ""})
	}
	size := 0
	for entry := range c.Latest().Audit() {
		size += entry.Size()
	}
	if size > 330<<10 || size < 280<<10 {
		t.Errorf("the trail has %d bytes", size)
	}
	own := func(h holder) string {
		return fmt.Sprint(strings.Count(h.get("/ekiden/v1/audit?limit=10000").text, `"caller":"token:quiet"`))
	}
	equal(t, "the quiet token's entries", own(quiet), "2")
	quiet.get("/ekiden/v1/audit").has("items.0.changes", `[{"id":"/shop/a"}]`).lacks("mmm")

	// A revoked token's entries stay, and are not its namesake's.
	c.admin().do("DELETE /ekiden/v1/tokens/quiet", "").is(204)
	equal(t, "the entries after the revocation", own(c.admin()), "2")
	equal(t, "the entries that a namesake sees", own(c.issue("quiet", "/other=deploy", "")), "0")
}

func TestAVersionKeepsItsAuthorLongerThanItsDeployment(t *testing.T) {
	c := newCluster(t, closed)
	ci := c.issue("ci", "/shop=deploy", "")
	first := c.admin().do("PUT /v2/apps/shop/a?message=first", `{"cmd":"x","instances":0}`).is(201)
	for i := range 215 {
		attempt{"PUT", fmt.Sprint("/v2/apps/shop/", string(rune('a'+min(i/12, 1)))), fmt.Sprintf(`{"cmd":"x%d","instances":0}`, i)}.send(ci)
	}
	ci.do("GET /ekiden/v1/deployments/"+first.str("deploymentId"), "").is(404)
	ci.get("/ekiden/v1/diff/shop/a?to="+first.str("version")).has("author", `"user:root"`, "message", `"first"`)
}

func TestAnEntryForAHugeChangeIsBounded(t *testing.T) {
	c := newCluster(t, closed)
	c.admin().start(strings.ReplaceAll(manyApps(1500, 0), `"/g`, `"/team/g`))
	changes := at(c.admin().get("/ekiden/v1/audit?service=/team/g0/a1497").value, "items.0.changes").([]any)
	equal(t, "the last change", changes[len(changes)-1], any(map[string]any{"id": "/team", "what": fmt.Sprint(1501-len(changes), " more changes")}))
}
