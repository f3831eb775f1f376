package node

import (
	"context"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// problemPause is how often the leader looks for problems to log.
const problemPause = 5 * time.Second

// logProblems writes a line when a problem begins, and another when it ends.
func (t *term) logProblems(ctx context.Context) error {
	type key struct {
		id   string
		kind news.ProblemKind
	}
	var known map[key]bool
	for ticks := time.Tick(problemPause); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
		now, present := t.shown.get(), map[key]bool{}
		if !now.cluster.TakesWrites() {
			continue
		}
		for _, p := range now.outlook.Problems(now.view, spec.Root) {
			k := key{p.RunID, p.Kind}
			if present[k] = true; !known[k] {
				t.log.Warn("problem", "app", p.RunID, "kind", string(p.Kind), "since", p.Since.String(), "cause", p.Cause, "next", p.Next)
			}
		}
		for k := range known {
			if !present[k] {
				t.log.Info("problem ended", "app", k.id, "kind", string(k.kind))
			}
		}
		known = present
	}
}
