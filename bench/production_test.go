package bench

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math"
)

var shrink = flag.Int("shrink", 1, "divide the production workload and the million by this, for a quick look")

// production is the standard workload: about 100,000 instances of 4,000 apps in 40 groups.
type production struct {
	// dressed adds a Docker container and a health check. Mesos runs the check, so nothing is probed.
	dressed bool
}

const (
	groups                  = 40
	variablesEach           = 100
	labelsEach              = 30
	smallestApp, largestApp = 5, 2000
)

func (production) apps() int { return 4000 / *shrink }

// instances follows a power law. The prime spreads the large apps over the groups.
func (p production) instances(n int) int {
	rank := float64(1 + n*1777%p.apps())
	return min(int(smallestApp*math.Pow(float64(p.apps())/rank, 0.88)), largestApp / *shrink)
}

func (p production) total() (total int) {
	for n := range p.apps() {
		total += p.instances(n)
	}
	return total
}

func (production) id(n int) string { return fmt.Sprintf("/team%d/app%d", n%groups, n) }

func (production) resources(n int) (cpus, mem float64) {
	return []float64{0.1, 0.1, 0.1, 0.25, 0.25, 0.5, 1}[n%7], []float64{128, 256, 512, 1024, 2048, 256}[n%6]
}

// env is 8 KB. No two apps share a value, and half of each is as random as a key.
func (production) env(n int) map[string]string {
	env := make(map[string]string, variablesEach)
	for i := range variablesEach {
		sum := sha256.Sum256(fmt.Append(nil, n, i))
		env[fmt.Sprintf("SERVICE_SETTING_%03d", i)] = fmt.Sprintf("https://config.invalid/%05d/%x", n, sum[:16])
	}
	return env
}

func (production) labels(n int) map[string]string {
	labels := make(map[string]string, labelsEach)
	for i := range labelsEach {
		labels[fmt.Sprintf("ROUTING_%02d", i)] = fmt.Sprintf("team%d-app%d-rule%d", n%groups, n, i)
	}
	return labels
}

func (p production) app(n int, cmd string) map[string]any {
	cpus, mem := p.resources(n)
	app := map[string]any{
		"id": p.id(n), "cmd": cmd, "instances": p.instances(n), "cpus": cpus, "mem": mem, "env": p.env(n), "labels": p.labels(n),
		"upgradeStrategy": map[string]float64{"minimumHealthCapacity": 1, "maximumOverCapacity": 0.25},
	}
	constraints := [][]string{{"hostname", "UNIQUE"}, {"rack", "GROUP_BY"}, {"rack", "LIKE", "r[1-4]?[0-7]"}}
	if kind := n / groups % 5; kind < len(constraints) {
		app["constraints"] = constraints[kind : kind+1]
	}
	if p.dressed {
		app["container"] = map[string]any{"type": "DOCKER", "docker": map[string]string{"image": fmt.Sprint("registry.invalid/app", n)}}
		app["healthChecks"] = []map[string]string{{"protocol": "MESOS_HTTP", "path": "/health"}}
	}
	return app
}

// bodies has one list of apps for each group, since all of them are more than one request may hold.
func (p production) bodies(cmd string) (bodies []string) {
	for group := range groups {
		var apps []map[string]any
		for n := group; n < p.apps(); n += groups {
			apps = append(apps, p.app(n, cmd))
		}
		body, _ := json.Marshal(apps) // strings and numbers
		bodies = append(bodies, string(body))
	}
	return bodies
}
