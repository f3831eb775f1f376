package cli

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// shortEndings is how many endings are shown without --all.
const shortEndings = 5

func (c *client) problems(ctx context.Context, within serviceID, limit int) (wire.Page[wire.Problem], error) {
	return list[wire.Problem](ctx, c, v1+"/problems", url.Values{"within": {string(within)}}, limit)
}

func (c *statusCommand) problems(ctx context.Context, s session) error {
	page, err := s.problems(ctx, c.Target.id, c.limit(s.output))
	if err != nil {
		return err
	}
	for _, p := range page.Items {
		s.paintf(red, "%s: %s for %s", cmp.Or(p.ID, "The cluster"), problemName(p), age(p.Since))
		s.linef("  Cause: %s", p.Cause)
		s.linef("  Next:  %s", p.Next)
	}
	if s.showRest(len(page.Items), page.Total); page.Total == 0 {
		s.linef("Nothing needs attention.")
	}
	if err := s.document(page.Items); err != nil || page.Total == 0 {
		return err
	}
	return exitf(exitProblems, "found %s", count(page.Total, "problem"))
}

func problemName(p wire.Problem) string { return strings.ReplaceAll(string(p.Kind), "_", " ") }

func (l Listing) showEndings(o *output, endings []wire.Ending) {
	if len(endings) == 0 {
		return
	}
	shown := endings
	if !l.All {
		shown = endings[:min(len(endings), shortEndings)]
	}
	rows := [][]string{{"ENDED", "TASK", "HOST", "EXIT", "REASON"}}
	for _, e := range shown {
		exit, reason := "", cmp.Or(e.Message, e.State)
		if e.ExitCode != nil {
			exit = strconv.Itoa(*e.ExitCode)
		}
		if e.KillReason != "" {
			reason = strings.TrimSuffix("killed: "+e.KillReason+"; "+e.Message, "; ")
		}
		rows = append(rows, []string{age(e.At) + " ago", e.TaskID, e.Host, exit, reason})
	}
	o.linef("")
	o.table(rows)
	o.showRest(len(shown), len(endings))
}
