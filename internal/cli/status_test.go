package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func (j *job) matches(pattern string) *job {
	j.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(j.out.String()) {
		j.t.Fatalf("want %s from %s", pattern, j)
	}
	return j
}

func TestStatusAndExplain(t *testing.T) {
	c := startCluster(t, 3)
	c.app("shop/web", "a", 60, "healthChecks: [{protocol: COMMAND, command: {value: a}}]").ok("apply", "-")
	c.given("id: big\ncmd: a\ncpus: 4000").ok("apply", "-d", "-")
	c.app("broken", "crash", 1, "backoffSeconds: 300").ok("apply", "-d", "-")
	noderig.Eventually(t, "both are explained", func() bool {
		return len(decoded[wire.Explanation](c.ok("explain", "--json", "big")).Offers) == 3 && c.status("broken").Service.LastFailure != nil
	})

	c.ok("status").says("60 running", "2 in progress").matches(`/shop/web +app +running +60/60 +60 +0.1 +32 `).matches(`/big +app +deploying +0/1 +- +4000 `)
	c.ok("status", "shop").says("/shop/web").omits("/big", "Leader")
	c.ok("status", "--condition", "deploying", "--search", "bi").says("/big").omits("/shop/web", "/broken")
	c.ok("status", "shop/web").says("and 10 more; add --all").matches(`\n49 +shop_web\.\S+ +RUNNING +healthy `).omits("\n50 ")
	c.ok("status", "shop/web", "--all").says("\n59 ").omits("more")
	if n := len(c.status("shop/web").Instances); n != 60 {
		t.Errorf("%d instances in JSON", n)
	}
	c.ok("explain", "big", "--offers").says("/big: needs 4000 cpus", "InsufficientCpus")
	for _, command := range []string{"status", "explain"} {
		c.ok(command, "broken").says(`no such \x1b[2Jfile\nor directory`).omits("\x1b")
	}
}

func TestAListIsReadPageByPage(t *testing.T) {
	const total = 2*maxPage + 1
	s := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		page := wire.Page[marathon.Ref]{Total: total}
		for i := offset; i < min(total, offset+limit); i++ {
			page.Items = append(page.Items, marathon.Ref{ID: strconv.Itoa(i)})
		}
		_ = json.NewEncoder(w).Encode(page)
	})
	got := decoded[[]marathon.Ref](s.ok("deployments", "--json"))
	if len(got) != total || got[maxPage].ID != strconv.Itoa(maxPage) {
		t.Errorf("%d items", len(got))
	}
}

func TestEvents(t *testing.T) {
	c := startCluster(t, 1)
	text, typed := c.start("events", "shop"), c.start("events", "--json", "--type", "status_update_event,event_stream_attached")
	// There is no telling when a stream has opened, other than by its first event.
	for i, seen := 0, false; !seen; i++ {
		c.app("shop/probe", fmt.Sprint("a", i), 1).ok("apply", "-")
		seen = text.out.String() != "" && typed.out.String() != "" || i == 100
	}
	c.app("shopping", "a", 1).ok("apply", "-")
	c.app("shop/web", "a", 1).ok("apply", "-")
	text.awaits("deployment_success /shop/web ").matches(`\n\S+Z status_update_event /shop/web shop_web\.\S+ TASK_RUNNING 127\.`).omits("shopping")
	typed.awaits(`"appId":"/shop/web"`).says(`"appId":"/shopping"`).omits("deployment_")
	for _, j := range []*job{text, typed} {
		j.interrupt()
		j.exits(0)
	}
}

func TestEventsReconnectAndDropACutLine(t *testing.T) {
	var streams atomic.Int32
	events := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		n := streams.Add(1)
		fmt.Fprintf(w, ": comment\nevent: e\r\ndata: {\"eventType\":\"e%d\",\"message\":\"%s\\u001b\"}\r\n\r\ndata: {\"eventTy", n, strings.Repeat("x", 100_000))
		if w.(http.Flusher).Flush(); n == 2 {
			<-r.Context().Done()
		}
	}).start("events").awaits("e2")
	events.interrupt()
	line := " " + strings.Repeat("x", 100_000) + `\x1b` + "\n"
	events.exits(0).prints("e1" + line + "e2" + line).says("Events in between were missed")
}

func TestProgressFitsASmallScreen(t *testing.T) {
	d := wire.DeploymentDetail{Waits: make([]wire.Wait, 1000), NumWaits: 1500}
	for i := range 100 {
		d.Progress = append(d.Progress, wire.Progress{ID: fmt.Sprint("/", i), Wanted: 4, Updated: 5, Ready: 4 - i/80*3})
	}
	lines := progressLines(d, maxBars, maxLiveWaits)
	if len(lines) != 15 || lines[1] != "  /80  [######++++++++++++++++++]  1/4 ready, 4 starting" ||
		lines[9] != "  and 92 more, 80 of them ready" || lines[14] != "  and 1496 more waits" {
		t.Error(strings.Join(lines, "\n"))
	}
}
