package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

const (
	// maxAttempts bounds the connections that one write may use up.
	maxAttempts = 10
	// batchBytes leaves room under zkconn.MaxRequestBytes for the fence and the head.
	batchBytes = 448 << 10
	// opBytes is allowed for each operation's path, ACL and header.
	opBytes = 1 << 10
)

// write applies ops behind the fence, exactly once, and returns the new version
// of the node that ops[0] sets. It is the only caller of Multi.
//
// A write that got no answer is sent again, as reading alone could miss a request
// that is still on its way. So ops[0] must be unable to succeed twice, and only this
// write may have its effect: if it is then refused, its node is read back.
func (w *Writer) write(ctx context.Context, ops ...zkconn.Op) (int32, error) {
	if err := w.ended.Load(); err != nil {
		return 0, *err
	}
	request := slices.Concat(w.checks, ops)
	for attempt := 1; ; attempt++ {
		versions, err := w.store.tree.Multi(ctx, request...)
		refusal, refused := errors.AsType[*zkconn.OpError](err)
		switch {
		case err == nil && len(ops) == 0:
			return 0, nil
		case err == nil:
			return versions[len(w.checks)], nil
		case refused && refusal.Index < len(w.checks):
			return 0, w.end(fmt.Errorf("%w: the store has moved on: %v", election.ErrLost, refusal))
		case refused && attempt > 1:
			return w.readBack(ctx, ops[0], refusal)
		case !errors.Is(err, zkconn.ErrUnknownOutcome) || ctx.Err() != nil:
			return 0, err
		case attempt == maxAttempts:
			return 0, w.end(fmt.Errorf("%w after %d attempts: %w", election.ErrLost, attempt, err))
		}
	}
}

// readBack succeeds if op has had its effect, and otherwise returns refusal.
func (w *Writer) readBack(ctx context.Context, op zkconn.Op, refusal error) (int32, error) {
	node, err := w.store.tree.Get(ctx, op.Path)
	gone := errors.Is(err, zkconn.ErrNoNode)
	switch {
	case err != nil && !gone:
		return 0, fmt.Errorf("%w: reading it back: %w", zkconn.ErrUnknownOutcome, err)
	case op.Kind == zkconn.OpDelete && gone:
		return 0, nil
	case op.Kind != zkconn.OpDelete && !gone && bytes.Equal(node.Data, op.Data):
		return node.Version, nil
	}
	return 0, refusal
}

// batch packs operations that need not be atomic into few requests.
type batch struct {
	writer *Writer
	ops    []zkconn.Op
	bytes  int
}

// add sends the earlier operations if op does not fit beside them. It never sends op.
func (b *batch) add(ctx context.Context, op zkconn.Op) error {
	size := opBytes + len(op.Data)
	if b.bytes+size > batchBytes {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.ops, b.bytes = append(b.ops, op), b.bytes+size
	return nil
}

func (b *batch) create(ctx context.Context, path string, r record) error {
	return b.add(ctx, zkconn.Create(path, r.encode(path)))
}

func (b *batch) flush(ctx context.Context) error {
	if len(b.ops) == 0 {
		return nil
	}
	_, err := b.writer.write(ctx, b.ops...)
	b.ops, b.bytes = nil, 0
	return err
}
