package node

import (
	"context"
	"io"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// mirror keeps the records as the store has them, until they are given to a core.
// It is a store.Reader, for one goroutine at a time.
type mirror struct {
	store *store.Store
	shown *latest[shown]
	state *state.State
	// standby owns state from when it is first needed, and is nil until then.
	standby *scheduler.Standby
	seq     uint64
	growth  growth
	live    bool // every entry is shown as it arrives
}

// load returns a mirror that has caught up. A store that cannot be read is
// therefore refused before this member stands for election.
func (n *Node) load(ctx context.Context) (*mirror, error) {
	began := time.Now()
	late := time.AfterFunc(n.config.StoreTimeout, func() {
		n.log.Warn("still waiting for the state; check --zk and that ZooKeeper is running")
	})
	defer late.Stop()
	m := &mirror{store: n.config.Store, shown: n.shown, state: state.New()}
	if err := m.catchUp(ctx); err != nil {
		return nil, err
	}
	n.log.Info("loaded the state", "entry", m.seq, "instances", m.state.NumInstances(), "took", time.Since(began))
	return m, nil
}

// catchUp reads to the end of the journal, and shows only the result.
func (m *mirror) catchUp(ctx context.Context) error {
	m.live = false
	if _, err := m.store.Read(ctx, m.seq, m); err != nil {
		return err
	}
	m.live = true
	m.reached(m.seq)
	return nil
}

func (m *mirror) follow(ctx context.Context) error { return m.store.Follow(ctx, m.seq, m) }

// indexed is put off until the records are shown, so that the first reads do not wait for it.
func (m *mirror) indexed() *scheduler.Standby {
	if m.standby == nil {
		m.standby = scheduler.NewStandby(m.state)
	}
	return m.standby
}

func (m *mirror) Restore(seq uint64, snapshot io.Reader) error {
	var size byteCount
	restored, err := state.ReadSnapshot(io.TeeReader(snapshot, &size))
	if err != nil {
		return err
	}
	m.state, m.standby, m.growth = restored, nil, growth{base: int(size)}
	m.reached(seq)
	return nil
}

func (m *mirror) Apply(seq uint64, entry []byte) error {
	changes, err := state.DecodeEntry(entry)
	if err != nil {
		return err
	}
	if m.standby != nil {
		m.standby.Apply(changes...)
	} else {
		m.state.Apply(changes...)
	}
	m.growth.add(len(entry))
	m.reached(seq)
	return nil
}

func (m *mirror) reached(seq uint64) {
	m.seq = seq
	if m.live {
		view := m.state.Freeze()
		m.shown.update(func(s *shown) { s.seq, s.view = seq, view })
		m.indexed()
	}
}
