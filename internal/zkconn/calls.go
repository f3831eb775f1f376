package zkconn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"
)

const (
	// opOverheadBytes covers an operation's header, lengths and flags, and a request's own.
	opOverheadBytes = 96
	parallelReads   = 64
	rereadPause     = 100 * time.Millisecond
)

// refused reports whether err is a definite answer rather than a broken connection.
func refused(err error) bool {
	return slices.ContainsFunc([]error{
		ErrNoNode, ErrNodeExists, ErrBadVersion, ErrNotEmpty, ErrNoAuth,
		zk.ErrInvalidPath, zk.ErrInvalidACL, zk.ErrBadArguments, zk.ErrNoChildrenForEphemerals,
	}, func(target error) bool { return errors.Is(err, target) })
}

// call adds a context to a library call. An abandoned call's goroutine ends with
// its reply or its client.
func call[T any](ctx context.Context, client *zk.Conn, request func(*zk.Conn) (T, error)) (T, error) {
	var (
		value T
		err   error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = request(client)
	}()
	select {
	case <-done:
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, context.Cause(ctx)
	}
}

// read repeats a request that is safe to repeat until a server answers it.
func read[T any](ctx context.Context, c *Conn, path string, request func(client *zk.Conn, path string) (T, error)) (T, error) {
	var zero T
	path = c.cfg.URL.Path + path
	for {
		client, _, changed, err := c.await(ctx)
		if err != nil {
			return zero, err
		}
		value, err := call(ctx, client, func(client *zk.Conn) (T, error) { return request(client, path) })
		switch {
		case err == nil:
			return value, nil
		case errors.Is(err, ErrNoAuth):
			return zero, fmt.Errorf("%s: %w; check the credentials in the ZooKeeper URL", path, err)
		case refused(err):
			return zero, fmt.Errorf("%s: %w", path, err)
		}
		settle(ctx, changed)
	}
}

// settle gives a broken connection time to be noticed, so that the next attempt
// waits for a new one.
func settle(ctx context.Context, changed <-chan struct{}) {
	select {
	case <-changed:
	case <-ctx.Done():
	case <-time.After(rereadPause):
	}
}

// Get reads a node, or fails with ErrNoNode.
func (c *Conn) Get(ctx context.Context, path string) (Node, error) {
	return read(ctx, c, path, func(client *zk.Conn, path string) (Node, error) {
		data, stat, err := client.Get(path)
		if err != nil {
			return Node{}, err
		}
		return Node{Data: data, Version: stat.Version}, nil
	})
}

// GetAll reads nodes concurrently. It fails if any read does.
func (c *Conn) GetAll(ctx context.Context, paths []string) ([]Node, error) {
	nodes := make([]Node, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, path := range paths {
		group.Go(func() (err error) {
			nodes[i], err = c.Get(ctx, path)
			return err
		})
	}
	return nodes, group.Wait()
}

// Children lists a node's children by name, sorted, or fails with ErrNoNode.
func (c *Conn) Children(ctx context.Context, path string) ([]string, error) {
	return read(ctx, c, path, func(client *zk.Conn, path string) ([]string, error) {
		names, _, err := client.Children(path)
		slices.Sort(names)
		return names, err
	})
}

type watched[T any] struct {
	value T
	event <-chan Event
}

// Watch reports whether a node exists. The channel fires when the node is created,
// changed or deleted. A watch holds memory until it fires: do not set one on a timer.
func (c *Conn) Watch(ctx context.Context, path string) (bool, <-chan Event, error) {
	w, err := read(ctx, c, path, func(client *zk.Conn, path string) (watched[bool], error) {
		exists, _, event, err := client.ExistsW(path)
		return watched[bool]{exists, event}, err
	})
	return w.value, w.event, err
}

// WatchChildren is Children with a channel that fires when the list changes. A
// node that does not exist has no children, and its creation fires the channel.
func (c *Conn) WatchChildren(ctx context.Context, path string) ([]string, <-chan Event, error) {
	w, err := read(ctx, c, path, func(client *zk.Conn, path string) (watched[[]string], error) {
		for {
			names, _, event, err := client.ChildrenW(path)
			if !errors.Is(err, ErrNoNode) {
				slices.Sort(names)
				return watched[[]string]{names, event}, err
			}
			if exists, _, event, err := client.ExistsW(path); !exists || err != nil {
				return watched[[]string]{nil, event}, err
			}
		}
	})
	return w.value, w.event, err
}

// Sync makes later reads see every write that was committed before it.
//
// It is a transaction that changes nothing, because a quorum has to confirm that.
// ZooKeeper's own sync is also answered by a leader whose ensemble has moved on.
func (c *Conn) Sync(ctx context.Context) error {
	_, err := read(ctx, c, "", func(client *zk.Conn, path string) ([]zk.MultiResponse, error) {
		replies, err := client.Multi(&zk.CheckVersionRequest{Path: path, Version: AnyVersion})
		if refused(err) {
			return replies, nil // a quorum confirms refusals too
		}
		return replies, err
	})
	return err
}

// Ensure creates an empty node and its ancestors where they are missing.
// Ancestors above the URL's path are open to all, since others may share them.
func (c *Conn) Ensure(ctx context.Context, path string) error {
	_, err := read(ctx, c, path, func(client *zk.Conn, path string) (struct{}, error) {
		for end := 2; end <= len(path); end++ {
			if end < len(path) && path[end] != '/' {
				continue
			}
			acl := c.acl
			if end < len(c.cfg.URL.Path) {
				acl = zk.WorldACL(zk.PermAll)
			}
			// Look first: creating needs a permission on the parent even if the node exists.
			exists, _, err := client.Exists(path[:end])
			if err == nil && !exists {
				_, err = client.Create(path[:end], nil, zk.FlagPersistent, acl)
			}
			if err != nil && !errors.Is(err, ErrNodeExists) {
				return struct{}{}, err
			}
		}
		return struct{}{}, nil
	})
	return err
}

// Multi applies all the operations or none, and returns for each Set the node's
// new version. A refusal is an *OpError; no answer is ErrUnknownOutcome. The
// operations' data must not change afterwards, as the request may still be queued.
func (c *Conn) Multi(ctx context.Context, ops ...Op) ([]int32, error) {
	requests, size := make([]any, len(ops)), 0
	for i, op := range ops {
		requests[i] = c.request(op)
		size += len(c.cfg.URL.Path) + len(op.Path) + len(op.Data) + len(c.acl[0].ID) + opOverheadBytes
	}
	if size > MaxRequestBytes {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, size, MaxRequestBytes)
	}
	client, _, changed, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	replies, err := call(ctx, client, func(client *zk.Conn) ([]zk.MultiResponse, error) { return client.Multi(requests...) })
	versions := make([]int32, len(ops))
	for i, reply := range replies {
		if refused(reply.Error) {
			return nil, &OpError{Index: i, Path: c.cfg.URL.Path + ops[i].Path, Err: reply.Error}
		}
		if reply.Stat != nil {
			versions[i] = reply.Stat.Version
		}
	}
	if err != nil {
		settle(ctx, changed)
		return nil, fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return versions, nil
}

func (c *Conn) request(op Op) any {
	path := c.cfg.URL.Path + op.Path
	switch op.Kind {
	case OpCreate:
		return &zk.CreateRequest{Path: path, Data: op.Data, Acl: c.acl, Flags: zk.FlagPersistent}
	case OpEnqueue:
		return &zk.CreateRequest{Path: path, Data: op.Data, Acl: c.acl, Flags: zk.FlagEphemeralSequential}
	case OpSet:
		return &zk.SetDataRequest{Path: path, Data: op.Data, Version: op.Version}
	case OpDelete:
		return &zk.DeleteRequest{Path: path, Version: op.Version}
	default:
		return &zk.CheckVersionRequest{Path: path, Version: op.Version}
	}
}
