package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

type topCommand struct {
	ID      target `arg:"" name:"id" default:"/" help:"A group, or an app or pod for its instances. Default: the cluster."`
	Sort    string `enum:"cpu,mem" default:"cpu" help:"Put first what uses most cpu, or most mem."`
	Listing `embed:""`
	Remote  `embed:""`
}

// Validate is called by kong.
func (c *topCommand) Validate() error {
	if c.ID.deployment != "" {
		return errors.New("top takes a group, an app or a pod")
	}
	return nil
}

func (c *topCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		usage, err := get[wire.Usage](ctx, s.client, v1+"/usage", url.Values{"within": {string(c.ID.id)}})
		if err != nil {
			return err
		}
		slices.SortStableFunc(usage.Items, func(a, b wire.Use) int {
			if c.Sort == "mem" {
				return cmp.Compare(b.Mem, a.Mem)
			}
			return cmp.Compare(b.CPUs, a.CPUs)
		})
		shown := usage.Items[:min(len(usage.Items), cmp.Or(c.limit(s.output), len(usage.Items)))]
		s.table(useRows(shown))
		s.showRest(len(shown), len(usage.Items))
		if usage.Unmeasured > 0 && len(usage.Items) == 0 {
			return fmt.Errorf("no instance could be measured: %s", oneLine(usage.Cause))
		} else if usage.Unmeasured > 0 {
			s.notef("These figures leave out %s: %s", count(usage.Unmeasured, "instance"), usage.Cause)
		}
		return s.document(usage)
	})
}

func useRows(uses []wire.Use) [][]string {
	rows := [][]string{{"ID", "INSTANCES", "CPUS", "REQUESTED", "USED", "MEM", "REQUESTED", "USED"}}
	for _, u := range uses {
		name, where := u.ID, strconv.Itoa(u.Instances)
		if u.Index != nil {
			rows[0][0], rows[0][1], name, where = "INDEX", "HOST", strconv.Itoa(*u.Index), u.Host
		}
		rows = append(rows, []string{
			name, where, fmt.Sprintf("%.2f", u.CPUs), rounded(u.RequestedCPUs), percent(u.CPUs, u.RequestedCPUs),
			fmt.Sprintf("%.0f", u.Mem), rounded(u.RequestedMem), percent(u.Mem, u.RequestedMem),
		})
	}
	return rows
}

func percent(part, whole float64) string {
	if whole == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*part/whole)
}
