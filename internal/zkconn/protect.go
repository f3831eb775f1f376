package zkconn

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"
)

// Protect closes to all but the URL's credentials what was created without any: these
// subtrees, and the URL's own node. It leaves an ACL that somebody has chosen, and does
// nothing without credentials. The tops go last, so a call that is cut short can be repeated.
func (c *Conn) Protect(ctx context.Context, subtrees ...string) error {
	if c.cfg.URL.digest == "" {
		return nil
	}
	tops := append([]string{""}, subtrees...)
	if open, err := gather(ctx, tops, c.ifOpen); err != nil || len(open) == 0 {
		return err
	}
	levels := [][]string{tops}
	for parents := subtrees; len(parents) > 0; levels = append(levels, parents) {
		var err error
		if parents, err = gather(ctx, parents, c.childPaths); err != nil {
			return err
		}
	}
	for _, level := range slices.Backward(levels) {
		open, err := gather(ctx, level, c.ifOpen)
		if err == nil {
			_, err = gather(ctx, open, c.setACL)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// gather visits nodes concurrently, and joins what that returns. Nodes may be gone.
func gather(ctx context.Context, paths []string, visit func(context.Context, string) ([]string, error)) (all []string, _ error) {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, path := range paths {
		group.Go(func() error {
			found, err := visit(ctx, path)
			if errors.Is(err, ErrNoNode) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			all = append(all, found...)
			return err
		})
	}
	err := group.Wait()
	return all, err
}

func (c *Conn) childPaths(ctx context.Context, path string) ([]string, error) {
	names, err := c.Children(ctx, path)
	for i, name := range names {
		names[i] = path + "/" + name
	}
	return names, err
}

func (c *Conn) ifOpen(ctx context.Context, path string) ([]string, error) {
	return read(ctx, c, path, func(client *zk.Conn, absolute string) ([]string, error) {
		if acl, _, err := client.GetACL(absolute); err != nil || !slices.Equal(acl, zk.WorldACL(zk.PermAll)) {
			return nil, err
		}
		return []string{path}, nil
	})
}

func (c *Conn) setACL(ctx context.Context, path string) ([]string, error) {
	return read(ctx, c, path, func(client *zk.Conn, absolute string) ([]string, error) {
		_, err := client.SetACL(absolute, c.acl, AnyVersion)
		return nil, err
	})
}
