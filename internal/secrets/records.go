package secrets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Survey tries every secret, and returns the input that tells the core what can be opened.
func (k *Keyring) Survey(view *state.View) scheduler.Keyring {
	found := scheduler.Keyring{Keys: k.Keys()}
	for secret := range view.Secrets(spec.Root) {
		if slices.ContainsFunc(secret.Values, func(v state.SecretValue) bool {
			_, err := k.Open(secret.ID, v.Sealed)
			return err != nil && slices.Contains(found.Keys, v.Key)
		}) {
			found.Damaged = append(found.Damaged, secret.ID)
		}
	}
	return found
}

// KeysOf counts, for each key, the secrets that need it.
func KeysOf(view *state.View) map[string]int {
	counts := map[string]int{}
	for secret := range view.Secrets(spec.Root) {
		for i, value := range secret.Values {
			if slices.IndexFunc(secret.Values, func(v state.SecretValue) bool { return v.Key == value.Key }) == i {
				counts[value.Key]++
			}
		}
	}
	return counts
}

// Check wraps ErrNoKey if some of a view's secrets need a key that is not in the file.
func (k *Keyring) Check(view *state.View) error {
	counts, keys := KeysOf(view), k.Keys()
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if !slices.Contains(keys, key) {
			return fmt.Errorf("the key %s, which seals %d of the %d secrets, %w", key, counts[key], view.NumSecrets(), ErrNoKey)
		}
	}
	return nil
}

// resealBytes bounds one command, and so its entry in the journal.
const resealBytes = 256 << 10

// Reseal returns the next command that moves secrets to a key, and the ids of those that
// cannot be opened. The work is done when a command has no boxes.
func (k *Keyring) Reseal(view *state.View, key string) (next scheduler.Reseal, unopened []string, _ error) {
	next.Key = key
	size := 0
	for secret := range view.Secrets(spec.Root) {
		for _, old := range secret.Values {
			if old.Key == key || size >= resealBytes {
				continue
			}
			value, err := k.Open(secret.ID, old.Sealed)
			if err != nil {
				unopened = append(unopened, secret.ID)
				continue
			}
			sealed, err := k.Seal(key, secret.ID, value)
			if err != nil {
				return next, nil, err
			}
			next.Boxes, size = append(next.Boxes, scheduler.Rebox{ID: secret.ID, Old: old.Sealed, New: sealed.Sealed}), size+len(sealed.Sealed)
		}
	}
	return next, slices.Compact(unopened), nil
}

// shortestHidden keeps values such as 1 and true from being replaced all over a text.
const shortestHidden = 6

// Hide replaces the values of a run's secrets in a text that came from Mesos.
func (k *Keyring) Hide(view *state.View, run *spec.Run, text string) string {
	for _, use := range run.SecretUses() {
		secret := view.Secret(use.ID)
		if secret == nil {
			continue
		}
		for _, sealed := range secret.Values {
			value, _ := k.Open(secret.ID, sealed.Sealed) // what cannot be opened has not been sent by this member
			if plain := strings.TrimSpace(string(value)); len(plain) >= shortestHidden {
				text = strings.ReplaceAll(text, plain, "[secret "+secret.ID+"]")
			}
		}
	}
	return text
}
