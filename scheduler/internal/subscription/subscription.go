// Package subscription is the core's standing with the master: the framework's
// identity, whether it is subscribed, and which of its roles get offers. It
// knows nothing of apps; they only count toward the roles that are wanted.
package subscription

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/step"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Config has the fields of scheduler.Config with the same names.
type Config struct {
	FrameworkName, User, Role            string
	Principal, Hostname, WebUI           string
	FailoverTimeout, MinRevive           time.Duration
	Rename, Checkpoint, GPUs, KeepOffers bool
}

// Subscription lasts for a term, through any number of connections.
type Subscription struct {
	Memory
	config Config
	step   *step.Context
	// wanted counts, by role, those who need offers.
	wanted map[string]int
	// mayJoin is false while it is known that no wanted role can join.
	mayJoin bool
	// refusalsCopy is nil, or a copy of Refused for readers.
	refusalsCopy Refusals
}

// Memory is what the master has said and has been told. Only this package changes it.
type Memory struct {
	Subscribed   bool
	SubscribedAt state.Time
	Master       string
	// Roles are the framework's, sorted by name.
	Roles []Role
	// Constraints are the offer constraints that the master has.
	Constraints []byte
	// Cautious means that the master has refused the last SUBSCRIBE, so the next leaves out what it can.
	Cautious bool `json:",omitempty"`
	Dealings
}

// New returns a subscription that is not open.
func New(config Config, step *step.Context) *Subscription {
	return &Subscription{config: config, step: step, wanted: map[string]int{}}
}

// Request returns the SUBSCRIBE call, for the default role and those given.
// After a refusal it leaves them out, and each joins when it is wanted.
func (s *Subscription) Request(roles []string) mesosclient.Call {
	names := append(roles, s.config.Role)
	if s.Cautious {
		names = s.essentialRoles()
	}
	slices.Sort(names)
	s.Roles, s.Constraints, s.Dealings, s.refusalsCopy = nil, nil, Dealings{}, nil
	for _, name := range slices.Compact(names) {
		s.Roles = append(s.Roles, Role{Name: name, Suppressed: !s.config.KeepOffers, Stale: true})
	}
	info := s.frameworkInfo()
	return mesosclient.Call{Message: &mesosapi.Call{
		Type: mesosapi.Call_SUBSCRIBE, FrameworkID: info.ID,
		Subscribe: &mesosapi.Call_Subscribe{FrameworkInfo: info, SuppressedRoles: s.suppressedRoles()},
	}}
}

// Open handles SUBSCRIBED, and stores a new framework's id. It fails, with no
// effects, if the master names another framework than ours.
func (s *Subscription) Open(event *mesosapi.Event_Subscribed) error {
	id, framework := event.GetFrameworkID().GetValue(), s.framework()
	if id == "" || framework.ID != "" && id != framework.ID {
		s.Subscribed = false
		return fmt.Errorf("the master answered with framework id %q, but ours is %q", id, framework.ID)
	}
	s.Subscribed, s.SubscribedAt, s.Master = true, s.step.Now, masterAddress(event.MasterInfo)
	s.Cautious, s.mayJoin = false, true
	if framework.ID == "" {
		s.step.Emit(news.Event{Kind: news.Registered, Text: s.Master, Detail: &news.EventDetail{FrameworkID: id}})
	} else {
		s.step.Emit(news.Event{Kind: news.Reregistered, Text: s.Master})
	}
	if framework.ID = id; framework != s.step.State.Framework() {
		s.step.Put(&framework)
	}
	return nil
}

// Close notes that the connection has ended, and reports whether it was open.
func (s *Subscription) Close() bool {
	if !s.Subscribed {
		return false
	}
	s.Subscribed = false
	s.step.Emit(news.Event{Kind: news.Unsubscribed})
	return true
}

// framework returns our identity as it is, or is to be, stored.
func (s *Subscription) framework() state.Framework {
	framework := s.step.State.Framework()
	if framework.ID == "" || s.config.Rename {
		framework.Name = s.config.FrameworkName
	}
	if framework.ID == "" {
		framework.User = s.config.User
	}
	framework.Role = s.config.Role
	return framework
}

func (s *Subscription) frameworkInfo() *mesos.FrameworkInfo {
	framework := s.framework()
	optional := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	info := &mesos.FrameworkInfo{
		Name: framework.Name, User: framework.User,
		FailoverTimeout: new(s.config.FailoverTimeout.Seconds()), Checkpoint: new(s.config.Checkpoint),
		Principal: optional(s.config.Principal), Hostname: optional(s.config.Hostname), WebUiURL: optional(s.config.WebUI),
		Capabilities: []mesos.FrameworkInfo_Capability{
			{Type: mesos.FrameworkInfo_Capability_PARTITION_AWARE},
			{Type: mesos.FrameworkInfo_Capability_REGION_AWARE},
			{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE},
			{Type: mesos.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
			{Type: mesos.FrameworkInfo_Capability_TASK_KILLING_STATE},
		},
	}
	if s.KeptUser != nil {
		info.User = *s.KeptUser
	}
	if s.KeptCheckpoint != nil {
		info.Checkpoint = s.KeptCheckpoint
	}
	if s.config.GPUs {
		info.Capabilities = append(info.Capabilities, mesos.FrameworkInfo_Capability{Type: mesos.FrameworkInfo_Capability_GPU_RESOURCES})
	}
	if framework.ID != "" {
		info.ID = &mesos.FrameworkID{Value: framework.ID}
	}
	for _, r := range s.Roles {
		info.Roles = append(info.Roles, r.Name)
	}
	return info
}

func masterAddress(info *mesos.MasterInfo) string {
	if address := info.GetAddress(); address != nil {
		return net.JoinHostPort(cmp.Or(address.GetHostname(), address.GetIP()), strconv.Itoa(int(address.Port)))
	}
	return info.GetHostname()
}
