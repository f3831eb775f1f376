// Package secrets seals and opens the values of secrets, with keys from a file.
//
// A box is AES-256-GCM with a random nonce, and is bound to its secret's id, so it opens
// under no other. It hides the value and not its length.
package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	keyBytes = 32
	idBytes  = 6
)

// The errors of Seal and Open wrap one of these.
var (
	ErrNoKey   = errors.New("is not in --secrets_key_file")
	ErrDamaged = errors.New("is damaged")
)

// Keyring is the keys of one file. It is safe for concurrent use, and a nil one has no keys.
type Keyring struct {
	path string

	mu sync.RWMutex
	// listed names the keys that the file has, in its order.
	listed []string
	// known also has those that it once had, since a launch may be on its way with one of them.
	known map[string]cipher.AEAD
}

// Load reads a file with a key on each line: 32 random bytes in base64.
func Load(path string) (*Keyring, error) {
	k := &Keyring{path: path, known: map[string]cipher.AEAD{}}
	if err := k.Reload(); err != nil {
		return nil, err
	}
	return k, nil
}

// Create makes a file with a new key, unless the file exists.
func Create(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // it never fails
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, base64.StdEncoding.EncodeToString(key))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Reload reads the file again. After an error, which never quotes the file, the keys are as they were.
func (k *Keyring) Reload() error {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	text, err := os.ReadFile(k.path)
	if err != nil {
		return err
	}
	var listed []string
	for n, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		id, aead, err := parseKey(line)
		if err != nil {
			return fmt.Errorf("line %d of %s %w", n+1, k.path, err)
		}
		k.known[id], listed = aead, append(listed, id)
	}
	if len(listed) == 0 {
		return fmt.Errorf("%s has no key; `openssl rand -base64 32` makes one", k.path)
	}
	k.listed = listed
	return nil
}

func parseKey(line string) (id string, _ cipher.AEAD, _ error) {
	key, err := base64.StdEncoding.DecodeString(line)
	if err != nil || len(key) != keyBytes {
		return "", nil, errors.New("is not 32 bytes in base64, as `openssl rand -base64 32` makes")
	}
	derived, err := hkdf.Key(sha256.New, key, nil, "ekiden secrets", idBytes+keyBytes)
	if err != nil {
		return "", nil, err
	}
	block, err := aes.NewCipher(derived[idBytes:])
	if err != nil {
		return "", nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return hex.EncodeToString(derived[:idBytes]), aead, err
}

// Keys names the keys in the file. The last is the newest.
func (k *Keyring) Keys() []string {
	if k == nil {
		return nil
	}
	k.mu.RLock()
	defer k.mu.RUnlock()
	return slices.Clone(k.listed)
}

// Newest is empty if there are no keys.
func (k *Keyring) Newest() string {
	if keys := k.Keys(); len(keys) > 0 {
		return keys[len(keys)-1]
	}
	return ""
}

func (k *Keyring) cipher(key string) (aead cipher.AEAD, _ error) {
	if k != nil {
		k.mu.RLock()
		defer k.mu.RUnlock()
		aead = k.known[key]
	}
	if aead == nil {
		return nil, fmt.Errorf("the key %s %w", key, ErrNoKey)
	}
	return aead, nil
}

// Seal returns the stored form of a secret's value.
func (k *Keyring) Seal(key, id string, value []byte) (state.SecretValue, error) {
	aead, err := k.cipher(key)
	if err != nil {
		return state.SecretValue{}, err
	}
	box := key + "." + base64.RawStdEncoding.EncodeToString(aead.Seal(nil, nil, value, []byte(id)))
	return state.SecretValue{Key: key, Sealed: box, Binary: !spec.IsText(value), Size: len(value)}, nil
}

// Open returns the value in a box that was sealed for this id.
func (k *Keyring) Open(id, box string) ([]byte, error) {
	key, text, _ := strings.Cut(box, ".")
	aead, err := k.cipher(key)
	if err != nil {
		return nil, fmt.Errorf("the secret %s cannot be opened: %w", id, err)
	}
	sealed, err := base64.RawStdEncoding.DecodeString(text)
	if err == nil {
		sealed, err = aead.Open(nil, nil, sealed, []byte(id))
	}
	if err != nil {
		return nil, fmt.Errorf("the secret %s %w", id, ErrDamaged)
	}
	return sealed, nil
}
