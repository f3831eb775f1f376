package state_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

var update = flag.Bool("update", false, "add new fields to testdata/fields.txt")

// A leaf is a string, number or boolean at any depth of a record.
type leaf struct {
	name string
	// reach returns it, after making the pointers and elements on the way.
	reach func(record reflect.Value) reflect.Value
}

func leavesOf(t testing.TB, at leaf, typ reflect.Type) (leaves []leaf) {
	t.Helper()
	below := func(name string, step func(reflect.Value) reflect.Value) leaf {
		return leaf{at.name + name, func(record reflect.Value) reflect.Value { return step(at.reach(record)) }}
	}
	switch zero := reflect.Zero(typ); {
	case typ.Kind() == reflect.Pointer:
		return leavesOf(t, below("", func(v reflect.Value) reflect.Value {
			if v.IsNil() {
				v.Set(reflect.New(typ.Elem()))
			}
			return v.Elem()
		}), typ.Elem())
	case typ.Kind() == reflect.Slice:
		return leavesOf(t, below("", func(v reflect.Value) reflect.Value {
			if v.IsNil() {
				v.Set(reflect.MakeSlice(typ, 1, 1))
			}
			return v.Index(0)
		}), typ.Elem())
	case typ.Kind() == reflect.Struct:
		for field := range typ.Fields() {
			if !field.IsExported() {
				t.Fatalf("%s.%s is not exported; a record holds only what is stored", at.name, field.Name)
			}
			leaves = append(leaves, leavesOf(t, below("."+field.Name, func(v reflect.Value) reflect.Value { return v.FieldByIndex(field.Index) }), field.Type)...)
		}
		return leaves
	case typ.Kind() != reflect.String && typ.Kind() != reflect.Bool && !zero.CanInt() && !zero.CanUint():
		t.Fatalf("%s is a %s, which coder.go cannot store and these tests cannot fill", at.name, typ)
	}
	return []leaf{at}
}

func leavesOfRecord(t testing.TB, record state.Record) []leaf {
	root := leaf{state.Change{Record: record}.Kind(), func(v reflect.Value) reflect.Value { return v }}
	return leavesOf(t, root, reflect.TypeOf(record))
}

func (l leaf) set(record state.Record, text string, n int) {
	switch v := l.reach(reflect.ValueOf(record)); {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		v.SetInt(int64(n))
	}
}

func definition(t testing.TB) *state.Definition {
	run, _, err := marathon.ParseApp([]byte(`{"id":"web","cmd":"serve"}`), "", nil, marathon.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return (*state.Definition)(run.At(3, 1, 2))
}

// plainRecords leaves out the definition, whose stored form belongs to package spec.
func plainRecords() []state.Record {
	return slices.DeleteFunc(state.Blanks(), func(record state.Record) bool {
		_, is := record.(*state.Definition)
		return is
	})
}

// everyRecord has one record of each type, in which every field has a value of its own.
func everyRecord(t testing.TB) (changes []state.Change) {
	for _, record := range plainRecords() {
		for i, l := range leavesOfRecord(t, record) {
			l.set(record, fmt.Sprint("é", i), i+1)
		}
		changes = append(changes, state.Change{Record: record})
	}
	return append(changes, state.Change{Record: definition(t)})
}

// mark cannot be taken for a message.
const mark = "\xff"

// eachField gives, for each field, a record in which only that field is set, to mark or 1.
func eachField(t *testing.T, visit func(name string, change state.Change)) {
	for i, blank := range plainRecords() {
		for _, l := range leavesOfRecord(t, blank) {
			record := plainRecords()[i]
			if instance, ok := record.(*state.Instance); ok {
				instance.Tasks = make([]state.Task, 1)
			}
			l.set(record, mark, 1)
			visit(l.name, state.Change{Record: record})
		}
	}
}

func TestEveryFieldIsStored(t *testing.T) {
	eachField(t, func(name string, want state.Change) {
		if got, err := state.DecodeEntry(encode(t, want)); err != nil || !reflect.DeepEqual(got, []state.Change{want}) {
			t.Errorf("%s does not come back (error: %v); give it a line in fields.go", name, err)
		}
	})
	want := everyRecord(t)
	wantChanges(t, decode(t, encode(t, want...)), want)
}

func TestEveryRecordTypeIsKeptAndRemoved(t *testing.T) {
	for _, change := range everyRecord(t) {
		st := state.New()
		st.Apply(change)
		full := st.Freeze()
		if err := st.ApplyEntry(encode(t, state.Change{Record: change.Record, Remove: true})); err != nil {
			t.Fatal(err)
		}
		if left := slices.Collect(st.Records()); len(left) != 0 {
			t.Errorf("the removal of a %s leaves %+v; its key is what codeKey codes", change.Kind(), left[0])
		}
		if kept := changesOf(load(t, snapshot(t, full))); len(kept) != 1 {
			t.Errorf("a snapshot has %d records in place of one %s; see View.Records and State.Freeze", len(kept), change.Kind())
		} else {
			wantChanges(t, kept, []state.Change{change})
		}
	}
}

// locate returns the field numbers that lead to a mark or a 1, and its wire type.
func locate(message []byte) string {
	for len(message) > 0 {
		n, wire, tagSize := protowire.ConsumeTag(message)
		_, _, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		switch value, _ := protowire.ConsumeBytes(message[tagSize:size]); {
		case wire == protowire.VarintType:
			return fmt.Sprintf("%02d varint", n)
		case string(value) == mark:
			return fmt.Sprintf("%02d string", n)
		case string(value) == "\x01":
			return fmt.Sprintf("%02d packed", n)
		case locate(value) != "":
			return fmt.Sprintf("%02d.%s", n, locate(value))
		}
		message = message[size:]
	}
	return ""
}

// A field that moves would round-trip, and yet lose or misread all that was stored before.
func TestFieldsKeepTheirNumbers(t *testing.T) {
	const path = "testdata/fields.txt"
	var lines []string
	eachField(t, func(name string, change state.Change) {
		if place := locate(encode(t, change)[1:]); place != "" {
			lines = append(lines, place+" "+name+"\n")
		}
	})
	slices.Sort(lines)
	listed := slices.Collect(strings.Lines(string(read(t, path))))
	for _, line := range listed {
		if !slices.Contains(lines, line) {
			t.Fatalf("nothing is stored as %q any more; a number never changes, and for a new name edit %s by hand", line, path)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range lines {
		if !slices.Contains(listed, line) {
			t.Errorf("%s lacks %q; run `go test ./scheduler/state -update`", path, line)
		}
	}
}
