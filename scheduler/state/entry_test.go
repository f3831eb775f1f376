package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

func Example() {
	leader, standby := state.New(), state.New()
	change := state.Change{Record: &state.Group{ID: "/shop", EnforceRole: true}}
	before := leader.Freeze()
	leader.Apply(change)

	entry, _ := state.AppendEntry(nil, change)
	if err := standby.ApplyEntry(entry); err != nil {
		fmt.Println(err)
	}
	fmt.Println(before.Group("/shop") == nil, standby.Group("/shop").EnforceRole)
	// Output: true true
}

func encode(t testing.TB, changes ...state.Change) []byte {
	entry, err := state.AppendEntry(nil, changes...)
	if err != nil {
		t.Fatal(err)
	}
	return entry
}

func snapshot(t testing.TB, view *state.View) []byte {
	var buffer bytes.Buffer
	if err := view.WriteSnapshot(&buffer); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func decode(t testing.TB, entry []byte) []state.Change {
	t.Helper()
	changes, err := state.DecodeEntry(entry)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

func load(t testing.TB, snapshot []byte) *state.State {
	t.Helper()
	st, err := state.ReadSnapshot(bytes.NewReader(snapshot))
	if err != nil {
		t.Fatal(err)
	}
	return st
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func changesOf(st *state.State) (changes []state.Change) {
	for record := range st.Records() {
		changes = append(changes, state.Change{Record: record})
	}
	return changes
}

func wantChanges(t testing.TB, got, want []state.Change) {
	t.Helper()
	stored := cmp.Transformer("stored", func(d *state.Definition) string { return string((*spec.Run)(d).Encode()) })
	if diff := cmp.Diff(want, got, stored); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Lengths of one to four bytes each move a message by a different amount once it is written.
func TestNestedMessagesOfEverySize(t *testing.T) {
	for _, limit := range []int{1 << 7, 1 << 14, 1 << 21} {
		for size := limit - 12; size <= limit; size++ {
			tasks := []state.Task{{Message: strings.Repeat("x", size)}, {IPs: []string{"", "::1"}}, {}}
			want := []state.Change{{Record: &state.Instance{Tasks: tasks, Retired: true}}, {Record: &state.Shard{}, Remove: true}}
			if !reflect.DeepEqual(decode(t, encode(t, want...)), want) {
				t.Fatalf("a text of %d bytes does not come back", size)
			}
		}
	}
}

// field is one that has a length, such as a nested message.
func field(n protowire.Number, content ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, n, protowire.BytesType), slices.Concat(content...))
}

func TestUnreadableEntriesChangeNothing(t *testing.T) {
	const removal, definition, service, instance, tasks, later = 1, 4, 5, 6, 13, 999
	entry, old := encode(t, everyRecord(t)...), read(t, "testdata/format1.entry")
	plus := func(record []byte) []byte { return slices.Concat(entry, record) }
	for name, row := range map[string]struct {
		entry []byte
		want  string
		newer bool
	}{
		"empty":                       {nil, "no format version", false},
		"cut":                         {entry[:len(entry)-1], "the record at byte", false},
		"cut inside a record":         {plus(field(service, field(1, []byte("/web"))[:3])), "the service record at byte", false},
		"a field without a number":    {plus(field(service, []byte{0, 0})), "no number", false},
		"an action of 256":            {plus(field(service, []byte{5 << 3, 0x80, 2})), "out of range", false},
		"an instance without a task":  {plus(field(instance)), "no task", false},
		"a definition without a body": {plus(field(definition)), "cut short", false},
		"a removal of nothing":        {plus(field(removal)), "ends early", false},
		"format 1, cut":               {old[:len(old)-1], "the definition record at byte", false},
		"format 1, foreign":           {append(slices.Clone(old), 99), "unknown type 99", false},
		"a later format":              {append([]byte{state.Format + 1}, entry[1:]...), "format 3", true},
		"a later record type":         {plus(field(later)), "unknown type 999", true},
		"the removal of a later type": {plus(field(removal, field(later))), "unknown type 999", true},
		"a later field":               {plus(field(instance, field(tasks), field(later))), "instance record", true},
		"a later field of a task":     {plus(field(instance, field(tasks, field(later)))), "unknown field 999", true},
		"a later field of a key":      {plus(field(removal, field(service, field(later)))), "unknown field 999", true},
	} {
		st := state.New()
		if err := st.ApplyEntry(row.entry); err == nil || !strings.Contains(err.Error(), row.want) || errors.Is(err, state.ErrNewerFormat) != row.newer {
			t.Errorf("%s: got %v, want %q", name, err, row.want)
		}
		if records := slices.Collect(st.Records()); len(records) > 0 {
			t.Errorf("%s: %d records were applied", name, len(records))
		}
	}
}

func TestSnapshotOfSeveralBlocks(t *testing.T) {
	st := state.New()
	for i := range 5000 {
		st.Apply(state.Change{Record: &state.Agent{ID: fmt.Sprint(i), URL: strings.Repeat("x", 200)}})
	}
	data := snapshot(t, st.Freeze())
	loaded, err := state.ReadSnapshot(bytes.NewReader(data))
	if err != nil || !bytes.Equal(snapshot(t, loaded.Freeze()), data) {
		t.Fatalf("the snapshot does not round-trip: %v", err)
	}
	for _, size := range []int{0, 3, len(data) / 2, len(data) - 4} {
		if _, err := state.ReadSnapshot(bytes.NewReader(data[:size])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d: got %v", size, err)
		}
	}
}

func FuzzEntry(f *testing.F) {
	for _, change := range everyRecord(f) {
		f.Add(encode(f, change))
	}
	for _, kind := range []string{"entry", "sparse", "removals"} {
		f.Add(read(f, "testdata/format1."+kind))
		f.Add(read(f, "testdata/format2."+kind))
	}
	f.Fuzz(func(t *testing.T, entry []byte) {
		st := state.New()
		if st.ApplyEntry(entry) != nil {
			return
		}
		data := snapshot(t, st.Freeze())
		loaded, err := state.ReadSnapshot(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if got, want := len(slices.Collect(loaded.Records())), len(slices.Collect(st.Records())); got != want {
			t.Errorf("the snapshot has %d of %d records", got, want)
		}
	})
}
