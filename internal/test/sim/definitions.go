package sim

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// A command starts with how its release behaves during the storm.
const (
	works       = "works"
	crashes     = "crashes"
	neverStarts = "never-starts"
	sickens     = "sickens"
)

// blueprint is what a user wants of one app or pod. Everything it can say fits on
// two roomy agents in each rack, so the calm can always converge.
type blueprint struct {
	id            string
	pod, resident bool
	// needs are the ids that it may depend on. They form no cycle with the groups' dependencies.
	needs []string

	command, role, dependency string
	instances, mem            int
	constraint                []string
	health                    string // "", "HTTP" or "COMMAND"
	readiness, oldestFirst    bool
	containers, maxFailures   int
	minimum, over             float64
	// inactiveAfter is in seconds, or negative for never.
	inactiveAfter int
	labels        map[string]string
}

var catalogue = []blueprint{
	{id: "/web", needs: []string{"/shop", "/data/db"}},
	{id: "/logs"},
	{id: "/shop/front", needs: []string{"/shop/cart", "/logs"}},
	{id: "/shop/cart", pod: true},
	{id: "/data/db", resident: true},
	{id: "/data/cache", pod: true, resident: true},
}

var constraintChoices = [][]string{
	nil, nil, nil,
	{"hostname", "UNIQUE"}, {"rack", "IS", "a"}, {"rack", "UNLIKE", "a"},
	{"rack", "MAX_PER", "2"}, {"rack", "GROUP_BY", "2"}, {"rack", "CLUSTER"},
}

// redesign draws everything anew, except what a resident instance cannot follow.
func (b *blueprint) redesign(w *world) {
	if !b.resident || b.command == "" {
		b.constraint, b.containers = pick(w.dice, constraintChoices...), 1+w.IntN(2)
	}
	b.role, b.maxFailures = w.config.Role, 1+w.IntN(3)
	if top := spec.TopLevel(b.id); top != b.id && w.chance(0.3) {
		b.role = top[1:]
	}
	b.health, b.readiness, b.oldestFirst = pick(w.dice, "", "HTTP", "COMMAND"), w.chance(0.25), w.chance(0.3)
	b.minimum, b.over = pick(w.dice, 0, 0.5, 0.7, 1, 1), pick(w.dice, 0, 0.25, 0.5, 1, 1)
	b.inactiveAfter = pick(w.dice, 0, 0, 5, 20, -1)
	if b.resident {
		b.over, b.inactiveAfter = 0, -1
	}
	if b.dependency = ""; len(b.needs) > 0 && w.chance(0.5) {
		b.dependency = pick(w.dice, b.needs...)
	}
	b.relabel(w)
	b.resize(w)
	b.release(w)
}

func (b *blueprint) release(w *world) {
	b.command = fmt.Sprint(pick(w.dice, works, works, works, works, works, crashes, neverStarts, sickens), " ", w.IntN(4))
	b.mem = pick(w.dice, 32, 32, 32, 48, 64)
}

func (b *blueprint) resize(w *world) {
	if b.instances = pick(w.dice, 0, 1, 1, 2, 2, 3, 3, 4, 5); b.constraint != nil {
		b.instances = min(b.instances, 3)
	}
}

func (b *blueprint) relabel(w *world) {
	b.labels = map[string]string{}
	label := func(p float64, name string, values ...string) {
		if w.chance(p) {
			b.labels["ekiden."+name] = pick(w.dice, values...)
		}
	}
	label(0.25, "deadline", "5s", "20s")
	label(0.25, "canary", "1", "50%")
	label(0.25, "drain", "1s", "4s")
	label(0.25, "placement", "binpack", "spread")
	label(0.15, "prefer", "rack:IS:b", "hostname:UNIQUE")
	// A full agent has no room for a daemon, and the calm does not make any.
	if !w.weather.cramped {
		label(0.12, "mode", "daemon")
	} else {
		label(0.7, "priority", "10", "45", "70", "90")
	}
}

func (b *blueprint) parse(options marathon.Options) (run *spec.Run, err error) {
	var warnings []marathon.Warning
	if b.pod {
		run, warnings, err = marathon.ParsePod([]byte(b.podJSON()), b.id, options)
	} else {
		run, warnings, err = marathon.ParseApp([]byte(b.appJSON()), b.id, nil, options)
	}
	if len(warnings) > 0 {
		return nil, fmt.Errorf("%s: %s", b.id, warnings[0])
	}
	return run, err
}

// object is the fields of a JSON object.
type object []string

func (o *object) add(present bool, format string, args ...any) {
	if present {
		*o = append(*o, fmt.Sprintf(format, args...))
	}
}

func (o object) String() string { return "{" + strings.Join(o, ",") + "}" }

func toJSON[T []string | map[string]string](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

// strategies adds the fields that apps and pods spell alike.
func (b *blueprint) strategies(o *object, upgrade string) {
	o.add(true, `%q:{"minimumHealthCapacity":%v,"maximumOverCapacity":%v}`, upgrade, b.minimum, b.over)
	o.add(b.inactiveAfter < 0, `"unreachableStrategy":"disabled"`)
	o.add(b.inactiveAfter >= 0, `"unreachableStrategy":{"inactiveAfterSeconds":%d,"expungeAfterSeconds":%d}`, b.inactiveAfter, 2*b.inactiveAfter)
	o.add(b.oldestFirst, `"killSelection":"OLDEST_FIRST"`)
}

func (b *blueprint) timing() string {
	return fmt.Sprint(`"gracePeriodSeconds":0,"intervalSeconds":3,"timeoutSeconds":1,"maxConsecutiveFailures":`, b.maxFailures)
}

func (b *blueprint) appJSON() string {
	var app object
	app.add(true, `"cmd":%q,"instances":%d,"role":%q,"labels":%s`, b.command, b.instances, b.role, toJSON(b.labels))
	app.add(true, `"cpus":0.5,"mem":%d,"backoffSeconds":2,"backoffFactor":2,"maxLaunchDelaySeconds":20`, 2*b.mem)
	app.add(b.constraint != nil, `"constraints":[%s]`, toJSON(b.constraint))
	app.add(b.dependency != "", `"dependencies":[%q]`, b.dependency)
	app.add(b.health == "HTTP", `"healthChecks":[{"protocol":"HTTP",%s}]`, b.timing())
	app.add(b.health == "COMMAND", `"healthChecks":[{"protocol":"COMMAND","command":{"value":"check"},%s}]`, b.timing())
	app.add(b.readiness, `"readinessChecks":[{"portName":"default","intervalSeconds":2,"timeoutSeconds":1}]`)
	app.add(b.resident, `"container":{"type":"MESOS","volumes":[{"containerPath":"data","mode":"RW","persistent":{"size":10}}]}`)
	b.strategies(&app, "upgradeStrategy")
	return app.String()
}

func (b *blueprint) podJSON() string {
	var containers, scheduling, pod object
	for n := range b.containers {
		var c object
		c.add(true, `"name":"c%d","resources":{"cpus":0.2,"mem":%d},"exec":{"command":{"shell":%q}}`, n, b.mem, b.command)
		c.add(n == 0 && b.health != "", `"healthCheck":{"exec":{"command":{"shell":"check"}},%s}`, b.timing())
		c.add(n == 0 && b.resident, `"volumeMounts":[{"name":"data","mountPath":"data"}]`)
		containers = append(containers, c.String())
	}
	b.strategies(&scheduling, "upgrade")
	scheduling.add(true, `"backoff":{"backoff":2,"backoffFactor":2,"maxLaunchDelay":20}`)
	if b.constraint != nil {
		var c object
		c.add(true, `"fieldName":%q,"operator":%q`, b.constraint[0], b.constraint[1])
		c.add(len(b.constraint) > 2, `"value":%q`, b.constraint[len(b.constraint)-1])
		scheduling.add(true, `"placement":{"constraints":[%s]}`, c)
	}
	pod.add(true, `"id":%q,"role":%q,"labels":%s,"scaling":{"kind":"fixed","instances":%d}`, b.id, b.role, toJSON(b.labels), b.instances)
	pod.add(true, `"containers":[%s],"scheduling":%s`, strings.Join(containers, ","), scheduling)
	pod.add(b.resident, `"volumes":[{"name":"data","persistent":{"size":10}}]`)
	return pod.String()
}
