package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/internal/api/cache"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon/render"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// fetch asks a server directly.
func fetch(s *Server, line, body, encoding string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	call, out := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
	call.Header.Set("Accept-Encoding", encoding)
	s.ServeHTTP(out, call)
	return out
}

func manyApps(apps, instances int) string {
	list := make([]string, apps)
	for i := range list {
		list[i] = fmt.Sprintf(`{"id":"/g%d/a%d","cmd":"x","instances":%d,"cpus":0.01,"mem":1}`, i%3, i, instances)
	}
	return "[" + strings.Join(list, ",") + "]"
}

func TestCachedListingsEqualFreshOnes(t *testing.T) {
	c := newCluster(t)
	c.apply(manyApps(60, 1))
	paths := []string{"/v2/apps?embed=apps.failures", "/v2/apps", "/v2/apps?id=a1", "/v2/tasks", "/v2/tasks?status=staging", "/v2/apps/g1/*", "/v2/groups/g1/apps"}
	changes := []string{`{"cmd":"x","instances":0}`, `{"cmd":"x","instances":33,"cpus":0.01,"mem":1}`, `{"cmd":"fail","instances":1}`, `{"cmd":"slow","instances":1}`}
	rapid.Check(t, func(rt *rapid.T) {
		i := rapid.IntRange(0, 70).Draw(rt, "app")
		app := fmt.Sprintf("/v2/apps/g%d/a%d", i%3, i)
		switch rapid.IntRange(0, 3).Draw(rt, "action") {
		case 0:
			fetch(c.server, "DELETE "+app, "", "")
		case 1:
			fetch(c.server, "DELETE "+app+"/tasks", "", "")
		case 2:
			c.pass(time.Second)
		default:
			fetch(c.server, "PUT "+app+"?force=true", rapid.SampledFrom(changes).Draw(rt, "change"), "")
		}
		line := "GET " + rapid.SampledFrom(paths).Draw(rt, "path")
		want, got := fetch(New(c.member, c.server.config), line, "", ""), fetch(c.server, line, "", "gzip")
		text := got.Body.String()
		if got.Header().Get("Content-Encoding") == "gzip" {
			text = gunzip(t, text)
		}
		if got.Code != http.StatusOK || text != want.Body.String() || !json.Valid([]byte(text)) {
			rt.Fatalf("%s: %d %s\nwant %s", line, got.Code, text, want.Body)
		}
	})
}

func TestAListingRewritesOnlyWhatChanged(t *testing.T) {
	c := newCluster(t)
	c.apply(manyApps(3, cache.BlockInstances))
	var kept cache.Listings
	var written []string
	all := cache.Query{Key: "all", Apps: cache.AppsIn(spec.Root, nil), App: func(buf []byte, _ *state.View, app *spec.Run) []byte {
		written = append(written, app.ID)
		return buf
	}}
	list := func() []string {
		written = nil
		_, err := kept.List(&rest.Request{Ctx: t.Context(), Backend: c.member, Caller: everything}, all)
		c.must(err)
		return written
	}
	equal(t, "at first", len(list()), 3)
	equal(t, "with no change", list(), nil)
	c.onMesos(func(m *model.Master) error { return m.ExitTask(c.master.Tasks()[0].ID, 1) })
	c.settle()
	equal(t, "after one task was replaced", len(list()), 1)
}

func TestALargeAppIsRewrittenOnlyInPart(t *testing.T) {
	const instances = 8 * cache.SplitInstances
	c := largeCluster(t, 1, instances)
	c.apply(`[{"id":"/a","cmd":"x"},{"id":"/z","cmd":"x"}]`)
	const tasksHead, tasksTail = `{"tasks":[`, `]}`
	var kept cache.Listings
	written := 0
	counted := cache.Query{Key: "counted", Apps: cache.AppsIn(spec.Root, nil), Tasks: func(view *state.View, _ *spec.Run) *render.TaskWriter {
		return &render.TaskWriter{View: view, Keep: func(*state.Instance) bool { written++; return true }}
	}}
	for round := range 3 {
		view, embeds := c.current, render.EmbedCounts|render.EmbedDeployments|render.EmbedTasks|render.EmbedLastFailure
		large := view.Run("/g0/a0")
		var apps []byte
		for app := range view.Runs(spec.Root) {
			apps = render.AppendApp(render.Comma(apps), view, app, embeds, 0)
		}
		for path, want := range map[string]string{
			"/v2/apps?embed=apps.failures": `{"apps":[` + string(apps) + `]}`,
			"/v2/apps/g0/a0":               `{"app":` + string(render.AppendApp(nil, view, large, embeds, 0)) + `}`,
			"/v2/apps/g0/a0/tasks":         tasksHead + string(cache.AllTasks(view, large).AppendAll(nil, large.ID)) + tasksTail,
			"/v2/tasks?status=staging":     tasksHead + tasksTail,
		} {
			equal(t, path+" is as if written whole", fetch(c.server, "GET "+path, "", "").Body.String() == want, true)
		}
		written = 0
		_, err := kept.List(&rest.Request{Ctx: t.Context(), Backend: c.member, Caller: everything}, counted)
		c.must(err)
		if round == 0 && written != instances+2 || round > 0 && (written == 0 || written > instances/2) {
			t.Errorf("round %d wrote %d tasks", round, written)
		}
		c.replaceTask()
		c.settle()
	}
}
