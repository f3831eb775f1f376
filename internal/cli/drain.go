package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

const (
	// A drain says what it waits for each time that nothing has left for drainPatience.
	drainPatience = 10 * time.Second
	// maxDrainReasons bounds the apps that it then asks about.
	maxDrainReasons = 10
)

type drainCommand struct {
	Host    hostName      `arg:"" help:"A host, as 'ekiden agents' names it."`
	Detach  bool          `short:"d" help:"Do not wait for the instances to move."`
	Timeout time.Duration `placeholder:"10m" help:"Stop waiting after this long. The drain goes on."`
	Remote  `embed:""`
}

// Validate is called by kong.
func (c *drainCommand) Validate() error { return (&Waiting{Timeout: c.Timeout}).Validate() }

func (c *drainCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		var host wire.Host
		if _, err := s.do(ctx, call{method: http.MethodPut, path: c.Host.path() + "/drain"}, &host); err != nil {
			return err
		}
		if s.linef("%s takes no new instances, and has %s to move.", host.Host, count(len(leaving(host)), "instance")); c.Detach {
			return s.document(host)
		}
		name := host.Host
		host, err := awaitDrain(ctx, s, hostName(name), c.Timeout)
		if err != nil {
			return exitf(exitUndecided, "stopped waiting (%v), but %s stays drained until `ekiden undrain %[2]s`", err, name)
		}
		return reportDrain(s, host)
	})
}

// leaving returns the instances that a drain waits for.
func leaving(host wire.Host) []wire.Tenant {
	return slices.DeleteFunc(slices.Clone(host.Instances), func(i wire.Tenant) bool { return i.Tie != "" && i.Tie != wire.TiedAsJob })
}

// awaitDrain returns the host once nothing is left to leave, or the drain has been ended.
func awaitDrain(ctx context.Context, s session, name hostName, timeout time.Duration) (wire.Host, error) {
	waiting, cancel := withTimeout(ctx, timeout)
	defer cancel()
	for before, said, changed := -1, []string(nil), time.Now(); ; {
		if err := s.flush(); err != nil {
			return wire.Host{}, err
		}
		host, err := get[wire.Host](waiting, s.client, name.path(), nil)
		left := leaving(host)
		if err != nil || len(left) == 0 || host.Drain == nil {
			return host, err
		}
		if len(left) != before {
			before, changed = len(left), time.Now()
		}
		over := !sleep(waiting, lastPoll)
		if over || time.Since(changed) >= drainPatience {
			reasons := drainReasons(ctx, s, left)
			for _, reason := range reasons {
				if !slices.Contains(said, reason) {
					s.linef("%s", reason)
				}
			}
			said, changed = reasons, time.Now()
		}
		if over {
			return host, context.Cause(waiting)
		}
	}
}

func drainReasons(ctx context.Context, s session, left []wire.Tenant) (reasons []string) {
	left = slices.CompactFunc(left, func(a, b wire.Tenant) bool { return a.Service == b.Service })
	for _, i := range left[:min(len(left), maxDrainReasons)] {
		if i.Tie == wire.TiedAsJob {
			reasons = append(reasons, fmt.Sprintf("%s is a job, and is left to finish.", i.Service))
		} else if why, err := s.explain(ctx, serviceID(i.Service)); err == nil {
			reasons = append(reasons, fmt.Sprintf("%s has not moved yet: %s", i.Service, why.Sentence))
		}
	}
	return reasons
}

// reportDrain fails if taking the host down would stop anything but a daemon.
func reportDrain(s session, host wire.Host) error {
	resident := 0
	for _, i := range host.Instances {
		if i.Tie == wire.TiedByVolume || i.Tie == wire.TiedAsDaemon {
			s.linef("Instance %d of %s cannot move, because %s.", i.Index, i.Service, ties[i.Tie])
		}
		if i.Tie == wire.TiedByVolume && i.Alive {
			resident++
		}
	}
	switch err := s.document(host); {
	case host.Drain == nil:
		return exitf(exitNotDrained, "somebody has undrained %s", host.Host)
	case resident > 0:
		return exitf(exitNotDrained, "all else has left %s, but it still runs %s with volumes", host.Host, count(resident, "instance"))
	default:
		s.linef("%s is drained.", host.Host)
		return err
	}
}

type undrainCommand struct {
	Host   hostName `arg:"" help:"A host, as 'ekiden agents' names it."`
	Remote `embed:""`
}

func (c *undrainCommand) Run(ctx context.Context, t *Terminal) error {
	return c.run(t, func(s session) error {
		var host wire.Host
		if _, err := s.do(ctx, call{method: http.MethodDelete, path: c.Host.path() + "/drain"}, &host); err != nil {
			return err
		}
		s.linef("%s takes instances again. What has moved stays where it is, until `ekiden rebalance`.", host.Host)
		return s.document(host)
	})
}
