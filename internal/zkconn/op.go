package zkconn

import (
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"
)

// MaxRequestBytes bounds one request. A server drops the connection on a
// request over 1 MiB, which could cost a leader its term.
const MaxRequestBytes = 512 << 10

// AnyVersion matches every version of a node that exists.
const AnyVersion = -1

// ZooKeeper's refusals. The request had no effect.
var (
	ErrNoNode     = zk.ErrNoNode
	ErrNodeExists = zk.ErrNodeExists
	ErrBadVersion = zk.ErrBadVersion
	ErrNotEmpty   = zk.ErrNotEmpty
	ErrNoAuth     = zk.ErrNoAuth
)

var (
	// ErrUnknownOutcome marks a write that got no answer: it may have been
	// applied, and may still be.
	ErrUnknownOutcome = errors.New("ZooKeeper did not answer the write")
	// ErrTooLarge marks a write over MaxRequestBytes. It was not sent.
	ErrTooLarge = errors.New("request is too large for ZooKeeper")
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("ZooKeeper connection is closed")
)

// Node is a znode's content.
type Node struct {
	Data    []byte
	Version int32
}

// Event is what a watch delivers, once. Whatever it says, read again: a watch
// also fires when its session ends.
type Event = zk.Event

// OpKind says what an Op does.
type OpKind uint8

// The kinds of Op.
const (
	OpCheck OpKind = iota
	OpCreate
	OpSet
	OpDelete
	OpEnqueue
)

// Op is one step of a Multi.
type Op struct {
	Kind    OpKind
	Path    string
	Data    []byte
	Version int32 // expected; unused when creating
}

// Check requires a node to exist at a version.
func Check(path string, version int32) Op { return Op{Kind: OpCheck, Path: path, Version: version} }

// Create makes a persistent node, at version 0.
func Create(path string, data []byte) Op { return Op{Kind: OpCreate, Path: path, Data: data} }

// Set replaces the data of a node that is at a version.
func Set(path string, data []byte, version int32) Op {
	return Op{Kind: OpSet, Path: path, Data: data, Version: version}
}

// Delete removes a node that has no children.
func Delete(path string) Op { return Op{Kind: OpDelete, Path: path, Version: AnyVersion} }

// Enqueue makes an ephemeral node named prefix plus a ten-digit sequence number.
func Enqueue(prefix string, data []byte) Op { return Op{Kind: OpEnqueue, Path: prefix, Data: data} }

// OpError says which step of a Multi was refused. No step took effect.
type OpError struct {
	Index int
	Path  string
	Err   error
}

func (e *OpError) Error() string { return fmt.Sprintf("%s: %v", e.Path, e.Err) }

func (e *OpError) Unwrap() error { return e.Err }
