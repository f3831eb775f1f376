package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

const shipped = "../../../../deploy/"

func TestAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	if output, err := program(t, "promtool", "test", "rules", must(filepath.Abs("testdata/alerts_test.yml"))(t)).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

const alertingConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yml]
scrape_configs: [{job_name: ekiden, static_configs: [{targets: ["%s"]}], authorization: {credentials: %s}}]
`

func TestTroubleFiresTheShippedAlertsAndFillsTheDashboard(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	cmd := program(t, "prometheus", "--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	cluster := mesostest.New(t, mesostest.Config{Agents: 2, Model: model.Config{Behave: func(task *mesos.TaskInfo) model.Behaviour {
		return model.Behaviour{LaunchError: map[string]string{"crash": "no such file"}[task.GetCommand().GetValue()]}
	}}})
	leader := noderig.StartGroup(t, 1, groupOptions(t, cluster.URL(), "--mesos_role", "services"))[0]
	// The rules are as shipped, but for how long a problem must last. promtool tests those times.
	rules := regexp.MustCompile(`for: \d+m`).ReplaceAll(must(os.ReadFile(shipped+"alerts.yml"))(t), []byte("for: 2s"))
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "alerts.yml"), rules, 0o600))
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "config.yml"), fmt.Appendf(nil, alertingConfig, leader.Addr, leader.CreateToken(t, "scraper", "/=read")), 0o600))
	daemon(t, cmd)
	prometheus := noderig.NewClient(t, "http://"+address, "")

	leader.Deploy(t, "/db", `{"cmd":"serve","container":{"type":"MESOS","volumes":[{"containerPath":"d","mode":"RW","persistent":{"size":1}}]}}`)
	cluster.Do(func(m *model.Master) { check(t, m.Partition(m.Tasks()[0].AgentID)) })
	leader.Deploy(t, "/web", `{"cmd":"serve","cpus":0.1}`)
	for id, cmd := range map[string]string{"/nightly": "crash", "/report": "serve"} {
		leader.Deploy(t, id, fmt.Sprintf(`{"cmd":%q,"cpus":0.1,"labels":{"ekiden.mode":"job","ekiden.schedule":"0 3 29 2 *"}}`, cmd))
		leader.Must(t, http.MethodPost, "/ekiden/v1/runs"+id, "{}")
	}
	noderig.Eventually(t, "the job that works has finished", func() bool {
		var report wire.ServiceDetail
		var running wire.Page[wire.Instance]
		leader.Get(t, "/ekiden/v1/instances?service=/report", &running)
		for _, i := range running.Items {
			cluster.Do(func(m *model.Master) { _ = m.ExitTask(i.Tasks[0].ID, 0) })
		}
		leader.Get(t, "/ekiden/v1/services/report", &report)
		return report.Job.LastSuccess != 0
	})
	leader.Must(t, http.MethodPost, "/v2/apps", `{"id":"/loop","cmd":"crash","cpus":0.1,"backoffSeconds":1,"backoffFactor":1}`)

	want := map[string]string{"EkidenInstanceUnreachable": "/db", "EkidenCrashLoop": "/loop", "EkidenJobFailed": "/nightly"}
	noderig.Eventually(t, fmt.Sprint("Prometheus fires ", want), func() bool {
		got := map[string]string{}
		for _, labels := range ask(prometheus, `ALERTS{alertstate="firing",id!=""}`) {
			if name := labels["alertname"]; want[name] != "" || labels["id"] != "/loop" {
				got[name] += labels["id"]
			}
		}
		return maps.Equal(got, want)
	})
	for _, line := range []string{"msg=problem app=/db kind=unreachable", "msg=problem app=/loop kind=crash_loop", "apps=/web author="} {
		noderig.Eventually(t, "the leader logs "+line, func() bool { return strings.Contains(leader.Log(), line) })
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal(must(os.ReadFile(shipped+"dashboard.json"))(t), &dashboard))
	equal(t, "the number of panels", len(dashboard.Panels), 11)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := strings.NewReplacer("$job", "ekiden", "$id", ".*").Replace(target.Expr)
			noderig.Eventually(t, query+" has a result", func() bool { return len(ask(prometheus, query)) > 0 })
		}
	}
}

// ask returns the labels of each result, and none if the query fails.
func ask(prometheus *noderig.Client, query string) (results []map[string]string) {
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	_ = prometheus.Read("/api/v1/query?query="+url.QueryEscape(query), &answer)
	for _, result := range answer.Data.Result {
		results = append(results, result.Metric)
	}
	return results
}
