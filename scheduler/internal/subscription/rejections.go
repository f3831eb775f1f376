package subscription

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	mesosapi "github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/news"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Calls are taken to succeed. This file puts things right when the master says that one has not.

const (
	// joinsPerTick bounds the updates that one rejection can make void.
	joinsPerTick = 16
	// retryEvery spaces the attempts to add a refused role. The roles take turns.
	retryEvery = 10 * time.Second
	// answerWithin is how long such an attempt must go unanswered for the refusal to be forgotten.
	answerWithin = 3 * time.Second
	// repairAfter keeps a call that is always rejected from being repeated in a tight loop.
	repairAfter = time.Second
)

// ErrNothingToWithdraw means that the master objects to something that no app has asked for.
var ErrNothingToWithdraw = errors.New("the master rejects the framework as it stands")

// Dealings last for one connection.
type Dealings struct {
	// Updates counts the UPDATE_FRAMEWORK calls, each of which has its number as a tag.
	// Correction is the number of the last one that followed a rejection, and so voided those before it.
	Updates, Correction uint64 `json:",omitempty"`
	// Joins counts the roles that were added since the last tick or rejection.
	Joins int `json:",omitempty"`
	// Refused has the wanted roles that the master would not add. One is tried again at RetryAt.
	Refused Refusals   `json:",omitempty"`
	RetryAt state.Time `json:",omitempty"`
	// KeptUser and KeptCheckpoint are the master's values, where they differ from ours.
	KeptUser       *string `json:",omitempty"`
	KeptCheckpoint *bool   `json:",omitempty"`
	// Unconstrained means that the master has rejected offer constraints, so none are sent.
	Unconstrained bool `json:",omitempty"`
	// At RepairAt the Unanswered offers and inverse offers are answered, and all roles are steered again.
	RepairAt   state.Time `json:",omitempty"`
	Unanswered []Answer   `json:",omitempty"`
}

// Answer is a call that has yet to reach the master. Offers are declined, whatever the call was.
type Answer struct {
	Call   mesosapi.Call_Type
	Offers []string
}

func (a Answer) message() *mesosapi.Call {
	ids := make([]mesos.OfferID, len(a.Offers))
	for i, id := range a.Offers {
		ids[i].Value = id
	}
	switch a.Call {
	case mesosapi.Call_ACCEPT_INVERSE_OFFERS:
		return &mesosapi.Call{Type: a.Call, AcceptInverseOffers: &mesosapi.Call_AcceptInverseOffers{InverseOfferIDs: ids}}
	case mesosapi.Call_DECLINE_INVERSE_OFFERS:
		return &mesosapi.Call{Type: a.Call, DeclineInverseOffers: &mesosapi.Call_DeclineInverseOffers{InverseOfferIDs: ids}}
	default:
		return &mesosapi.Call{Type: mesosapi.Call_DECLINE, Decline: &mesosapi.Call_Decline{OfferIDs: ids, Filters: &mesos.Filters{RefuseSeconds: new(0.0)}}}
	}
}

// Refusals has the refused roles by name.
type Refusals map[string]Refusal

// Refusal is the master's reason against a role, and when the role was last tried.
type Refusal struct {
	Reason string
	Tried  state.Time
}

// Of returns a sentence about the first of the roles that is refused, or "".
func (r Refusals) Of(roles ...string) string {
	for _, role := range roles {
		if refusal, refused := r[role]; refused {
			return fmt.Sprintf("Mesos refuses the role %q: %s", role, refusal.Reason)
		}
	}
	return ""
}

// Refusals returns an immutable copy of the refused roles.
func (s *Subscription) Refusals() Refusals {
	if s.refusalsCopy == nil {
		s.refusalsCopy = maps.Clone(s.Refused)
	}
	return s.refusalsCopy
}

// essentialRoles has the default role unless a master has accepted it before. A
// mistake in the settings thus stops the member, and nothing in the store does.
func (s *Subscription) essentialRoles() []string {
	if stored := s.step.State.Framework(); stored.ID != "" && stored.Role == s.config.Role {
		return nil
	}
	return []string{s.config.Role}
}

// RequestRefused has the next SUBSCRIBE name fewer roles, and fails if it cannot.
func (s *Subscription) RequestRefused(reason string) error {
	if len(s.Roles) <= len(s.essentialRoles()) {
		return ErrNothingToWithdraw
	}
	s.Cautious = true
	s.step.Notice(news.CallRejected, "", "", "subscribing without the apps' roles, which then join one by one: "+reason)
	return nil
}

// UpdateRejected withdraws what an update asked for. Replies come in order, so the master has
// taken all updates before it. If it fails, only a new subscription can show what the master allows.
func (s *Subscription) UpdateRejected(number uint64, reason string) error {
	if number < s.Correction {
		return nil
	}
	joining := slices.IndexFunc(s.Roles, func(r Role) bool { return r.Joined == number })
	switch {
	case s.keepMastersValue(reason):
	case number == s.Correction:
		return ErrNothingToWithdraw
	case !s.Unconstrained && (joining < 0 || strings.Contains(reason, "Offer constraints")):
		s.Unconstrained = true
		s.step.Notice(news.CallRejected, "", "", "going on without offer constraints: "+reason)
	case joining >= 0:
		s.refuse(s.Roles[joining].Name, reason)
	}
	s.Roles = slices.DeleteFunc(s.Roles, func(r Role) bool { return r.Joined >= number })
	s.updateFramework(nil)
	s.Correction, s.Joins, s.mayJoin = s.Updates, 0, true
	return nil
}

var fixedField = regexp.MustCompile(`^FrameworkInfo update is not valid: Updating 'FrameworkInfo\.(user|checkpoint)' is unsupported; attempted to update from '(.*)' to '`)

// keepMastersValue reports whether the reason tells of a value that the first registration has
// fixed. SUBSCRIBE passes over a different one in silence, so this is the only way to learn it.
func (s *Subscription) keepMastersValue(reason string) bool {
	switch match := fixedField.FindStringSubmatch(reason); {
	case match == nil:
		return false
	case match[1] == "user" && s.KeptUser == nil:
		s.KeptUser = &match[2]
	case match[1] == "checkpoint" && s.KeptCheckpoint == nil:
		s.KeptCheckpoint = new(match[2] == "true")
	default:
		return false
	}
	s.step.Notice(news.CallRejected, "", "", "keeping the value of the first registration: "+reason)
	return true
}

func (s *Subscription) refuse(role, reason string) {
	if s.Refused == nil {
		s.Refused = Refusals{}
	}
	_, known := s.Refused[role]
	s.Refused[role], s.refusalsCopy = Refusal{reason, s.step.Now}, nil
	if s.RetryAt = cmp.Or(s.RetryAt, s.step.Now.Add(retryEvery)); !known {
		s.step.Notice(news.RoleRefused, "", "", s.Refused.Of(role))
	}
}

// Repair makes up for a rejected call that was to steer roles or to answer these offers.
func (s *Subscription) Repair(call mesosapi.Call_Type, offerIDs []string) {
	s.RepairAt = cmp.Or(s.RepairAt, s.step.Now.Add(repairAfter))
	if len(offerIDs) > 0 {
		s.Unanswered = append(s.Unanswered, Answer{call, offerIDs})
	}
}

// Tick repeats what was rejected, when that is due. It is for an open subscription.
func (s *Subscription) Tick() {
	s.Joins, s.mayJoin = 0, true
	if s.RepairAt != 0 && s.step.Now >= s.RepairAt {
		s.repair()
	}
	for role, refusal := range s.Refused {
		if (s.wanted[role] == 0 || s.Has(role)) && s.step.Now >= refusal.Tried.Add(answerWithin) {
			delete(s.Refused, role)
			s.refusalsCopy = nil
		}
	}
	if len(s.Refused) == 0 {
		s.RetryAt = 0
	} else if s.step.Now >= s.RetryAt {
		s.retry()
	}
}

func (s *Subscription) repair() {
	for _, answer := range s.Unanswered {
		s.step.Send(mesosclient.Call{Message: answer.message()})
	}
	s.RepairAt, s.Unanswered = 0, nil
	s.steerAgain()
}

// retry tries the role that has waited longest. Its reason stands until the master has had time to answer.
func (s *Subscription) retry() {
	s.RetryAt = s.step.Now.Add(retryEvery)
	role := slices.MinFunc(slices.Collect(maps.Keys(s.Refused)), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Refused[a].Tried, s.Refused[b].Tried), strings.Compare(a, b))
	})
	if !s.Has(role) {
		s.refuse(role, s.Refused[role].Reason)
		s.addRole(role)
		s.updateFramework(nil)
	}
}
