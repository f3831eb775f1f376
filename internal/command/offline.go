package command

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// storeFlags name a store for a command that does not join the group. There is no
// default, so that no command acts on a store by accident.
type storeFlags struct {
	ZK      string         `name:"zk" xor:"source" placeholder:"URL" help:"The store at zk://[user:password@]hosts/path."`
	DataDir string         `name:"data_dir" xor:"source" placeholder:"DIR" help:"The store in this directory."`
	Timeout millis         `name:"zk_timeout" default:"10000" help:"Milliseconds that ZooKeeper may be out of reach."`
	TLS     clientTLSFlags `embed:"" prefix:"zk_"`
}

func (f *storeFlags) given() bool { return f.ZK != "" || f.DataDir != "" }

// String holds no credentials.
func (f *storeFlags) String() string { return f.DataDir + withoutCredentials(f.ZK) }

// with opens the store for the time that use takes. openFile opens a data directory.
func (f *storeFlags) with(ctx context.Context, openFile func(string) (*store.Store, error), use func(context.Context, *store.Store) error) error {
	switch {
	case !f.given():
		return badFlagf("name the store with --zk or --data_dir")
	case f.ZK != "":
		return f.withZooKeeper(ctx, use)
	}
	s, err := openFile(f.DataDir)
	if err != nil {
		return err
	}
	return errors.Join(use(ctx, s), s.Close())
}

func (f *storeFlags) withZooKeeper(ctx context.Context, use func(context.Context, *store.Store) error) error {
	secure, err := f.TLS.config("zk_", slog.Default())
	if err != nil {
		return err
	}
	conn, err := election.Connect(f.ZK, election.Options{TLS: secure, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return badFlagf("--zk: %v", err)
	}
	defer conn.Close()
	ctx, abandon := context.WithCancelCause(ctx)
	watching := make(chan struct{})
	go func() {
		defer close(watching)
		abandon(f.watch(ctx, conn))
	}()
	err = use(ctx, store.New(conn))
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	abandon(nil)
	<-watching
	return err
}

// watch returns once ZooKeeper has been away for the timeout. Calls would wait for ever.
func (f *storeFlags) watch(ctx context.Context, conn *election.Conn) error {
	for ctx.Err() == nil {
		_, changed := conn.State()
		waiting, cancel := context.WithTimeout(ctx, f.Timeout.Duration())
		_, err := conn.Await(waiting)
		cancel()
		if err != nil {
			return fmt.Errorf("ZooKeeper at %v is out of reach: %w", conn.URL(), err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// load reads the store, and refuses one that nothing was ever written to: that is usually the wrong path.
func (f *storeFlags) load(ctx context.Context) (records *state.State, info store.Info, err error) {
	err = f.with(ctx, store.InspectFile, func(ctx context.Context, s *store.Store) (err error) {
		if info, err = s.Info(ctx); err != nil {
			return err
		}
		if info.Head == 0 {
			return fmt.Errorf("%v holds no state", f)
		}
		records, err = backup.Load(ctx, s)
		return err
	})
	return records, info, err
}
