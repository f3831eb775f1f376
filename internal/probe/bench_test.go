package probe

import (
	"fmt"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// BenchmarkView reads a view in which one instance has changed. The time should
// follow the number of apps, and not that of instances in the other apps.
func BenchmarkView(b *testing.B) {
	for _, size := range []struct{ apps, instances int }{{100, 10}, {100, 1000}, {5000, 20}} {
		b.Run(fmt.Sprintf("%d apps of %d", size.apps, size.instances), func(b *testing.B) {
			st := state.New()
			for number := range state.NumShards {
				put(st, &state.Shard{Number: number, Member: first, Claimed: true})
			}
			for n := range size.apps {
				addApp(st, parse(b, fmt.Sprint("/app-", n), checked(5, 1, 0, 3)), size.instances)
			}
			changing := st.Instance(addApp(st, parse(b, "/web", checked(5, 1, 0, 3)), 10)[0])
			p := New(Config{Member: first})
			p.observe(st.Freeze(), time.Now())
			for b.Loop() {
				put(st, changing.Clone())
				p.observe(st.Freeze(), time.Now())
			}
		})
	}
}
