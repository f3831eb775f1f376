package placement_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

func TestSentences(t *testing.T) {
	marked := cluster("gpu", "far", "down", "other role=x", "gpu id=2 role=x")
	marked[0].Scarce, marked[1].Remote, marked[2].Decline = true, true, offers.AgentMaintenance
	for _, c := range []struct {
		app    string
		offers []*offers.Offer
		want   string
	}{
		{`"cpus":4,"constraints":[["rack","IS","a"]]`, cluster("x rack=b", "y rack=a cpus:2.5", "z rack=a cpus:1", "w"), "needs 4 cpus; 2 agents offer at most 2.5; 2 fail rack=a"},
		{``, cluster("x cpus:0.5", "y cpus:1 mem:64", "z cpus:1 mem:128"), "needs 1 cpu; 1 agent offers at most 0.5; needs 128 MiB of memory; 1 offers at most 64; needs 1 port; 1 offers at most 0"},
		{`"requirePorts":true,"portDefinitions":[{"port":80},{"port":443}]`, cluster("x", "y"), "needs host port 80 and 443; 2 agents do not offer that"},
		{`"container":{"type":"MESOS","volumes":[` + volume("v", `"type":"mount","size":10`) + `]}`, cluster("x"), "needs 10 MiB of a mount disk; 1 agent offers no such unreserved disk"},
		{``, marked, `1 agent is in another region, which takes a @region or @zone constraint; 1 offers nothing that it accepts in role "web"; 1 is kept for work that needs gpus; 1 is in or close to a maintenance window`},
		{``, cluster("x", "y cpus:0.1"), "1 agent had room when last offered; waiting for the next offer"},
		{``, nil, `Mesos has made no offers to role "web"; check that agents are up and that quota or other frameworks leave it something`},
	} {
		if got := placement.Explain(app(c.app), nil, c.offers, config).Sentence; got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
		for skipped := range min(2, len(c.offers)) {
			got := placement.NewRound(c.offers, config).Summarize(placement.NewSpread(app(c.app)), 0, func(i int) *offers.Offer {
				if i < skipped {
					return nil
				}
				return c.offers[i]
			}).Summary
			if want := placement.Explain(app(c.app), nil, c.offers[skipped:], config).Summary; !slices.Equal(got, want) {
				t.Errorf("%s: got the summary %v, want %v", c.app, got, want)
			}
		}
	}
}

func TestExplainLeftoversFromSeveralGoroutines(t *testing.T) {
	run := app(`"constraints":[["hostname","UNIQUE"]]`)
	spread, round := placement.NewSpread(run), placement.NewRound(cluster("x cpus:1 mem:200 ports:1-1", "y"), config)
	place(round, run, spread, 3, nil)
	left := round.Leftovers()

	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			got := placement.Explain(run, spread, left, config)
			all := []offers.Reason{offers.UnfulfilledConstraint, offers.InsufficientCpus, offers.InsufficientMemory, offers.InsufficientPorts}
			if got.Sentence != "2 agents are ruled out by hostname UNIQUE and the other instances" || !slices.Equal(got.Unused[0].Reasons, all) ||
				got.Unused[0].Offer.Total(offers.Mem) != 72_000 || got.Summary[1].Declined != 2 || got.Summary[2].Processed != 0 {
				t.Errorf("%+v", got)
			}
		})
	}
	readers.Wait()
}
