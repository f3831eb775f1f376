package placement_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// TestMain fixes the properties' seed and length, unless flags say otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

func randomOffers(t *rapid.T) []*offers.Offer {
	var lines []string
	for i := range rapid.IntRange(0, 8).Draw(t, "agents") {
		agent := fmt.Sprint("h", i, pick(t, " rack=a", " rack=b", " rack=c", ""), pick(t, " zone=x", " zone=y"))
		for j := range pick(t, 1, 1, 2) {
			p := 10 * j
			lines = append(lines, fmt.Sprint(agent, " id=", i, "-", j, " cpus:", pick(t, 0.5, 2, 3.3, 9), " mem:", pick(t, 100, 999),
				pick(t, "", " cpus(web):0.7", " cpus(other):9"), pick(t, "", fmt.Sprintf(" ports(web):%d-%d", p+9, p+9)),
				pick(t, fmt.Sprintf(" ports:%d-%d", p+1, p+8), fmt.Sprintf(" ports:%d-%d,%d-%d,%d-%d", p+1, p+1, p+3, p+3, p+5, p+6))))
		}
	}
	return cluster(lines...)
}

func randomRun(t *rapid.T) *spec.Run {
	constraint := rapid.SampledFrom([]string{
		`["hostname","UNIQUE"]`, `["hostname","GROUP_BY"]`, `["hostname","MAX_PER","2"]`, `["rack","UNIQUE"]`, `["rack","GROUP_BY"]`,
		`["rack","GROUP_BY","3"]`, `["zone","GROUP_BY"]`, `["rack","MAX_PER","3"]`, `["zone","CLUSTER"]`, `["rack","IS","a"]`, `["rack","UNLIKE","b"]`,
	})
	list := func(least int) string {
		return "[" + strings.Join(rapid.SliceOfNDistinct(constraint, least, 2, rapid.ID).Draw(t, "constraints"), ",") + "]"
	}
	labels := pick(t, ``, `"ekiden.placement":"binpack",`, `"ekiden.placement":"spread",`, `"ekiden.mode":"daemon",`)
	if pick(t, false, false, true) {
		labels += fmt.Sprintf(`"ekiden.prefer":%q,`, list(1))
	}
	return app(fmt.Sprint(`"cpus":`, pick(t, 0.1, 1, 2.5), `,"mem":`, pick(t, 10, 128), `,"constraints":`, list(0),
		`,"labels":{`, labels, `"k":"v"},`, pick(t, ``, `"acceptedResourceRoles":["*"],`),
		pick(t, `"portDefinitions":[]`, `"portDefinitions":[{}]`, `"portDefinitions":[{},{}]`, `"requirePorts":true,"portDefinitions":[{"port":5}]`)))
}

func valueOf(agent *offers.Agent, field string) (string, bool) {
	if field == spec.HostnameField {
		return agent.Hostname, true
	}
	return agent.Attribute(field)
}

// allowed restates the constraints in the slowest and plainest way.
func allowed(run *spec.Run, running []*offers.Agent, agent *offers.Agent) bool {
	if run.Ext.Daemon && slices.ContainsFunc(running, agent.Equal) {
		return false
	}
	return !slices.ContainsFunc(run.Constraints, func(c spec.Constraint) bool {
		value, ok := valueOf(agent, c.Field)
		if !ok {
			return c.Operator != spec.Unlike
		}
		counts := map[string]int{}
		for _, other := range running {
			if v, ok := valueOf(other, c.Field); ok {
				counts[v]++
			}
		}
		switch n := counts[value]; c.Operator {
		case spec.Unique:
			return n > 0
		case spec.MaxPer:
			return n >= c.N
		case spec.GroupBy:
			return n > 0 && (len(counts) < c.N || n > slices.Min(slices.Collect(maps.Values(counts))))
		case spec.Cluster:
			return n == 0 && len(counts) > 0
		}
		return !c.Matches(value)
	})
}

// A ledger has what agents hold: "host role cpus" in thousandths, and 1 for each "host role port N".
type ledger map[string]int64

func (l ledger) add(host string, r *mesos.Resource, sign int64) {
	key := host + " *"
	if len(r.Reservations) > 0 {
		key = host + " " + r.Reservations[0].GetRole()
	}
	l[key+" "+r.Name] += sign * spec.Thousandths(r.GetScalar().GetValue())
	for _, ports := range r.GetRanges().GetRange() {
		for port := ports.Begin; port <= ports.End; port++ {
			l[fmt.Sprint(key, " port ", port)] += sign
			l[key+" ports"] += sign
		}
	}
}

func (l ledger) fits(run *spec.Run, host string) bool {
	free := func(name string) int64 {
		if run.Accepts("web", spec.AcceptAny) {
			return l[host+" * "+name] + l[host+" web "+name]
		}
		return l[host+" * "+name]
	}
	return free("cpus") >= run.Need.CPUs && free("mem") >= run.Need.Mem && free("ports") >= int64(len(run.Ports)) &&
		(!run.App.RequirePorts || free("port 5") > 0)
}

type job struct {
	run     *spec.Run
	running []*offers.Agent
	count   int
	short   bool
}

// serve checks each placement against the constraints as it is made.
func serve(t *rapid.T, offered []*offers.Offer, jobs []job, churn bool) (*placement.Round, []mesosclient.Call) {
	round := placement.NewRound(offered, config)
	for i := range jobs {
		j := &jobs[i]
		spread := placement.NewSpread(j.run)
		j.running = slices.Clone(j.running)
		if churn { // the same instances by another history
			slices.Reverse(j.running)
			for _, o := range offered {
				spread.Add(o.Agent)
			}
		}
		for _, agent := range j.running {
			spread.Add(agent)
		}
		for k := 0; churn && k < len(offered); k++ {
			spread.Remove(offered[k].Agent)
		}
		var tally placement.Tally
		placed := round.Place(j.run, spread, j.count, nil, &tally)
		n := len(placed)
		for _, p := range placed {
			if !allowed(j.run, j.running, p.Agent) {
				t.Fatalf("run %d may not go on %s", i, p.Agent.ID)
			}
			round.Launch(p, template(j.run), identity(j.run, 1000*i+len(j.running)))
			j.running = append(j.running, p.Agent)
		}
		if j.short = n < j.count; tally.Processed-tally.Unused != n || j.short && tally.Unused != len(round.Leftovers()) {
			t.Fatalf("run %d: placed %d, tally %+v", i, n, tally)
		}
	}
	calls, _ := round.Answer(5)
	return round, calls
}

func TestRoundsAreSoundCompleteAndRepeatable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		offered := randomOffers(t)
		jobs := make([]job, rapid.IntRange(1, 5).Draw(t, "runs"))
		for i := range jobs {
			jobs[i] = job{run: randomRun(t), count: pick(t, 1, 3, 40)}
			for k := 0; len(offered) > 0 && k < pick(t, 0, 4); k++ {
				jobs[i].running = append(jobs[i].running, pick(t, offered...).Agent)
			}
		}
		_, again := serve(t, offered, slices.Clone(jobs), true)
		round, calls := serve(t, offered, jobs, false)
		if !reflect.DeepEqual(calls, again) {
			t.Fatal("the same offers and instances gave other calls")
		}
		checkAnswered(t, offered, calls)
		left := checkResources(t, offered, calls, jobs)
		for i, j := range jobs {
			for _, o := range offered {
				if j.short && left.fits(j.run, o.Agent.ID) && allowed(j.run, j.running, o.Agent) {
					t.Fatalf("run %d was left short although it fits on %s", i, o.Agent.ID)
				}
			}
			spread := placement.NewSpread(j.run)
			for _, agent := range j.running {
				spread.Add(agent)
			}
			if e := placement.Explain(j.run, spread, round.Leftovers(), config); j.short && len(e.Unused) != len(round.Leftovers()) {
				t.Fatalf("run %d was left short, but %s", i, e.Sentence)
			}
		}
	})
}

func checkAnswered(t *rapid.T, offered []*offers.Offer, calls []mesosclient.Call) {
	answers := map[string]int{}
	for _, call := range calls {
		for _, id := range slices.Concat(call.Message.GetAccept().GetOfferIDs(), call.Message.GetDecline().GetOfferIDs()) {
			answers[id.Value]++
		}
	}
	for _, o := range offered {
		if answers[o.ID] != 1 {
			t.Fatalf("offer %s was answered %d times", o.ID, answers[o.ID])
		}
	}
}

// checkResources returns what the launches leave of the offers.
func checkResources(t *rapid.T, offered []*offers.Offer, calls []mesosclient.Call, jobs []job) ledger {
	left := ledger{}
	for _, o := range offered {
		for _, p := range o.Pieces {
			left.add(o.Agent.ID, p.Resource, 1)
		}
	}
	for _, task := range tasks(calls) {
		var index int
		for _, v := range task.Command.Environment.Variables {
			if v.Name == "EKIDEN_INSTANCE_INDEX" {
				must(fmt.Sscan(v.GetValue(), &index))
			}
		}
		run, own := jobs[index/1000].run, ledger{}
		for _, r := range task.Resources {
			left.add(task.AgentID.Value, &r, -1)
			own.add("", &r, 1)
		}
		if !own.fits(run, "") || own[" * cpus"]+own[" web cpus"] != run.Need.CPUs || own[" other cpus"] != 0 {
			t.Fatalf("a task of run %d has %s", index/1000, words(task.Resources))
		}
	}
	for key, amount := range left {
		if amount < 0 {
			t.Fatalf("%s is overdrawn by %d", key, -amount)
		}
	}
	return left
}
