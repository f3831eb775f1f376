package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// FileName is the store's file in a data directory.
const FileName = "state.db"

// lockWait lets a process that is just exiting release the file.
const lockWait = time.Second

// OpenFile opens the store of a group of one in dir, creating both if need be.
// The file stays locked until Close; if another process has it, the error is ErrInUse.
func OpenFile(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, FileName)
	if err := createBolt(file); err != nil {
		return nil, fmt.Errorf("creating the store in %s: %w", dir, err)
	}
	s, err := openBolt(file, false)
	if err != nil {
		return nil, err
	}
	// bbolt syncs the file but not its name.
	if err := syncDir(dir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// InspectFile opens the existing store in dir for reading only. It too fails with
// ErrInUse while a scheduler has the file.
func InspectFile(dir string) (*Store, error) { return openBolt(filepath.Join(dir, FileName), true) }

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func openBolt(file string, readOnly bool) (*Store, error) {
	b := new(boltFile)
	err := guardBolt(file, func() (err error) {
		b.db, err = bolt.Open(file, 0o600, &bolt.Options{Timeout: lockWait, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType, OpenFile: b.open})
		if err != nil {
			return err
		}
		b.pageSize = b.db.Info().PageSize
		return b.db.View(b.verify)
	})
	if err != nil && b.db != nil {
		err = errors.Join(err, b.db.Close())
	}
	switch {
	case errors.Is(err, ErrDamaged):
		return nil, err
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%w: another process has %s open", ErrInUse, file)
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch):
		return nil, damagedFile(file, err)
	case err != nil:
		return nil, fmt.Errorf("opening the store in %s: %w", filepath.Dir(file), err)
	}
	s := New(&localTree{transact: func(writable bool, run func(table) error) error {
		transact := b.db.View
		if writable {
			transact = b.update
		}
		return guardBolt(file, func() error {
			return transact(func(tx *bolt.Tx) error { return run(boltTable{tx}) })
		})
	}})
	s.alone, s.close = true, b.db.Close
	return s, nil
}

// guardBolt turns into errors the panics and memory faults that bbolt meets in a damaged file.
func guardBolt(file string, run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damagedFile(file, fmt.Errorf("%v", cause))
		}
	}()
	return run()
}

func damagedFile(file string, cause error) error {
	return fmt.Errorf("%w: %s cannot be read (%w); move it aside and load a backup with `ekiden restore`", ErrDamaged, file, cause)
}

// boltTable has a bucket for each directory, so that rewriting the head does not
// rewrite a large neighbour. A value is the node's version and then its data.
type boltTable struct{ tx *bolt.Tx }

const versionBytes = 4

func bucketName(dir string) []byte { return []byte(dir + "/") }

func (t boltTable) get(dir, name string) (zkconn.Node, bool) {
	bucket := t.tx.Bucket(bucketName(dir))
	if bucket == nil {
		return zkconn.Node{}, false
	}
	value := bucket.Get([]byte(name))
	if len(value) < versionBytes {
		return zkconn.Node{}, false
	}
	return zkconn.Node{Data: value[versionBytes:], Version: int32(binary.BigEndian.Uint32(value))}, true
}

func (t boltTable) put(dir, name string, node zkconn.Node) error {
	bucket, err := t.tx.CreateBucketIfNotExists(bucketName(dir))
	if err != nil {
		return err
	}
	bucket.FillPercent = 1 // keys arrive in order
	return bucket.Put([]byte(name), append(binary.BigEndian.AppendUint32(nil, uint32(node.Version)), node.Data...))
}

func (t boltTable) remove(dir, name string) error {
	if err := t.tx.DeleteBucket(bucketName(dir + "/" + name)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return err
	}
	return t.tx.Bucket(bucketName(dir)).Delete([]byte(name))
}

func (t boltTable) list(dir string) []string {
	bucket := t.tx.Bucket(bucketName(dir))
	if bucket == nil {
		return nil
	}
	var names []string
	cursor := bucket.Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		names = append(names, string(key))
	}
	return names
}
