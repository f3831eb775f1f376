package scheduler

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func (Subscribing) handle(c *Core) {
	Disconnected{}.handle(c)
	names := map[string]bool{c.config.Role: true}
	for run := range c.state.Runs(spec.Root) {
		names[run.Role] = true
	}
	for _, m := range c.members {
		names[m.Role] = true
	}
	c.mem.Roles, c.mem.Constraints = nil, nil
	for _, name := range sortedKeys(names) {
		c.mem.Roles = append(c.mem.Roles, role{Name: name, Suppressed: !c.config.KeepOffers, Stale: true})
	}
	info := c.frameworkInfo()
	c.reply(Reply{Subscribe: mesosclient.Call{Message: &mesosapi.Call{
		Type: mesosapi.Call_SUBSCRIBE, FrameworkID: info.ID,
		Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: info, SuppressedRoles: c.suppressedRoles()},
	}}})
}

// framework returns our identity as it is, or is to be, stored.
func (c *Core) framework() state.Framework {
	framework := c.state.Framework()
	if framework.ID == "" || c.config.Rename {
		framework.Name = c.config.FrameworkName
	}
	if framework.ID == "" {
		framework.User = c.config.User
	}
	framework.Role = c.config.Role
	return framework
}

func (c *Core) frameworkInfo() *mesos.FrameworkInfo {
	framework := c.framework()
	optional := func(s string) *string {
		if s == "" {
			return nil
		}
		return &s
	}
	info := &mesos.FrameworkInfo{
		Name: framework.Name, User: framework.User,
		FailoverTimeout: new(c.config.FailoverTimeout.Seconds()), Checkpoint: new(c.config.Checkpoint),
		Principal: optional(c.config.Principal), Hostname: optional(c.config.Hostname), WebUiURL: optional(c.config.WebUI),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE},
			{Type: mesos.FrameworkInfo_Capability_REGION_AWARE},
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE},
			{Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
			{Type: mesos.FrameworkInfo_Capability_TASK_KILLING_STATE},
		},
	}
	if c.config.GPUs {
		info.Capabilities = append(info.Capabilities, mesos.FrameworkInfo_Capability{Type: mesos.FrameworkInfo_Capability_GPU_RESOURCES})
	}
	if framework.ID != "" {
		info.ID = &mesos.FrameworkID{Value: framework.ID}
	}
	for _, r := range c.mem.Roles {
		info.Roles = append(info.Roles, r.Name)
	}
	return info
}

func (Disconnected) handle(c *Core) {
	if c.mem.Subscribed {
		c.mem.Subscribed = false
		c.emit(Event{Kind: Unsubscribed})
		c.touchSteps()
	}
}

func (in Mesos) handle(c *Core) {
	event := in.Event
	if event.GetType() == mesosapi.Event_SUBSCRIBED {
		c.onSubscribed(event.Subscribed)
	}
	if !c.mem.Subscribed {
		return
	}
	switch event.GetType() {
	case mesosapi.Event_UPDATE:
		if event.Update != nil {
			c.onUpdate(&event.Update.Status)
		}
	case mesosapi.Event_OFFERS:
		c.onOffers(event.Offers)
	case mesosapi.Event_INVERSE_OFFERS:
		c.onInverseOffers(event.InverseOffers.GetInverseOffers())
	case mesosapi.Event_RESCIND_INVERSE_OFFER:
		c.onInverseRescind(event.RescindInverseOffer.GetInverseOfferID().Value)
	case mesosapi.Event_FAILURE:
		if failure := event.Failure; failure != nil && failure.ExecutorID == nil {
			c.onAgentRemoved(failure.AgentID.GetValue())
		}
	case mesosapi.Event_MESSAGE:
		if m := event.Message; m != nil {
			c.emit(Event{Kind: FrameworkMessage, Text: string(m.Data), Detail: &EventDetail{ExecutorID: m.ExecutorID.Value, AgentID: m.AgentID.Value}})
		}
	default:
		// Offers are answered in the step that brings them, so a RESCIND finds none held.
		// Operations carry no id, so they have no updates. Heartbeats are the client's concern.
	}
}

func (c *Core) onSubscribed(event *mesosapi.Event_Subscribed) {
	id, framework := event.GetFrameworkID().GetValue(), c.framework()
	if id == "" || framework.ID != "" && id != framework.ID {
		c.mem.Subscribed = false
		c.frame.Fatal = fmt.Errorf("the master answered with framework id %q, but ours is %q", id, framework.ID)
		return
	}
	c.mem.Subscribed, c.mem.SubscribedAt, c.mem.Master = true, c.mem.Now, masterAddress(event.MasterInfo)
	if framework.ID == "" {
		c.emit(Event{Kind: Registered, Text: c.mem.Master, Detail: &EventDetail{FrameworkID: id}})
	} else {
		c.emit(Event{Kind: Reregistered, Text: c.mem.Master})
	}
	if framework.ID = id; framework != c.state.Framework() {
		c.put(&framework)
	}
	c.outlook.offered.Clear()
	c.redate()
	c.reopenWindows()
	c.enterSafeMode()
	c.touchAll()
}

func masterAddress(info *mesos.MasterInfo) string {
	if address := info.GetAddress(); address != nil {
		return net.JoinHostPort(cmp.Or(address.GetHostname(), address.GetIP()), strconv.Itoa(int(address.Port)))
	}
	return info.GetHostname()
}
