package state_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// The files of each format were written by code that had it, and are never rewritten.
// full.txt and sparse.txt say what they hold, as lines of a record's kind and its JSON.

// laterFields are those that the listing, which comes first in a comparison, lacks.
var laterFields = cmp.FilterPath(func(path cmp.Path) bool {
	key, inMap := path.Last().(cmp.MapIndex)
	if !inMap {
		return false
	}
	listed, _ := key.Values()
	return !listed.IsValid()
}, cmp.Ignore())

func wantListed(t *testing.T, changes []state.Change, path string) {
	t.Helper()
	lines := slices.Collect(bytes.Lines(read(t, path)))
	if len(changes) != len(lines) {
		t.Fatalf("got %d records, and %s has %d", len(changes), path, len(lines))
	}
	for i, line := range lines {
		kind, listed, _ := bytes.Cut(line, []byte(" "))
		decoded, err := json.Marshal(changes[i].Record)
		var got, want any
		if err := errors.Join(err, json.Unmarshal(decoded, &got), json.Unmarshal(listed, &want)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, laterFields); diff != "" || changes[i].Kind() != string(kind) || changes[i].Remove {
			t.Errorf("line %d of %s is read as a %s (-want +got):\n%s", i+1, path, changes[i].Kind(), diff)
		}
	}
}

func TestEveryFormatOpens(t *testing.T) {
	for format := 1; format <= state.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			file := func(kind string) []byte { return read(t, fmt.Sprintf("testdata/format%d.%s", format, kind)) }
			if entry := file("entry"); int(entry[0]) != format {
				t.Fatalf("the file has format %d", entry[0])
			}
			full := decode(t, file("entry"))
			last := len(full) - 1
			wantListed(t, full[:last], "testdata/full.txt")
			wantChanges(t, full[last:], []state.Change{{Record: definition(t)}})
			wantListed(t, decode(t, file("sparse")), "testdata/sparse.txt")

			journal, loaded := state.New(), load(t, file("snapshot"))
			journal.Apply(full...)
			wantChanges(t, changesOf(loaded), changesOf(journal))
			if err := loaded.ApplyEntry(file("removals")); err != nil || len(changesOf(loaded)) > 0 {
				t.Errorf("the removals leave %d records: %v", len(changesOf(loaded)), err)
			}
		})
	}
}

func TestAnEntryOfFormat1IsNotAddedTo(t *testing.T) {
	if _, err := state.AppendEntry(read(t, "testdata/format1.entry"), everyRecord(t)...); err == nil {
		t.Error("one entry has two formats")
	}
}
