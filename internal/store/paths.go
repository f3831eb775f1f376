package store

import (
	"fmt"
	"strconv"
	"strings"
)

// The top-level nodes, which are created together.
const (
	termPath      = "/term"      // its version fences writers; the record names the last one
	headPath      = "/head"      // the number of the last entry
	manifestPath  = "/snapshot"  // names the current snapshot
	journalPath   = "/journal"   // buckets of entries
	snapshotsPath = "/snapshots" // a directory of chunks for each snapshot
)

var topLevel = []string{termPath, headPath, manifestPath, journalPath, snapshotsPath}

// bucketEntries keeps listings small enough for any ZooKeeper client.
const bucketEntries = 1000

func bucketOf(seq uint64) uint64 { return seq - seq%bucketEntries }

func bucketPath(seq uint64) string { return fmt.Sprintf("%s/%012d", journalPath, bucketOf(seq)) }

func entryPath(seq uint64) string { return fmt.Sprintf("%s/%012d", bucketPath(seq), seq) }

// partPath holds the epoch, so that the parts of an append that never finished
// are not in the way of the next writer's entry of the same number.
func partPath(seq, epoch, index uint64) string {
	return fmt.Sprintf("%s-%d-%d", entryPath(seq), epoch, index)
}

func snapshotName(seq, epoch, attempt uint64) string {
	return fmt.Sprintf("%012d-%d-%d", seq, epoch, attempt)
}

func snapshotPath(name string) string { return snapshotsPath + "/" + name }

func chunkPath(name string, index uint64) string {
	return fmt.Sprintf("%s/%06d", snapshotPath(name), index)
}

// seqOf returns the number that the name of a bucket, entry or part begins with.
func seqOf(name string) (uint64, bool) {
	digits, _, _ := strings.Cut(name, "-")
	seq, err := strconv.ParseUint(digits, 10, 64)
	return seq, err == nil
}
