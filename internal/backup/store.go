package backup

import (
	"context"
	"io"

	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// Load reads a store up to its last entry. It changes nothing, and members may be running.
func Load(ctx context.Context, from *store.Store) (*state.State, error) {
	l := loader{state.New()}
	if _, err := from.Read(ctx, 0, &l); err != nil {
		return nil, err
	}
	return l.records, nil
}

type loader struct{ records *state.State }

func (l *loader) Restore(_ uint64, snapshot io.Reader) (err error) {
	l.records, err = state.ReadSnapshot(snapshot)
	return err
}

func (l *loader) Apply(_ uint64, entry []byte) error { return l.records.ApplyEntry(entry) }

// Records returns a copy that may be changed.
func (b Backup) Records() *state.State {
	records := state.New()
	for record := range b.View.Records() {
		records.Apply(state.Change{Record: record})
	}
	return records
}

// Restore makes the backup a store's whole state, on the terms of store.Replace.
//
// Tasks have come and gone since any backup was made, so the next leader begins
// with a takeover: it adopts those that it can, and kills none for being unknown.
func (b Backup) Restore(ctx context.Context, into *store.Store, overwrite bool) error {
	records := b.Records()
	if framework := records.Framework(); framework.ID != "" {
		framework.Takeover = true
		records.Apply(state.Change{Record: &framework})
	}
	return into.Replace(ctx, records.WriteSnapshot, overwrite)
}
