package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/internal/zkconn"
)

// reseal gives altered bytes a valid checksum.
func reseal(path string, stored []byte) []byte {
	binary.BigEndian.PutUint32(stored[checksumAt:], checksum(path, stored))
	return stored
}

func TestAnyChangeToARecordIsDamage(t *testing.T) {
	stored := record{seq: 300, epoch: 2, parts: 1, data: bytes.Repeat([]byte("text "), 100)}.encode("/a")
	if len(stored) > 100 {
		t.Fatalf("500 repetitive bytes are stored in %d", len(stored))
	}
	_, err := decode("/b", stored)
	is(t, err, ErrDamaged)
	for i := range stored {
		_, err := decode("/a", stored[:i])
		is(t, err, ErrDamaged)
		for bit := range 8 {
			flipped := slices.Clone(stored)
			flipped[i] ^= 1 << bit
			_, err := decode("/a", flipped)
			is(t, err, ErrDamaged)
		}
	}
}

func TestARecordMayNotExpandPastAPiece(t *testing.T) {
	_, err := decode("/a", record{data: make([]byte, pieceBytes+1)}.encode("/a"))
	is(t, err, ErrDamaged)
}

func TestANewerFormatOrFieldIsRefusedUntouched(t *testing.T) {
	laterFormat := record{seq: 1}.encode(headPath)
	laterFormat[formatAt]++
	for _, newer := range [][]byte{laterFormat, appendNumber(record{seq: 1}.encode(headPath), protowire.MaxValidNumber, 1)} {
		s := New(NewMemoryTree())
		open(t, s)
		_, err := s.tree.Multi(t.Context(), zkconn.Set(headPath, reseal(headPath, newer), zkconn.AnyVersion))
		ok(t, err)
		refusedEverywhere(t, s, ErrNewerFormat)
		if term, _ := s.tree.Get(t.Context(), termPath); term.Version != 0 {
			t.Fatal("the term was taken")
		}
	}
}

func TestFormat2KeepsItsFieldNumbers(t *testing.T) {
	want := record{seq: 7, epoch: 8, parts: 9, data: []byte("abc")}
	for _, data := range []string{"\x22\x03abc", "\x2a\x05\x03\x08abc"} {
		got, err := decode("/a", reseal("/a", []byte("EKDN....\x02\x08\x07\x10\x08\x18\x09"+data)))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", data, got, err)
		}
	}
}

func refusedEverywhere(t *testing.T, s *Store, want error) {
	t.Helper()
	is(t, s.Check(t.Context()), want)
	_, err := s.Read(t.Context(), 0, new(history))
	is(t, err, want)
	is(t, s.Follow(t.Context(), 0, new(history)), want)
	_, err = s.Open(t.Context(), newTerm(t, s))
	is(t, err, want)
	is(t, s.Replace(t.Context(), content(nil), false), want)
}

func FuzzRecord(f *testing.F) {
	f.Add(record{seq: 1, epoch: 2, parts: 3, data: []byte("entry")}.encode("/a"))
	f.Add(record{data: bytes.Repeat([]byte("text "), 100)}.encode("/a"))
	f.Add([]byte("EKDN....\x01\x01\x07\x08\x09\x03\x08abc"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if len(stored) > formatAt {
			stored = reseal("/a", slices.Clone(stored)) // or nothing would get past the checksum
		}
		first, err := decode("/a", stored)
		if err != nil {
			if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) {
				t.Fatal(err)
			}
			return
		}
		if len(first.data) == 0 || len(first.data) > pieceBytes {
			return
		}
		if second, err := decode("/a", first.encode("/a")); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

// FuzzJournal reads a store in which one record is intact but says anything.
func FuzzJournal(f *testing.F) {
	f.Add(uint8(0), uint64(1<<63), uint64(1), uint64(0), []byte{})
	f.Add(uint8(1), uint64(1), uint64(0), uint64(1<<63), []byte(snapshotName(1, 1, 1)))
	f.Add(uint8(2), uint64(0), uint64(1), uint64(1<<63), []byte("entry"))
	f.Fuzz(func(t *testing.T, victim uint8, seq, epoch, parts uint64, data []byte) {
		s := InMemory()
		w := open(t, s)
		var h history
		h.appendSmall(t, w, 1)
		h.snapshot(t, w)
		h.appendSmall(t, w, 2)
		path := []string{headPath, manifestPath, entryPath(2)}[victim%3]
		_, err := s.tree.Multi(t.Context(), zkconn.Set(path, record{seq, epoch, parts, data}.encode(path), zkconn.AnyVersion))
		ok(t, err)
		if _, err := s.Read(t.Context(), 0, new(history)); err != nil {
			is(t, err, ErrDamaged)
		}
	})
}

// format1 is what the files in testdata/format1 hold. They are never regenerated.
var format1 = history{seq: 4, bytes: slices.Concat(
	[]byte("first;"), bytes.Repeat([]byte("covered by the snapshot;"), 20000),
	[]byte("third;"), bytes.Repeat([]byte("an entry in two pieces;"), 20000),
)}

func TestFormat1File(t *testing.T) {
	packed, err := os.ReadFile("testdata/format1/state.db.gz")
	ok(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	ok(t, err)
	file, err := io.ReadAll(unpacker)
	ok(t, err)
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, FileName), file, 0o600))
	s, err := OpenFile(dir)
	ok(t, err)
	defer func() { ok(t, s.Close()) }()
	continueFormat1(t, s)
}

func TestFormat1Nodes(t *testing.T) {
	const root = "testdata/format1/nodes"
	s := New(NewMemoryTree())
	ok(t, filepath.WalkDir(root, func(file string, entry os.DirEntry, err error) error {
		if err != nil || file == root {
			return err
		}
		var data []byte
		if !entry.IsDir() {
			data, err = os.ReadFile(file)
			ok(t, err)
		}
		_, err = s.tree.Multi(t.Context(), zkconn.Create(filepath.ToSlash(file[len(root):]), data))
		return err
	}))
	continueFormat1(t, s)
}

func continueFormat1(t *testing.T, s *Store) {
	got := readAll(t, s)
	format1.equal(t, got)
	wantFormat := func(want int) {
		t.Helper()
		if info, err := s.Info(t.Context()); err != nil || info.Format != want {
			t.Errorf("got %+v, %v; want format %d", info, err, want)
		}
	}
	wantFormat(1)
	w := open(t, s)
	wantFormat(Format)
	got.appendSmall(t, w, 1)
	got.equal(t, readAll(t, s)) // both formats in one journal
	got.snapshot(t, w)
	got.equal(t, readAll(t, s))
}
