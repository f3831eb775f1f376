package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// restFor is how long no eviction must come. It outlasts the first two pauses, and a search's rest.
	restFor = 200 * time.Second
	// mostFruitless is how many batches in a row a service may evict without getting a launch.
	mostFruitless = 4
	// keepsCrashing is a command that crashes in the calm too.
	keepsCrashing = "keeps-crashing"

	important, crasher = "/contest/high", "/contest/crasher"
)

// contest is the last act of some runs. Large apps of several priorities want more than the cluster has, and evictions have to end.
type contest struct {
	dice
	w *world
	// began is 0 outside a contest. latest is the time of the last eviction, or the start.
	began, latest state.Time
	rival         bool
	// afterCrash counts each service's batches since it first failed, and fruitless those since its last launch.
	afterCrash, fruitless map[string]int
	lastBatch             map[string]state.Time
}

// contestants come once the cluster is full of an app of priority 10.
var contestants = []struct {
	id, command       string
	priority, cpus    int
	instances, fields string
}{
	{important, works, 90, 30, "2", ""},
	{"/contest/mid", works, 50, 20, "3", ""},
	{"/contest/peer", works, 15, 20, "1", ""},
	{"/contest/too-large", works, 100, 70, "1", ""},
	{"/contest/elsewhere", works, 100, 20, "1", `,"constraints":[["rack","IS","c"]]`},
	{crasher, keepsCrashing, 95, 20, "6", `,"backoffSeconds":5,"backoffFactor":2,"maxLaunchDelaySeconds":40`},
}

func (w *world) holdContest() {
	c := &w.contest
	c.dice, c.w = dice{rand.New(rand.NewPCG(w.number, 17))}, w
	// A limit on deployments would keep its apps out, and a scheduled job may rightly evict each time that it is due.
	if w.failure != nil || w.oldCopy != nil || w.batch != nil || w.config.MaxDeployments > 0 || !c.chance(0.15) {
		return
	}
	w.note("contest", "")
	c.began, c.latest, c.rival = w.now, w.now, c.chance(0.3)
	c.afterCrash, c.fruitless, c.lastBatch = map[string]int{}, map[string]int{}, map[string]state.Time{}
	c.deploy("/contest/low", works, 20, "50", `"ekiden.priority":"10","ekiden.drain":"3s"`, "")
	w.after(15*time.Second, c.enter)
	if c.chance(0.5) {
		w.after(15*time.Second+c.upTo(time.Minute), func() {
			if t := w.leader(); t != nil {
				t.die("handover", 0)
			}
		})
	}
	w.after(restFor, c.inspect)
	for w.over = false; !w.over; {
		w.next()
	}
}

func (c *contest) enter() {
	if c.rival {
		c.subscribeRival()
	}
	for _, a := range contestants {
		if a.id == important || c.chance(0.6) {
			c.deploy(a.id, a.command, a.cpus, a.instances, fmt.Sprintf(`"ekiden.priority":"%d"`, a.priority), a.fields)
		}
	}
	c.deploy("/contest/follower", works, 3, "2", `"ekiden.priority":"30","ekiden.near":"high,mid","ekiden.apart":"crasher"`, "")
}

// deploy repeats itself until the journal has the app, because the leader may change.
func (c *contest) deploy(id, command string, cpus int, instances, labels, fields string) {
	w := c.w
	if w.ledger.state.Run(id) != nil {
		return
	}
	body := fmt.Sprintf(`{"cmd":%q,"cpus":%d,"instances":%s,"portDefinitions":[],"labels":{%s}%s}`, command, cpus, instances, labels, fields)
	if run, _, err := marathon.ParseApp([]byte(body), id, nil, w.user.options()); w.noError(err) {
		w.user.send(scheduler.Deploy{Put: []*spec.Run{run}, Expect: []scheduler.Expectation{{ID: id}}})
		w.after(inspectEvery, func() { c.deploy(id, command, cpus, instances, labels, fields) })
	}
}

// subscribeRival adds a framework that keeps all it is offered. Its many roles give it most turns.
func (c *contest) subscribeRival() {
	info := &mesos.FrameworkInfo{
		Name: "rival", User: "nobody", Capabilities: []mesos.FrameworkInfo_Capability{{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE}},
	}
	for n := range 30 {
		info.Roles = append(info.Roles, fmt.Sprint("role", n))
	}
	body, err := mesosclient.Call{Message: &mesosapi.Call{Type: mesosapi.Call_SUBSCRIBE, Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: info}}}.Append(nil)
	if !c.w.noError(err) {
		return
	}
	if request, err := model.DecodeRequest(body); c.w.noError(err) {
		c.w.note("rival framework", "")
		c.w.mesos.listeners[c.w.mesos.Handle(request).Stream] = func(*mesosapi.Event) {}
	}
}

// evicted hears of each eviction for a service, with the time of its term.
func (c *contest) evicted(id string, at state.Time) {
	if c.began == 0 || c.lastBatch[id] == at {
		return
	}
	c.latest, c.lastBatch[id] = c.w.now, at
	c.afterCrash[id] += one(c.w.ledger.state.Service(id).LastFailure != nil)
	c.w.tally["eviction after a miss"] += one(c.fruitless[id] > 0)
	if c.fruitless[id]++; c.fruitless[id] > mostFruitless {
		c.w.fail(Evictions, "%s goes on evicting, and never gets the room", id)
	} else if id == crasher && !c.rival && c.afterCrash[id] > 1 {
		c.w.fail(Evictions, "%s goes on evicting, and keeps crashing", id)
	}
}

func (c *contest) launched(id string) { delete(c.fruitless, id) }

func (c *contest) inspect() {
	switch w := c.w; {
	case w.now.Sub(c.began) > patience:
		w.fail(Evictions, "evictions do not come to rest")
	case w.now.Sub(c.latest) < restFor:
		w.at(c.latest.Add(restFor), c.inspect)
	case !c.rival && !w.hostile.whole(important):
		w.fail(Evictions, "%s has not evicted its way in", important)
	default:
		w.note("evictions at rest", "")
		w.over = true
	}
}
