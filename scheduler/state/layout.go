package state

import (
	"errors"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/streams/offers"
)

// This file is the stored layout of each record. Any change to it needs a new Format.

type tag uint8

const (
	frameworkTag tag = iota + 1
	groupTag
	definitionTag
	serviceTag
	instanceTag
	agentTag
	deploymentTag
	shardTag
	tokenTag
	revocationTag
)

var kinds = map[tag]struct {
	name  string
	blank func() Record
}{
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
}

func (*Framework) tag() tag       { return frameworkTag }
func (*Framework) codeKey(*coder) {}
func (f *Framework) codeBody(c *coder) {
	c.text(&f.ID)
	c.text(&f.Name)
	c.text(&f.Role)
	c.text(&f.User)
	c.flags(&f.Takeover)
}

func (*Group) tag() tag           { return groupTag }
func (g *Group) codeKey(c *coder) { c.name(&g.ID) }
func (g *Group) codeBody(c *coder) {
	number(c, &g.Version)
	list(c, &g.Dependencies, (*coder).name)
	c.flags(&g.EnforceRole)
}

func (*Definition) tag() tag { return definitionTag }
func (d *Definition) codeKey(c *coder) {
	c.name(&d.ID)
	number(c, &d.Version)
}

func (d *Definition) codeBody(c *coder) {
	if !c.reading {
		data := (*spec.Run)(d).Encode()
		c.length(len(data))
		c.buf = append(c.buf, data...)
		return
	}
	run, err := spec.DecodeRun(c.take())
	if err != nil {
		c.fail(err)
		return
	}
	*d = Definition(*run)
}

func (*Service) tag() tag           { return serviceTag }
func (v *Service) codeKey(c *coder) { c.name(&v.ID) }
func (v *Service) codeBody(c *coder) {
	number(c, &v.Spec)
	number(c, &v.Target)
	c.name(&v.Deployment)
	number(c, &v.Action)
	number(c, &v.Since)
	number(c, &v.DelayMillis)
	number(c, &v.DelayedUntil)
	optional(c, &v.LastFailure, func(c *coder, f *Failure) {
		c.text(&f.TaskID)
		c.name(&f.AgentID)
		c.name(&f.Host)
		c.text(&f.Message)
		number(c, &f.State)
		number(c, &f.Version)
		number(c, &f.At)
	})
}

func (*Instance) tag() tag           { return instanceTag }
func (i *Instance) codeKey(c *coder) { c.text(&i.ID) }
func (i *Instance) codeBody(c *coder) {
	c.name(&i.RunID)
	c.name(&i.AgentID)
	c.name(&i.Host)
	c.name(&i.Role)
	number(c, &i.Version)
	number(c, &i.Config)
	number(c, &i.Index)
	number(c, &i.Incarnation)
	number(c, &i.StagedAt)
	number(c, &i.Since)
	list(c, &i.Ports, number)
	list(c, &i.Tasks, func(c *coder, t *Task) { codeTask(c, i.ID, t) })
	list(c, &i.Probes, codeHealth)
	c.name(&i.Confirmer)
	optional(c, &i.Readiness, func(c *coder, r *Readiness) {
		c.flags(&r.Ready)
		number(c, &r.Status)
		c.text(&r.ContentType)
		c.text(&r.Body)
	})
	number(c, &i.Condemned)
	c.flags(&i.Evacuating, &i.Inactive, &i.Expunged, &i.Retired)
	optional(c, &i.Kill, func(c *coder, k *Kill) {
		number(c, &k.Reason)
		number(c, &k.Decided)
		number(c, &k.Signal)
	})
	optional(c, &i.Reservation, func(c *coder, r *Reservation) {
		list(c, &r.Volumes, (*coder).text)
		c.flags(&r.Confirmed, &r.Release, &r.ReleaseSent)
	})
	if len(i.Tasks) == 0 {
		c.fail(errors.New("it has no task"))
	}
}

func codeTask(c *coder, instanceID string, t *Task) {
	c.suffixed(instanceID, &t.ID)
	number(c, &t.State)
	number(c, &t.StartedAt)
	c.text(&t.Message)
	c.text(&t.ContainerID)
	list(c, &t.IPs, (*coder).name)
	optional(c, &t.Health, codeHealth)
	optional(c, &t.Check, func(c *coder, r *CheckResult) {
		number(c, &r.Type)
		number(c, &r.Value)
	})
}

func codeHealth(c *coder, h *Health) {
	number(c, &h.Failures)
	number(c, &h.FirstSuccess)
	number(c, &h.LastSuccess)
	number(c, &h.LastFailure)
	c.text(&h.Cause)
}

func (*Agent) tag() tag           { return agentTag }
func (a *Agent) codeKey(c *coder) { c.name(&a.ID) }
func (a *Agent) codeBody(c *coder) {
	c.name(&a.Hostname)
	c.text(&a.URL)
	c.name(&a.Region)
	c.name(&a.Zone)
	list(c, &a.Attributes, func(c *coder, attribute *offers.Attribute) {
		c.name(&attribute.Name)
		c.name(&attribute.Text)
	})
}

func (*Deployment) tag() tag           { return deploymentTag }
func (d *Deployment) codeKey(c *coder) { c.name(&d.ID) }
func (d *Deployment) codeBody(c *coder) {
	number(c, &d.Version)
	number(c, &d.Parent)
	list(c, &d.Runs, func(c *coder, r *RunChange) {
		c.name(&r.ID)
		number(c, &r.Before)
		number(c, &r.After)
		number(c, &r.Stable)
	})
	list(c, &d.Groups, func(c *coder, g *GroupChange) {
		c.name(&g.ID)
		optional(c, &g.Before, func(c *coder, before *Group) {
			before.codeKey(c)
			before.codeBody(c)
		})
	})
	list(c, &d.Steps, func(c *coder, step *[]Action) {
		list(c, step, func(c *coder, a *Action) {
			number(c, &a.Kind)
			c.name(&a.RunID)
			c.flags(&a.Pod)
		})
	})
	number(c, &d.Step)
	number(c, &d.Resumed)
	c.flags(&d.Paused, &d.Promoted)
	c.text(&d.Reverts)
	number(c, &d.Outcome)
	number(c, &d.Ended)
	c.text(&d.Reason)
	c.text(&d.Successor)
}

func (*Shard) tag() tag           { return shardTag }
func (h *Shard) codeKey(c *coder) { number(c, &h.Number) }
func (h *Shard) codeBody(c *coder) {
	c.name(&h.Member)
	number(c, &h.Generation)
	c.flags(&h.Claimed)
}

func (*Token) tag() tag           { return tokenTag }
func (t *Token) codeKey(c *coder) { number(c, &t.Generation) }
func (t *Token) codeBody(c *coder) {
	number(c, &t.Term)
	number(c, &t.Shard)
	c.name(&t.RunID)
	c.flags(&t.Stop)
	c.name(&t.Issuer)
	c.name(&t.Member)
	number(c, &t.Issued)
}

func (*Revocation) tag() tag           { return revocationTag }
func (r *Revocation) codeKey(c *coder) { r.Token.codeKey(c) }
func (r *Revocation) codeBody(c *coder) {
	r.Token.codeBody(c)
	number(c, &r.At)
	c.text(&r.Reason)
}
