package ui_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// crowded has /big with this many instances, and 5,000 suspended apps of which the last 1,200 are in 60 groups.
func crowded(t testing.TB, instances int) *browser {
	b := browse(t, noderig.Options{Args: []string{"--mesos_role", "data", "--simulate", "--agents", strconv.Itoa(1 + instances/100)}})
	apps := []string{fmt.Sprintf(`{"id": "/big", "cmd": "true", "cpus": 0.01, "mem": 32, "portDefinitions": [], "instances": %d}`, instances)}
	for i := range 5000 {
		group := ""
		if i >= 3800 {
			group = fmt.Sprintf("/team-%02d", i%60)
		}
		apps = append(apps, fmt.Sprintf(`{"id": "%s/app-%04d", "cmd": "true", "instances": 0, "portDefinitions": [], "labels": {"tier": "t%d"}}`, group, i, i%100))
	}
	b.member.Must(t, "POST", "/ekiden/v1/apply", "["+strings.Join(apps, ",")+"]")
	b.member.AwaitDeployments(t)
	return b
}

func TestLongListsArePagedAndSearched(t *testing.T) {
	t.Parallel()
	b := crowded(t, 120)
	b.open("/apps")
	b.see(".pager", "1–50 of 3,861")
	b.count("main tbody tr", 50)
	b.picture("apps")
	b.press(".pager", "Next")
	b.see("tbody tr:nth-child(10)", "team-59/")
	b.see("tbody tr:nth-child(11)", "app-0000")
	b.press(".pager", "Next")
	b.see("tbody tr:first-child", "app-0040")

	b.focus("tbody tr:last-child a")
	top := eval[string](b, `() => String(scrollY)`)
	b.keys(kb.Enter)
	b.see("h1", "/app-0089")
	eval[bool](b, `() => (history.back(), true)`)
	b.see("a:focus", "app-0089")
	b.until("the place in the list", `(top) => scrollY > 0 && String(scrollY) === top`, top)

	b.press("thead", "Running")
	b.see(".pager", "1–50 of")
	b.press(".pager", "Next")
	b.see("tbody tr:nth-child(11)", "big")
	b.keys("ga")
	b.count("th[aria-sort]", 0)

	b.keys("/")
	b.keys(kb.Backspace + "tier=t99") // chromedp types the slash even though the page took it
	b.see("tbody tr:first-child", "app-0099")
	b.count(".pager", 0)
	b.see("tbody", "team-59/app-3899")
	b.keys(kb.ArrowDown + "j")

	// A row that comes in above must not take the focus from the one that has it.
	b.member.Deploy(t, "/app-0000", `{"labels": {"tier": "t99"}}`)
	b.see("tbody tr:first-child", "app-0000")
	b.see("a:focus", "app-0199")
	b.keys(kb.Enter)
	b.see("h1", "/app-0199")

	b.keys("ga")
	b.focus("select")
	b.keys("r")
	b.count("main tbody tr", 1)
	b.press("tbody", "big")
	b.press(".pager", "Last")
	b.see(".pager", "101–120 of 120")
	b.count(".instances tbody tr", 20)
	b.press(".instances thead", "Index")
	b.see(".pager", "1–50 of 120")
	b.press(".instances thead", "Index")
	b.see(".instances tbody tr:first-child td:first-child", "119")

	if largest := eval[int](b, `() => Math.max(...performance.getEntriesByType('resource').map((r) => r.decodedBodySize))`); largest == 0 || largest > 32<<10 {
		t.Errorf("the largest answer had %d bytes", largest)
	}
}

// BenchmarkPages times a page from its address to its rows, with 5,000 apps, 100,000 instances, 1,000 jobs and 1,000 volumes.
func BenchmarkPages(t *testing.B) {
	b := crowded(t, 100_000)
	others := []string{`{"id": "/db", "cmd": "true", "cpus": 0.01, "mem": 32, "portDefinitions": [], "instances": 1000,
		"container": {"type": "MESOS", "volumes": [{"containerPath": "data", "mode": "RW", "persistent": {"size": 1}}]}}`}
	for i := range 1000 {
		others = append(others, fmt.Sprintf(`{"id": "/x/job-%04d", "cmd": "true", "labels": {"ekiden.mode": "job", "ekiden.schedule": "0 0 29 2 *"}}`, i))
	}
	b.member.Must(t, "POST", "/ekiden/v1/apply", "["+strings.Join(others, ",")+"]")
	b.member.AwaitDeployments(t)
	host := b.member.AwaitRunning(t, "/db", 1000)[0].Host
	b.open("/nowhere")
	for _, page := range []struct{ name, address, selector, text string }{
		{"apps", "/apps", "tbody", "team-00/"},
		{"search", "/apps?q=tier%3Dt99", "tbody", "app-0099"},
		{"group", "/group/team-00", "tbody", "app-"},
		{"instances", "/apps/big?offset=99950", "tbody", "99999"},
		{"definition", "/apps/big?tab=definition", "main", "backoffFactor"},
		{"explain", "/apps/big?tab=explain", "main", "nothing is waiting"},
		{"edit", "/edit/big", "main", "Review"},
		{"deployments", "/deployments", "tbody", "succeeded"},
		{"versions", "/apps/big?tab=versions", "main", "The first version on record"},
		{"cluster", "/cluster", ".agents tbody", "127."},
		{"agent", "/agent?host=" + host, "tbody", "big"},
		{"problems", "/problems", "main", "Nothing needs attention"},
		{"jobs", "/jobs", "tbody", "job-0000"},
		{"volumes", "/volumes", "tbody", "data"},
		{"audit", "/audit", "tbody", "apply"},
	} {
		t.Run(page.name, func(t *testing.B) {
			b.t = t
			for t.Loop() {
				t.StopTimer()
				eval[string](b, `() => location.hash = '/nowhere'`)
				b.see("main", "There is no such page")
				t.StartTimer()
				eval[string](b, `(address) => location.hash = address`, page.address)
				b.see(page.selector, page.text)
			}
		})
	}
}
