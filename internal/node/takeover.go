package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon/migrate"
	"github.com/ekiden-mesos/ekiden/mesosclient"
)

const (
	// A census is heavy on the master, so attempts are spaced.
	firstTakeoverPause = 250 * time.Millisecond
	lastTakeoverPause  = 10 * time.Second
)

// checkVacant keeps a takeover from fighting a Marathon for the subscription.
// ended is why the last subscription ended.
func (t *term) checkVacant(ctx context.Context, ended error) error {
	framework, failedOver := t.shown.get().view.Framework(), errors.Is(ended, mesosclient.ErrFailedOver)
	if !framework.Takeover {
		return nil
	}
	var known bool
	var err error
	if !t.retry(ctx, "cannot yet tell whether a Marathon is subscribed", func() error {
		if known, err = migrate.CheckVacant(ctx, t.config.Mesos, framework.ID, failedOver); errors.Is(err, mesosclient.ErrNoMaster) {
			return err
		}
		return nil
	}) {
		return context.Cause(ctx)
	}
	switch {
	case errors.Is(err, migrate.ErrMarathonSubscribed):
		return err
	case !known && failedOver:
		return fmt.Errorf("another scheduler took the subscription during the takeover; most likely %w", migrate.ErrMarathonSubscribed)
	case err != nil:
		t.log.Warn("cannot tell whether a Marathon is subscribed; if one takes the subscription back, this member stops", "err", err)
	case !known:
		t.log.Warn("the master does not show the framework; if its tasks should be running, check --master and the master's ACLs", "framework", framework.ID)
	}
	return nil
}

// adopt runs beside a subscription. In a takeover it takes a census, which is
// the master's list of tasks, at the start, and again whenever a task turns up that no census has been asked about.
func (t *term) adopt(ctx context.Context, masterURL string) {
	examined := map[string]bool{}
	for now := range t.shown.follow(ctx) {
		if !now.cluster.TakesWrites() {
			return
		}
		if !now.view.Framework().Takeover {
			// One begins if a task turns up that is newer than the store.
			clear(examined)
			pause(ctx, firstTakeoverPause)
			continue
		}
		due := now.outlook.Status.AwaitingAdoption
		for task := range now.outlook.UnknownTasks() {
			due, examined[task.TaskID] = due || !examined[task.TaskID], true
		}
		if due {
			t.retry(ctx, "cannot adopt tasks yet; to launch without adopting, POST /ekiden/v1/safe-mode/exit", func() error {
				return t.adoptOnce(ctx, masterURL)
			})
		}
		pause(ctx, firstTakeoverPause)
	}
}

func (t *term) adoptOnce(ctx context.Context, masterURL string) error {
	if !t.shown.get().view.Framework().Takeover {
		return nil
	}
	census, err := migrate.TakeCensus(ctx, t.config.Mesos)
	if err != nil {
		return err
	}
	now := t.shown.get()
	if census.Awaited > 0 && now.cluster.TakesWrites() && now.outlook.Status.AwaitingAdoption {
		return fmt.Errorf("the master is new, and %d agents have yet to report their tasks", census.Awaited)
	}
	adoption, skipped := census.Adoption(now.view, masterURL)
	reply, err := t.ask(ctx, t.requests, adoption)
	if err != nil {
		return err
	}
	for _, instance := range reply.Instances {
		t.log.Info("adopted", "app", instance.RunID, "instance", instance.ID, "agent", instance.Host)
	}
	for _, finding := range skipped {
		t.log.Warn("not adopted, and left running", "instance", finding.Subject, "err", finding.Text)
	}
	return nil
}

// retry repeats try until it succeeds, logging each new failure. It returns false if ctx ends first.
func (t *term) retry(ctx context.Context, trouble string, try func() error) bool {
	logged := ""
	for wait := firstTakeoverPause; ; wait = min(2*wait, lastTakeoverPause) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return ctx.Err() == nil
		}
		if err.Error() != logged {
			logged = err.Error()
			t.log.Warn(trouble, "err", err)
		}
		pause(ctx, wait)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
