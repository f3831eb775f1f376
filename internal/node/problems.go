package node

import (
	"context"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// The leader looks for problems to log every problemPause. While thousands of apps are short
// a look takes long, and the pause is then problemRest times as long as the last one took.
const problemPause, problemRest = 5 * time.Second, 50

// logProblems writes a line when a problem begins, and another when it ends.
func (t *term) logProblems(ctx context.Context) error {
	type key struct {
		id   string
		kind news.ProblemKind
	}
	var known map[key]bool
	for pause := problemPause; ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
		now, present, began := t.shown.get(), map[key]bool{}, time.Now()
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
		known, pause = present, max(problemPause, problemRest*time.Since(began))
	}
}
