package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// attempt is one request that is made up from a route.
type attempt struct{ method, target, body string }

func (a attempt) String() string { return a.method + " " + a.target + " " + a.body }

func (a attempt) send(h holder) (status int, text string) {
	call, out := httptest.NewRequest(a.method, "http://localhost"+a.target, strings.NewReader(a.body)), httptest.NewRecorder()
	call.Header.Set("Authorization", h.authorization)
	h.server.ServeHTTP(out, call)
	return out.Code, out.Body.String() + strings.Join(out.Header().Values("Warning"), "") + out.Header().Get("Location")
}

// paths fills a route's parameters with a team's ids. One that it does not know gets the ids of apps and groups.
func (w *world) paths(route *rest.Route, team string) []string {
	n, paths := w.names[team], []string{route.Path}
	for _, parameter := range route.Parameters() {
		values, known := map[string][]string{
			"{taskId}": n.tasks, "{instanceId}": {n.podInstance}, "{deploymentId}": {n.deployment, w.shared}, "{version}": {n.version}, "{tokenName}": {team + "-ci"},
			"{host}": {"127.1.0.1"},
		}[parameter]
		if !known {
			values = rest.Each(n.ids, func(id string) string { return id[1:] })
		}
		var longer []string
		for _, path := range paths {
			for _, value := range values {
				longer = append(longer, strings.Replace(path, parameter, value, 1))
			}
		}
		paths = longer
	}
	return paths
}

// queries returns one with only force, and then one for each further switch, and for each parameter with a team's ids.
func (w *world) queries(route *rest.Route, team string) []string {
	n, always := w.names[team], url.Values{}
	var others []string
	for name := range strings.FieldsSeq(route.Query) {
		values, known := map[string][]string{
			"label": {"team==" + team}, "q": {team, team + "-value"}, "cmd": {team}, "to": {n.version}, "from": {n.version}, "sort": {"id", "-version"}, "step": nil, "supersede": nil, "offset": nil, "limit": nil,
		}[name]
		switch {
		case name == "embed":
			always["embed"] = strings.Fields("group.groups group.apps group.pods apps.failures apps.readiness lastUnusedOffers")
		case name == "run":
			always.Set(name, "1")
		case name == "instances":
			always.Set(name, "3")
		case name == "force":
			always.Set(name, "true")
		case rest.IsSwitch(name):
			values = []string{"true"}
		case !known:
			values = []string{n.ids[0], "/" + team, "/"}
		}
		for _, value := range values {
			others = append(others, "&"+name+"="+url.QueryEscape(value))
		}
	}
	return rest.Each(append([]string{""}, others...), func(more string) string { return "?" + always.Encode() + more })
}

// attempts puts a team's ids in the path, the query and the body, each beside the caller's own in the other places.
func (w *world) attempts(route *rest.Route, team string) (all []attempt) {
	bodies := []string{""}
	if route.Body != nil {
		bodies = w.names[team].bodies(team)
	}
	paths, ownPaths := w.paths(route, team), w.paths(route, own)
	if team != own && len(route.Parameters()) > 0 {
		paths = append(paths, ownPaths[0], ownPaths[len(ownPaths)-1])
	}
	for p, path := range paths {
		for q, query := range w.queries(route, team) {
			for b, body := range bodies {
				// The first body goes everywhere, and each other to the caller's own group, or to a path without ids.
				if b == 0 || p == len(paths)-1 && (q == 0 || len(paths) == 1) {
					all = append(all, attempt{route.Method, path + query, body})
				}
			}
		}
	}
	if route.Method != http.MethodGet && len(route.Parameters()) > 1 && team != own {
		// The caller's own app or pod, with the other team's task or instance.
		for _, path := range w.paths(route, team) {
			all = append(all, attempt{route.Method, strings.Replace(path, "/"+team+"/", "/"+own+"/", 1), ""})
		}
	}
	return all
}

// routesToTry leaves deletions to the last, so that there is something to try the others on.
func (w *world) routesToTry() []*rest.Route {
	routes := slices.DeleteFunc(slices.Clone(w.server.routes), func(r *rest.Route) bool { return r.Flags&rest.Streamed != 0 || r.Permission == rest.Nothing })
	rank := func(r *rest.Route) int { return map[string]int{"GET": -1, "DELETE": 1}[r.Method] }
	slices.SortStableFunc(routes, func(a, b *rest.Route) int { return rank(a) - rank(b) })
	return routes
}

var (
	instant = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	values  = regexp.MustCompile(`(shop|rival)-value|log of \S*`)
)

// callerKind is a token's grants, and what follows from them for the two teams.
type callerKind struct {
	grants                 string
	readsRival, deploysOwn bool
}

// TestNoRouteShowsOrChangesAnotherTeam tries every route of the table. If it fails for a new one, filter its answer
// with Caller.May, or call Require before it acts; see rest/permission.go.
func TestNoRouteShowsOrChangesAnotherTeam(t *testing.T) {
	for _, kind := range []callerKind{
		{"/shop=read", false, false}, {"/shop=deploy", false, true}, {"/shop=admin", false, true}, {"/=read", true, false}, {"/=read /shop=deploy", true, true},
	} {
		for _, through := range []string{"leader", "standby"} {
			t.Run(kind.grants+" through the "+through, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				caller := w.issue("tester", kind.grants, "")
				if through == "standby" {
					caller = caller.via(w.standby)
				}
				before := w.rivalRecords()
				teams := []string{rival, own}
				if through == "standby" || kind.grants == "/shop=admin" {
					teams = teams[:1] // what its own writes do to others is the same as for another kind
				}
				for _, team := range teams {
					for _, route := range w.routesToTry() {
						changed := false
						for _, a := range w.attempts(route, team) {
							changed = w.try(t, kind, caller, route, a) || changed
						}
						if changed && !slices.Equal(w.rivalRecords(), before) {
							equal(t, "the other team's records after "+route.Name, w.rivalRecords(), before)
							return
						}
					}
				}
				equal(t, "the other team's records", w.rivalRecords(), before)
			})
		}
	}
}

// try reports whether the attempt was a write that succeeded.
func (w *world) try(t *testing.T, kind callerKind, caller holder, route *rest.Route, a attempt) bool {
	status, text := a.send(caller)
	if route.Path == wire.AuditPath {
		// The trail repeats what the caller itself has asked for.
		text = strings.Join(slices.DeleteFunc(strings.Split(text, `{"at":`), func(entry string) bool { return strings.Contains(entry, `"caller":"token:tester"`) }), `{"at":`)
	}
	wrote, rivalDeployment := a.method != http.MethodGet && a.method != http.MethodHead && status < 300, w.names[rival].deployment
	// As if the team were the ghost, of which the answer can have nothing but what the request says.
	asGhost := strings.NewReplacer(rival, ghost, rivalDeployment, ghostUUID)
	twin := attempt{a.method, asGhost.Replace(a.target), asGhost.Replace(a.body)}
	forAdmins := route.Permission == rest.AdminRoot || route.Permission == rest.Membership
	switch {
	case status >= 500 || status == http.StatusUnauthorized:
		t.Errorf("%v: %d %s", a, status, text)
	case (forAdmins || route.Permission == rest.ReadRoot && !kind.readsRival) && status != http.StatusForbidden && route.Matches(strings.Split(a.target, "?")[0]):
		t.Errorf("%v: %d, want 403", a, status)
	case wrote && !kind.deploysOwn:
		t.Errorf("%v: a reader got %d %s", a, status, text)
	case kind.readsRival:
	case twin == a || wrote:
		if strings.Contains(text, rival) || strings.Contains(text, rivalDeployment) {
			t.Errorf("%v shows the other team: %s", a, text)
		}
	default:
		if twinStatus, twinText := twin.send(caller); twinStatus != status || twinText != asGhost.Replace(text) {
			t.Errorf("%v tells the other team from none:\n%d %s\n%d %s", a, status, text, twinStatus, twinText)
		}
	}
	for _, value := range values.FindAllString(text, -1) {
		if strings.Contains(value, rival) || !kind.deploysOwn {
			t.Errorf("%v shows %s: %s", a, value, text)
		}
	}
	return wrote
}

// Without this, a route could pass the test above only because the world has nothing for it to leak.
func TestEveryRouteThatFiltersHasSomethingToHide(t *testing.T) {
	w := newWorld(t)
	for _, route := range w.routesToTry() {
		if route.Method != http.MethodGet || !slices.Contains([]rest.Permission{rest.ReadEach, rest.ReadID, rest.DeployEach, rest.DeployID}, route.Permission) {
			continue
		}
		caller := w.issue(fmt.Sprint("t", w.Latest().NumAccessTokens()), "/shop=deploy", "")
		if !slices.ContainsFunc(w.attempts(route, rival), func(a attempt) bool {
			status, all := a.send(w.admin())
			_, part := a.send(caller)
			return status == http.StatusOK && all != part
		}) {
			t.Errorf("%s shows a team all that it shows an admin; filter it, or give the other team something for it in world.seed", route.Name)
		}
	}
}

func TestNoCountIncludesAnotherTeam(t *testing.T) {
	w := newWorld(t)
	caller := w.issue("tester", "/shop=deploy", "")
	read := func() map[attempt]string {
		answers := map[attempt]string{}
		for _, route := range w.routesToTry() {
			for _, a := range w.attempts(route, own) {
				if a.method == http.MethodGet {
					_, text := a.send(caller)
					answers[a] = instant.ReplaceAllString(text, "")
				}
			}
		}
		return answers
	}
	before := read()
	w.admin().start(strings.ReplaceAll(fmt.Sprintf(definitionsOf, rival), "/rival/", "/rival/more/"))
	w.admin().do("POST /v2/apps", `{"id":"/another","cmd":"x"}`).is(201)
	w.admin().do("DELETE /v2/apps/rival/web/tasks", "").is(200)
	for a, text := range read() {
		equal(t, a.String(), text, before[a])
	}
}

func TestEveryRouteRefusesWhatIsNotAValidToken(t *testing.T) {
	w := newWorld(t)
	revoked, valid := w.issue("revoked", "/=admin", ""), w.issue("valid", "/=admin", "")
	w.admin().do("DELETE /ekiden/v1/tokens/revoked", "").is(204)
	expired := w.expire(w.issue("expired", "/=admin", `,"ttlSeconds":3600`), "expired")
	before := w.rivalRecords()
	for _, authorization := range []string{"", revoked.authorization, expired.authorization, valid.authorization + "X", "Bearer ekiden_valid_", basic("root:"), "Bearer root:sesame"} {
		for _, m := range []*member{w.member, w.standby} {
			for _, route := range w.server.routes {
				if a := w.attempts(route, rival)[0]; route.Permission != rest.Nothing {
					if status, text := a.send(holder{m, authorization}); status != http.StatusUnauthorized {
						t.Errorf("%v with %q: %d %s", a, authorization, status, text)
					}
				}
			}
		}
	}
	equal(t, "the other team's records", w.rivalRecords(), before)
}

func TestAStreamShowsOnlyWhatItsReaderMayRead(t *testing.T) {
	c := newCluster(t, closed, newKeyFile(t, 1).option)
	w := &world{cluster: c, standby: c.join(closed), names: map[string]names{}}
	streams := map[string]*listener{}
	for i, grants := range []string{"/shop=read", "/shop=deploy", "/=read", "/=admin"} {
		caller := c.issue(fmt.Sprint("t", i), grants, "")
		streams[grants], streams[grants+" relayed"] = caller.listen(""), caller.via(w.standby).listen("")
	}
	for _, team := range []string{own, rival} {
		w.seed(team, c.issue(team+"-ci", "/"+team+"=deploy", ""))
	}
	c.admin().apply(`[{"id":"/shop/both","cmd":"x","cpus":0.01},{"id":"/rival/both","cmd":"fail","cpus":0.01,"labels":{"ekiden.deadline":"1s"}}]`)
	const volume = `"cmd":"x","instances":0,"container":{"type":"MESOS","volumes":[{"containerPath":"d","mode":"RW","external":{"name":"n","provider":"dvdi","options":{"dvdi/driver":"d"}}}]}`
	c.admin().apply(`{"id":"/rival/disk",` + volume + `}`)
	c.admin().do("PUT /v2/apps/shop/disk", "{"+volume+"}").is(422)
	c.admin().apply(`{"id":"/shop/last","cmd":"x","instances":0}`)
	for name, stream := range streams {
		text, grants := stream.until("/shop/last"), strings.TrimSuffix(name, " relayed")
		wantText(t, name, text, true, `"api_post_event"`, `"appId":"/shop/web"`, "cannot use", `"app":"/shop/both"`, "deployment_failed", "is already used by", "event_stream_attached")
		wantText(t, name, text, strings.HasPrefix(grants, "/="), rival)
		wantText(t, name, text, !strings.HasSuffix(grants, "read"), "shop-value")
		wantText(t, name, text, grants == "/=admin", "rival-value")
	}
}
