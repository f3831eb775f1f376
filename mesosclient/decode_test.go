package mesosclient

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"reflect"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// recordedEvents returns records that a real master sent.
func recordedEvents(t testing.TB) (records [][]byte) {
	for _, name := range []string{"testdata/lifecycle.pb.recordio", "testdata/offers.pb.recordio"} {
		stream, err := os.ReadFile(name)
		must(t, err)
		for reader := recordio.NewReader(bytes.NewReader(stream), 0); ; {
			record, err := reader.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
			records = append(records, bytes.Clone(record))
		}
	}
	return records
}

func inField(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// overflowingEvent makes mesos-go's own decoder panic.
var overflowingEvent = protowire.AppendVarint(protowire.AppendTag(nil, 3, protowire.BytesType), math.MaxInt64)

func TestDecodeEventReadsRealEvents(t *testing.T) {
	seen := map[scheduler.Event_Type]bool{}
	for _, record := range recordedEvents(t) {
		var want scheduler.Event
		must(t, want.Unmarshal(record))
		got, err := DecodeEvent(record)
		must(t, err)
		clear(record)
		if !got.Equal(&want) {
			t.Fatalf("got %v, want %v", got, &want)
		}
		seen[got.Type] = true
	}
	if !seen[scheduler.Event_SUBSCRIBED] || !seen[scheduler.Event_OFFERS] || !seen[scheduler.Event_UPDATE] {
		t.Fatalf("the recordings hold only %v", seen)
	}
}

func TestDecodeEventRefusesWhatWouldCrashTheDecoder(t *testing.T) {
	groups := bytes.Repeat(protowire.AppendTag(nil, 15, protowire.StartGroupType), 16<<20)
	container := &mesos.ContainerID{}
	for range maxNesting {
		container = &mesos.ContainerID{Parent: container}
	}
	status := mesos.TaskStatus{State: mesos.TASK_RUNNING.Enum(), ContainerStatus: &mesos.ContainerStatus{ContainerID: container}}
	nested, err := (&scheduler.Event{Update: &scheduler.Event_Update{Status: status}}).Marshal()
	must(t, err)
	for name, record := range map[string][]byte{
		"nested containers":           nested,
		"length overflow":             overflowingEvent,
		"length overflow in an offer": inField(3, inField(1, overflowingEvent)),
		"nested groups":               groups,
		"nested groups in an update":  inField(5, groups),
	} {
		if _, err := DecodeEvent(record); err == nil {
			t.Errorf("%s: decoded", name)
		}
	}
}

// The generated code for maps and packed numbers can read past the end of a
// field, which a shape does not check.
func TestEventsHoldOnlyFieldsThatAShapeCovers(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(kind reflect.Type) {
		if seen[kind] {
			return
		}
		seen[kind] = true
		switch kind.Kind() {
		case reflect.Map, reflect.Interface:
			t.Errorf("an event holds a %v", kind)
		case reflect.Slice:
			if element := kind.Elem().Kind(); element == reflect.Struct || element == reflect.Pointer {
				walk(kind.Elem())
			} else if element != reflect.Uint8 && element != reflect.String {
				t.Errorf("an event holds a %v", kind)
			}
		case reflect.Pointer:
			walk(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[scheduler.Event]())
}

func FuzzDecodeEvent(f *testing.F) {
	for _, record := range recordedEvents(f) {
		f.Add(record)
	}
	f.Add(overflowingEvent)
	f.Fuzz(func(t *testing.T, record []byte) {
		if event, err := DecodeEvent(record); (event == nil) == (err == nil) {
			t.Fatalf("got %v and %v", event, err)
		}
	})
}

func BenchmarkDecodeEvent(b *testing.B) {
	records := recordedEvents(b)
	b.Run("checked", func(b *testing.B) {
		for b.Loop() {
			for _, record := range records {
				_, _ = DecodeEvent(record)
			}
		}
	})
	b.Run("unchecked", func(b *testing.B) {
		for b.Loop() {
			for _, record := range records {
				_ = new(scheduler.Event).Unmarshal(record)
			}
		}
	})
}
