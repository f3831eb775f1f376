package cli

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// Explaining is the flag of the commands whose reason goes into the audit trail.
type Explaining struct {
	Message string `short:"m" placeholder:"TEXT" help:"Say why. The audit trail and the deployment keep it."`
}

// explained returns the query with the message.
func (e Explaining) explained(query url.Values) url.Values {
	if e.Message != "" {
		query.Set("message", e.Message)
	}
	return query
}

type auditCommand struct {
	ID      serviceID `arg:"" optional:"" help:"List only what concerns this app, pod or group."`
	Listing `embed:""`
	Remote  `embed:""`
}

func (c *auditCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		page, err := list[wire.AuditEntry](ctx, s.client, wire.AuditPath, url.Values{"service": {string(c.ID)}}, c.limit(s.output))
		if err != nil {
			return err
		}
		rows := [][]string{{"TIME", "WHO", "FROM", "WHAT", "NOTE"}}
		for _, e := range page.Items {
			rows = append(rows, []string{e.At.String(), e.Caller, e.Address, c.what(e), noteOnEntry(e)})
		}
		s.table(rows)
		s.showRest(len(page.Items), page.Total)
		return s.document(page.Items)
	})
}

// what gives the request itself where the changes would say nothing.
func (c *auditCommand) what(e wire.AuditEntry) string {
	var changes, ids []string
	for _, change := range e.Changes {
		if ids = append(ids, change.ID); change.What != "" {
			changes = append(changes, strings.TrimPrefix(change.ID+": "+change.What, ": "))
		}
	}
	switch {
	case changes == nil && e.Request != "":
		return e.Request
	case changes == nil:
		return abridge(ids, len(ids))
	case c.All:
		return strings.Join(changes, ", ")
	default:
		return abridge(changes, len(changes))
	}
}

func noteOnEntry(e wire.AuditEntry) string {
	if e.Status == 0 {
		return e.Message
	}
	return strings.TrimSuffix(fmt.Sprintf("refused with %d: %s | %s", e.Status, e.Refusal, e.Message), " | ")
}

// byline says who made a change and why, or is empty if there is nothing to say.
func byline(a wire.Authorship) string {
	if a == (wire.Authorship{Author: wire.Anonymous}) {
		return ""
	}
	return strings.TrimSuffix(a.Author+": "+a.Message, ": ")
}
