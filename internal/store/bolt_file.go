package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// createBolt makes an empty database unless the file exists. The file gets its name only once
// it is whole, so one that is too short has been damaged, and was not left by a power cut.
func createBolt(file string) error {
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), "."+FileName+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := bolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	// A link cannot replace what another process has made meanwhile, but some file systems have none.
	if err := os.Link(draft.Name(), file); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(draft.Name(), file)
}

// A boltFile is a database that notices when it has lost a commit.
//
// bbolt writes each commit's root to one of two meta pages in turn, and falls back to the
// other if it fails its checksum. That is right after a torn write, which nobody was told had
// succeeded, and wrong after damage. To tell them apart, each commit is followed by a receipt:
// its number, in the unused end of the meta page that bbolt would fall back to. A receipt
// needs no sync, because it is written only once the commit is durable.
type boltFile struct {
	db       *bolt.DB
	file     *os.File // bbolt's own
	pageSize int
	// updating keeps a receipt off the page of the next commit, which a power cut could then tear.
	updating sync.Mutex
}

const (
	// leastBoltBytes is a new database with the smallest pages of any system.
	leastBoltBytes = 4 * 4096
	// receiptBytes holds a transaction's number and a checksum of that.
	receiptBytes = 8 + 4
	// firstCommit is the number that bbolt gives to the first transaction in a new file.
	firstCommit = 2
)

// open is bbolt's way to the file.
func (b *boltFile) open(name string, flag int, mode os.FileMode) (*os.File, error) {
	file, err := os.OpenFile(name, flag&^os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.Size() < leastBoltBytes {
		err = damagedFile(name, fmt.Errorf("it has been cut to %d bytes", info.Size()))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	b.file = file
	return file, nil
}

// verify refuses the damage that would otherwise pass for an earlier state or an empty one.
func (b *boltFile) verify(tx *bolt.Tx) error {
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return damagedFile(b.file.Name(), fmt.Errorf("it has been cut to %d of its %d bytes", info.Size(), tx.Size()))
	}
	var receipt [receiptBytes]byte
	if _, err := b.file.ReadAt(receipt[:], b.receiptAt(tx.ID())); err != nil {
		return err
	}
	if receipt == receiptFor(tx.ID()+1) {
		return damagedFile(b.file.Name(), errors.New("the meta page of its last write is corrupt"))
	}
	if tx.ID() >= firstCommit && len(boltTable{tx}.list("")) == 0 {
		return damagedFile(b.file.Name(), errors.New("it has been written to, but no record can be found"))
	}
	return nil
}

// update commits a transaction and leaves its receipt.
func (b *boltFile) update(run func(*bolt.Tx) error) error {
	b.updating.Lock()
	defer b.updating.Unlock()
	var id int
	if err := b.db.Update(func(tx *bolt.Tx) error {
		id = tx.ID()
		return run(tx)
	}); err != nil {
		return err
	}
	receipt := receiptFor(id)
	_, err := b.file.WriteAt(receipt[:], b.receiptAt(id-1))
	return err
}

// receiptAt is the offset of the receipt that shares a page with the root of this transaction.
func (b *boltFile) receiptAt(id int) int64 { return int64((id%2+1)*b.pageSize - receiptBytes) }

func receiptFor(id int) (receipt [receiptBytes]byte) {
	binary.BigEndian.PutUint64(receipt[:], uint64(id))
	binary.BigEndian.PutUint32(receipt[8:], crc32.ChecksumIEEE(receipt[:8]))
	return receipt
}
