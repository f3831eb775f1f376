package v1

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// getSecretKeys reads the file anew, so that a rotation can follow an edit at once.
func (h *handlers) getSecretKeys(r *rest.Request) (*rest.Response, error) {
	if err := h.config.Keyring.Reload(); err != nil {
		return nil, rest.Refuse(http.StatusConflict, "--secrets_key_file: %v", err)
	}
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	return rest.OK(wire.SecretKeys{Keys: marathon.List(h.config.Keyring.Keys()), InUse: view.SecretKey()})
}

// rotateKey can be repeated, and goes on where it was interrupted.
func (h *handlers) rotateKey(r *rest.Request) (*rest.Response, error) {
	keyring := h.config.Keyring
	if keyring == nil {
		return nil, errNoKeyFile
	}
	if err := keyring.Reload(); err != nil {
		return nil, rest.Refuse(http.StatusConflict, "--secrets_key_file: %v", err)
	}
	key := keyring.Newest()
	if err := h.checkRotation(r, key); err != nil {
		return nil, err
	}
	// The core must know of the key before any launch depends on it.
	if err := h.config.AnnounceKeys(r.Ctx); err != nil {
		return nil, err
	}
	for {
		view, err := r.View()
		if err != nil {
			return nil, err
		}
		next, unopened, err := keyring.Reseal(view, key)
		if err == nil && len(next.Boxes) == 0 && (view.SecretKey() == key || view.NumSecrets() == 0) {
			return rest.OK(wire.Rotation{Key: key, Secrets: view.NumSecrets() - len(unopened), Unopened: marathon.List(unopened)})
		} else if err == nil {
			r.Note("", fmt.Sprintf("seal %d secrets with the key %s", len(next.Boxes), key))
			_, err = r.Submit(next)
		}
		if err != nil {
			return nil, err
		}
	}
}

// checkRotation makes sure that no secret is left behind, and that whichever member leads next can open them.
func (h *handlers) checkRotation(r *rest.Request, key string) error {
	view, err := r.View()
	if err != nil || r.On("force") {
		return err
	}
	if _, unopened, _ := h.config.Keyring.Reseal(view, key); len(unopened) > 0 {
		return rest.Refuse(http.StatusConflict, "The leader has no key that opens %s. Put its key back, or if that is lost, rotate with force and set the secret again.", unopened[0])
	}
	for _, member := range r.Backend.Roster().Members {
		if member == h.config.Member {
			continue
		}
		var has wire.SecretKeys
		if err := h.config.AskMember(r, member, wire.SecretKeysPath, &has); err != nil {
			return rest.Refuse(http.StatusConflict, "The member %s did not name its keys, so nothing was changed: %v", member, err)
		}
		if !slices.Contains(has.Keys, key) {
			return rest.Refuse(http.StatusConflict, "The member %s lacks the key %s, so nothing was changed. Add it to its --secrets_key_file.", member, key)
		}
	}
	return nil
}
