package placement_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// scored is cluster with each agent's attribute score as its offer's Score.
func scored(lines ...string) []*offers.Offer {
	list := cluster(lines...)
	for _, o := range list {
		if text, ok := o.Agent.Attribute("score"); ok {
			o.Score = must(strconv.Atoi(text))
		}
	}
	return list
}

func TestScoresOrderAgents(t *testing.T) {
	const two = " cpus:2 mem:1000 ports:1-9"
	racks := []string{"a1 rack=a" + two, "a2 rack=a score=5" + two, "b1 rack=b score=1" + two, "b2 rack=b score=9" + two}
	for name, c := range map[string]struct {
		agents []string
		fields string
		want   string
	}{
		"the best until it is full":  {racks, ``, "b2 b2 a2 a2 b1"},
		"equals in turn":             {[]string{"a", "b score=1" + two, "c score=1" + two}, ``, "b c b c a"},
		"the extremes of a score":    {[]string{fmt.Sprint("a score=", math.MinInt), "b" + two, fmt.Sprint("c score=", math.MaxInt, two)}, ``, "c c b b a"},
		"a best that has no room":    {[]string{"a", "b score=1", "c score=2 cpus:0.5"}, ``, "b b"},
		"constraints still hold":     {racks, `"constraints":[["rack","IS","a"]]`, "a2 a2 a1"},
		"UNIQUE":                     {racks, `"constraints":[["rack","UNIQUE"]]`, "b2 a2"},
		"MAX_PER":                    {racks, `"constraints":[["rack","MAX_PER","3"]]`, "b2 b2 a2 a2 b1 a1"},
		"GROUP_BY comes first":       {racks, `"constraints":[["rack","GROUP_BY"]]`, "b2 a2 b2 a2 b1 a1"},
		"a preference comes first":   {racks, `"labels":{"ekiden.prefer":"rack:IS:a"}`, "a2 a2 a1 a1 b2"},
		"spread comes first":         {racks, `"labels":{"ekiden.placement":"spread"}`, "b2 a2 b1 a1 b2"},
		"bin packing comes after it": {[]string{"a" + two, "b score=1", "c score=1" + two}, `"labels":{"ekiden.placement":"binpack"}`, "c c b b"},
	} {
		if got := place(placement.NewRound(scored(c.agents...), config), app(c.fields), nil, len(strings.Fields(c.want)), nil); got != c.want {
			t.Errorf("%s: placed on %q, want %q", name, got, c.want)
		}
	}
}

func TestNoInstancePassesOverABetterScoreWithRoom(t *testing.T) {
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 0))
		var lines []string
		room, score := map[string]int{}, map[string]int{}
		for i := range 1 + dice.IntN(12) {
			host := fmt.Sprint("h", i)
			room[host], score[host] = dice.IntN(5), dice.IntN(5)-2
			lines = append(lines, fmt.Sprintf("%s rack=%d score=%d cpus:%d.5 mem:9999 ports:1-9", host, i%3, score[host], room[host]))
		}
		round := placement.NewRound(scored(lines...), config)
		for range 8 {
			fields := []string{``, `"labels":{"ekiden.placement":"binpack"}`, `"constraints":[["rack","MAX_PER","99"]]`}[dice.IntN(3)]
			count := 1 + dice.IntN(4)
			hosts := strings.Fields(place(round, app(fields), nil, count, nil))
			for _, host := range hosts {
				for other := range room {
					if room[other] > 0 && score[other] > score[host] {
						t.Fatalf("seed %d, %s: took %s although %s had room\n%q", seed, fields, host, other, lines)
					}
				}
				room[host]--
			}
			for host := range room {
				if len(hosts) < count && room[host] > 0 {
					t.Fatalf("seed %d, %s: left short although %s had room", seed, fields, host)
				}
			}
		}
	}
}

func TestOwnReasons(t *testing.T) {
	offered := cluster("a", "b", "c", "d cpus:0.5 mem:999 ports:1-9", "e")
	offered[0].DeclineAs("Quarantined", offers.UnfulfilledConstraint)
	offered[1].DeclineAs("Patching", offers.AgentMaintenance)
	offered[2].Decline = 200
	offered[3].DeclineAs("Quarantined", offers.UnfulfilledConstraint)
	offered[4].DeclineAs("Quarantined", offers.UnfulfilledConstraint)
	run := app(`"constraints":[["hostname","UNLIKE","e"]]`)

	round, tally := placement.NewRound(offered, config), placement.Tally{}
	if hosts := place(round, run, nil, 1, &tally); hosts != "" {
		t.Fatalf("placed on %s", hosts)
	}
	if want := (placement.Counts{offers.UnfulfilledConstraint: 4, offers.AgentMaintenance: 1}); tally.Rejected != want || tally.OwnReason != "Quarantined" {
		t.Errorf("the tally is %+v", tally)
	}
	var restored placement.Tally
	if err := json.Unmarshal(must(json.Marshal(tally)), &restored); err != nil || restored != tally {
		t.Errorf("JSON gives %+v, %v", restored, err)
	}
	var reasons []string
	_, refusals := round.Answer(5)
	for _, refusal := range refusals {
		reasons = append(reasons, refusal.Why())
	}
	if want := []string{"Quarantined", "Patching", "Reason(200)", "Quarantined", "Quarantined"}; !slices.Equal(reasons, want) {
		t.Errorf("declined for %q", reasons)
	}

	e := placement.Explain(run, nil, round.Leftovers(), config)
	if want := "1 agent fails hostname UNLIKE e; 2 are declined as Quarantined; 1 is declined as Reason(200); 1 is declined as Patching"; e.Sentence != want {
		t.Errorf("the sentence is %q", e.Sentence)
	}
	for i, want := range map[int]string{
		0: "[Quarantined] [UnfulfilledConstraint]",
		3: "[Quarantined InsufficientCpus] [UnfulfilledConstraint InsufficientCpus]",
		4: "[UnfulfilledConstraint Quarantined] [UnfulfilledConstraint]",
	} {
		if got := fmt.Sprint(e.Unused[i].Names(), e.Unused[i].Reasons); got != want {
			t.Errorf("offer %d has %s, want %s", i, got, want)
		}
	}
}

func TestAResidentInstanceWaitsWhileItsAgentIsDeclined(t *testing.T) {
	s := stoppedInstance()
	offered := []*offers.Offer{holding("a", roomy, s.held)}
	offered[0].DeclineAs("Quarantined", offers.UnfulfilledConstraint)
	if _, ok := placement.NewRound(offered, config).Reuse(s.run, s.id); ok {
		t.Error("it was placed")
	}
	e := placement.ExplainReuse(s.run, s.id, offered, config)
	if e.Sentence != "its reservation on a is on an agent that is declined as Quarantined" || !slices.Equal(e.Unused[0].Names(), []string{"Quarantined"}) {
		t.Errorf("%+v", e)
	}
}
