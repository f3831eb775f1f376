package cli

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkCommands times whole commands, with the server's share, on a state of
// two sizes. A command whose answer is short should take as long on both.
func BenchmarkCommands(b *testing.B) {
	for _, instances := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(instances), func(b *testing.B) { benchmarkCommands(b, instances) })
	}
}

// benchmarkCommands puts half of the instances in one app, and the rest in apps of 50.
func benchmarkCommands(b *testing.B, instances int) {
	c := startCluster(b, instances/20)
	var text strings.Builder
	fmt.Fprintf(&text, "- {id: big, cmd: a, cpus: 0.1, mem: 32, instances: %d}\n", instances/2)
	for i := range instances / 100 {
		fmt.Fprintf(&text, "- {id: team/app%d, cmd: a, cpus: 0.1, mem: 32, instances: 50}\n", i)
	}
	file := writeFile(b, "all.yaml", text.String())
	c.ok("apply", file)
	c.given("id: unfit\ncmd: a\ncpus: 4000").ok("apply", "--detach", "-")
	c.app("small", "a", 1).ok("apply", "-")
	c.app("small", "b", 1).ok("apply", "-")

	for _, line := range []string{
		"validate FILE", "plan FILE", "apply FILE", "status", "status small", "status big", "status big --all", "explain big", "explain unfit",
		"deployments", "diff big", "wait big", "pause unfit", "scale small 2; scale small 1", "rollback small", "restart small",
		"scale big 1+; scale big 0+", "apply -; delete extra",
	} {
		b.Run(line, func(b *testing.B) {
			fill := strings.NewReplacer("FILE", file, "1+", fmt.Sprint(instances/2+1), "0+", fmt.Sprint(instances/2))
			s := c.app("extra", "a", 1)
			s.t = b
			for b.Loop() {
				for command := range strings.SplitSeq(fill.Replace(line), ";") {
					s.ok(strings.Fields(command)...)
				}
			}
		})
	}
}
