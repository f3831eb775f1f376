package backup

import (
	"context"
	"errors"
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

// Restore makes the backup a store's whole state, on the terms of store.Replace,
// except that a blank store counts as empty.
//
// Tasks have come and gone since any backup was made, so the next leader begins
// with a takeover: it adopts those that it can, and kills none for being unknown.
func (b Backup) Restore(ctx context.Context, into *store.Store, overwrite bool) error {
	records := b.Records()
	if records.Framework().ID != "" {
		records.Apply(state.Change{Record: records.Doubt()})
	}
	err := into.Replace(ctx, records.WriteSnapshot, overwrite)
	if !errors.Is(err, store.ErrNotEmpty) || !blank(ctx, into) {
		return err
	}
	return into.Replace(ctx, func(w io.Writer) error {
		// Only now is it certain that no member writes after this read.
		if !blank(ctx, into) {
			return err
		}
		return records.WriteSnapshot(w)
	}, true)
}

// blank reports whether a store is known to hold nothing but its members' own bookkeeping,
// as it does when they have started on a lost state and refused to register.
func blank(ctx context.Context, s *store.Store) bool {
	records, err := Load(ctx, s)
	return err == nil && Summarize(&records.View) == Summary{}
}
