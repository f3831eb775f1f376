package compat

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// Prometheus discovers tasks through the standby, with a token in DC/OS's form, and scrapes both members as well.
const prometheusConfig = `
global: {scrape_interval: 2s}
scrape_configs:
- job_name: tasks
  marathon_sd_configs:
  - servers: ["http://%[2]s"]
    refresh_interval: 1s
    auth_token: %[3]s
  relabel_configs:
  - {source_labels: [__meta_marathon_port_definition_label_metrics], regex: "yes", action: keep}
  - {source_labels: [__meta_marathon_app, __meta_marathon_app_label_team, __meta_marathon_port_index], target_label: origin}
  - {source_labels: [__meta_marathon_task], target_label: task}
- job_name: members
  static_configs:
  - targets: ["%[1]s", "%[2]s"]
  authorization: {credentials: %[4]s}
`

// sample is the labels of one result of a query.
type sample struct{ Instance, Origin, Task, By string }

func TestPrometheusDiscoversAndScrapesTasks(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	cmd := program(t, "prometheus", "--config.file=config.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	f := newFarm(t, 2, 6)
	group := noderig.StartGroup(t, 2, groupOptions(t, f.URL()))
	leader, standby := group[0], group[1]
	leader.Deploy(t, "/shop/web", `{"cmd": "serve", "cpus": 0.1, "mem": 32, "instances": 3, "labels": {"team": "sales"},
		"portDefinitions": [{"port": 0, "labels": {"metrics": "yes"}}, {"port": 0}]}`)
	config := fmt.Appendf(nil, prometheusConfig, leader.Addr, standby.Addr, leader.CreateToken(t, "discovery", "/shop=read"), leader.CreateToken(t, "scraper", "/=read"))
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "config.yml"), config, 0o600))
	daemon(t, cmd)
	prometheus := noderig.NewClient(t, "http://"+address, "")

	// Each task names itself in its metric, so this holds only if discovery gave its own port.
	var tasks []sample
	for _, task := range leader.AwaitRunning(t, "/shop/web", 3) {
		tasks = append(tasks, sample{Instance: fmt.Sprint(task.Host, ":", task.Ports[0]), Origin: "/shop/web;sales;0", Task: task.ID, By: task.ID})
	}
	awaitSamples(t, prometheus, "last_over_time(served[1h])", tasks...)
	awaitSamples(t, prometheus, "last_over_time(ekiden_instances_running[1h]) == 3", sample{Instance: leader.Addr})
	awaitSamples(t, prometheus, "last_over_time(ekiden_leader[1h]) == 0", sample{Instance: standby.Addr})

	leader.Must(t, http.MethodDelete, "/v2/apps/shop/web/tasks/"+tasks[0].Task+"?scale=true", "")
	noderig.Eventually(t, "the killed task is no longer a target", func() bool {
		targets := string(prometheus.Must(t, http.MethodGet, "/api/v1/targets?state=active", "").Body)
		return !strings.Contains(targets, tasks[0].Task) && strings.Contains(targets, tasks[1].Task) && strings.Contains(targets, tasks[2].Task)
	})
}

func awaitSamples(t *testing.T, prometheus *noderig.Client, query string, samples ...sample) {
	t.Helper()
	want := map[sample]bool{}
	for _, s := range samples {
		want[s] = true
	}
	noderig.Eventually(t, fmt.Sprintf("%s gives %+v", query, samples), func() bool {
		var answer struct {
			Data struct{ Result []struct{ Metric sample } }
		}
		err, got := prometheus.Read("/api/v1/query?query="+url.QueryEscape(query), &answer), map[sample]bool{}
		for _, result := range answer.Data.Result {
			got[result.Metric] = true
		}
		return err == nil && maps.Equal(got, want)
	})
}
