package placement_test

import (
	"slices"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func volume(path, persistent string) string {
	return `{"containerPath":"` + path + `","mode":"RW","persistent":{` + persistent + `}}`
}

func resident(fields, volumes string) *spec.Run {
	return app(`"container":{"type":"MESOS","volumes":[` + volumes + `]},` + fields)
}

func TestWhichDiskAVolumeTakes(t *testing.T) {
	const base, mounts = "a cpus:9 mem:999 ports:1-9 ", "mount=/big:500 mount=/tiny:5 mount=/fit:50"
	for _, c := range []struct {
		name, volumes string
		offers        []string
		want          string
	}{
		{"root, beside scratch space", volume("v", `"size":10`), []string{base + "disk:15"}, "disk(web):10"},
		{"no room for both", volume("v", `"size":10`), []string{base + "disk:14"}, ""},
		{"root disk from two offers", volume("v", `"size":10`), []string{base + "disk:8", "a id=2 disk:7"}, "disk(web):10"},
		{"never from a static reservation", volume("v", `"size":10`), []string{base + "disk(web):99"}, ""},
		{"the emptiest path", volume("v", `"type":"path","size":10`), []string{base + "disk:5 path=/p:20 path=/q:30"}, "/q(web):10"},
		{"a path constraint", volume("v", `"type":"path","size":10,"constraints":[["path","LIKE","/p"]]`), []string{base + "disk:5 path=/p:20 path=/q:30"}, "/p(web):10"},
		{"a profile nobody has", volume("v", `"type":"mount","size":10,"profileName":"fast"`), []string{base + "disk:5 " + mounts}, ""},
		{"all of the smallest mount", volume("v", `"type":"mount","size":10`), []string{base + "disk:5 " + mounts}, "/fit(web):50"},
		{"maxSize", volume("v", `"type":"mount","size":10,"maxSize":40`), []string{base + "disk:5 " + mounts}, ""},
		{"one mount each", volume("v", `"type":"mount","size":10`) + "," + volume("w", `"type":"mount","size":20`), []string{base + "disk:5 " + mounts}, "/big(web):500 /fit(web):50"},
	} {
		round := placement.NewRound(cluster(c.offers...), config)
		place(round, resident(`"disk":5`, c.volumes), nil, 1, nil)
		calls, _ := round.Answer(5)
		var created []mesos.Resource
		for _, operation := range operations(calls) {
			created = append(created, operation.GetCreate().GetVolumes()...)
		}
		if got := words(created); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// stopped is a resident instance whose task has ended.
type stopped struct {
	run       *spec.Run
	id        string
	held      []mesos.Resource // the volume comes last
	ports     []int
	volumeIDs []string
}

func stoppedInstance() stopped {
	s := stopped{run: resident(`"disk":5,"portDefinitions":[{},{},{}]`, volume("data", `"size":10`))}
	s.id = identity(s.run, 0).InstanceID
	round := placement.NewRound(cluster("a cpus:9 mem:999 disk:99 ports:1-3"), config)
	for _, p := range round.Place(s.run, placement.NewSpread(s.run), 1, nil, nil) {
		s.ports, s.volumeIDs = p.Ports, round.Launch(p, template(s.run), identity(s.run, 0))
	}
	calls, _ := round.Answer(5)
	s.held = tasks(calls)[0].Resources
	return s
}

func holding(host, words string, held []mesos.Resource) *offers.Offer {
	raw := rawOffer(host, words)
	raw.Resources = append(raw.Resources, held...)
	return offers.ConvertOffer(raw)
}

func TestReuseUnderANewAgentID(t *testing.T) {
	s := stoppedInstance()
	// The reservation comes in two offers, from an agent that has since got a GPU.
	offered := []*offers.Offer{holding("reborn", "id=1 "+roomy, s.held[:2]), holding("reborn", "id=2", s.held[2:])}
	offered[0].Scarce = true
	round := placement.NewRound(offered, config)
	if got := slices.Collect(round.Reserved()); len(got) != 1 || got[0] != (placement.Reservation{InstanceID: s.id, Agent: offered[0].Agent, HasVolumes: true}) {
		t.Fatalf("reserved: %+v", got)
	}
	p, ok := round.Reuse(s.run, s.id)
	if !ok || !slices.Equal(p.Ports, s.ports) || !slices.Equal(round.Launch(p, template(s.run), identity(s.run, 0)), s.volumeIDs) {
		t.Fatalf("placed %+v, %v; the ports were %v", p, ok, s.ports)
	}
	if _, again := round.Reuse(s.run, s.id); again || round.Release(s.id) || len(slices.Collect(round.Reserved())) > 0 {
		t.Error("a reservation in use is still to be had")
	}
	calls, _ := round.Answer(5)
	if got := words(tasks(calls)[0].Resources); len(operations(calls)) != 1 || got != words(s.held) {
		t.Errorf("launched on %s, want %s", got, words(s.held))
	}
}

func TestReuseTopsNothingUp(t *testing.T) {
	s := stoppedInstance()
	for i := range s.held {
		round := placement.NewRound([]*offers.Offer{holding("a", roomy, slices.Delete(slices.Clone(s.held), i, i+1))}, config)
		if _, ok := round.Reuse(s.run, s.id); ok {
			t.Errorf("placed without %s", words(s.held[i:i+1]))
		}
		var tally placement.Tally
		round.Await(s.run.Role, &tally)
		if _, refusals := round.Answer(5); refusals[0].Reason != offers.NoCorrespondingReservationFound || tally.Rejected[refusals[0].Reason] != 1 {
			t.Error(refusals, tally)
		}
	}
}

func TestNobodyElseTakesAReservation(t *testing.T) {
	s := stoppedInstance()
	for _, framework := range []string{"fw", "another"} {
		round := placement.NewRound([]*offers.Offer{holding("a", "", s.held)}, placement.Config{FrameworkID: framework})
		_, reused := round.Reuse(s.run, identity(s.run, 1).InstanceID)
		if hosts := place(round, app(``), nil, 1, nil) + place(round, s.run, nil, 1, nil); hosts != "" || reused {
			t.Errorf("%s: a stranger was placed on it", framework)
		}
		if released := round.Release(s.id); released != (framework == "fw") {
			t.Errorf("%s: released is %v", framework, released)
		}
	}
}

func TestReleaseOnOneAgentEvenInMaintenance(t *testing.T) {
	s := stoppedInstance()
	offered := []*offers.Offer{holding("home", "", s.held), holding("stray", "", s.held)}
	offered[1].Decline = offers.AgentMaintenance
	round := placement.NewRound(offered, config)
	round.ReleaseOn(s.id, "stray")
	calls, refusals := round.Answer(120)
	ops := operations(calls)
	if len(ops) != 2 || len(ops[0].Destroy.Volumes) != 1 || words(ops[1].Unreserve.Resources) != words(s.held) ||
		*calls[0].Message.Accept.Filters.RefuseSeconds != 0 || len(refusals) != 1 || refusals[0].Agent.ID != "home" {
		t.Error(ops, refusals)
	}
}

func TestExplainReuse(t *testing.T) {
	s := stoppedInstance()
	moved := resident(`"constraints":[["hostname","IS","b"]]`, volume("data", `"size":10`))
	for _, c := range []struct {
		run  *spec.Run
		held []mesos.Resource
		want string
	}{
		{s.run, nil, "waits for its reserved resources and volumes, which no agent has offered"},
		{s.run, s.held[:2], "its reservation on a lacks one of its volumes"},
		{moved, s.held, "its reservation on a is on an agent that fails its constraints; change them, or wipe the instance"},
	} {
		got := placement.ExplainReuse(c.run, s.id, []*offers.Offer{holding("a", roomy, c.held)}, config)
		if got.Sentence != c.want || len(got.Unused) != 1 {
			t.Errorf("got %+v, want %q", got, c.want)
		}
	}
}
