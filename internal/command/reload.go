package command

import (
	"crypto/sha256"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

// reloadInterval is how often files that are in use are looked at.
const reloadInterval = time.Second

// reloading is a value that follows its files. One that cannot be loaded, as while a certificate has been
// replaced and its key has not, leaves the last value in force.
type reloading[T any] struct {
	what  string
	files []string
	load  func() (T, error)
	log   *slog.Logger

	mu      sync.Mutex
	value   T
	digest  [sha256.Size]byte
	checked time.Time
}

// newReloading skips file names that are empty.
func newReloading[T any](what string, log *slog.Logger, load func() (T, error), files ...string) (*reloading[T], error) {
	r := &reloading[T]{what: what, files: slices.DeleteFunc(files, func(name string) bool { return name == "" }), load: load, log: log, checked: time.Now()}
	r.digest = r.fingerprint()
	var err error
	r.value, err = load()
	return r, err
}

// fingerprint goes by the contents, since tools that swap links and files need not change any time.
func (r *reloading[T]) fingerprint() [sha256.Size]byte {
	var all []byte
	for _, name := range r.files {
		data, _ := os.ReadFile(name) // load reports it
		all = append(append(all, data...), 0)
	}
	return sha256.Sum256(all)
}

// get leaves the reading of files to one caller at a time, and the others go on with the last value.
func (r *reloading[T]) get() T {
	r.mu.Lock()
	value, digest, due := r.value, r.digest, time.Since(r.checked) >= reloadInterval
	if due {
		r.checked = time.Now()
	}
	r.mu.Unlock()
	if !due {
		return value
	}
	now := r.fingerprint()
	if now == digest {
		return value
	}
	if next, err := r.load(); err != nil {
		r.log.Warn("keeping "+r.what+" as it was", "err", err)
	} else {
		value = next
		r.log.Info("reloaded " + r.what)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.value, r.digest = value, now
	return value
}
