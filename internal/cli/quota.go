package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

type quotaCommand struct {
	Set    setQuotaCommand    `cmd:"" help:"Limit what a group's definitions may ask for. Limits that are not named stay."`
	List   listQuotasCommand  `cmd:"" help:"List quotas, with what is used of them."`
	Delete deleteQuotaCommand `cmd:"" help:"Lift all limits of a group."`
}

// quotaLimit is a flag that is a number, or none.
type quotaLimit struct {
	given  bool
	amount float64
}

func (l *quotaLimit) UnmarshalText(text []byte) error {
	if l.given, l.amount = true, wire.NoLimit; string(text) == "none" {
		return nil
	}
	amount, err := strconv.ParseFloat(string(text), 64)
	if l.amount = amount; err != nil || amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
		return fmt.Errorf("%q is neither an amount nor none", text)
	}
	return nil
}

type setQuotaCommand struct {
	ID        serviceID  `arg:"" help:"A group, which need not exist yet."`
	CPUs      quotaLimit `name:"cpus" placeholder:"N" help:"The limit on cpus, or none."`
	Mem       quotaLimit `placeholder:"MIB" help:"The limit on memory, or none."`
	Disk      quotaLimit `placeholder:"MIB" help:"The limit on disk, persistent volumes included, or none."`
	GPUs      quotaLimit `name:"gpus" placeholder:"N" help:"The limit on GPUs, or none."`
	Instances quotaLimit `placeholder:"N" help:"The limit on instances, or none."`
	Remote    `embed:""`
}

func (c *setQuotaCommand) Run(ctx context.Context, t *Terminal) error {
	limits := wire.QuotaLimits{}
	for resource, limit := range map[string]quotaLimit{"cpus": c.CPUs, "mem": c.Mem, "disk": c.Disk, "gpus": c.GPUs, "instances": c.Instances} {
		if limit.given {
			limits[resource] = limit.amount
		}
	}
	if len(limits) == 0 {
		return usagef("name a limit: --cpus, --mem, --disk, --gpus or --instances")
	}
	body, _ := json.Marshal(limits) // finite numbers always have a form
	return c.run(t, func(s session) error {
		var quota wire.Quota
		if _, err := s.do(ctx, call{method: http.MethodPatch, path: strings.TrimSuffix(v1+"/quotas"+string(c.ID), "/"), body: body}, &quota); err != nil {
			return err
		}
		s.showQuotas([]wire.Quota{quota})
		return s.document(quota)
	})
}

// showQuotas prints each amount as used/limit, or as used alone.
func (o *output) showQuotas(quotas []wire.Quota) {
	rows, over := [][]string{strings.Fields(strings.ToUpper("group " + strings.Join(state.QuotaResources[:], " ")))}, []string{}
	for _, quota := range quotas {
		row, exceeded := []string{quota.ID}, false
		for _, resource := range state.QuotaResources {
			cell := strconv.FormatFloat(quota.Used[resource], 'f', -1, 64)
			if limit, ok := quota.Limits[resource]; ok {
				cell, exceeded = cell+"/"+strconv.FormatFloat(limit, 'f', -1, 64), exceeded || quota.Used[resource] > limit
			}
			row = append(row, cell)
		}
		if rows = append(rows, row); exceeded {
			over = append(over, quota.ID)
		}
	}
	o.table(rows)
	for _, id := range over {
		o.paintf(yellow, "%s is over its quota. Nothing is stopped, but it cannot ask for more.", id)
	}
}

type listQuotasCommand struct {
	Group   serviceID `arg:"" optional:"" help:"List only those on, above and below this group."`
	Listing `embed:""`
	Remote  `embed:""`
}

func (c *listQuotasCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		page, err := list[wire.Quota](ctx, s.client, v1+"/quotas", url.Values{"group": {string(c.Group)}}, c.limit(s.output))
		if err != nil {
			return err
		}
		s.showQuotas(page.Items)
		s.showRest(len(page.Items), page.Total)
		return s.document(page.Items)
	})
}

type deleteQuotaCommand struct {
	ID     serviceID `arg:"" help:"A group."`
	Remote `embed:""`
}

func (c *deleteQuotaCommand) Run(ctx context.Context, t *Terminal) error {
	return c.remove(ctx, t, "quota", string(c.ID))
}
