package v1

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/change"
	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/permit"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A secret belongs to its group, all of whose apps can use it. So it is the group that a caller needs rights on.
func (h *handlers) secretRoutes() []*rest.Route {
	return []*rest.Route{
		rest.Read("/ekiden/v1/secrets", "List secrets, without their values", getSecrets, "group offset limit", wire.Page[wire.Secret]{}).Needs(rest.ReadEach),
		rest.Write("PUT /ekiden/v1/secrets/{id}", "Set a secret", h.setSecret, "restart force", wire.SecretValue{}, rest.Answers{200: wire.SecretChange{}}).Needs(rest.DeployID),
		rest.Write("DELETE /ekiden/v1/secrets/{id}", "Delete a secret that is not in use", deleteSecret, "", nil, rest.Answers{204: nil}).Needs(rest.DeployID),
		rest.Read(wire.SecretKeysPath, "Name the keys that this member has for secrets", h.getSecretKeys, "", wire.SecretKeys{}).Needs(rest.AdminRoot),
		rest.Write("POST "+wire.SecretKeysPath+"/rotate", "Seal all secrets with the newest key", h.rotateKey, "force", nil, rest.Answers{200: wire.Rotation{}}).Needs(rest.AdminRoot),
	}
}

func getSecrets(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	group := cmp.Or(idParameter(r, "group"), spec.Root)
	found := matching(view.Secrets(group), func(s *state.Secret) bool { return r.Caller.May(permit.Deploy, spec.Parent(s.ID)) })
	users, behind := map[string][]string{}, map[string][]string{}
	for run := range view.Launchable(group) {
		for _, use := range run.SecretUses() {
			if secret := view.Secret(use.ID); secret != nil {
				if users[use.ID] = append(users[use.ID], run.ID); run == view.Run(run.ID) && secret.ValueFor(run) != secret.Present() {
					behind[use.ID] = append(behind[use.ID], run.ID)
				}
			}
		}
	}
	distinct := func(ids []string) []string { return marathon.List(slices.Compact(slices.Clone(ids))) }
	return rest.Paged(r, found, func(s *state.Secret) wire.Secret {
		return wire.Secret{ID: s.ID, Updated: s.Updated, Key: s.Present().Key, UsedBy: distinct(users[s.ID]), Behind: distinct(behind[s.ID])}
	})
}

func secretInPath(r *rest.Request) (string, error) {
	id := r.ID()
	if err := r.Require(permit.Deploy, spec.Parent(id)); err != nil {
		return "", err
	}
	if !spec.ValidSecretID(id) || r.HasEmptySegment() {
		return "", spec.Invalid("/id", "must be a group's id and then a name of letters, digits, _, - and ., as in /shop/db")
	}
	return id, nil
}

// secretInBody does not use Decode, whose errors can quote the body.
func secretInBody(r *rest.Request) (value []byte, err error) {
	var body wire.SecretValue
	if json.Unmarshal(r.Content, &body) != nil || body.Value != "" && body.Base64 != "" {
		return nil, rest.Refuse(http.StatusBadRequest, `The body must be {"value": TEXT} or {"base64": TEXT}.`)
	}
	if value = []byte(body.Value); body.Base64 != "" {
		if value, err = base64.StdEncoding.DecodeString(body.Base64); err != nil {
			return nil, spec.Invalid("/base64", "is not base64")
		}
	}
	if len(value) == 0 || len(value) > spec.MaxSecretBytes {
		return nil, spec.Invalid("/value", "must have from 1 to %d bytes", spec.MaxSecretBytes)
	}
	return value, nil
}

func (h *handlers) setSecret(r *rest.Request) (*rest.Response, error) {
	id, err := secretInPath(r)
	if err != nil {
		return nil, err
	}
	value, err := secretInBody(r)
	if err != nil {
		return nil, err
	}
	if r.On("restart") {
		return h.releaseSecret(r, id, value)
	}
	for {
		view, err := r.View()
		if err != nil {
			return nil, err
		}
		set, err := h.seal(view, id, value)
		if err == nil {
			r.Note(id, "set the secret")
			_, err = r.Submit(set)
		}
		if err == nil {
			return rest.OK(wire.SecretChange{ID: id, UsedBy: rest.Each(definedWith(view, id), func(run *spec.Run) string { return run.ID })})
		} else if !errors.Is(err, scheduler.ErrStale) {
			return nil, err
		}
	}
}

// releaseSecret sets a secret and restarts its users, or does neither.
func (h *handlers) releaseSecret(r *rest.Request, id string, value []byte) (*rest.Response, error) {
	c, err := h.config.Deployer.Deploy(r, func(c *change.Draft) error {
		set, err := h.seal(c.View, id, value)
		c.Secret, c.Intent, c.Put = (*scheduler.SecretChange)(&set), scheduler.ToApply, definedWith(c.View, id)
		c.Restart = rest.Each(c.Put, func(run *spec.Run) string { return run.ID })
		// A user that came in between would be left with the old value.
		c.ExpectGroup(spec.Parent(id))
		return err
	})
	if err != nil {
		return nil, err
	}
	plan := describePlan(c)
	return &rest.Response{Status: http.StatusOK, Body: rest.JSONBody(wire.SecretChange{ID: id, UsedBy: c.Restart, Plan: &plan}), Deployment: plan.DeploymentID}, nil
}

// definedWith returns the present definitions that use a secret.
func definedWith(view *state.View, id string) []*spec.Run {
	return slices.DeleteFunc(slices.Collect(view.SecretUsers(id)), func(run *spec.Run) bool { return run != view.Run(run.ID) })
}

var errNoKeyFile = rest.Refuse(http.StatusConflict, "The leader has no key for secrets. Start every member with --secrets_key_file.")

// seal uses the key that the other secrets have, so that a new key is not used before every member has it.
func (h *handlers) seal(view *state.View, id string, value []byte) (scheduler.SetSecret, error) {
	keyring := h.config.Keyring
	if keyring == nil {
		return scheduler.SetSecret{}, errNoKeyFile
	}
	key := cmp.Or(view.SecretKey(), keyring.Newest())
	if !slices.Contains(keyring.Keys(), key) {
		return scheduler.SetSecret{}, rest.Refuse(http.StatusConflict,
			"Secrets are sealed with the key %s, which the leader's --secrets_key_file lacks. Put it back, or if it is lost, run `ekiden secret rotate --force`.", key)
	}
	sealed, err := keyring.Seal(key, id, value)
	return scheduler.SetSecret{ID: id, Value: sealed}, err
}

func deleteSecret(r *rest.Request) (*rest.Response, error) {
	id, err := secretInPath(r)
	if err == nil {
		r.Note(id, "delete the secret")
		_, err = r.Submit(scheduler.DeleteSecret{ID: id})
	}
	if err != nil {
		return nil, err
	}
	return rest.Empty(http.StatusNoContent)
}
