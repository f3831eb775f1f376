//go:build unix

package placement_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/placement"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// BenchmarkRound times a whole round of 5,000 offers in 50 racks, from converted offers to
// marshalled operations, with each run's template and spread built inside the timing.
func BenchmarkRound(b *testing.B) {
	const whole, small = "31000-32000", `"cpus":0.1,`
	var fragments []string
	for port := 31000; port < 31200; port += 2 {
		fragments = append(fragments, fmt.Sprintf("%d-%d", port, port))
	}
	same := func(fields string) func(int) string { return func(int) string { return small + fields } }
	for _, c := range []struct {
		name, ports string
		runs, each  int
		fields      func(run int) string
		fit         bool
	}{
		{"plain", whole, 1000, 100, same(``), true},
		{"one-run", whole, 1, 100_000, same(``), true},
		{"binpack", whole, 1000, 100, same(`"labels":{"ekiden.placement":"binpack"}`), true},
		{"spread", whole, 1000, 100, same(`"labels":{"ekiden.placement":"spread"}`), true},
		{"unique", whole, 1000, 100, same(`"constraints":[["hostname","UNIQUE"]]`), true},
		{"group-by", whole, 1000, 100, same(`"constraints":[["rack","GROUP_BY"]]`), true},
		{"two-group-bys", whole, 1000, 100, same(`"constraints":[["rack","GROUP_BY"],["hostname","GROUP_BY"]]`), true},
		{"fragmented-ports", strings.Join(fragments, ","), 1000, 100, same(``), true},
		{"single-instances", whole, 20_000, 1, func(i int) string { return fmt.Sprint(small, `"mem":`, 1+float64(i)/100) }, true},
		{"pinned", whole, 20_000, 1, func(i int) string { return fmt.Sprintf(small+`"constraints":[["hostname","IS","h%d"]]`, i%5000) }, true},
		{"scored-3", whole, 1000, 100, same(``), true},
		{"scored-5000", whole, 1000, 100, same(``), true},
		{"fit-nowhere", whole, 1000, 100, func(i int) string { return fmt.Sprint(`"cpus":`, 9+i) }, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			offered := make([]*offers.Offer, 5000)
			for i := range offered {
				offered[i] = offer(fmt.Sprint("h", i), fmt.Sprintf("rack=r%d cpus:8 mem:16384 disk:9999 ports:%s", i/100, c.ports))
				if distinct, ok := strings.CutPrefix(c.name, "scored-"); ok {
					offered[i].Score = i % must(strconv.Atoi(distinct))
				}
			}
			runs := make([]*spec.Run, c.runs)
			for i := range runs {
				runs[i] = app(c.fields(i)).WithServicePorts([]int{10000 + i})
			}
			b.ReportAllocs()
			placed, start := 0, cpuTime(b)
			for b.Loop() {
				placed += wholeRound(offered, runs, c.each)
			}
			if want := b.N * c.runs * c.each; c.fit && placed != want || !c.fit && placed != 0 {
				b.Fatalf("placed %d of %d", placed, want)
			}
			b.ReportMetric(float64(placed)/(cpuTime(b)-start).Seconds(), "placements/cpu-s")
		})
	}
}

// cpuTime includes the garbage collector, and excludes other processes.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func wholeRound(offered []*offers.Offer, runs []*spec.Run, each int) (placed int) {
	round := placement.NewRound(offered, config)
	for _, run := range runs {
		var tally placement.Tally
		var t *launch.Template
		for _, p := range round.Place(run, placement.NewSpread(run), each, nil, &tally) {
			if t == nil {
				t = template(run)
			}
			placed++
			round.Launch(p, t, identity(run, placed))
		}
	}
	round.Answer(5)
	round.Leftovers()
	return placed
}
