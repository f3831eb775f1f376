package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/cli"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// standardStream stands for standard input or output where a file is named.
const standardStream = "-"

type backupCommand struct {
	File   string     `arg:"" help:"Where to write the backup, or - for standard output."`
	Server cli.Server `embed:""`
	Store  storeFlags `embed:"" group:"Reading the store itself, in place of --url"`
}

func (b *backupCommand) Run(ctx context.Context, c *console) error {
	if err := checkOutput(b.File); err != nil {
		return err
	}
	read := b.download
	if b.Store.given() {
		read = b.copyStore
	}
	copied, err := read(ctx)
	if err != nil {
		return err
	}
	report, err := writeBackup(c, copied, b.File)
	if err == nil {
		fmt.Fprintf(report, "Saved %v\n", backup.Summarize(copied.View))
	}
	return err
}

func (b *backupCommand) copyStore(ctx context.Context) (backup.Backup, error) {
	records, _, err := b.Store.load(ctx)
	if err != nil {
		return backup.Backup{}, err
	}
	return backup.Backup{Header: headerFor(b.Store.String()), View: records.Freeze()}, nil
}

func (b *backupCommand) download(ctx context.Context) (backup.Backup, error) {
	body, err := b.Server.Download(ctx, backup.Path)
	if err != nil {
		return backup.Backup{}, err
	}
	defer body.Close()
	copied, err := backup.Read(body)
	if err != nil {
		err = fmt.Errorf("the member's answer: %w", err)
	}
	return copied, err
}

func headerFor(source string) backup.Header {
	return backup.Header{Created: state.TimeOf(time.Now()), Source: source}
}

func checkOutput(file string) error {
	if file == standardStream {
		return nil
	}
	return backup.CheckTarget(file)
}

// writeBackup returns where the command's own words belong.
func writeBackup(c *console, b backup.Backup, file string) (io.Writer, error) {
	if file == standardStream {
		return c.stderr, b.Write(c.stdout)
	}
	kept, err := b.SpareOther(file)
	if err != nil {
		return nil, err
	}
	if kept != "" {
		fmt.Fprintf(c.stderr, "%s was the backup of another framework, so it is kept as %s\n", file, kept)
	}
	return c.stdout, b.Save(file)
}

func readBackup(c *console, file string) (backup.Backup, error) {
	if file == standardStream {
		return backup.Read(c.stdin)
	}
	return backup.Open(file)
}

type restoreCommand struct {
	File  string     `arg:"" help:"The backup, or - for standard input."`
	Force bool       `aliases:"overwrite" help:"Replace the state that the store holds."`
	Keys  string     `name:"secrets_key_file" env:"MARATHON_SECRETS_KEY_FILE" placeholder:"FILE" help:"Check first that these keys open the secrets in the backup."`
	Store storeFlags `embed:""`
}

func (r *restoreCommand) Run(ctx context.Context, c *console) error {
	b, err := readBackup(c, r.File)
	if err == nil {
		err = checkKeys(c.stdout, r.Keys, b.View)
	}
	if err != nil {
		return err
	}
	err = r.Store.with(ctx, store.OpenFile, func(ctx context.Context, s *store.Store) error { return b.Restore(ctx, s, r.Force) })
	if errors.Is(err, store.ErrNotEmpty) {
		return fmt.Errorf("%w; take a backup of it, and pass --force to replace it", err)
	}
	if err == nil {
		fmt.Fprintf(c.stdout, "Restored the state of %v: %v\n", b.Created, backup.Summarize(b.View))
	}
	return err
}
