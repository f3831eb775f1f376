package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The root of a commit is at these offsets in its meta page.
const metaFrom, metaTo = 16, 80

// lastCommit is the file of a member that was killed, before and after its last append.
type lastCommit struct {
	before, after []byte
	earlier, all  history
	metaAt        int // where the page of the last append's root begins
}

func writeCommits(t *testing.T, entries int) (c lastCommit) {
	dir := t.TempDir()
	s, err := OpenFile(dir)
	ok(t, err)
	defer s.Close()
	w := open(t, s)
	c.all.appendSmall(t, w, entries-1)
	c.before, err = os.ReadFile(filepath.Join(dir, FileName))
	ok(t, err)
	c.earlier = c.all
	c.all.appendSmall(t, w, 1)
	c.after, err = os.ReadFile(filepath.Join(dir, FileName))
	ok(t, err)
	if bytes.Equal(c.before[:metaTo], c.after[:metaTo]) {
		c.metaAt = os.Getpagesize()
	}
	return c
}

// readFile returns what a store with this file holds. A refusal must leave the file as it is.
func readFile(t *testing.T, dir string, file []byte, openFile func(string) (*Store, error)) (*history, error) {
	t.Helper()
	ok(t, os.WriteFile(filepath.Join(dir, FileName), file, 0o600))
	got := new(history)
	s, err := openFile(dir)
	if err == nil {
		_, err = s.Read(t.Context(), 0, got)
		ok(t, s.Close())
	}
	if now, _ := os.ReadFile(filepath.Join(dir, FileName)); err != nil && !bytes.Equal(now, file) {
		t.Fatalf("the file was changed, and refused with %v", err)
	}
	return got, err
}

func flipped(file []byte, bit int) []byte {
	file = slices.Clone(file)
	file[bit/8] ^= 1 << (bit % 8)
	return file
}

func TestAFileThatIsCutShortIsRefused(t *testing.T) {
	c := writeCommits(t, 3)
	for _, size := range []int{0, 1, metaTo, 4096, 8192, 8193, leastBoltBytes - 1, leastBoltBytes, leastBoltBytes + 1} {
		for _, openFile := range []func(string) (*Store, error){OpenFile, InspectFile} {
			if _, err := readFile(t, t.TempDir(), c.after[:size], openFile); !errors.Is(err, ErrDamaged) {
				t.Errorf("cut to %d bytes: %v", size, err)
			}
		}
	}
}

func TestAFlippedBitInAMetaPageNeverLosesAWrite(t *testing.T) {
	for _, entries := range []int{3, 4} { // so that each page is the current one
		c, dir := writeCommits(t, entries), t.TempDir()
		for bit := 8 * metaFrom; bit < 8*metaTo; bit += 3 {
			_, err := readFile(t, dir, flipped(c.after, 8*c.metaAt+bit), OpenFile)
			is(t, err, ErrDamaged)
			got, err := readFile(t, dir, flipped(c.after, 8*(os.Getpagesize()-c.metaAt)+bit), InspectFile)
			ok(t, err)
			c.all.equal(t, got)
		}
		wiped := slices.Clone(c.after)
		clear(wiped[c.metaAt:][:os.Getpagesize()])
		_, err := readFile(t, dir, wiped, InspectFile)
		is(t, err, ErrDamaged)
	}
}

func TestAFileWhoseRecordsCannotBeFoundIsNotEmpty(t *testing.T) {
	// The root bucket's name is followed by the bucket, whose header is sixteen zeros while it is small.
	c, name := writeCommits(t, 3), append(bucketName(""), make([]byte, 16)...)
	_, err := readFile(t, t.TempDir(), bytes.ReplaceAll(c.after, name, flipped(name, 0)), OpenFile)
	is(t, err, ErrDamaged)
}

func TestAWriteThatAPowerCutToreIsLeftOut(t *testing.T) {
	for _, entries := range []int{3, 4} {
		c, dir, page := writeCommits(t, entries), t.TempDir(), os.Getpagesize()
		torn := [][]byte{noise(page), make([]byte, page)}
		for written := 0; written <= metaTo-8; written += 8 {
			torn = append(torn, c.after[c.metaAt:][:written])
		}
		for _, written := range torn {
			// The commit's other pages are synced before its meta page is written.
			file := slices.Concat(c.before[:2*page], c.after[2*page:])
			copy(file[c.metaAt:], written)
			got, err := readFile(t, dir, file, OpenFile)
			ok(t, err)
			c.earlier.equal(t, got)

			for range 2 {
				s, err := OpenFile(dir)
				ok(t, err)
				got.appendSmall(t, open(t, s), 1)
				got.equal(t, readAll(t, s))
				ok(t, s.Close())
			}
		}
	}
}

func TestACreationThatWasCutShortStartsAgain(t *testing.T) {
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "."+FileName+"-1"), nil, 0o600))
	for range 2 { // the second time it has a file to which nothing was written
		s, err := OpenFile(dir)
		ok(t, err)
		new(history).equal(t, readAll(t, s))
		ok(t, s.Close())
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) != 2 {
		t.Errorf("the directory has %v, %v", files, err)
	}
}
