package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const (
	maxLogInstances = 20
	// followTail is the default of --tail with --follow.
	followTail = 20
	logPoll    = 250 * time.Millisecond
	taskPoll   = time.Second
)

// logTarget is an argument that names a task, or else an app or pod.
type logTarget struct {
	task string
	id   serviceID
}

func (t *logTarget) UnmarshalText(text []byte) error {
	if _, ok := spec.ParseTaskID(string(text)); ok && text[0] != '/' {
		t.task = string(text)
		return nil
	}
	return t.id.UnmarshalText(text)
}

type logsCommand struct {
	Target    logTarget `arg:"" name:"id" help:"An app, a pod or a task."`
	Follow    bool      `short:"f" help:"Go on printing, also from tasks that start later."`
	Tail      *uint16   `short:"n" placeholder:"LINES" help:"Start this many lines before the end. Default: the whole file, or 20 with --follow."`
	Files     []string  `name:"file" enum:"stdout,stderr" default:"stdout,stderr" help:"Which of stdout and stderr to print. Each goes to the same stream here."`
	Container string    `placeholder:"NAME" help:"Only this container of a pod."`
	Host      string    `placeholder:"TEXT" help:"Only instances with this in their host or id."`
	Failed    bool      `help:"The task that failed last, instead of the present ones."`
	Remote    `embed:""`
}

// source is a task to read.
type source struct {
	task string
	// label tells it from the others, and is empty if there can be none.
	label string
}

func (c *logsCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		printer := &logPrinter{session: s}
		found, err := c.sources(ctx, s.client)
		if err != nil {
			return err
		}
		if found.omitted > 0 {
			s.notef("Reading %d instances and leaving out %d; choose with --host or a task id.", maxLogInstances, found.omitted)
		}
		if c.Follow {
			return unlessInterrupted(ctx, c.follow(ctx, printer, found))
		}
		return c.dump(ctx, printer, found.sources)
	})
}

type sources struct {
	sources []source
	// failed is the task that failed last, if there is one.
	failed  source
	omitted int
}

func (c *logsCommand) sources(ctx context.Context, client *client) (found sources, _ error) {
	if c.Target.task != "" {
		return sources{sources: []source{{task: c.Target.task}}}, nil
	}
	service, err := client.service(ctx, c.Target.id)
	if err != nil {
		return found, err
	}
	if c.Container != "" && (service.Pod == nil || !slices.ContainsFunc(service.Pod.Containers, func(k spec.PodContainer) bool { return k.Name == c.Container })) {
		return found, fmt.Errorf("%s has no container %q", service.ID, c.Container)
	}
	if f := service.LastFailure; f != nil {
		found.failed = source{task: f.TaskID}
	}
	if c.Failed {
		if found.sources = []source{found.failed}; found.failed.task == "" {
			return found, fmt.Errorf("no task of %s has failed", service.ID)
		}
		return found, nil
	}
	page, err := client.instances(ctx, c.Target.id, c.Host, maxLogInstances)
	found.omitted = page.Total - len(page.Items)
	found.sources = c.tasksOf(page.Items)
	if err == nil && page.Total == 0 && service.Job != nil {
		found.sources, err = c.lastRunSources(ctx, client)
	}
	if len(found.sources) > 1 || service.Instances > 1 && c.Host == "" {
		found.failed.label = "failed"
	} else if len(found.sources) == 1 {
		found.sources[0].label = ""
	}
	return found, err
}

func (c *logsCommand) tasksOf(instances []wire.Instance) (found []source) {
	for _, instance := range instances {
		for _, task := range instance.Tasks {
			label := strconv.Itoa(instance.Index)
			if task.Container != "" {
				label += " " + task.Container
			}
			if c.Container == "" || c.Container == task.Container {
				found = append(found, source{task.ID, label})
			}
		}
	}
	return found
}

// dump prints what can be read, even if some of it cannot.
func (c *logsCommand) dump(ctx context.Context, printer *logPrinter, sources []source) (err error) {
	if len(sources) == 0 {
		return fmt.Errorf("%s has no such task at present; --failed reads the one that failed last", c.Target.id)
	}
	for _, source := range sources {
		for _, file := range c.Files {
			if failure := (&logFile{logPrinter: printer, source: source, file: file}).dump(ctx, c.Tail); failure != nil {
				if _, refused := errors.AsType[*refusal](failure); !refused || len(sources) == 1 {
					return failure
				}
				printer.notef("%s: %v", source.task, failure)
				err = errors.New("some logs could not be read")
				break
			}
		}
	}
	return err
}

// follow prints the tasks' files side by side, and looks for new tasks until the app is deleted.
func (c *logsCommand) follow(ctx context.Context, printer *logPrinter, found sources) error {
	group, ctx := errgroup.WithContext(ctx)
	tail, started := c.Tail, map[string]bool{}
	if tail == nil {
		tail = new(uint16(followTail))
	}
	start := func(source source, tail *uint16) {
		for i := 0; i < len(c.Files) && !started[source.task]; i++ {
			file := &logFile{logPrinter: printer, source: source, file: c.Files[i], named: c.Target.task != ""}
			group.Go(func() error { return file.follow(ctx, tail) })
		}
		started[source.task] = true
	}
	for _, source := range found.sources {
		start(source, tail)
	}
	if c.Target.task != "" {
		return group.Wait()
	}
	started[found.failed.task] = true
	group.Go(func() error {
		for sleep(ctx, taskPoll) {
			found, err := c.sources(ctx, printer.client)
			if isMissing(err) {
				return nil
			} else if err != nil {
				return err
			}
			// A task that crashes at once is seen only as the last failure.
			if found.failed.task != "" && c.Host == "" && c.Container == "" {
				found.sources = append(found.sources, found.failed)
			}
			for _, source := range found.sources {
				start(source, nil)
			}
		}
		return nil
	})
	return group.Wait()
}
