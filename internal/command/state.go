package command

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

type stateCommand struct {
	Store  storeFlags `embed:""`
	Backup string     `name:"backup" xor:"source" placeholder:"FILE" help:"A backup in place of a store, or - for standard input."`

	Show   showStateCommand `cmd:"" default:"withargs" help:"Verify every record, and print a summary. This is the default."`
	Dump   dumpStateCommand `cmd:"" help:"Print every record as a line of JSON, environment values included."`
	Forget forgetCommand    `cmd:"" name:"forget-framework" help:"Start over after Mesos has removed the framework, keeping definitions and volumes."`
}

// inspection is what `state show --json` prints.
type inspection struct {
	Store  *store.Info    `json:"store,omitempty"`
	Backup *backup.Header `json:"backup,omitempty"`
	backup.Summary
	// Fault is why a scheduler would refuse the records.
	Fault string `json:"fault,omitempty"`
}

func (s *stateCommand) load(ctx context.Context, c *console) (*state.State, inspection, error) {
	switch {
	case s.Backup != "":
		b, err := readBackup(c, s.Backup)
		if err != nil {
			return nil, inspection{}, err
		}
		return b.Records(), inspection{Backup: &b.Header}, nil
	case !s.Store.given():
		return nil, inspection{}, badFlagf("name the state with --zk, --data_dir or --backup")
	}
	records, info, err := s.Store.load(ctx)
	return records, inspection{Store: &info}, err
}

type showStateCommand struct {
	JSON bool `name:"json" help:"Print JSON."`
}

func (s *showStateCommand) Run(ctx context.Context, c *console, source *stateCommand) error {
	records, found, err := source.load(ctx, c)
	if err != nil {
		return err
	}
	found.Summary = backup.Summarize(&records.View)
	fault := backup.Check(records)
	if fault != nil {
		found.Fault, fault = fault.Error(), fmt.Errorf("a scheduler would refuse this state: %w", fault)
	}
	if s.JSON {
		return errors.Join(json.NewEncoder(c.stdout).Encode(found), fault)
	}
	if info := found.Store; info != nil {
		printField(c.stdout, "Store", fmt.Sprintf("format %d, last entry %d, snapshot at %d, last written by %s", info.Format, info.Head, info.Snapshot, info.LastWriter))
	} else {
		printField(c.stdout, "Backup", fmt.Sprintf("made at %v of %s", found.Backup.Created, found.Backup.Source))
	}
	printSummary(c.stdout, found.Summary)
	if found.Takeover {
		printField(c.stdout, "Takeover", "not over; no unknown task is killed unasked")
	}
	return fault
}

type dumpStateCommand struct{}

func (dumpStateCommand) Run(ctx context.Context, c *console, source *stateCommand) error {
	records, _, err := source.load(ctx, c)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(c.stdout)
	for record := range records.Records() {
		var text []byte
		if definition, ok := record.(*state.Definition); ok {
			text = (*spec.Run)(definition).JSON()
		} else if text, err = json.Marshal(record); err != nil {
			return err
		}
		fmt.Fprintf(out, "{\"kind\":%q,\"record\":%s}\n", state.Change{Record: record}.Kind(), text)
	}
	return out.Flush()
}

type forgetCommand struct {
	Yes bool `help:"Make the change. Without this the command only says what it would do."`
}

func (f *forgetCommand) Run(ctx context.Context, c *console, source *stateCommand) error {
	if source.Backup != "" {
		return badFlagf("a backup is never changed; restore it, and repair the store")
	}
	records, _, err := source.Store.load(ctx)
	if err != nil {
		return err
	}
	before := backup.Summarize(&records.View)
	if err := backup.Forget(records); err != nil {
		return err
	}
	printSummary(c.stdout, before)
	if !f.Yes {
		return fmt.Errorf("nothing is changed; if Mesos has removed the framework and its %d tasks are gone, pass --yes, "+
			"and the next leader launches every app and pod again under a new id", before.Tasks)
	}
	if err := source.Store.with(ctx, store.OpenFile, backup.ForgetFramework); err != nil {
		return err
	}
	printField(c.stdout, "Forgotten", "the next leader registers a new framework and launches every app and pod")
	return nil
}
