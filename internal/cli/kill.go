package cli

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

type killCommand struct {
	Task    string        `arg:"" help:"A task's id, as 'ekiden status ID' lists it. A pod's containers end together."`
	Wipe    bool          `help:"Also destroy its persistent volumes, so that its successor starts empty, on any agent."`
	Detach  bool          `short:"d" help:"Do not wait for the task to end."`
	Timeout time.Duration `placeholder:"10m" help:"Stop waiting after this long. The kill goes on."`
	Remote  `embed:""`
}

// Validate is called by kong.
func (c *killCommand) Validate() error {
	if _, ok := spec.ParseTaskID(c.Task); !ok && c.Task != "" {
		return errors.New("that is not a task's id; `ekiden status ID` lists them, and `ekiden restart ID` replaces them all")
	}
	return (&Waiting{Timeout: c.Timeout}).Validate()
}

func (c *killCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		killed, err := post[wire.Instance](ctx, s.client, v1+"/kill/"+c.Task, url.Values{"wipe": {strconv.FormatBool(c.Wipe)}}, nil)
		if err != nil {
			return err
		}
		if s.linef("Instance %d of %s on %s is being killed.", killed.Index, killed.Service, killed.Host); c.Wipe {
			s.linef("It is off the records, and its %s will be destroyed when the agent can.", count(len(killed.Volumes), "volume"))
		}
		if c.Detach || c.Wipe {
			return s.document(killed)
		}
		if err := c.await(ctx, s, killed); err != nil {
			return exitf(exitUndecided, "stopped waiting (%v), but the kill of %s goes on", err, c.Task)
		}
		s.linef("It has ended.")
		return s.document(killed)
	})
}

func (c *killCommand) await(ctx context.Context, s session, killed wire.Instance) error {
	ctx, cancel := withTimeout(ctx, c.Timeout)
	defer cancel()
	alive := func(i wire.Instance) bool {
		return !state.Terminal(mesos.TaskState(mesos.TaskState_value[i.State])) && i.Tasks[0].ID == killed.Tasks[0].ID
	}
	for {
		if err := s.flush(); err != nil {
			return err
		}
		found, err := s.instances(ctx, serviceID(killed.Service), killed.Tasks[0].ID, everything)
		if isMissing(err) || err == nil && !slices.ContainsFunc(found.Items, alive) {
			return nil
		} else if err != nil {
			return err
		}
		if !sleep(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}
