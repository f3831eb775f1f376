package api

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// These tests hold what clients that are not run here rely on.

const servedApp = `{"id":"/shop/web","cmd":"v1","instances":2,"portDefinitions":[{"port":10080}],
	"healthChecks":[{"protocol":"MESOS_HTTP","path":"/"}],"labels":{"consul":"","HAPROXY_GROUP":"outside"}}`

// followRollout creates and upgrades servedApp on the default timing. It hands the client each event
// that the query selects, before any more time passes, and holds that it routes only to tasks that run.
func followRollout(t *testing.T, query string, client func(c *cluster, event reply) (routed []string)) {
	c := newCluster(t, func(config *Config) { config.Defaults = spec.SafeDefaults() })
	stream := c.listen(query + "&event_type=group_change_failed")
	var routed []string
	follow := func(least int) {
		for range 25 {
			c.pass(time.Second)
			for _, id := range routed {
				if !slices.Contains(c.taskIDs(), id) {
					t.Fatalf("%s has ended, and still gets requests", id)
				}
			}
			// The event of a refused change marks the end of those that are due.
			c.do("POST /v2/groups", `{"id":"loop","apps":[{"id":"a","cmd":"x","dependencies":["b"]},{"id":"b","cmd":"x","dependencies":["a"]}]}`).is(422)
			for event := stream.next(); event.what != "group_change_failed"; event = stream.next() {
				routed = client(c, event)
			}
			if len(routed) < least {
				t.Fatalf("only %v get requests", routed)
			}
		}
		c.get("/v2/deployments").has("", "[]")
		equal(t, "the tasks that get requests", slices.Sorted(slices.Values(routed)), c.taskIDs())
	}
	c.do("POST /v2/apps", servedApp).is(201)
	follow(0)
	old := routed
	c.do("PUT /v2/apps/shop/web", `{"cmd":"v2"}`).is(200)
	if follow(2); slices.Contains(routed, old[0]) || slices.Contains(routed, old[1]) {
		t.Errorf("%v have not been replaced", old)
	}
}

// routable returns the running tasks of an app that pass their check.
func routable(t *testing.T, app any) (ids []string) {
	for _, task := range at(app, "tasks").([]any) {
		if at(task, "state") == "TASK_RUNNING" && at(task, "healthCheckResults.0.alive") == true {
			if at(task, "host") == nil || at(task, "ports.0") == nil {
				t.Errorf("no address in %v", task)
			}
			ids = append(ids, at(task, "id").(string))
		}
	}
	return ids
}

// marathon-lb lists all apps again after each of three kinds of event, and listens on their service ports.
func TestWhatMarathonLBReliesOn(t *testing.T) {
	const query = "plan-format=light&event_type=api_post_event&event_type=health_status_changed_event&event_type=status_update_event"
	followRollout(t, query, func(c *cluster, _ reply) []string {
		apps := c.get("/v2/apps?embed=apps.tasks").has("apps.0.labels.HAPROXY_GROUP", `"outside"`, "apps.0.portDefinitions.*.port", "[10080]",
			"apps.0.healthChecks.0.portIndex", "0", "apps.0.healthChecks.0.intervalSeconds", "60", "apps.0.healthChecks.0.timeoutSeconds", "20",
			"apps.0.healthChecks.0.maxConsecutiveFailures", "3", "apps.0.networks.0.mode", `"host"`)
		return routable(t, at(apps.value, "apps.0"))
	})
}

// marathon-consul adds a task only on an event that calls it alive, and removes it only on one that says it is ending.
func TestWhatMarathonConsulReliesOn(t *testing.T) {
	registered := map[string]bool{}
	followRollout(t, "event_type=status_update_event&event_type=health_status_changed_event", func(c *cluster, event reply) []string {
		if len(event.text) > 4000 {
			t.Errorf("an event of %d bytes is too long for its buffer", len(event.text))
		}
		switch id := event.str("taskId"); {
		case at(event.value, "alive") == true:
			// It puts the id, with its leading slash, behind another.
			app := c.get("/v2/apps/"+event.str("appId")+"?embed=apps.tasks").has("app.labels.consul", `""`)
			if slices.Contains(routable(t, at(app.value, "app")), id) {
				registered[id] = true
			}
		case strings.HasPrefix(event.json("taskStatus"), `"TASK_KILL`):
			delete(registered, id)
		}
		c.get("/v2/leader").has("leader", q(c.address))
		c.get("/v2/apps?embed=apps.tasks&label=consul").has("apps.#", "1")
		return slices.Collect(maps.Keys(registered))
	})
}

// The DC/OS CLI reads these keys without looking whether they are there.
func TestWhatTheDCOSCLIReliesOn(t *testing.T) {
	c := newCluster(t)
	present := func(r reply, prefix, keys string) {
		t.Helper()
		for key := range strings.FieldsSeq(keys) {
			if at(r.value, prefix+key) == nil {
				t.Errorf("%s lacks %s%s", r.what, prefix, key)
			}
		}
	}
	c.apply(servedApp)
	c.apply(healthyPod)
	c.do("PUT /v2/apps/shop/web", `{"cpus":1000}`).is(200)
	big := c.do("POST /v2/pods", strings.NewReplacer(`"/p"`, `"/big"`, "0.1", "1000").Replace(healthyPod)).is(201)
	equal(t, "a pod's answer names its deployment", big.header.Get("Marathon-Deployment-Id") != "", true)
	c.settle()
	present(c.get("/v2/apps"), "apps.0.", "mem cpus instances role tasksRunning tasksHealthy deployments.0.id")
	present(c.get("/v2/tasks"), "tasks.0.", "id appId host role startedAt healthCheckResults.0.alive")
	present(c.get("/v2/deployments"), "0.", "id affectedApps affectedPods currentStep totalSteps currentActions.0.action")
	present(c.get("/v2/pods/::status"), "1.", "status statusSince spec.version instances.0.id instances.0.statusSince instances.0.containers.0.name")
	queue := c.get("/v2/queue?embed=lastUnusedOffers")
	for _, item := range []string{"queue.0.", "queue.1."} {
		present(queue, item, "count since delay.overdue processedOffersSummary.rejectSummaryLastOffers.0.processed lastUnusedOffers.0.offer.hostname")
		if at(queue.value, item+"app") == nil {
			present(queue, item+"pod.", "role scheduling.placement executorResources.cpus")
		}
	}
}
