package placement_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestWhereInstancesGo(t *testing.T) {
	racks := []string{"a1 rack=a", "a2 rack=a", "a3 rack=a", "b1 rack=b", "c1 rack=c", "none"}
	sized := []string{"big cpus:4 mem:999 ports:1-9", "small cpus:2 mem:999 ports:1-9", "mid cpus:3 mem:999 ports:1-9"}
	for _, c := range []struct {
		name, app string
		offers    []string
		running   string // hosts of the instances that exist
		count     int
		want      string
	}{
		{"dealt round the offers", ``, sized, "", 10, "big small mid big small mid big mid big"},
		{"binpack fills the fullest", `"labels":{"ekiden.placement":"binpack"}`, sized, "", 6, "small small mid mid mid big"},
		{"spread takes the fewest", `"labels":{"ekiden.placement":"spread"}`, sized, "big big small", 4, "mid small mid big"},
		{"tenths add up exactly", `"cpus":0.1,"mem":1`, []string{"a cpus:0.3 mem:9 ports:1-9"}, "", 4, "a a a"},
		{"offers of an agent are merged", ``, []string{"a id=1 cpus:1", "a id=2 mem:128 ports:1-1"}, "", 2, "a"},
		{"but not across roles", ``, []string{"a id=1 cpus:1", "a id=2 role=other mem:128 ports:1-1"}, "", 1, ""},
		{"another role's reservation", ``, []string{"a cpus(other):1 mem:128 ports:1-1"}, "", 1, ""},
		{"only unreserved", `"acceptedResourceRoles":["*"]`, []string{"a cpus(web):5 cpus:1 mem:999 ports:1-9"}, "", 9, "a"},
		{"only reserved", `"acceptedResourceRoles":["web"]`, []string{"a", "b cpus(web):1 mem(web):128 ports(web):1-1"}, "", 2, "b"},
		{"a path disk is not scratch space", `"disk":5`, []string{"a cpus:1 mem:128 ports:1-1 path=/p:99"}, "", 1, ""},
		{"a required port", `"requirePorts":true,"portDefinitions":[{"port":31500}]`, sized[:1], "", 1, ""},
		{"a required port is taken once", `"requirePorts":true,"portDefinitions":[{"port":31500}]`, racks[:2], "", 3, "a1 a2"},
		{"daemon", `"labels":{"ekiden.mode":"daemon"}`, racks[:3], "a2", 9, "a1 a3"},
		{"UNIQUE hostname", `"constraints":[["hostname","UNIQUE"]]`, racks[:3], "a1", 9, "a2 a3"},
		{"UNIQUE rack", `"constraints":[["rack","UNIQUE"]]`, racks, "b1", 9, "a1 c1"},
		{"MAX_PER", `"constraints":[["rack","MAX_PER","2"]]`, racks, "c1", 9, "a1 b1 c1 a2 b1"},
		{"CLUSTER with a value", `"constraints":[["rack","CLUSTER","b"]]`, racks, "", 2, "b1 b1"},
		{"CLUSTER follows the first", `"constraints":[["rack","CLUSTER"]]`, racks, "", 4, "a1 a2 a3 a1"},
		{"CLUSTER follows those running", `"constraints":[["rack","CLUSTER"]]`, racks, "c1", 2, "c1 c1"},
		{"IS compares numbers", `"constraints":[["v","IS","3.0"]]`, []string{"a v=30", "b v=3"}, "", 2, "b b"},
		{"LIKE matches the whole value", `"constraints":[["hostname","LIKE","a|.1"]]`, racks, "", 3, "a1 b1 c1"},
		{"UNLIKE admits a missing field", `"constraints":[["rack","UNLIKE","[ab]"]]`, racks, "", 3, "c1 none c1"},
		{"GROUP_BY with racks offered together", `"constraints":[["rack","GROUP_BY"]]`, racks, "", 7, "a1 b1 c1 a2 b1 c1 a3"},
		{"GROUP_BY fills the unused first", `"constraints":[["rack","GROUP_BY"]]`, racks, "a1 a1 b1", 3, "c1 b1 c1"},
		{"GROUP_BY waits for n values", `"constraints":[["rack","GROUP_BY","4"]]`, racks, "", 9, "a1 b1 c1"},
		{"GROUP_BY waits for a full rack", `"constraints":[["rack","GROUP_BY"]]`, []string{"a rack=a", "b rack=b cpus:1 mem:999 ports:1-9"}, "", 9, "a b a"},
		{"preferred first, then elsewhere", `"labels":{"ekiden.prefer":"[[\"hostname\",\"IS\",\"small\"]]"}`, sized, "", 4, "small small big mid"},
		{"a preference nobody meets", `"labels":{"ekiden.prefer":"[[\"rack\",\"IS\",\"z\"],[\"rack\",\"IS\",\"c\"]]"}`, racks, "", 2, "c1 c1"},
		{"soft UNIQUE", `"labels":{"ekiden.prefer":"[[\"hostname\",\"UNIQUE\"]]"}`, racks[:2], "a1", 3, "a2 a1 a2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run, offered := app(c.app), cluster(c.offers...)
			spread := placement.NewSpread(run)
			for host := range strings.FieldsSeq(c.running) {
				spread.Add(offered[slices.IndexFunc(offered, func(o *offers.Offer) bool { return o.Agent.ID == host })].Agent)
			}
			if got := place(placement.NewRound(offered, config), run, spread, c.count, nil); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestSmallRunsAreDealtToo(t *testing.T) {
	for _, fields := range []string{``, `"labels":{"ekiden.prefer":"[[\"hostname\",\"LIKE\",\".\"]]"}`} {
		round, got := placement.NewRound(cluster("a", "b"), config), ""
		for range 4 {
			got += place(round, app(fields), nil, 1, nil)
		}
		if got != "abab" {
			t.Errorf("%s: got %s", fields, got)
		}
	}
}

func TestOperatorsMarksAreJudgedForEachRun(t *testing.T) {
	offered := cluster("plain", "gpu gpus:1 "+roomy, "far", "down")
	offered[1].Scarce = true
	offered[2].Remote, offered[2].Agent.Region = true, "west"
	offered[3].Decline = offers.AgentMaintenance
	for fields, want := range map[string]string{
		``:         "plain plain",
		`"gpus":1`: "gpu",
		`"constraints":[["@region","IS","west"]]`:             "far far",
		`"labels":{"GPU_SCHEDULING_BEHAVIOR":"unrestricted"}`: "plain gpu",
	} {
		if got := place(placement.NewRound(offered, config), app(fields), nil, 2, nil); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
	offered[1].Scarce = false
	if got := place(placement.NewRound(offered, config), app(`"labels":{"GPU_SCHEDULING_BEHAVIOR":"restricted"}`), nil, 2, nil); got != "plain plain" {
		t.Errorf("a restricted run went to %q", got)
	}
}

func TestReservedResourcesGoFirst(t *testing.T) {
	offered := cluster("a cpus:2 cpus(web):0.4 mem:200 ports:1-1 ports(web):80-80")
	for policy, want := range map[spec.AcceptPolicy]string{
		spec.AcceptAny:        "cpus(web):0.4 cpus:0.6 mem:128 ports(web):80",
		spec.AcceptUnreserved: "cpus:1 mem:128 ports:1",
	} {
		round := placement.NewRound(offered, placement.Config{Accept: policy})
		place(round, app(``), nil, 1, nil)
		calls, _ := round.Answer(5)
		if got := words(tasks(calls)[0].Resources); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPortsVaryFromOfferToOffer(t *testing.T) {
	run, seen := app(``), map[int]bool{}
	for i := range 20 {
		round := placement.NewRound(cluster(fmt.Sprint("a id=", i)), config)
		seen[round.Place(run, placement.NewSpread(run), 1, nil, nil)[0].Ports[0]] = true
	}
	if len(seen) < 15 {
		t.Errorf("20 offers gave the ports %v", seen)
	}
}

func TestAnswer(t *testing.T) {
	offered := cluster("a id=a1", "a id=a2 cpus:1", "b cpus:0.5 mem:999 ports:1-9", "c role=other", "d", "e")
	offered[4].Decline = offers.AgentMaintenance
	run := app(``)
	round := placement.NewRound(offered, placement.Config{FrameworkID: "fw", MaxPerOffer: 2})
	only := map[string]bool{}
	for agent := range round.Agents() {
		only[agent.ID] = agent.ID != "e"
	}
	for _, p := range round.Place(run, placement.NewSpread(run), 9, only, nil) {
		round.Launch(p, template(run), identity(run, p.Ports[0]))
	}
	calls, refusals := round.Answer(120)
	var got []string
	for _, r := range refusals {
		got = append(got, r.Agent.ID+" "+r.Reason.String())
	}
	if want := []string{"b InsufficientCpus", "c UnfulfilledRole", "d AgentMaintenance", "e UnfulfilledConstraint"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	accept, decline := calls[0].Message.Accept, calls[1].Message.Decline
	if len(calls) != 2 || len(tasks(calls)) != 2 || len(accept.OfferIDs) != 2 || *accept.Filters.RefuseSeconds != 0 ||
		len(decline.OfferIDs) != 4 || *decline.Filters.RefuseSeconds != 120 || calls[1].Message.FrameworkID.Value != "fw" {
		t.Errorf("accept %v, decline %v", accept, decline)
	}
}

func TestAPlacementThatIsNotLaunchedIsDeclined(t *testing.T) {
	run, round := app(``), placement.NewRound(cluster("a"), config)
	round.Place(run, placement.NewSpread(run), 1, nil, nil)
	if calls, refusals := round.Answer(5); calls[0].Message.Decline == nil || refusals[0].Reason != offers.NoDemand {
		t.Error(calls, refusals)
	}
}

func TestTally(t *testing.T) {
	now := time.Unix(1000, 0).UTC()
	round := placement.NewRound(cluster("a rack=a cpus:2 mem:999 ports:1-9", "b rack=a cpus:9 mem:1", "c rack=b", "d role=other"), placement.Config{Now: now})
	run := app(`"constraints":[["rack","IS","a"]]`)
	// The second call is answered from what the first has learnt. The offer to another role does not count.
	for _, used := range []int{2, 0} {
		var tally, copied placement.Tally
		place(round, run, nil, 5, &tally)
		want := placement.Counts{offers.UnfulfilledConstraint: 1, offers.InsufficientCpus: 1, offers.InsufficientMemory: 1}
		if tally.Processed != 3+used || tally.Unused != 3 || tally.Rejected != want || tally.LastUnused != now || tally.LastUsed.IsZero() != (used == 0) {
			t.Errorf("%+v", tally)
		}
		summary := tally.Summary()
		if len(summary) != 10 || summary[5] != (placement.Step{Reason: offers.InsufficientMemory, Declined: 1, Processed: 1 + used}) {
			t.Errorf("%+v", summary)
		}
		if err := json.Unmarshal(must(json.Marshal(tally)), &copied); err != nil || copied != tally {
			t.Errorf("came back from JSON as %+v: %v", copied, err)
		}
	}
}

func TestCrowdingEvensGroupsOut(t *testing.T) {
	spread := placement.NewSpread(app(``))
	var agents []*offers.Agent
	for i, rack := range "aaaaabbbcc" {
		agents = append(agents, offer(fmt.Sprint(i), "rack="+string(rack)).Agent)
		spread.Add(agents[i])
	}
	if spread.CanRefuse() || spread.Crowding(agents[0]) != 0 {
		t.Error("a run without constraints has groups")
	}
	spread.Follow(app(`"constraints":[["rack","GROUP_BY"]]`))
	for range 4 {
		victim := slices.MaxFunc(agents, func(a, b *offers.Agent) int { return spread.Crowding(a) - spread.Crowding(b) })
		spread.Remove(victim)
		agents = slices.DeleteFunc(agents, func(a *offers.Agent) bool { return a == victim })
	}
	for _, agent := range agents {
		if n := spread.Crowding(agent); n != 2 || !spread.CanRefuse() {
			t.Errorf("%v has %d", agent.Attributes, n)
		}
	}
}

func TestAnAgentWhoseAttributesChanged(t *testing.T) {
	run := app(`"constraints":[["rack","UNIQUE"]]`)
	spread := placement.NewSpread(run)
	spread.Add(offer("a", "rack=old").Agent)
	spread.Add(offer("a", "rack=new").Agent)
	spread.Remove(offer("a", "rack=old").Agent)
	spread.Remove(offer("stranger", "rack=new").Agent)
	if got := place(placement.NewRound(cluster("x rack=new", "y rack=old"), config), run, spread, 2, nil); got != "y" {
		t.Errorf("got %q", got)
	}
}

func TestOneRunsInstancesDoNotBlockItsTwin(t *testing.T) {
	round := placement.NewRound(cluster("a", "b"), config)
	for range 2 {
		if got := place(round, app(`"constraints":[["hostname","UNIQUE"]]`), nil, 3, nil); len(got) != len("a b") {
			t.Errorf("got %q", got)
		}
	}
}

func TestGroupByWaitsForAGroupThatFellBehind(t *testing.T) {
	run, offered := app(`"constraints":[["rack","GROUP_BY"]]`), cluster("a rack=a", "b rack=b")
	spread := placement.NewSpread(run)
	place(placement.NewRound(offered, config), run, spread, 6, nil)
	spread.Remove(offered[1].Agent)
	spread.Remove(offered[1].Agent)
	if got := place(placement.NewRound(offered[:1], config), run, spread, 1, nil); got != "" {
		t.Errorf("with rack b behind and not on offer, got %q", got)
	}
	if got := place(placement.NewRound(offered, config), run, spread, 2, nil); got != "b b" {
		t.Errorf("got %q", got)
	}
}
