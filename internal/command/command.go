// Package command is the program's command line: its flags, signals and exit codes.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/ekiden-mesos/ekiden/internal/cli"
	"github.com/ekiden-mesos/ekiden/internal/operator"
)

// commands is the command line. A command's Run method may ask for a
// context.Context, which ends with SIGINT or SIGTERM, a *console and a *cli.Terminal.
type commands struct {
	Serve serveCommand `cmd:"" help:"Run the scheduler, alone or as one of several members."`
	Dev   devCommand   `cmd:"" help:"Run the scheduler with a built-in Mesos cluster whose tasks are local processes."`

	Replay replayCommand `cmd:"" help:"Run the scheduler's core over a recording or a master's event stream, and show its decisions."`

	Import  importCommand  `cmd:"" help:"Read a running Marathon into a backup, for a takeover."`
	Backup  backupCommand  `cmd:"" help:"Save the state to a file."`
	Restore restoreCommand `cmd:"" help:"Load a backup into a store that has no running member."`
	State   stateCommand   `cmd:"" help:"Inspect or repair a store or a backup without a scheduler."`

	Ping    pingCommand    `cmd:"" help:"Exit with 0 if a member answers, and with 1 if not."`
	Version versionCommand `cmd:"" help:"Print the version."`

	Client cli.Commands `embed:""`
}

// console is the process as a command sees it.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string
	// operators are those that the program adds.
	operators []operator.Operator
	// notes are for the log, about settings that have no effect.
	notes []string
}

// Main runs the process's command line and returns the exit code.
func Main(operators []operator.Operator) int {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process without ceremony.
	context.AfterFunc(ctx, restore)
	return run(ctx, os.Args[1:], &console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: os.Environ(), operators: operators})
}

// run returns the exit code, having said in one line what went wrong.
func run(ctx context.Context, args []string, c *console) int {
	parsed, err := parse(new(commands), args, c)
	if err == nil {
		parsed.BindTo(ctx, (*context.Context)(nil))
		err = parsed.Run(c, cli.NewTerminal(c.stdin, c.stdout, c.stderr))
	}
	if err != nil {
		fmt.Fprintln(c.stderr, "ekiden:", err)
	}
	return exitCode(err)
}

func parse(into *commands, args []string, c *console) (*kong.Context, error) {
	parser, err := kong.New(into, kong.Name("ekiden"), kong.Writers(c.stdout, c.stderr),
		kong.Description("Keeps long-running services alive on a Mesos cluster, and speaks Marathon's API."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	schedules := args[0] == "serve" || args[0] == "dev"
	if schedules {
		if args, c.notes, err = translate(parser.Model, args, c.environ); err != nil {
			return nil, badFlag{err}
		}
	}
	parsed, err := parser.Parse(args)
	if err == nil {
		return parsed, nil
	}
	return nil, badFlag{withoutValue(err, schedules)}
}

// withoutValue keeps kong from quoting a word that may well be a password.
func withoutValue(err error, schedules bool) error {
	text := err.Error()
	if start, rest, quotes := strings.Cut(text, " but got "); quotes {
		if strings.Contains(rest, "perhaps try") {
			start += "; join a value that starts with - to its flag with ="
		}
		return errors.New(start)
	}
	if strings.HasPrefix(text, "unexpected argument") && (schedules || strings.Contains(text, ":")) {
		return errors.New("an argument belongs to no flag; switches take no value, and values with spaces need quotes")
	}
	return err
}
