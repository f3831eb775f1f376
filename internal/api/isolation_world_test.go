package api

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// In a world, all that belongs to the other team has its name in it, so a leak is found by looking for
// that. The ghost team has nothing, so asking about it shows how a true "does not exist" looks.
const (
	own, rival, ghost = "shop", "rival", "ghost"
	ghostUUID         = "00000000-0000-1000-8000-00000000beef"
)

// world is a cluster with two teams that have one of everything.
type world struct {
	*cluster
	standby *member
	names   map[string]names
	// shared is a deployment in progress that changes apps of both.
	shared string
}

// names are the ids in one team's part.
type names struct {
	ids                                           []string
	tasks                                         []string
	podInstance, volumeOwner, deployment, version string
}

// definitionsOf takes the team's name for each %[1]s. A new kind of record that belongs to a team is added here or in seed.
const definitionsOf = `[
	{"id":"/%[1]s/web","cmd":"serve %[1]s","cpus":0.01,"env":{"KEY":"%[1]s-value"},"labels":{"team":"%[1]s"}},
	{"id":"/%[1]s/nightly","cmd":"x","cpus":0.01,"labels":{"ekiden.mode":"job","ekiden.schedule":"0 0 29 2 *"}},
	{"id":"/%[1]s/sub/after","cmd":"x","cpus":0.01,"dependencies":["/%[1]s/web"]},
	{"id":"/%[1]s/pod","environment":{"KEY":"%[1]s-value"},"containers":[{"name":"c","resources":{"cpus":0.01,"mem":1},
		"exec":{"command":{"shell":"x"}},"environment":{"INNER":"%[1]s-value"}}]},
	{"id":"/%[1]s/old/db","cmd":"x","cpus":0.01,"container":{"type":"MESOS","volumes":[{"containerPath":"%[1]s","mode":"RW","persistent":{"size":1}}]}}]`

func newWorld(t testing.TB) *world {
	c := newCluster(t, closed, newKeyFile(t, 1).option)
	w := &world{cluster: c, standby: c.join(closed), names: map[string]names{}}
	for _, team := range []string{own, rival} {
		w.seed(team, c.issue(team+"-ci", "/"+team+"=deploy", ""))
	}
	w.shared = c.admin().do("POST /ekiden/v1/apply?message=with+rival", `[{"id":"/shop/both","cmd":"slow","cpus":0.01},{"id":"/rival/both","cmd":"slow","cpus":0.01}]`).is(200).str("deploymentId")
	c.settle()
	return w
}

func (w *world) seed(team string, ci holder) {
	group := "/" + team
	ci.do("PUT /ekiden/v1/secrets"+group+"/stuck", fmt.Sprintf(`{"value":"%s-value"}`, team)).is(200)
	w.admin().do("PATCH /ekiden/v1/quotas"+group, `{"mem":1e9}`).is(200)
	ci.apply(fmt.Sprintf(definitionsOf, team))
	n := names{ids: []string{group + "/web", group + "/pod", group + "/both", group + "/stuck", group + "/sub", group}, version: ci.get("/v2/apps" + group + "/web").str("app.version")}
	ci.do("PUT /v2/apps"+group+"/web?message=by+"+team, fmt.Sprintf(`{"env":{"KEY":"%s-value-2"}}`, team)).is(200)
	n.volumeOwner = ci.get("/ekiden/v1/volumes").str("items.0.instance")
	ci.do("DELETE /v2/groups"+group+"/old", "").is(200)
	w.pass(10 * time.Second)
	// The failure quotes a value, as an agent's message can.
	failed := update(ci.get("/v2/apps"+group+"/web").str("app.tasks.0.id"), mesos.TASK_FAILED)
	failed.Update.Status.Message = new(fmt.Sprintf("cannot use %s-value-2", team))
	w.mu.Lock()
	w.commit(w.core.Step(w.intake(state.TimeOf(w.now), failed)))
	w.mu.Unlock()
	ci.do("POST /ekiden/v1/runs"+group+"/web", fmt.Sprintf(`{"command":["echo","%s-value"]}`, team)).is(200)
	n.deployment = ci.apply(fmt.Sprintf(`{"id":"/%[1]s/stuck","cmd":"x","cpus":9999,"env":{"KEY":"%[1]s-value"}}`, team)).str("deploymentId")
	pod := ci.get("/ekiden/v1/instances?service=" + group + "/pod")
	n.podInstance, n.tasks = pod.str("items.0.id"), []string{ci.get("/v2/apps" + group + "/web").str("app.tasks.0.id"), pod.str("items.0.tasks.0.id")}
	w.names[team] = n
	w.pass(11 * time.Second) // what is stuck becomes a problem
}

// bodies name a team's things in every way that some route takes.
func (n names) bodies(team string) []string {
	app := fmt.Sprintf(`{"id":"/%s/web","cmd":"taken"}`, team)
	return []string{
		app, "[" + app + "]", "{}",
		fmt.Sprintf(`{"id":"/%s/new","cmd":"x"}`, team),
		fmt.Sprintf(`{"id":"/shop/../%s/web","cmd":"taken"}`, team),
		fmt.Sprintf(`{"id":"/%s/web","version":%q}`, team, n.version),
		fmt.Sprintf(`{"id":"/%s/pod","containers":[{"name":"c","resources":{"cpus":1},"exec":{"command":{"shell":"taken"}}}]}`, team),
		fmt.Sprintf(`{"id":"/%s","apps":[],"groups":[]}`, team),
		fmt.Sprintf(`{"id":"/%s","scaleBy":0}`, team),
		fmt.Sprintf(`{"id":"/shop/sub","apps":[%s]}`, app),
		fmt.Sprintf(`{"id":"/","groups":[{"id":%q,"apps":[]}]}`, team),
		fmt.Sprintf(`{"id":"/shop/needy","cmd":"x","instances":0,"dependencies":["/%s/web"]}`, team),
		fmt.Sprintf(`{"ids":[%q]}`, n.tasks[0]),
		fmt.Sprintf(`{"ids":[%q]}`, n.volumeOwner),
		fmt.Sprintf(`[%q]`, n.podInstance),
		`{"command":["taken"]}`, `{"value":"taken"}`, `{"cpus":0}`, `{"enforceRole":true}`, `{"level":"debug"}`, `{"member":"m"}`, `{"name":"mine","grants":["/=admin"]}`,
	}
}

// rivalRecords returns all that the other team's name is in, and all tokens.
func (w *world) rivalRecords() (records []string) {
	for _, record := range besidesAudit(w.Latest()) {
		if d, ok := record.(*state.Deployment); ok {
			// The shared one keeps a copy of the caller's own group, which follows its enforceRole.
			part := *d
			part.Groups = slices.DeleteFunc(slices.Clone(d.Groups), func(g state.GroupChange) bool { return g.ID == "/"+own })
			record = &part
		}
		text, err := json.Marshal(record)
		w.must(err)
		if _, isToken := record.(*state.AccessToken); isToken || strings.Contains(string(text), rival) && !strings.HasPrefix(string(text), `{"ID":"/shop/`) {
			records = append(records, string(text))
		}
	}
	return records
}
