package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ekiden-mesos/ekiden/internal/cli"
	"github.com/ekiden-mesos/ekiden/internal/recording"
	"github.com/ekiden-mesos/ekiden/scheduler"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

var errStateShown = errors.New("the state has been shown")

type replayCommand struct {
	File  string   `arg:"" help:"A file of --record, or the event stream of a master in RecordIO."`
	JSON  bool     `name:"json" help:"Print one JSON object a line."`
	App   string   `placeholder:"ID" help:"Show only what concerns this app, pod or group."`
	Task  string   `placeholder:"ID" help:"Show only what concerns tasks and instances whose id contains this."`
	All   bool     `xor:"mode" help:"Also show the ticks, heartbeats and reports that changed nothing, and each change to a shard."`
	Quiet bool     `xor:"mode" short:"q" help:"Show only the result."`
	State *uint64  `xor:"mode" placeholder:"STEP" help:"Show the state after this step instead of a timeline."`
	Strip string   `xor:"mode" placeholder:"OUT" help:"Write a copy without environment values and secrets, for a bug report."`
	Apps  []string `sep:"none" placeholder:"FILE" help:"For a master's stream: definitions to place on its offers. May be repeated."`
	Role  string   `name:"mesos_role" placeholder:"ROLE" help:"For a master's stream: the role of definitions that name none. Default: that of the first offer."`
}

// unreplayable is any failure but the two that a replay is run to find, which exit with 1.
type unreplayable struct{ error }

func (unreplayable) ExitCode() int { return 2 }

func (r *replayCommand) Run(ctx context.Context, c *console) error {
	file, err := os.Open(r.File)
	if err != nil {
		return unreplayable{err}
	}
	defer file.Close()
	defer collectAt(recording.GCPercent)()
	if r.Strip != "" {
		err = r.strip(ctx, file, c)
	} else {
		err = r.play(ctx, file, c)
	}
	switch {
	case err == nil, errors.As(err, new(*recording.Difference)), errors.As(err, new(*recording.Crash)), errors.As(err, new(badFlag)):
		return err
	case errors.Is(err, recording.ErrNotCapture):
		return badFlagf("--apps and --mesos_role are for a master's stream: %v", err)
	case errors.As(err, new(*replay.Error)):
		return unreplayable{fmt.Errorf("%s: %w", r.File, err)}
	default:
		return unreplayable{err}
	}
}

func (r *replayCommand) play(ctx context.Context, file io.Reader, c *console) error {
	timeline := recording.NewTimeline(c.stdout)
	timeline.JSON, timeline.All, timeline.Filter = r.JSON, r.All, recording.Filter{App: r.App, Task: r.Task}
	options := recording.Options{Role: r.Role}
	if len(r.Apps) > 0 {
		options.Apps = func(role string) (scheduler.Deploy, error) { return r.definitions(role, c) }
	}
	if r.State != nil {
		options.Watch = r.stateOnly(timeline)
	} else if !r.Quiet {
		options.Watch = timeline.Step
	}

	summary, err := recording.Play(ctx, file, options)
	switch difference, differs := errors.AsType[*recording.Difference](err); {
	case errors.Is(err, errStateShown):
		err = nil
	case differs:
		timeline.Difference(difference)
		if version, _ := build(); version != summary.Release {
			err = fmt.Errorf("%w; release %q wrote it, and this is %q", err, summary.Release, version)
		}
	case r.State != nil && err == nil:
		err = badFlagf("--state: the file ends at step %d", summary.LastStep)
	case summary.Steps > 0 || err == nil:
		timeline.Summary(summary)
	}
	return cmp.Or(timeline.Flush(), err)
}

func (r *replayCommand) stateOnly(timeline *recording.Timeline) func(*recording.Moment) error {
	return func(m *recording.Moment) error {
		switch {
		case m.Step == *r.State:
			return cmp.Or(timeline.State(m), errStateShown)
		case m.Step > *r.State:
			return badFlagf("--state: the file does not hold step %d; the next that it holds is %d", *r.State, m.Step)
		default:
			return nil
		}
	}
}

func (r *replayCommand) definitions(role string, c *console) (deploy scheduler.Deploy, err error) {
	for _, path := range r.Apps {
		body, err := cli.ReadDefinitions(path, c.stdin)
		if err != nil {
			return deploy, fmt.Errorf("%s: %w", path, err)
		}
		warnings, err := recording.AddDefinitions(&deploy, body, role)
		for _, warning := range warnings {
			fmt.Fprintf(c.stderr, "ekiden: %s: %s\n", path, warning)
		}
		if err != nil {
			return deploy, fmt.Errorf("%s: %w", path, err)
		}
	}
	return deploy, nil
}

// strip leaves a copy only if it holds something, and never replaces a file.
func (r *replayCommand) strip(ctx context.Context, file io.ReadSeeker, c *console) error {
	out, err := os.OpenFile(r.Strip, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return badFlagf("--strip: %v", err)
	}
	steps, err := recording.Strip(ctx, out, file)
	err = cmp.Or(out.Close(), err)
	if err != nil && (steps == 0 || !errors.As(err, new(*replay.Error))) {
		_ = os.Remove(r.Strip)
		return err
	}
	fmt.Fprintf(c.stderr, "wrote %d steps to %s; it still holds ids, images, host names and the names of labels and variables\n", steps, r.Strip)
	return err
}
