package state

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file gives the number under which each record type and each field is stored.
//
// To add a field, add one line at the end of its struct's function with the next
// number. Its zero value must mean what records meant before it existed, because
// that is what they are read with.
//
// To add a record type, give it the next tag, a row in kinds and the methods of
// Record, and keep it in View, New, Freeze and Records.
//
// Then run `go test ./scheduler/state -update`, which adds it to testdata/fields.txt.
// Neither needs a new Format, and the tests fail until all of this is done. A number
// is never changed or used again, and a field that has been released is always read.
//
// An earlier release refuses a field or a record type that it does not know. It does
// not notice a new value of an enum, so one that it would misread needs a field too.

// A tag is the number of a record type, as a field of an entry.
type tag = protowire.Number

const (
	removalTag    tag = 1 // wraps a record that has only its key
	frameworkTag  tag = 2
	groupTag      tag = 3
	definitionTag tag = 4
	serviceTag    tag = 5
	instanceTag   tag = 6
	agentTag      tag = 7
	deploymentTag tag = 8
	shardTag      tag = 9
	tokenTag      tag = 10
	revocationTag tag = 11
	scalingTag    tag = 12
	stageTag      tag = 13

	accessTokenTag tag = 14
	auditTag       tag = 15

	secretTag    tag = 18
	secretKeyTag tag = 19
	quotaTag     tag = 20

	jobTag    tag = 21
	jobRunTag tag = 22
	zoneTag   tag = 23

	endingTag tag = 24
	drainTag  tag = 25
)

var kinds = [...]kind{
	frameworkTag:  {"framework", func() Record { return new(Framework) }},
	groupTag:      {"group", func() Record { return new(Group) }},
	definitionTag: {"definition", func() Record { return new(Definition) }},
	serviceTag:    {"service", func() Record { return new(Service) }},
	instanceTag:   {"instance", func() Record { return new(Instance) }},
	agentTag:      {"agent", func() Record { return new(Agent) }},
	deploymentTag: {"deployment", func() Record { return new(Deployment) }},
	shardTag:      {"shard", func() Record { return new(Shard) }},
	tokenTag:      {"token", func() Record { return new(Token) }},
	revocationTag: {"revocation", func() Record { return new(Revocation) }},
	scalingTag:    {"scaling", func() Record { return new(Scaling) }},
	stageTag:      {"stage", func() Record { return new(Stage) }},

	accessTokenTag: {"accessToken", func() Record { return new(AccessToken) }},
	auditTag:       {"audit", func() Record { return new(AuditEntry) }},

	secretTag:    {"secret", func() Record { return new(Secret) }},
	secretKeyTag: {"secretKey", func() Record { return new(SecretKey) }},
	quotaTag:     {"quota", func() Record { return new(Quota) }},

	jobTag:    {"job", func() Record { return new(Job) }},
	jobRunTag: {"run", func() Record { return new(JobRun) }},
	zoneTag:   {"zone", func() Record { return new(Zone) }},

	endingTag: {"ending", func() Record { return new(Ending) }},
	drainTag:  {"drain", func() Record { return new(Drain) }},
}

func (*Framework) tag() tag       { return frameworkTag }
func (*Framework) codeKey(*coder) {}
func (f *Framework) codeBody(c *coder) {
	text(c, 1, &f.ID)
	text(c, 2, &f.Name)
	text(c, 3, &f.Role)
	text(c, 4, &f.User)
	flag(c, 5, &f.Takeover)
	number(c, 6, &f.Doubted)
	optional(c, 7, &f.Lineage, (*Lineage).code)
	number(c, 10, &f.ClockLag)
	number(c, 11, &f.ClockTerm)
	number(c, 60, &f.Restores)
}

func (l *Lineage) code(c *coder) {
	list(c, 1, &l.Terms, (*Term).code)
}

func (t *Term) code(c *coder) {
	number(c, 1, &t.Seed)
	number(c, 2, &t.Until)
}

func (*Group) tag() tag           { return groupTag }
func (g *Group) codeKey(c *coder) { name(c, 1, &g.ID) }
func (g *Group) codeBody(c *coder) {
	number(c, 2, &g.Version)
	names(c, 3, &g.Dependencies)
	flag(c, 4, &g.EnforceRole)
}

func (g *Group) code(c *coder) {
	g.codeKey(c)
	g.codeBody(c)
}

func (*Definition) tag() tag { return definitionTag }
func (d *Definition) codeKey(c *coder) {
	name(c, 1, &d.ID)
	number(c, 2, &d.Version)
}

func (d *Definition) codeBody(c *coder) {
	d.codeRun(c, 3)
}

// codeRun codes the definition in the stored form of package spec. Reading replaces all of d.
func (d *Definition) codeRun(c *coder, n protowire.Number) {
	if !c.reading {
		c.claim(n)
		putBytes(c, n, (*spec.Run)(d).Encode())
		return
	}
	var data []byte
	if c.at(n, protowire.BytesType) {
		data = c.take()
		c.advance()
	}
	if run, err := spec.DecodeRun(data); err != nil {
		c.fail(err)
	} else {
		*d = Definition(*run)
	}
}

func (*Service) tag() tag           { return serviceTag }
func (v *Service) codeKey(c *coder) { name(c, 1, &v.ID) }
func (v *Service) codeBody(c *coder) {
	number(c, 2, &v.Spec)
	number(c, 3, &v.Target)
	name(c, 4, &v.Deployment)
	number(c, 5, &v.Action)
	number(c, 6, &v.Since)
	number(c, 7, &v.DelayMillis)
	number(c, 8, &v.DelayedUntil)
	optional(c, 9, &v.LastFailure, (*Failure).code)
	flag(c, 10, &v.RetainVolumes)
	number(c, 11, &v.StandInDelayMillis)
	number(c, 12, &v.StandInsUntil)
	optional(c, 13, &v.Trial, (*Trial).code)
	flag(c, 14, &v.Interrupted)
	flag(c, 15, &v.Rescaled)
	name(c, 16, &v.ScaledBy)
	number(c, 17, &v.Count)
	optional(c, 70, &v.Evictions, (*Evictions).code)
	optional(c, 71, &v.Rebalance, (*Rebalance).code)
}

func (e *Evictions) code(c *coder) {
	list(c, 1, &e.Recent, (*Eviction).code)
	names(c, 2, &e.Agents)
	number(c, 3, &e.Since)
	number(c, 4, &e.Misses)
}

func (e *Eviction) code(c *coder) {
	number(c, 1, &e.At)
	name(c, 2, &e.Victim)
	name(c, 3, &e.For)
	number(c, 4, &e.Index)
	name(c, 5, &e.Host)
}

func (r *Rebalance) code(c *coder) {
	number(c, 1, &r.Began)
	number(c, 2, &r.Ended)
	number(c, 3, &r.Since)
	names(c, 4, &r.Agents)
	number(c, 5, &r.Moved)
	text(c, 6, &r.Failure)
}

func (t *Trial) code(c *coder) {
	number(c, 1, &t.Failures)
	optional(c, 2, &t.Last, (*Failure).code)
	number(c, 3, &t.LastLaunched)
	flag(c, 4, &t.Failing)
	number(c, 5, &t.Room)
}

func (f *Failure) code(c *coder) {
	text(c, 1, &f.TaskID)
	name(c, 2, &f.AgentID)
	name(c, 3, &f.Host)
	text(c, 4, &f.Message)
	number(c, 5, &f.State)
	number(c, 6, &f.Version)
	number(c, 7, &f.At)
	name(c, 8, &f.AgentURL)
}

var errNoTask = errors.New("it has no task")

func (*Instance) tag() tag           { return instanceTag }
func (i *Instance) codeKey(c *coder) { text(c, 1, &i.ID) }
func (i *Instance) codeBody(c *coder) {
	name(c, 2, &i.RunID)
	name(c, 3, &i.AgentID)
	name(c, 4, &i.Host)
	name(c, 5, &i.Role)
	number(c, 6, &i.Version)
	number(c, 7, &i.Config)
	number(c, 8, &i.Index)
	number(c, 9, &i.Incarnation)
	number(c, 10, &i.StagedAt)
	number(c, 11, &i.Since)
	numbers(c, 12, &i.Ports)
	list(c, 13, &i.Tasks, func(t *Task, c *coder) { t.code(c, i.ID) })
	if len(i.Tasks) == 0 {
		c.fail(errNoTask)
	}
	list(c, 14, &i.Probes, (*Health).code)
	name(c, 15, &i.Confirmer)
	optional(c, 16, &i.Readiness, (*Readiness).code)
	number(c, 17, &i.Condemned)
	flag(c, 18, &i.Evacuating)
	flag(c, 19, &i.Inactive)
	flag(c, 20, &i.Expunged)
	flag(c, 21, &i.Retired)
	optional(c, 22, &i.Kill, (*Kill).code)
	optional(c, 23, &i.Reservation, (*Reservation).code)
	number(c, 24, &i.GoodSince)
	flag(c, 35, &i.Wiped)
	optional(c, 60, &i.Part, (*Part).code)
	number(c, 70, &i.Move)
	flag(c, 71, &i.Unreserved)
}

func (t *Task) code(c *coder, instanceID string) {
	suffixed(c, 1, 2, instanceID, &t.ID)
	number(c, 3, &t.State)
	number(c, 4, &t.StartedAt)
	text(c, 5, &t.Message)
	text(c, 6, &t.ContainerID)
	names(c, 7, &t.IPs)
	optional(c, 8, &t.Health, (*Health).code)
	optional(c, 9, &t.Check, (*CheckResult).code)
}

func (h *Health) code(c *coder) {
	number(c, 1, &h.Failures)
	number(c, 2, &h.FirstSuccess)
	number(c, 3, &h.LastSuccess)
	number(c, 4, &h.LastFailure)
	text(c, 5, &h.Cause)
}

func (r *CheckResult) code(c *coder) {
	number(c, 1, &r.Type)
	number(c, 2, &r.Value)
}

func (r *Readiness) code(c *coder) {
	flag(c, 1, &r.Ready)
	number(c, 2, &r.Status)
	text(c, 3, &r.ContentType)
	text(c, 4, &r.Body)
}

func (k *Kill) code(c *coder) {
	number(c, 1, &k.Reason)
	number(c, 2, &k.Decided)
	number(c, 3, &k.Signal)
	flag(c, 35, &k.Awaited)
}

func (r *Reservation) code(c *coder) {
	names(c, 1, &r.Volumes)
	flag(c, 2, &r.Confirmed)
	flag(c, 3, &r.Release)
	flag(c, 4, &r.ReleaseSent)
	number(c, 5, &r.Suspended)
	number(c, 6, &r.RetainedUntil)
	name(c, 35, &r.AgentID)
	flag(c, 36, &r.AgentGone)
	number(c, 70, &r.CPUs)
	number(c, 71, &r.Mem)
	flag(c, 72, &r.Growing)
}

func (*Agent) tag() tag           { return agentTag }
func (a *Agent) codeKey(c *coder) { name(c, 1, &a.ID) }
func (a *Agent) codeBody(c *coder) {
	name(c, 2, &a.Hostname)
	text(c, 3, &a.URL)
	name(c, 4, &a.Region)
	name(c, 5, &a.Zone)
	list(c, 6, &a.Attributes, codeAttribute)
}

func codeAttribute(a *offers.Attribute, c *coder) {
	name(c, 1, &a.Name)
	name(c, 2, &a.Text)
}

func (*Deployment) tag() tag           { return deploymentTag }
func (d *Deployment) codeKey(c *coder) { name(c, 1, &d.ID) }
func (d *Deployment) codeBody(c *coder) {
	number(c, 2, &d.Version)
	number(c, 3, &d.Parent)
	list(c, 4, &d.Runs, (*RunChange).code)
	list(c, 5, &d.Groups, (*GroupChange).code)
	list(c, 6, &d.Steps, codeStep)
	number(c, 7, &d.Step)
	number(c, 8, &d.Resumed)
	flag(c, 9, &d.Paused)
	flag(c, 10, &d.Promoted)
	text(c, 11, &d.Reverts)
	number(c, 12, &d.Outcome)
	number(c, 13, &d.Ended)
	text(c, 14, &d.Reason)
	text(c, 15, &d.Successor)
	flag(c, 16, &d.Returns)
	flag(c, 17, &d.Guarded)
	optional(c, 18, &d.Failure, (*Failure).code)
	name(c, 40, &d.Author)
	text(c, 41, &d.Message)
	name(c, 60, &d.Awaits)
}

func (r *RunChange) code(c *coder) {
	name(c, 1, &r.ID)
	number(c, 2, &r.Before)
	number(c, 3, &r.After)
	number(c, 4, &r.Stable)
	flag(c, 5, &r.Prove)
	flag(c, 6, &r.Unproven)
	flag(c, 7, &r.Promoted)
	flag(c, 8, &r.Scaled)
	flag(c, 9, &r.Beside)
	flag(c, 10, &r.Omitted)
	flag(c, 60, &r.Completes)
	flag(c, 61, &r.Reruns)
}

func (g *GroupChange) code(c *coder) {
	name(c, 1, &g.ID)
	optional(c, 2, &g.Before, (*Group).code)
}

func codeStep(step *[]Action, c *coder) {
	list(c, 1, step, (*Action).code)
}

func (a *Action) code(c *coder) {
	number(c, 1, &a.Kind)
	name(c, 2, &a.RunID)
	flag(c, 3, &a.Pod)
}

func (*Shard) tag() tag           { return shardTag }
func (h *Shard) codeKey(c *coder) { number(c, 1, &h.Number) }
func (h *Shard) codeBody(c *coder) {
	name(c, 2, &h.Member)
	number(c, 3, &h.Generation)
	flag(c, 4, &h.Claimed)
}

func (*Token) tag() tag           { return tokenTag }
func (t *Token) codeKey(c *coder) { number(c, 1, &t.Generation) }
func (t *Token) codeBody(c *coder) {
	number(c, 2, &t.Term)
	number(c, 3, &t.Shard)
	name(c, 4, &t.RunID)
	flag(c, 5, &t.Stop)
	name(c, 6, &t.Issuer)
	name(c, 7, &t.Member)
	number(c, 8, &t.Issued)
}

func (*Revocation) tag() tag           { return revocationTag }
func (r *Revocation) codeKey(c *coder) { r.Token.codeKey(c) }
func (r *Revocation) codeBody(c *coder) {
	nested(c, 2, &r.Token, (*Token).codeBody)
	number(c, 3, &r.At)
	text(c, 4, &r.Reason)
}

func (*Scaling) tag() tag { return scalingTag }

func (r *Scaling) codeKey(c *coder) {
	name(c, 1, &r.ID)
	number(c, 2, &r.Version)
}

func (r *Scaling) codeBody(c *coder) {
	number(c, 3, &r.Base)
	number(c, 4, &r.Instances)
}

func (*Stage) tag() tag            { return stageTag }
func (r *Stage) codeKey(c *coder)  { name(c, 1, &r.Deployment) }
func (r *Stage) codeBody(c *coder) { number(c, 2, &r.Step) }

func (*Secret) tag() tag           { return secretTag }
func (r *Secret) codeKey(c *coder) { name(c, 1, &r.ID) }
func (r *Secret) codeBody(c *coder) {
	number(c, 2, &r.Updated)
	list(c, 3, &r.Values, (*SecretValue).code)
}

func (v *SecretValue) code(c *coder) {
	number(c, 1, &v.From)
	name(c, 2, &v.Key)
	text(c, 3, &v.Sealed)
	flag(c, 4, &v.Binary)
	number(c, 5, &v.Size)
}

func (*SecretKey) tag() tag            { return secretKeyTag }
func (*SecretKey) codeKey(*coder)      {}
func (k *SecretKey) codeBody(c *coder) { name(c, 1, &k.Key) }

func (*Quota) tag() tag            { return quotaTag }
func (q *Quota) codeKey(c *coder)  { name(c, 1, &q.ID) }
func (q *Quota) codeBody(c *coder) { list(c, 2, &q.Limits, (*Limit).code) }

func (l *Limit) code(c *coder) {
	name(c, 1, &l.Resource)
	number(c, 2, &l.Amount)
}

func (*Ending) tag() tag { return endingTag }

func (e *Ending) codeKey(c *coder) {
	name(c, 1, &e.ID)
	number(c, 2, &e.Place)
}

func (e *Ending) codeBody(c *coder) {
	number(c, 3, &e.Number)
	nested(c, 4, &e.Task, (*Failure).code)
	number(c, 5, &e.Index)
	number(c, 6, &e.Launched)
	optional(c, 7, &e.Kill, (*Kill).code)
	flag(c, 8, &e.Failed)
	nested(c, 9, &e.Tally, (*Tally).code)
}

func (t *Tally) code(c *coder) {
	number(c, 1, &t.Failures)
	number(c, 2, &t.Config)
	number(c, 3, &t.Restarts)
	number(c, 4, &t.Crashes)
	number(c, 5, &t.FirstCrash)
	number(c, 6, &t.LastCrash)
}

func (*Drain) tag() tag           { return drainTag }
func (d *Drain) codeKey(c *coder) { name(c, 1, &d.Host) }
func (d *Drain) codeBody(c *coder) {
	number(c, 2, &d.Since)
	name(c, 3, &d.Author)
}
