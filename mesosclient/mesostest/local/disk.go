package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// A disk is what an agent keeps between starts.
type disk struct {
	dir   string
	state state
}

type state struct {
	// FirstPort is where its block of ports began, which it would like again.
	FirstPort int              `json:"firstPort,omitempty"`
	Reserved  []mesos.Resource `json:"reserved,omitempty"`
}

func openDisk(dir string) (*disk, error) {
	d := &disk{dir: dir}
	data, err := os.ReadFile(d.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		return d, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &d.state)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", d.statePath(), err)
	}
	return d, nil
}

func (d *disk) statePath() string { return filepath.Join(d.dir, "state.json") }

// volumePath is empty unless r is a persistent volume. The master has checked
// that its id is a plain file name.
func (d *disk) volumePath(r *mesos.Resource) string {
	persistence := r.Disk.GetPersistence()
	if persistence == nil {
		return ""
	}
	role := r.GetRole()
	if n := len(r.Reservations); n > 0 {
		role = r.Reservations[n-1].GetRole()
	}
	return filepath.Join(d.dir, "volumes", url.PathEscape(role), persistence.ID)
}

// checkpoint stores the reservations, and deletes the data of destroyed volumes.
func (d *disk) checkpoint(reserved []mesos.Resource) error {
	old := d.state
	if err := d.save(state{FirstPort: old.FirstPort, Reserved: reserved}); err != nil {
		return err
	}
	for i := range old.Reserved {
		path := d.volumePath(&old.Reserved[i])
		if path != "" && !slices.ContainsFunc(reserved, func(r mesos.Resource) bool { return d.volumePath(&r) == path }) {
			if err := os.RemoveAll(path); err != nil {
				return errors.Join(err, d.save(old))
			}
		}
	}
	return nil
}

func (d *disk) save(next state) error {
	data, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(d.statePath()+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), d.statePath()); err != nil {
		return err
	}
	d.state = next
	return nil
}
