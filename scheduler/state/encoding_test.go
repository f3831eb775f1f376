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

	"github.com/ekiden-mesos/ekiden/internal/marathon"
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

// fill gives every field a value of its own, so that one which is not stored shows.
func fill(v reflect.Value, n *int) {
	*n++
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, n)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), n)
		fill(v.Index(1), n)
	case reflect.String:
		v.SetString(fmt.Sprint("é", *n))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(uint64(*n))
	default:
		v.SetInt(int64(*n))
	}
}

func everyRecord(t testing.TB) (changes []state.Change) {
	for _, record := range []state.Record{
		new(state.Framework), new(state.Group), new(state.Service), new(state.Instance), new(state.Agent),
		new(state.Deployment), new(state.Shard), new(state.Token), new(state.Revocation),
	} {
		fill(reflect.ValueOf(record).Elem(), new(0))
		changes = append(changes, state.Change{Record: record})
	}
	run, _, err := marathon.ParseApp([]byte(`{"id":"web","cmd":"serve"}`), "", nil, marathon.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return append(changes, state.Change{Record: (*state.Definition)(run.At(3, 1, 2))})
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

func TestEveryFieldIsStored(t *testing.T) {
	want := everyRecord(t)
	got, err := state.DecodeEntry(encode(t, want...))
	if err != nil || len(got) != len(want) {
		t.Fatalf("%d of %d changes: %v", len(got), len(want), err)
	}
	for i := range want {
		if definition, ok := want[i].Record.(*state.Definition); ok {
			if a, b := (*spec.Run)(definition), (*spec.Run)(got[i].Record.(*state.Definition)); !bytes.Equal(a.Encode(), b.Encode()) {
				t.Errorf("got %s, want %s", b.JSON(), a.JSON())
			}
		} else if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("got %+v, want %+v", got[i].Record, want[i].Record)
		}
	}
}

func TestRemovalsUndoPuts(t *testing.T) {
	st, changes := state.New(), everyRecord(t)
	st.Apply(changes...)
	full := st.Freeze()
	for i := range changes {
		changes[i].Remove = true
	}
	if err := st.ApplyEntry(encode(t, changes...)); err != nil {
		t.Fatal(err)
	}
	if left, kept := slices.Collect(st.Records()), slices.Collect(full.Records()); len(left) != 0 || len(kept) != len(changes) {
		t.Errorf("%d records are left, and the earlier view has %d of %d", len(left), len(kept), len(changes))
	}
}

func TestUnreadableEntriesChangeNothing(t *testing.T) {
	entry := encode(t, everyRecord(t)...)
	for name, row := range map[string]struct {
		entry []byte
		want  string
	}{
		"empty":   {nil, "no format version"},
		"cut":     {entry[:len(entry)-1], "the definition record at byte"},
		"newer":   {append([]byte{state.Format + 1}, entry[1:]...), state.ErrNewerFormat.Error()},
		"foreign": {append(slices.Clone(entry), 99), "unknown type 99"},
	} {
		st := state.New()
		if err := st.ApplyEntry(row.entry); err == nil || !strings.Contains(err.Error(), row.want) {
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

// The files hold one record of each kind, as format 1 stored them. They are never rewritten.
func TestFormat1Opens(t *testing.T) {
	entry, err := os.ReadFile("testdata/format1.entry")
	if err != nil {
		t.Fatal(err)
	}
	stored, err := os.ReadFile("testdata/format1.snapshot")
	if err != nil {
		t.Fatal(err)
	}
	want, journal := state.New(), state.New()
	want.Apply(everyRecord(t)...)
	loaded, err := state.ReadSnapshot(bytes.NewReader(stored))
	if err := errors.Join(err, journal.ApplyEntry(entry)); err != nil {
		t.Fatal(err)
	}
	for name, got := range map[string]*state.State{"entry": journal, "snapshot": loaded} {
		if !bytes.Equal(snapshot(t, got.Freeze()), snapshot(t, want.Freeze())) {
			t.Errorf("the %s does not give the records that were stored", name)
		}
	}
}

func FuzzEntry(f *testing.F) {
	for _, change := range everyRecord(f) {
		f.Add(encode(f, change))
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
