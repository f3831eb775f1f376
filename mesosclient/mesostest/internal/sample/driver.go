package sample

import (
	"context"
	"log/slog"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient"
)

// A Driver is a subscribed framework that a test steers.
type Driver struct {
	*mesosclient.Subscription
	// Ctx ends when the test has waited too long.
	Ctx context.Context
	tb  testing.TB
}

// Dial subscribes, with this framework id unless it is empty.
func Dial(tb testing.TB, cfg mesosclient.Config, id string) (*Driver, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	tb.Cleanup(cancel)
	cfg.Logger = slog.New(slog.DiscardHandler)
	client, err := mesosclient.New(cfg)
	if err != nil {
		return nil, err
	}
	tb.Cleanup(client.Close)
	sub, err := client.Subscribe(ctx, mesosclient.Call{Message: Subscribe(Framework(id))})
	if err != nil {
		return nil, err
	}
	tb.Cleanup(sub.Close)
	return &Driver{Subscription: sub, Ctx: ctx, tb: tb}, nil
}

// MustDial is Dial, failing the test on an error.
func MustDial(tb testing.TB, cfg mesosclient.Config, id string) *Driver {
	tb.Helper()
	d, err := Dial(tb, cfg, id)
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

// Sign gives a call the framework's id.
func (d *Driver) Sign(call *scheduler.Call) mesosclient.Call {
	call.FrameworkID = &mesos.FrameworkID{Value: d.FrameworkID()}
	return mesosclient.Call{Message: call}
}

// Call sends a call and does not wait for its reply.
func (d *Driver) Call(call *scheduler.Call) {
	if err := d.Send(d.Ctx, d.Sign(call)); err != nil {
		d.tb.Fatal(err)
	}
}

// Until acknowledges updates until an event matches.
func (d *Driver) Until(match func(*scheduler.Event) bool) *scheduler.Event {
	d.tb.Helper()
	for {
		event, err := d.Next(d.Ctx)
		if err != nil {
			d.tb.Fatal(err)
		}
		if event.Update != nil && event.Update.Status.UUID != nil {
			d.Call(Acknowledge(event.Update.Status))
		}
		if match(event) {
			return event
		}
	}
}

// Offers waits for the next offers.
func (d *Driver) Offers() []mesos.Offer {
	d.tb.Helper()
	return d.Until(func(e *scheduler.Event) bool { return e.Offers != nil }).Offers.Offers
}

// Status waits for an update that matches.
func (d *Driver) Status(match func(mesos.TaskStatus) bool) mesos.TaskStatus {
	d.tb.Helper()
	return d.Until(func(e *scheduler.Event) bool { return e.Update != nil && match(e.Update.Status) }).Update.Status
}

// State waits for an update with this state.
func (d *Driver) State(state mesos.TaskState) mesos.TaskStatus {
	d.tb.Helper()
	return d.Status(func(s mesos.TaskStatus) bool { return *s.State == state })
}

// End reads events until the subscription fails, and returns why.
func (d *Driver) End() error {
	for {
		if _, err := d.Next(d.Ctx); err != nil {
			return err
		}
	}
}
