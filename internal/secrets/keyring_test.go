package secrets_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func keyLine(n byte) string {
	return base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{n}, 32)) + "\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) (*secrets.Keyring, string) {
	path := filepath.Join(t.TempDir(), "keys")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	k, err := secrets.Load(path)
	must(t, err)
	return k, path
}

func TestABoxOpensOnlyWithItsKeyAndItsID(t *testing.T) {
	k, _ := load(t, "# the first\n"+keyLine(1))
	other, _ := load(t, keyLine(2))
	value, err := k.Seal(k.Newest(), "/shop/db", []byte("hunter2"))
	must(t, err)
	again, _ := k.Seal(k.Newest(), "/shop/db", []byte("hunter2"))
	if got, err := k.Open("/shop/db", value.Sealed); err != nil || string(got) != "hunter2" || again.Sealed == value.Sealed || value.Binary {
		t.Errorf("opened %q, %v from %+v", got, err, value)
	}
	if _, err := k.Open("/bank/db", value.Sealed); !errors.Is(err, secrets.ErrDamaged) {
		t.Errorf("under another id: %v", err)
	}
	for _, without := range []*secrets.Keyring{other, nil} {
		if _, err := without.Open("/shop/db", value.Sealed); !errors.Is(err, secrets.ErrNoKey) {
			t.Errorf("without the key: %v", err)
		}
	}
	for n := range len(value.Sealed) {
		if got, err := k.Open("/shop/db", value.Sealed[:n]); err == nil {
			t.Errorf("the first %d bytes open as %q", n, got)
		}
	}

	records := state.New()
	for _, id := range []string{"/shop/db", "/bank/db"} {
		records.Apply(state.Change{Record: &state.Secret{ID: id, Values: []state.SecretValue{value}}})
	}
	if damaged := k.Survey(&records.View).Damaged; !slices.Equal(damaged, []string{"/bank/db"}) {
		t.Errorf("damaged: %v", damaged)
	}
	if err := other.Check(&records.View); !errors.Is(err, secrets.ErrNoKey) || !strings.Contains(err.Error(), k.Newest()) || k.Check(&records.View) != nil {
		t.Errorf("checking the wrong key: %v", err)
	}
}

func TestABadFileChangesNothingAndIsNotQuoted(t *testing.T) {
	k, path := load(t, keyLine(1)+keyLine(2))
	keys := k.Keys()
	for _, text := range []string{"", "# none\n", keyLine(1) + "hunter2\n", keyLine(3)[:40]} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if err := k.Reload(); err == nil || strings.Contains(err.Error(), "hunter2") || !slices.Equal(k.Keys(), keys) {
			t.Errorf("%q gives %v and the keys %v", text, err, k.Keys())
		}
	}
}

func TestCreateKeepsAKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	var keys []string
	for range 2 {
		must(t, secrets.Create(path))
		k, err := secrets.Load(path)
		must(t, err)
		keys = append(keys, k.Keys()...)
	}
	if info, _ := os.Stat(path); len(keys) != 2 || keys[0] != keys[1] || info.Mode().Perm() != 0o600 {
		t.Errorf("keys %v in a file of mode %v", keys, info.Mode())
	}
}
