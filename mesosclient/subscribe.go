package mesosclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const maxRedirects = 5

// Subscribe sends the SUBSCRIBE call to each master in turn, following
// redirects, until one answers with SUBSCRIBED. The subscription lasts until
// it fails, it is closed, or ctx is done.
//
// An error that wraps ErrNoMaster is worth another attempt. A *Refusal, or a
// *StatusError of 400, 401 or 403, is the cluster's answer to this call.
func (c *Client) Subscribe(ctx context.Context, call Call) (*Subscription, error) {
	return c.subscribe(ctx, func(context.Context) (Call, error) { return call, nil })
}

func (c *Client) subscribe(ctx context.Context, prepare func(context.Context) (Call, error)) (*Subscription, error) {
	a := attempt{client: c, prepare: prepare, parent: ctx}
	sub, err := a.run()
	switch {
	case err == nil:
		c.count.subscriptions.Add(1)
		c.config.Logger.Info("subscribed to Mesos", "master", sub.Master(), "framework", sub.FrameworkID())
		return sub, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	c.count.failedAttempts.Add(1)
	return nil, err
}

// An attempt is one round over the masters.
type attempt struct {
	client  *Client
	prepare func(context.Context) (Call, error)
	parent  context.Context
	reign   context.Context // done once the list of masters is out of date
	tried   []endpoint      // so that a dead leader costs one timeout, however many standbys name it
	fault   error           // of the caller's own; it ends the attempt
}

func (a *attempt) run() (*Subscription, error) {
	masters, reign, err := a.client.masters.lookup(a.parent)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoMaster, err)
	}
	a.reign = reign
	var failures noMasterError
	for _, master := range masters {
		if slices.Contains(a.tried, master) {
			continue
		}
		sub, err := a.follow(master)
		switch {
		case err == nil:
			return sub, nil
		case a.fault != nil:
			return nil, a.fault
		case isVerdict(err):
			return nil, fmt.Errorf("subscribing to %s: %w", master.base(), err)
		}
		failures = append(failures, fmt.Errorf("%s: %w", master.base(), err))
	}
	return nil, failures
}

// follow subscribes to master, or to where its redirects lead.
func (a *attempt) follow(master endpoint) (*Subscription, error) {
	for hops := 0; ; hops++ {
		a.tried = append(a.tried, master)
		sub, err := a.try(master)
		moved, ok := errors.AsType[redirection](err)
		if !ok {
			if err != nil && hops > 0 {
				err = fmt.Errorf("redirected to %s: %w", master.base(), err)
			}
			return sub, err
		}
		a.client.count.redirects.Add(1)
		if hops == maxRedirects {
			return nil, fmt.Errorf("more than %d redirects", maxRedirects)
		}
		if master, err = master.redirect(string(moved)); err != nil {
			return nil, err
		}
		if slices.Contains(a.tried, master) {
			return nil, fmt.Errorf("redirected to %s, which was tried already", master.base())
		}
	}
}

// try sends SUBSCRIBE to one master.
func (a *attempt) try(master endpoint) (*Subscription, error) {
	sub := newSubscription(a.parent, a.reign, a.client, master)
	conn, err := a.client.dial(sub.ctx, master)
	if err == nil {
		sub.hold(conn)
		err = a.handshake(sub, conn)
	}
	if err == nil {
		return sub, nil
	}
	if a.reign.Err() != nil && !isVerdict(err) {
		err = ErrMasterChanged
	}
	sub.Close()
	return nil, err
}

func (a *attempt) handshake(sub *Subscription, conn net.Conn) error {
	// The caller's context, not the subscription's: a change of master must not
	// fail the caller's preparation, since that would end Run.
	call, err := a.prepare(a.parent)
	if err == nil && call.Message.GetType() != scheduler.Call_SUBSCRIBE {
		err = fmt.Errorf("%w: a subscription starts with SUBSCRIBE", ErrInvalidCall)
	}
	var body []byte
	if err == nil {
		body, err = call.Append(nil)
	}
	if err != nil {
		a.fault = err
		return err
	}
	request := a.client.newRequestHead(sub.master, "").appendRequest(nil, body)
	events, err := openEventStream(conn, request, a.client.config)
	if err != nil {
		return err
	}
	sub.start(events)
	return nil
}

// A redirection is a reply that names another master; it holds the Location.
type redirection string

func (redirection) Error() string { return "redirected" }

// checkSubscribeReply returns nil if reply is the start of an event stream.
func checkSubscribeReply(reply *http.Response) error {
	if reply.StatusCode != http.StatusOK {
		return redirectOrStatus(reply)
	}
	if reply.Header.Get(streamIDHeader) == "" {
		return errors.New("the reply has no " + streamIDHeader + " header, so this is not a Mesos master")
	}
	return nil
}

// redirectOrStatus returns the error that a reply other than 200 stands for.
func redirectOrStatus(reply *http.Response) error {
	switch reply.StatusCode {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusFound, http.StatusMovedPermanently:
		return redirection(reply.Header.Get("Location"))
	}
	status, _ := readStatus(reply) // the code says enough if the body is cut short
	return status
}

// A noMasterError holds why each master failed.
type noMasterError []error

func (e noMasterError) Error() string {
	reasons := make([]string, len(e))
	for i, err := range e {
		reasons[i] = err.Error()
	}
	// Sorted, so that the same trouble reads the same from any starting master.
	slices.Sort(reasons)
	return fmt.Sprintf("%v (%s); check the master address and that Mesos is running", ErrNoMaster, strings.Join(reasons, "; "))
}

func (e noMasterError) Unwrap() []error { return append([]error{ErrNoMaster}, e...) }
