package state

import (
	"iter"
	"slices"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Secret is a value that apps and pods can be given. The core has it only in sealed form.
type Secret struct {
	ID      string
	Updated Time
	// Values is never empty, and ends with the present one. An earlier one is kept for
	// the configurations from before a release of the next, so that a failed release can go back.
	Values []SecretValue
}

// SecretValue is for the configurations from the version From up to that of the next value.
type SecretValue struct {
	From spec.Version `json:",omitzero"`
	// Key names the key that opens Sealed, which is in base64.
	Key, Sealed string
	// Binary means that the value is not text, and so cannot be a variable.
	Binary bool `json:",omitempty"`
	// Size is the length of the value.
	Size int
}

// SecretKey names the key that new values are sealed with. There is at most one.
type SecretKey struct {
	Key string
}

// Present returns the value that a new configuration gets.
func (s *Secret) Present() SecretValue { return s.Values[len(s.Values)-1] }

// ValueFor returns the value that the instances of a configuration are launched with. A job without a
// schedule has no part in the release of a value, which would run it again, and always gets the present one.
func (s *Secret) ValueFor(run *spec.Run) SecretValue {
	if run.Released() && !spec.IsOneOff(run.ID) {
		return s.Present()
	}
	for _, value := range slices.Backward(s.Values[1:]) {
		if value.From <= run.ConfigVersion {
			return value
		}
	}
	return s.Values[0]
}

// Secret returns the secret with this id.
func (v *View) Secret(id string) *Secret { return lookup(v.secrets, id) }

// Secrets returns the secrets below a group, at any depth.
func (v *View) Secrets(groupID string) iter.Seq[*Secret] {
	return withPrefix(v.secrets, below(groupID))
}

// NumSecrets counts all of them.
func (v *View) NumSecrets() int { return v.secrets.Len() }

// SecretKey is empty while there are no secrets.
func (v *View) SecretKey() string { return v.secretKey.Key }

// SecretUsers returns the versions that name a secret and may yet be launched, in the order of their ids.
func (v *View) SecretUsers(id string) iter.Seq[*spec.Run] {
	return func(yield func(*spec.Run) bool) {
		for run := range v.Launchable(spec.Parent(id)) {
			if slices.ContainsFunc(run.SecretUses(), func(use spec.SecretUse) bool { return use.ID == id }) && !yield(run) {
				return
			}
		}
	}
}

// Launchable returns, for each app and pod below a group, its definition, its target and what a rollback would return to.
func (v *View) Launchable(groupID string) iter.Seq[*spec.Run] {
	return func(yield func(*spec.Run) bool) {
		for s := range v.Services(groupID) {
			versions := [...]spec.Version{s.Spec, s.Target, v.stableOf(s)}
			for i, version := range versions {
				if slices.Index(versions[:], version) < i {
					continue
				}
				if run := v.RunAt(s.ID, version); run != nil && !yield(run) {
					return
				}
			}
		}
	}
}

// stableOf returns the version that a rollback of the service's deployment would return to, or 0.
func (v *View) stableOf(s *Service) spec.Version {
	if d := v.Deployment(s.Deployment); d != nil && d.Change(s.ID) != nil {
		return d.Change(s.ID).Stable
	}
	return 0
}

func (r *Secret) apply(s *State, remove bool) { store(s.secrets, r.ID, r, remove) }

func (k *SecretKey) apply(s *State, remove bool) {
	if s.secretKey = *k; remove {
		s.secretKey = SecretKey{}
	}
}
