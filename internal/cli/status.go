package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// shortList is the length of a list of instances, waits or deployments without --all.
	shortList = 50
	// shortVersions is the same for versions.
	shortVersions = 5
)

// Listing is the flag of the commands that shorten long lists.
type Listing struct {
	All bool `short:"a" help:"Do not shorten long lists. --json never does."`
}

func (l Listing) limit(o *output) int {
	if l.All || o.JSON {
		return everything
	}
	return shortList
}

func (o *output) showRest(shown, total int) {
	if total > shown {
		o.linef("and %d more; add --all to see them", total-shown)
	}
}

type statusCommand struct {
	Target    target `arg:"" name:"id" default:"/" help:"A group, an app, a pod or a deployment. Default: the cluster."`
	Condition string `enum:",deploying,suspended,delayed,waiting,unhealthy,running,failed,scheduled,finished" default:"" help:"List only apps and pods that are deploying, suspended, delayed, waiting, unhealthy or running, or jobs that are failed, scheduled or finished."`
	Search    string `placeholder:"TEXT" help:"List only apps and pods with this in their id or labels, or instances with it in their id or host."`
	Problems  bool   `help:"List only what needs attention, and exit with 2 if anything does."`
	Listing   `embed:""`
	Remote    `embed:""`
}

// Validate is called by kong.
func (c *statusCommand) Validate() error {
	if c.Problems && (c.Target.deployment != "" || c.Condition != "" || c.Search != "") {
		return errors.New("--problems takes a group, an app or a pod, and no other filter")
	}
	return nil
}

func (c *statusCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		if c.Problems {
			return c.problems(ctx, s)
		}
		if c.Target.deployment != "" {
			return c.deployment(ctx, s)
		}
		services, err := s.services(ctx, url.Values{"group": {string(c.Target.id)}, "condition": {c.Condition}, "q": {c.Search}}, everything)
		if isMissing(err) {
			return c.service(ctx, s)
		} else if err != nil {
			return err
		}
		return c.group(ctx, s, services.Items)
	})
}

type groupStatus struct {
	Cluster  *wire.Cluster  `json:"cluster,omitempty"`
	Members  []string       `json:"members,omitempty"`
	Services []wire.Service `json:"services"`
	// Problems counts those of the group.
	Problems int `json:"problems"`
}

func (c *statusCommand) group(ctx context.Context, s session, services []wire.Service) error {
	status := groupStatus{Services: services}
	if c.Target.id == spec.Root {
		cluster, err := get[wire.Cluster](ctx, s.client, v1+"/cluster", nil)
		if err != nil {
			return err
		}
		members, err := get[wire.Members](ctx, s.client, v1+"/members", nil)
		if err != nil {
			return err
		}
		status.Cluster, status.Members = &cluster, members.Members
		s.table(clusterRows(cluster, members.Members))
		s.linef("")
	}
	rows := [][]string{{"ID", "KIND", "CONDITION", "RUNNING", "HEALTHY", "CPUS", "MEM", "VERSION", "RESTARTS"}}
	for _, v := range services {
		rows = append(rows, []string{v.ID, string(v.Kind), condition(v), running(v), healthy(v), number(v.CPUs), number(v.Mem), v.Version.String(), strconv.Itoa(v.Restarts)})
	}
	if len(services) == 0 {
		rows = [][]string{{"No apps or pods."}}
	}
	s.table(rows)
	for _, v := range services {
		if v.OneHost != "" {
			s.paintf(yellow, "Warning: %s.", oneHostWarning(v))
		}
	}
	if problems, err := s.problems(ctx, c.Target.id, 1); err != nil {
		return err
	} else if status.Problems = problems.Total; problems.Total > 0 {
		s.paintf(red, "See `ekiden status --problems` for %s.", count(problems.Total, "problem"))
	}
	return s.document(status)
}

func clusterRows(c wire.Cluster, members []string) [][]string {
	mesos := "not subscribed"
	if c.Subscribed {
		mesos = fmt.Sprintf("%s, framework %s", c.Master, c.FrameworkID)
	}
	rows := [][]string{
		{"Leader", fmt.Sprintf("%s, term %d, version %s", c.Member, c.Term, c.Version)},
		{"Members", strings.Join(members, ", ")},
		{"Mesos", mesos},
		{"Instances", fmt.Sprintf("%d running, %d unhealthy, %d staged, %d waiting for an offer", c.Running, c.Unhealthy, c.Staged, c.Waiting)},
		{"Deployments", fmt.Sprint(c.Deployments, " in progress")},
	}
	if c.SafeMode {
		text := fmt.Sprintf("holds %d of the apps and pods", c.HeldServices)
		for _, rule := range c.ExitRules {
			text += fmt.Sprintf("; %s %d/%d", rule.Name, rule.Have, rule.Need)
		}
		rows = append(rows, []string{"Safe mode", text})
	}
	if c.AwaitingAdoption {
		rows = append(rows, []string{"Takeover", "nothing is launched until Mesos has listed the tasks to adopt"})
	} else if c.Takeover {
		rows = append(rows, []string{"Takeover", "until every task is accounted for"})
	}
	if c.UnknownHeld || c.Takeover && c.UnknownTasks > 0 {
		rows = append(rows, []string{"Unknown tasks", fmt.Sprint(c.UnknownTasks, ", kept until an operator decides")})
	} else if c.UnknownTasks > 0 {
		rows = append(rows, []string{"Unknown tasks", fmt.Sprint(c.UnknownTasks, ", to be killed")})
	}
	return rows
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func running(v wire.Service) string {
	if v.Job != nil {
		return fmt.Sprint(v.Running, "/job")
	}
	if v.Daemon {
		return fmt.Sprint(v.Running, "/daemon")
	}
	return fmt.Sprint(v.Running, "/", v.Instances)
}

func healthy(v wire.Service) string {
	if !v.HealthChecked {
		return ""
	}
	return strconv.Itoa(v.Healthy)
}

type serviceStatus struct {
	Service     wire.ServiceDetail `json:"service"`
	Explanation string             `json:"explanation,omitempty"`
	Instances   []wire.Instance    `json:"instances"`
	Problems    []wire.Problem     `json:"problems"`
}

func (c *statusCommand) service(ctx context.Context, s session) error {
	service, err := s.service(ctx, c.Target.id)
	if err != nil {
		return err
	}
	instances, err := s.instances(ctx, c.Target.id, c.Search, c.limit(s.output))
	if err != nil {
		return err
	}
	problems, err := s.problems(ctx, c.Target.id, everything)
	if err != nil {
		return err
	}
	status := serviceStatus{Service: service, Instances: instances.Items, Problems: problems.Items}
	if !slices.Contains([]wire.Condition{wire.Running, wire.Suspended, wire.Scheduled, wire.Finished}, service.Condition) {
		explanation, err := s.explain(ctx, c.Target.id)
		if err != nil {
			return err
		}
		status.Explanation = explanation.Sentence
	}
	s.table(c.serviceRows(status))
	if len(instances.Items) > 0 {
		s.linef("")
		s.table(instanceRows(instances.Items))
		s.showRest(len(instances.Items), instances.Total)
	}
	c.showEndings(s.output, service.Endings)
	return s.document(status)
}

func (c *statusCommand) serviceRows(status serviceStatus) [][]string {
	v := status.Service
	instances := running(v.Service) + " running"
	if v.HealthChecked {
		instances += fmt.Sprintf(", %d healthy, %d unhealthy", v.Healthy, v.Unhealthy)
	}
	rows := [][]string{
		{"ID", fmt.Sprintf("%s (%s)", v.ID, v.Kind)},
		{"Condition", strings.TrimSuffix(condition(v.Service)+": "+status.Explanation, ": ")},
		{"Instances", fmt.Sprintf("%s; each has %s cpus and %s MiB", instances, number(v.CPUs), number(v.Mem))},
	}
	for _, p := range status.Problems {
		rows = append(rows, []string{"Problem", fmt.Sprintf("%s for %s: %s. Next, %s.", problemName(p), age(p.Since), p.Cause, p.Next)})
	}
	if v.Restarts > 0 {
		rows = append(rows, []string{"Restarts", strconv.Itoa(v.Restarts)})
	}
	rows = append(rows, jobRows(v.Job)...)
	if v.Deployment != "" {
		rows = append(rows, []string{"Deployment", v.Deployment})
	}
	if f := v.LastFailure; f != nil {
		rows = append(rows, []string{"Last failure", fmt.Sprintf("%s on %s, %s ago: %s", f.State, f.Host, age(f.At), f.Message)})
	}
	if v.OneHost != "" {
		rows = append(rows, []string{"Warning", oneHostWarning(v.Service)})
	}
	if r := v.Rebalance; r != nil && r.Ended == 0 {
		rows = append(rows, []string{"Rebalance", fmt.Sprintf("in progress for %s, with %d moved", age(r.Began), r.Moved)})
	}
	rows = append(rows, evictionRows(v, c.All)...)
	var versions []string
	for i := 0; i < len(v.Versions) && (c.All || i < shortVersions); i++ {
		versions = append(versions, v.Versions[i].String())
	}
	if len(v.Authors) > 0 && v.Authors[0].Version == v.Version && byline(v.Authors[0].Authorship) != "" {
		rows = append(rows, []string{"Changed by", byline(v.Authors[0].Authorship)})
	}
	return append(rows, []string{"Versions", strings.Join(versions, " ")})
}

func instanceRows(instances []wire.Instance) [][]string {
	rows := [][]string{{"INDEX", "TASK", "STATE", "HEALTH", "HOST", "PORTS", "AGE", "NOTE"}}
	for _, i := range instances {
		host, ports := placeOf(i)
		for _, task := range i.Tasks {
			rows = append(rows, []string{
				strconv.Itoa(i.Index), task.ID, strings.TrimPrefix(task.State, "TASK_"), i.Health, host, ports,
				age(cmp.Or(task.StartedAt, i.Since)), noteOn(i),
			})
		}
	}
	return rows
}

func noteOn(i wire.Instance) string {
	var notes []string
	if i.Outdated {
		notes = append(notes, "old version")
	}
	if i.Unready {
		notes = append(notes, "not ready")
	}
	if i.KillReason != "" {
		notes = append(notes, "being killed: "+i.KillReason)
	}
	if i.HealthCause != "" {
		notes = append(notes, i.HealthCause)
	}
	return strings.Join(notes, "; ")
}

func (c *statusCommand) deployment(ctx context.Context, s session) error {
	d, err := s.deployment(ctx, c.Target.deployment)
	if err != nil {
		return err
	}
	if d.Outcome != inProgress {
		s.table(deploymentRows([]wire.Deployment{d.Deployment}))
		return s.document(d)
	}
	limit := c.limit(s.output)
	for _, line := range progressLines(d, cmp.Or(limit, len(d.Progress)), cmp.Or(limit, len(d.Waits))) {
		s.linef("%s", line)
	}
	return s.document(d)
}

type deploymentsCommand struct {
	ID      serviceID `arg:"" optional:"" help:"List only those that change this app or pod."`
	Active  bool      `help:"List only those in progress."`
	Listing `embed:""`
	Remote  `embed:""`
}

func (c *deploymentsCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		page, err := s.deployments(ctx, url.Values{"service": {string(c.ID)}, "active": {strconv.FormatBool(c.Active)}}, c.limit(s.output))
		if err != nil {
			return err
		}
		s.table(deploymentRows(page.Items))
		s.showRest(len(page.Items), page.Total)
		return s.document(page.Items)
	})
}

func deploymentRows(deployments []wire.Deployment) [][]string {
	rows := [][]string{{"ID", "VERSION", "TOOK", "OUTCOME", "CHANGES", "BY", "NOTE"}}
	for _, d := range deployments {
		took, note := lasted(d).String(), d.Reason
		if d.Outcome == inProgress {
			took, note = age(state.Time(d.Version)), fmt.Sprintf("step %d/%d", d.CurrentStep, d.TotalSteps)
			if d.Paused {
				note += ", paused"
			}
		}
		if d.Message != "" {
			note = strings.TrimSuffix(d.Message+"; "+note, "; ")
		}
		if d.Reverts != "" {
			note = strings.TrimSuffix("undoes "+d.Reverts+"; "+note, "; ")
		}
		rows = append(rows, []string{d.ID, d.Version.String(), took, d.Outcome, abridge(d.Affected, d.NumAffected), d.Author, note})
	}
	return rows
}

type explainCommand struct {
	ID     serviceID `arg:"" help:"An app or pod."`
	Offers bool      `help:"Also list the offers that did not fit, up to 100."`
	Remote `embed:""`
}

func (c *client) explain(ctx context.Context, id serviceID) (wire.Explanation, error) {
	return get[wire.Explanation](ctx, c, v1+"/explain"+string(id), nil)
}

func (c *explainCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		explanation, err := s.explain(ctx, c.ID)
		if err != nil {
			return err
		}
		s.linef("%s: %s", explanation.ID, explanation.Sentence)
		if c.Offers && len(explanation.Offers) > 0 {
			rows := [][]string{{"HOST", "AGENT", "REASONS"}}
			for _, offer := range explanation.Offers {
				rows = append(rows, []string{offer.Host, offer.AgentID, strings.Join(offer.Reasons, ",")})
			}
			s.linef("")
			s.table(rows)
			if explanation.NumOffers > len(explanation.Offers) {
				s.linef("These are a sample of %d offers.", explanation.NumOffers)
			}
		}
		return s.document(explanation)
	})
}

// condition also marks the instances that a deployment has left on another version.
func condition(v wire.Service) string {
	if v.Stale > 0 && v.Deployment == "" {
		return string(v.Condition) + ", mixed versions"
	}
	return string(v.Condition)
}
