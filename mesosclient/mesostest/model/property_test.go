package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/internal/sample"
)

func TestRangesAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var p pool
	want := map[uint64]bool{}
	for range 5000 {
		q := piece{name: "ports", typ: mesos.RANGES}
		members := map[uint64]bool{}
		for range 1 + random.IntN(3) {
			begin := random.Uint64N(40)
			end := begin + random.Uint64N(6)
			q.ranges = coalesce(append(q.ranges, mesos.Value_Range{Begin: begin, End: end}))
			for n := begin; n <= end; n++ {
				members[n] = true
			}
		}
		contained := !slices.ContainsFunc(slices.Collect(maps.Keys(members)), func(n uint64) bool { return !want[n] })
		if p.contains(pool{q}) != contained {
			t.Fatalf("%s contains %s: want %v", p, q, contained)
		}
		if random.IntN(2) == 0 {
			p.add(q)
			maps.Copy(want, members)
		} else {
			p.subtract(q)
			maps.DeleteFunc(want, func(n uint64, _ bool) bool { return members[n] })
		}
		if len(p) > 0 && count(p[0].ranges) != uint64(len(want)) || len(p) == 0 && len(want) > 0 {
			t.Fatalf("%s, want %v", p, want)
		}
	}
}

// chaos does random things, and checks the books after each.
func chaos(t *testing.T, seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	delay := func() time.Duration { return time.Duration(random.IntN(3)) * time.Second }
	r := newRig(t, Config{Seed: seed, Behave: func(*mesos.TaskInfo) Behaviour {
		return Behaviour{
			StartDelay: delay(), StopDelay: delay(), RunFor: 100 * delay(), ExitCode: random.IntN(8) / 7,
			Lost: random.IntN(10) == 0, LaunchError: []string{"no", "", "", "", "", ""}[random.IntN(6)],
		}
	}}, make([]AgentConfig, 3)...)
	outages := []func(string) error{
		r.Cut, r.Partition, r.Heal, r.Heal, r.Heal, r.Reboot, r.RestartAgent, r.Drain, r.Reactivate, r.Reactivate, r.MarkGone, r.MachineDown,
		func(id string) error { return r.ScheduleMaintenance(id, r.Now(), 0) },
		func(id string) error { _, err := r.RebootAsNew(id); return err },
		func(id string) error { _, err := r.RebootAsNew(id); return err },
	}
	for step := range 300 {
		agents, tasks := r.Agents(), r.Tasks()
		switch n := random.IntN(40); {
		case n < 16 && len(r.held) > 0:
			o := r.held[0]
			r.held = r.held[1:]
			r.try(sample.Accept(o, randomOperations(random, o, fmt.Sprint("t", step))...))
		case n < 20 && len(tasks) > 0:
			r.try(sample.Kill(tasks[random.IntN(len(tasks))].ID))
		case n < 27:
			_ = outages[random.IntN(len(outages))](agents[random.IntN(len(agents))].ID) // It may be gone.
		case n == 27:
			r.Failover(func(string) time.Duration { return 10 * delay() })
		case n == 28:
			r.silent = !r.silent
		case n == 29 && random.IntN(4) == 0:
			if r.try(&scheduler.Call{Type: scheduler.Call_TEARDOWN}).Body == "" {
				r.id = ""
			}
			r.resubscribe()
		case n < 33:
			r.resubscribe()
		default:
			r.wait(20 * delay())
		}
		r.wait(round)
		r.checkBooks(seed)
	}
	return append(r.seen, fmt.Sprint(r.Offers(), r.Stats()))
}

func randomOperations(random *rand.Rand, o mesos.Offer, id string) []mesos.Offer_Operation {
	volume := fmt.Sprint("v", random.IntN(2))
	switch random.IntN(5) {
	case 0:
		return sample.Create(volume)
	case 1:
		return sample.Destroy(volume)
	case 2:
		return []mesos.Offer_Operation{sample.Launch(sample.Task(id, o, "", sample.Volume(volume)))}
	case 3:
		return []mesos.Offer_Operation{sample.LaunchGroup(fmt.Sprint("pod", random.IntN(3)), sample.Task(id+"a", o, ""), sample.Task(id+"b", o, ""))}
	}
	return []mesos.Offer_Operation{sample.Launch(sample.Task(id, o, "", sample.Port(sample.FirstPort(o))))}
}

// checkBooks finds every resource free, offered or used, and recounts the counters.
func (r *rig) checkBooks(seed uint64) {
	counted := r.Stats()
	counted.Tasks, counted.Running, counted.Unacknowledged = 0, 0, 0
	for _, a := range r.agents {
		all := slices.Clone(a.free)
		for _, o := range a.offers {
			all.add(o.resources...)
		}
		for _, e := range a.executors {
			all.add(e.resources...)
		}
		for _, t := range a.tasks {
			counted.Tasks++
			counted.Unacknowledged += len(t.updates)
			if t.state == mesos.TASK_RUNNING {
				counted.Running++
			}
			if !terminal(t.state) {
				all.add(t.resources...)
			} else if len(t.updates) == 0 {
				r.t.Fatalf("seed %d: ended task %s is kept for no reason", seed, t.id.Value)
			}
		}
		whole := &agent{cfg: AgentConfig{Reserved: a.reserved.wire(true, nil)}}
		r.must(New(Config{}).equip(whole))
		if !a.replaced && (!all.contains(whole.free) || !whole.free.contains(all)) {
			r.t.Fatalf("seed %d: the agent has %s, want %s", seed, all, whole.free)
		}
	}
	if counted != r.Stats() || counted.Offers+counted.InverseOffers != len(r.Offers()) {
		r.t.Fatalf("seed %d: counted %+v, the master says %+v", seed, counted, r.Stats())
	}
}

func TestChaosKeepsTheBooksAndRepeatsExactly(t *testing.T) {
	for seed := range uint64(10) {
		if !slices.Equal(chaos(t, seed), chaos(t, seed)) {
			t.Fatalf("seed %d gave two different runs", seed)
		}
	}
}

// FuzzCall gives a master with an outstanding offer any bytes as a call.
func FuzzCall(f *testing.F) {
	r := newRig(f, Config{})
	o := r.held[0]
	f.Add(r.updateConstraint(textMatches, "r."))
	for _, operations := range [][]mesos.Offer_Operation{
		append(sample.Create("v"), sample.Launch(sample.Task("a", o, "", sample.Volume("v"), sample.Port(31000)))),
		append(sample.Create("v"), sample.Destroy("v")...),
		{sample.LaunchGroup("pod", sample.Task("a", o, ""))},
	} {
		body, err := sample.Accept(o, operations...).With(calls.Framework(r.id)).Marshal()
		r.must(err)
		f.Add(body)
	}
	f.Add([]byte("\x0a\xff\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := DecodeRequest(body)
		if err != nil {
			return
		}
		r := newRig(t, Config{})
		request.Stream = r.stream
		r.Handle(request)
		r.wait(time.Minute)
		r.checkBooks(0)
	})
}

func FuzzAgentFlags(f *testing.F) {
	f.Add("cpus(web):2;ports:[1-2, 9-9];set:{a,b}", "rack:r1;n:3;v:[1-4]")
	f.Add("cpus:NaN;ports:[2-1]", ":")
	f.Fuzz(func(t *testing.T, resources, attributes string) {
		m := New(Config{})
		if _, err := m.AddAgent(AgentConfig{Resources: resources, Attributes: attributes}); err != nil {
			return
		}
		again, err := toPool(m.Agents()[0].Free, "")
		if err == nil && !again.contains(m.agents[0].free) {
			t.Fatalf("%s became %s", m.agents[0].free, again)
		}
	})
}
