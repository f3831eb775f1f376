package recording

import (
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Secrets are renamed as the sources that name them are, and lose even their sealed values.

func (s *stripper) secretID(id string) string { return spec.RedactedSecretID(id, s.alias) }

// box keeps the length, on which the size of a launch depends.
func (s *stripper) box(box string) string {
	alias := s.alias(box)
	return alias + strings.Repeat("-", max(0, len(box)-len(alias)))
}

func (s *stripper) secret(original *state.Secret) *state.Secret {
	secret := &state.Secret{ID: s.secretID(original.ID), Updated: original.Updated, Values: slices.Clone(original.Values)}
	for i := range secret.Values {
		secret.Values[i].Sealed = s.box(secret.Values[i].Sealed)
	}
	return secret
}

// secretsIn may change its argument.
func (s *stripper) secretsIn(message scheduler.Message) scheduler.Message {
	switch m := message.(type) {
	case scheduler.Deploy:
		if m.Secret != nil {
			m.Secret.ID, m.Secret.Value.Sealed = s.secretID(m.Secret.ID), s.box(m.Secret.Value.Sealed)
		}
	case scheduler.SetSecret:
		m.ID, m.Value.Sealed = s.secretID(m.ID), s.box(m.Value.Sealed)
		return m
	case scheduler.DeleteSecret:
		return scheduler.DeleteSecret{ID: s.secretID(m.ID)}
	case scheduler.Reseal:
		for i, box := range m.Boxes {
			m.Boxes[i] = scheduler.Rebox{ID: s.secretID(box.ID), Old: s.box(box.Old), New: s.box(box.New)}
		}
	case scheduler.Keyring:
		for i, id := range m.Damaged {
			m.Damaged[i] = s.secretID(id)
		}
	}
	return message
}
