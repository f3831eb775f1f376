package instances

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/internal/launch"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// A version whose secrets cannot all be given to it is not launched, and nothing is killed to make way for it.

// never, in the year 9999, is when the wait for a secret ends by itself.
const never state.Time = 253_400_000_000_000

// maxCarried bounds the secrets in the environment of one of Mesos's own containers. Its launcher
// gets the environment twice in one argument, which Linux limits to 128 KiB.
const maxCarried = 55_000

// Keyring is what the leader can open.
type Keyring struct {
	// Keys names the keys that it has.
	Keys []string `json:",omitempty"`
	// Damaged has the ids of the secrets that their own key does not open.
	Damaged []string `json:",omitempty"`
}

// Vault is all that decides, besides the records, whether a version can have its secrets.
type Vault struct {
	Keyring
	// NoResolver means that the agents cannot look up a source that Ekiden does not hold.
	NoResolver bool
}

// Vault returns an immutable value.
func (f *Fleet) Vault() Vault { return Vault{f.Keyring, f.config.NoSecretResolver} }

// Obstacle says why a run cannot be launched, or is empty. Ours means that the fault is the leader's, and not the definition's.
func (v Vault) Obstacle(view *state.View, run *spec.Run) (why string, ours bool) {
	if run == nil {
		return "", false
	}
	for _, use := range run.SecretUses() {
		secret := view.Secret(use.ID)
		if secret == nil {
			if why := v.unheld(run, use); why != "" {
				return why, false
			}
			continue
		}
		switch value := secret.ValueFor(run); {
		case !slices.Contains(v.Keys, value.Key):
			return fmt.Sprintf("the secret %s is sealed with the key %s, which the leader's --secrets_key_file lacks", use.ID, value.Key), true
		case slices.Contains(v.Damaged, use.ID):
			return fmt.Sprintf("the secret %s is damaged in the store; set it again", use.ID), true
		}
	}
	return Unfitting(run, view.Secret), false
}

func (v Vault) unheld(run *spec.Run, use spec.SecretUse) string {
	switch {
	case !run.DockerEngine() && !v.NoResolver:
		return ""
	case use.ID == "":
		return fmt.Sprintf("%q is not a secret of its group or of one above it", spec.Clip(use.Source))
	default:
		return fmt.Sprintf("waiting for the secret %s, which is not set; run `ekiden secret set %[1]s`", use.ID)
	}
}

// Unfitting says why the secrets that find returns cannot be given to a run in the way that it asks for, or is empty.
func Unfitting(run *spec.Run, find func(id string) *state.Secret) string {
	carried := make([]int, len(run.Containers))
	for _, use := range run.SecretUses() {
		secret := find(use.ID)
		if secret == nil {
			continue
		}
		value := secret.ValueFor(run)
		switch {
		case use.Variable && value.Binary:
			return fmt.Sprintf("the secret %s cannot be a variable, since it is not UTF-8 text without NUL", use.ID)
		case use.Unwritable != "":
			return fmt.Sprintf("the secret %s cannot be a file: %s", use.ID, use.Unwritable)
		case value.Binary:
			value.Size = base64.StdEncoding.EncodedLen(value.Size)
		}
		for _, container := range use.Containers {
			if carried[container] += value.Size; carried[container] > maxCarried && !run.DockerEngine() {
				return fmt.Sprintf("with %s, the secrets of one container take more than the %d bytes that Mesos can pass on", use.ID, maxCarried)
			}
		}
	}
	return ""
}

// lacksSecret reports whether one of the service's versions cannot be launched, and whether the fault is the leader's.
func (f *Fleet) lacksSecret(s *Service, run *spec.Run) (lacks, ours bool) {
	if run == nil || len(run.Secrets()) == 0 {
		return false, false
	}
	if v := &s.secretVerdict; v.config != run.ConfigVersion {
		why, ours := f.Vault().Obstacle(&f.step.State.View, run)
		*v = secretVerdict{run.ConfigVersion, why != "", ours}
	}
	return s.secretVerdict.lacks, s.secretVerdict.ours
}

// secretVerdict is the last answer of lacksSecret.
type secretVerdict struct {
	config      spec.Version
	lacks, ours bool
}

func (f *Fleet) waitsForSecret(s *Service, run *spec.Run) bool {
	lacks, _ := f.lacksSecret(s, run)
	return lacks
}

// Stalled reports whether the service's action is held up by something that is no fault of its definition.
func (f *Fleet) Stalled(s *Service) bool {
	_, ours := f.lacksSecret(s, s.TargetRun)
	return ours || f.Holds(s)
}

// sealedFor returns the values that Ekiden holds for a run, by the names of their entries.
func (f *Fleet) sealedFor(run *spec.Run) (held map[string]launch.Sealed) {
	for _, use := range run.SecretUses() {
		if secret := f.step.State.Secret(use.ID); secret != nil {
			if held == nil {
				held = map[string]launch.Sealed{}
			}
			value := secret.ValueFor(run)
			held[use.Name] = launch.Sealed{ID: use.ID, Box: value.Sealed, Binary: value.Binary}
		}
	}
	return held
}

// SecretsChanged follows a change to the secrets in or below a group, or to the keys.
func (f *Fleet) SecretsChanged(groupID string) {
	for run := range f.step.State.Launchable(groupID) {
		if len(run.Secrets()) > 0 {
			s := f.services[run.ID]
			s.templates, s.secretVerdict = nil, secretVerdict{}
			f.Touch(s)
		}
	}
}
