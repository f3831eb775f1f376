package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

// hostName is an argument that names a machine, or its agent.
type hostName string

func (h *hostName) UnmarshalText(text []byte) error {
	if *h = hostName(strings.TrimSpace(string(text))); strings.Trim(string(*h), ".") == "" || strings.Contains(string(*h), "/") {
		return errors.New("a host is named as in `ekiden agents`")
	}
	return nil
}

func (h hostName) path() string { return v1 + "/agents/" + string(h) }

type agentsCommand struct {
	Host    hostName `arg:"" optional:"" help:"Show this host, with our instances on it."`
	Search  string   `placeholder:"TEXT" help:"List only agents in this state, or with this in their hostname or attributes."`
	Listing `embed:""`
	Remote  `embed:""`
}

func (c *agentsCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		if c.Host != "" {
			return c.host(ctx, s)
		}
		all, err := c.list(ctx, s)
		if err != nil {
			return err
		}
		s.table(agentRows(all.Items))
		if s.showRest(len(all.Items), all.Total); all.MasterError == "" {
			s.linef("Free on active agents: %s cpus and %s MiB, on %s in all.", freeOf(all.Free.CPUs, all.Capacity.CPUs), freeOf(all.Free.Mem, all.Capacity.Mem), count(all.Total, "agent"))
		}
		return errors.Join(s.document(all), masterFailure(all.MasterError))
	})
}

func (c *agentsCommand) list(ctx context.Context, s session) (all wire.Agents, err error) {
	size := maxPage
	if limit := c.limit(s.output); limit != everything {
		size = limit
	}
	for {
		before := all.Items
		query := url.Values{"q": {c.Search}, "offset": {strconv.Itoa(len(before))}, "limit": {strconv.Itoa(size)}}
		all, err = get[wire.Agents](ctx, s.client, v1+"/agents", query)
		last := err != nil || len(all.Items) < maxPage
		if all.Items = append(append([]wire.Agent{}, before...), all.Items...); last {
			return all, err
		}
	}
}

func masterFailure(cause string) error {
	if cause == "" {
		return nil
	}
	return errors.New("only agents with our instances are shown, because the master does not list them: " + oneLine(cause))
}

func (c *agentsCommand) host(ctx context.Context, s session) error {
	host, err := get[wire.Host](ctx, s.client, c.Host.path(), nil)
	if err != nil {
		return err
	}
	s.table(agentRows(host.Agents))
	for _, agent := range host.Agents {
		if agent.ID != "" {
			s.linef("Mesos knows it as the agent %s.", agent.ID)
		}
	}
	if host.Drain != nil {
		s.linef("It was drained %s ago%s.", age(host.Drain.Since), strings.TrimSuffix(" by "+host.Drain.Author, " by "))
	}
	rows := [][]string{{"ID", "INDEX", "TASK", "STATE", "HEALTH", "AGE", "NOTE"}}
	for _, i := range host.Instances {
		note := strings.Trim(ties[i.Tie]+"; "+noteOn(i.Instance), "; ")
		rows = append(rows, []string{i.Service, strconv.Itoa(i.Index), i.Tasks[0].ID, strings.TrimPrefix(i.State, "TASK_"), i.Health, age(i.Since), note})
	}
	if len(host.Instances) > 0 {
		s.linef("")
		s.table(rows)
	}
	return errors.Join(s.document(host), masterFailure(host.MasterError))
}

var ties = map[wire.Tie]string{wire.TiedAsDaemon: "it is a daemon", wire.TiedByVolume: "its volumes are there", wire.TiedAsJob: "it is a job's"}

func agentRows(agents []wire.Agent) [][]string {
	rows := [][]string{{"HOST", "STATE", "FREE CPUS", "FREE MEM", "FREE DISK", "FREE GPUS", "INSTANCES", "ATTRIBUTES"}}
	for _, a := range agents {
		var attributes []string
		for _, name := range slices.Sorted(maps.Keys(a.Attributes)) {
			attributes = append(attributes, name+"="+a.Attributes[name])
		}
		state := string(a.State)
		if a.Drain != nil && a.State != wire.AgentDraining && a.State != wire.AgentDrained {
			state = strings.TrimPrefix(state+",drained", ",")
		}
		rows = append(rows, []string{
			a.Host, state, freeOf(a.Free.CPUs, a.Total.CPUs), freeOf(a.Free.Mem, a.Total.Mem), freeOf(a.Free.Disk, a.Total.Disk), freeOf(a.Free.GPUs, a.Total.GPUs),
			strconv.Itoa(a.Instances), strings.Join(attributes, ","),
		})
	}
	return rows
}

func freeOf(free, total float64) string {
	if total == 0 {
		return "-"
	}
	return fmt.Sprint(rounded(free), "/", rounded(total))
}

// rounded drops what adding fractions leaves behind.
func rounded(n float64) string { return number(math.Round(n*1000) / 1000) }
