package command

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// devKeyFile, in the data directory, is the key that dev makes for itself.
const devKeyFile = "secrets.key"

func loadKeys(path string) (*secrets.Keyring, error) {
	if path == "" {
		return nil, nil
	}
	keyring, err := secrets.Load(path)
	if err != nil {
		return nil, badFlagf("--secrets_key_file: %v", err)
	}
	return keyring, nil
}

// useKeys lets the member hold secrets. Only the feature says that the agents can look up others.
func (m *member) useKeys(path string) (err error) {
	m.API.Keyring, err = loadKeys(path)
	m.Scheduler.NoSecretResolver = m.API.Keyring != nil && !slices.Contains(m.API.Spec.Features, marathon.FeatureSecrets)
	return err
}

// checkKeys refuses a backup whose secrets the named file does not open. Without a file it says which keys are needed.
func checkKeys(out io.Writer, path string, view *state.View) error {
	keyring, err := loadKeys(path)
	switch {
	case err != nil || view.NumSecrets() == 0:
		return err
	case keyring == nil:
		fmt.Fprintf(out, "The backup has secrets, for which every member's --secrets_key_file needs the key %s\n",
			strings.Join(slices.Sorted(maps.Keys(secrets.KeysOf(view))), " and the key "))
		return nil
	}
	if damaged := keyring.Survey(view).Damaged; len(damaged) > 0 {
		err = fmt.Errorf("the secret %s %w", damaged[0], secrets.ErrDamaged)
	}
	if err := cmp.Or(keyring.Check(view), err); err != nil {
		return fmt.Errorf("nothing was restored: %w; to restore the rest and set the secrets again, leave the flag out", err)
	}
	return nil
}
