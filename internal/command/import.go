package command

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ekiden-mesos/ekiden/internal/backup"
	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
)

type importCommand struct {
	File             string      `arg:"" optional:"" default:"marathon.backup" help:"Where to write the backup, or - for standard output. Default: marathon.backup."`
	Origin           originFlags `embed:""`
	Versions         count       `name:"versions" default:"50" help:"Versions to carry over of each app and pod, besides those in use."`
	AllowTaskChanges bool        `name:"allow_task_changes" help:"Go on if tasks begin or end meanwhile. The takeover adopts them."`
	JSON             bool        `name:"json" help:"Print the report as JSON."`
}

// incompleteImport ends an import that wrote its backup.
type incompleteImport int

func (n incompleteImport) Error() string {
	return fmt.Sprintf("the backup is written, but lacks what is listed as left out (%d); Ekiden would leave those tasks running and unmanaged", int(n))
}

func (incompleteImport) ExitCode() int { return exitIncomplete }

func (i *importCommand) Run(ctx context.Context, c *console) error {
	base, client, err := i.Origin.dial()
	if err != nil {
		return err
	}
	if err := checkOutput(i.File); err != nil {
		return err
	}
	header := headerFor("Marathon at " + base.String())
	view, report, err := migrate.Import(ctx, migrate.Options{
		URL: base, Client: client, Versions: int(i.Versions), AllowTaskChanges: i.AllowTaskChanges, Now: header.Created,
	})
	if err != nil {
		return fmt.Errorf("importing from %v: %w", base, err)
	}
	out, err := writeBackup(c, backup.Backup{Header: header, View: view}, i.File)
	if err != nil {
		return err
	}
	if summary := backup.Summarize(view); i.JSON {
		err = json.NewEncoder(out).Encode(struct {
			backup.Summary
			migrate.Report
		}{summary, report})
	} else {
		printImport(out, i.File, summary, report)
	}
	if err == nil && len(report.LeftOut) > 0 {
		return incompleteImport(len(report.LeftOut))
	}
	return err
}

func printImport(w io.Writer, file string, summary backup.Summary, report migrate.Report) {
	printField(w, "Marathon", report.MarathonVersion)
	printSummary(w, summary)
	printField(w, "Written to", file)
	if len(report.Flags) > 0 {
		printField(w, "Serve with", strings.Join(report.Flags, " "))
	}
	for _, finding := range report.Notes {
		printField(w, "Note", finding.Subject+": "+finding.Text)
	}
	for _, finding := range report.LeftOut {
		printField(w, "LEFT OUT", finding.Subject+": "+finding.Text)
	}
}

// printField quotes a value that could steer the terminal.
func printField(w io.Writer, name, value string) {
	if strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsPrint(r) }) {
		value = strconv.Quote(value)
	}
	fmt.Fprintf(w, "%-11s %s\n", name, value)
}

func printSummary(w io.Writer, s backup.Summary) {
	if s.FrameworkID == "" {
		printField(w, "Framework", "none; the next leader registers one")
	} else {
		printField(w, "Framework", fmt.Sprintf("%s (name %s, role %s, user %s)", s.FrameworkID, s.FrameworkName, s.Role, s.User))
	}
	printField(w, "Holds", s.String())
}
