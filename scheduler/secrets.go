package scheduler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/deploy"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/instances"
	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The core has no key and sees no value. Its launches hold sealed ones until they pass Unseal.

// maxSecrets bounds the secrets in and below each top-level group, and those of the root itself.
const maxSecrets = 1000

// ErrSecretInUse is the refusal to delete a secret that a launch may need.
var ErrSecretInUse = errors.New("is in use")

// Unseal returns a call as the master must get it, with what open finds in the box of each secret.
func Unseal(call mesosclient.Call, open func(id, box string) ([]byte, error)) (_ mesosclient.Call, err error) {
	if call.Message.GetAccept() != nil {
		call.Extra, err = launch.Unseal(call.Extra, open)
	}
	return call, err
}

// Keyring says what the caller of Unseal can open. Until the first one, that is nothing.
type Keyring instances.Keyring

func (k Keyring) handle(c *Core) {
	c.fleet.Keyring = instances.Keyring(k)
	c.fleet.SecretsChanged(spec.Root)
}

// SecretChange is the form of a SetSecret in a Deploy.
type SecretChange = deploy.SecretChange

// SetSecret creates a secret or replaces its value, for all launches from now on. It
// fails with ErrStale if the value is sealed with another key than the one in use.
//
// As part of a Deploy, the value is only for that deployment's configurations and later ones.
type SetSecret deploy.SecretChange

func (s SetSecret) handle(c *Core) {
	err := s.check(&c.step.State.View)
	if err == nil {
		s.store(c, 0)
	}
	c.reply(Reply{Err: err})
}

func (s SetSecret) check(view *state.View) error {
	if key := view.SecretKey(); key != "" && key != s.Value.Key {
		return fmt.Errorf("the key for secrets has %w", ErrStale)
	}
	if team := spec.TopLevel(spec.Parent(s.ID)); view.Secret(s.ID) == nil && secretsOf(view, team) >= maxSecrets {
		return spec.Invalid("/id", "%s has %d secrets, which is the limit", team, maxSecrets)
	}
	afterwards := func(id string) *state.Secret {
		if id == s.ID {
			return &state.Secret{ID: id, Values: []state.SecretValue{s.Value}}
		}
		return view.Secret(id)
	}
	for run := range view.SecretUsers(s.ID) {
		// One that cannot be launched as it is must not keep the others from a new value.
		if why := instances.Unfitting(run, afterwards); why != "" && instances.Unfitting(run, view.Secret) == "" {
			return spec.Invalid("/value", "%s could no longer be launched: %s", run.ID, why)
		}
	}
	return nil
}

func secretsOf(view *state.View, team string) (n int) {
	for secret := range view.Secrets(team) {
		if spec.TopLevel(spec.Parent(secret.ID)) == team {
			n++
		}
	}
	return n
}

// store keeps the earlier values that configurations from before a version still need.
func (s SetSecret) store(c *Core, from spec.Version) {
	records := c.step.State
	next := &state.Secret{ID: s.ID, Updated: c.step.Now}
	if old := records.Secret(s.ID); old != nil && !slices.Contains(c.fleet.Keyring.Damaged, s.ID) {
		needed := map[state.SecretValue]bool{}
		for run := range records.SecretUsers(s.ID) {
			if run.ConfigVersion < from {
				needed[old.ValueFor(run)] = true
			}
		}
		lost := func(key string) bool { return key != s.Value.Key && !slices.Contains(c.fleet.Keyring.Keys, key) }
		next.Values = slices.DeleteFunc(slices.Clone(old.Values), func(v state.SecretValue) bool { return !needed[v] || lost(v.Key) })
	}
	s.Value.From = from
	next.Values = append(next.Values, s.Value)
	c.step.Put(next)
	if records.SecretKey() == "" {
		c.step.Put(&state.SecretKey{Key: s.Value.Key})
	}
	c.secretChanged(s.ID)
}

func (c *Core) secretChanged(id string) {
	if damaged := c.fleet.Keyring.Damaged; slices.Contains(damaged, id) {
		c.fleet.Keyring.Damaged = slices.DeleteFunc(slices.Clone(damaged), func(other string) bool { return other == id })
	}
	c.fleet.SecretsChanged(spec.Parent(id))
}

// deployWithSecret does both or neither.
func (c *Core) deployWithSecret(request deploy.Request) (deploy.Result, error) {
	if request.Secret == nil {
		return c.deployer.Deploy(request)
	}
	set := SetSecret(*request.Secret)
	if err := set.check(&c.step.State.View); err != nil {
		return deploy.Result{}, err
	}
	result, err := c.deployer.Deploy(request)
	if err == nil && !request.DryRun {
		var from spec.Version
		if len(request.Restart) > 0 {
			from = result.Deployment.Version
		}
		set.store(c, from)
	}
	return result, err
}

// DeleteSecret fails with ErrSecretInUse while an app or pod names the secret, or may be rolled back to a version that does.
type DeleteSecret struct {
	ID string
}

func (d DeleteSecret) handle(c *Core) {
	records := c.step.State
	var users []string
	for run := range records.SecretUsers(d.ID) {
		users = append(users, run.ID)
	}
	switch users = slices.Compact(users); {
	case records.Secret(d.ID) == nil:
		c.reply(Reply{Err: deploy.NotFound("secret", d.ID)})
	case len(users) > 0:
		const most = 20
		if len(users) > most {
			users = append(users[:most], fmt.Sprintf("and %d more", len(users)-most))
		}
		c.reply(Reply{Err: fmt.Errorf("the secret %s %w by %s", d.ID, ErrSecretInUse, strings.Join(users, ", "))})
	default:
		if c.step.Remove(&state.Secret{ID: d.ID}); records.NumSecrets() == 0 {
			c.step.Remove(&state.SecretKey{})
		}
		c.secretChanged(d.ID)
		c.reply(Reply{})
	}
}

// Reseal makes Key the one in use, and puts values into boxes of that key.
type Reseal struct {
	Key   string
	Boxes []Rebox `json:",omitempty"`
}

// Rebox is skipped if the secret no longer has the Old box.
type Rebox struct {
	ID, Old, New string
}

func (r Reseal) handle(c *Core) {
	records := c.step.State
	if records.SecretKey() != r.Key && records.NumSecrets() > 0 {
		c.step.Put(&state.SecretKey{Key: r.Key})
	}
	for _, box := range r.Boxes {
		old := cmp.Or(records.Secret(box.ID), &state.Secret{})
		if i := slices.IndexFunc(old.Values, func(v state.SecretValue) bool { return v.Sealed == box.Old }); i >= 0 {
			next := &state.Secret{ID: old.ID, Updated: old.Updated, Values: slices.Clone(old.Values)}
			next.Values[i].Key, next.Values[i].Sealed = r.Key, box.New
			c.step.Put(next)
		}
	}
	c.fleet.SecretsChanged(spec.Root)
	c.reply(Reply{})
}

func (SetSecret) command()    {}
func (DeleteSecret) command() {}
func (Reseal) command()       {}
