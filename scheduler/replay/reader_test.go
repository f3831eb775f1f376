package replay_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/s2"
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"pgregory.net/rapid"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
	"github.com/ekiden-mesos/ekiden/scheduler/replay"
)

const header = "ekiden recording 1\n"

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can override it
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readAll returns a nil error at the ordinary end.
func readAll(src io.Reader) (steps []replay.Step, err error) {
	reader, err := replay.NewReader(src)
	for err == nil {
		var step replay.Step
		if step, err = reader.Next(); err == nil {
			steps = append(steps, step)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return steps, err
}

func writeStart(w *replay.Writer, at time.Time, state []byte) {
	w.Start(at, func(w io.Writer) error {
		_, err := w.Write(state)
		return err
	})
}

// drawRecording returns a file, its steps, and how many of them are whole at each flush, by size.
func drawRecording(t *rapid.T) (file []byte, steps []replay.Step, flushed map[int]int) {
	var out bytes.Buffer
	w, flushed := replay.NewWriter(&out), map[int]int{}
	data := func() []byte {
		return bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 0, 9).Draw(t, "data"), rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 1, 100_000}).Draw(t, "copies"))
	}
	for last := rapid.IntRange(0, 8).Draw(t, "steps"); len(steps) <= last; {
		step := replay.Step{At: time.UnixMilli(rapid.Int64Range(0, 1<<42).Draw(t, "at"))}
		switch rapid.IntRange(0, 2).Draw(t, "kind") {
		case 0:
			step.Start = data()
			writeStart(w, step.At, step.Start)
		case 1:
			step.Event = &scheduler.Event{Type: scheduler.Event_ERROR, Error: &scheduler.Event_Error{Message: string(data())}}
			w.Event(step.At, step.Event)
		default:
			step.Input = data()
			w.Input(step.At, step.Input)
		}
		if step.Decided = step.Start == nil && rapid.Bool().Draw(t, "decided"); step.Decided {
			var made []mesosclient.Call
			for range rapid.IntRange(0, 3).Draw(t, "calls") {
				call := mesosclient.Call{Message: calls.Kill(string(data()), "agent")}
				made, step.Calls = append(made, call), append(step.Calls, must(call.Append(nil)))
			}
			step.Outcome = data()
			w.Decision(made, step.Outcome)
		}
		if steps = append(steps, step); len(steps) > last || rapid.Bool().Draw(t, "flush") {
			if err := w.Flush(); err != nil {
				t.Fatal(err)
			}
			flushed[out.Len()] = len(steps)
		}
	}
	return out.Bytes(), steps, flushed
}

var sameSteps = cmp.Options{cmpopts.IgnoreFields(replay.Step{}, "Offset"), cmp.Comparer(bytes.Equal)}

func TestWhatIsWrittenIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, want, _ := drawRecording(t)
		got, err := readAll(iotest.HalfReader(bytes.NewReader(file)))
		if diff := cmp.Diff(want, got, sameSteps); err != nil || diff != "" {
			t.Fatalf("%v\n%.2000s", err, diff)
		}
		for i := range got {
			if (got[i].Start == nil) != (want[i].Start == nil) || (got[i].Input == nil) != (want[i].Input == nil) {
				t.Fatalf("step %d is of another kind", i)
			}
		}
	})
}

func TestACutOrAFlippedBitLosesOnlyWhatFollows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file, want, flushed := drawRecording(t)
		at, flip := rapid.IntRange(len(header), len(file)-1).Draw(t, "at"), rapid.Bool().Draw(t, "flip")
		if flip {
			file[at] ^= 1
		} else {
			file = file[:at]
		}
		whole := 0
		for size, steps := range flushed {
			if size <= at {
				whole = max(whole, steps)
			}
		}
		got, err := readAll(bytes.NewReader(file))
		if len(got) < whole || !cmp.Equal(want[:whole], append(want[:0:0], got[:whole]...), sameSteps) {
			t.Fatalf("read %d steps of the %d that are whole", len(got), whole)
		}
		// The last step may lack its decision, but none may be wrong.
		if n := len(got) - 1; n >= 0 && got[n].Decided && !cmp.Equal(want[n], got[n], sameSteps) {
			t.Fatalf("step %d is wrong", n)
		}
		where, located := errors.AsType[*replay.Error](err)
		if err != nil && (!located || where.Offset > int64(at) || !flip && !errors.Is(err, replay.ErrTruncated)) {
			t.Fatalf("damage at %d gives %v", at, err)
		}
		if err == nil && flip && !cmp.Equal(want, got, sameSteps) {
			t.Fatalf("damage at %d goes unnoticed", at)
		}
	})
}

// packed returns a recording with these records inside valid blocks.
func packed(plain []byte) string {
	out := bytes.NewBufferString(header)
	w := s2.NewWriter(out, s2.WriterConcurrency(1), s2.WriterBlockSize(4<<10))
	must(w.Write(plain))
	_ = w.Close()
	return out.String()
}

func framed(records ...string) (stream []byte) {
	for _, record := range records {
		stream = recordio.Append(stream, []byte(record))
	}
	return stream
}

func TestBadFilesGetTheirOffset(t *testing.T) {
	const heartbeat = "2\n\x08\x08"
	deep := `{"type":"UPDATE","update":{"status":{"container_status":{"container_id":` + strings.Repeat(`{"parent":`, 5000) + "{}" + strings.Repeat("}", 5004)
	for _, row := range []struct {
		name, file string
		steps      int
		offset     int64
		err        error
	}{
		{"empty", "", 0, 0, replay.ErrForeign},
		{"a picture", "\x89PNG\r\n", 0, 0, replay.ErrForeign},
		{"a log", "2025-03-01 starting\n", 0, 0, replay.ErrForeign},
		{"other RecordIO", "5\nhello", 0, 0, replay.ErrForeign},
		{"JSON that is no event", "2\n{}", 0, 0, replay.ErrForeign},
		{"a text about us", "ekiden recording notes\n", 0, 0, replay.ErrForeign},
		{"half a header", "ekiden rec", 0, 0, replay.ErrTruncated},
		{"a later format", "ekiden recording 3\nanything", 0, 0, replay.ErrNewerFormat},
		{"a cut event", heartbeat + "2\n\x08", 1, 4, replay.ErrTruncated},
		{"a cut length", heartbeat + "2", 1, 4, replay.ErrTruncated},
		{"an absurd length", heartbeat + "99999999999\n", 1, 4, replay.ErrDamaged},
		{"junk between events", heartbeat + "junk", 1, 4, replay.ErrDamaged},
		{"a value of the wrong type", heartbeat + string(framed(`{"type":"ERROR","error":7}`)), 1, 4, replay.ErrDamaged},
		{"two objects in a record", heartbeat + string(framed(`{"type":"HEARTBEAT"}{}`)), 1, 4, replay.ErrDamaged},
		{"an update without a state", heartbeat + string(framed(`{"type":"UPDATE","update":{"status":{}}}`)), 1, 4, replay.ErrDamaged},
		{"deep JSON", heartbeat + string(framed(deep)), 1, 4, replay.ErrDamaged},
		{"junk for a block", header + "not compressed at all", 0, 19, replay.ErrDamaged},
		{"a state without its end", packed(framed("Pstate")), 0, 19, replay.ErrTruncated},
		{"calls without their end", packed(framed("I\x00", "Ccall")), 1, 19, replay.ErrTruncated},
		{"an outcome without an input", packed(framed("O")), 0, 19, replay.ErrDamaged},
		{"an empty record", packed(framed("")), 0, 19, replay.ErrDamaged},
		{"a record past the limit", packed(fmt.Appendln(nil, replay.MaxRecord+1)), 0, 19, replay.ErrDamaged},
	} {
		steps, err := readAll(strings.NewReader(row.file))
		if where, ok := errors.AsType[*replay.Error](err); !ok || where.Offset != row.offset || !errors.Is(err, row.err) || len(steps) != row.steps {
			t.Errorf("%s: %d steps and %v; want %d and %v at %d", row.name, len(steps), err, row.steps, row.err, row.offset)
		}
	}
}

func TestAFailureToReadIsNotTakenForDamage(t *testing.T) {
	for _, head := range []string{"", strings.Repeat("2\n\x08\x08", 9), packed(framed("I\x00", "O"))} {
		if _, err := readAll(io.MultiReader(strings.NewReader(head), iotest.ErrReader(os.ErrPermission))); !errors.Is(err, os.ErrPermission) {
			t.Errorf("after %q: %v", head, err)
		}
	}
}

func TestACallThatWouldNotBeSentEndsTheRecording(t *testing.T) {
	var file bytes.Buffer
	w := replay.NewWriter(&file)
	w.Decision([]mesosclient.Call{{Message: new(scheduler.Call)}}, nil)
	if err := w.Flush(); !errors.Is(err, mesosclient.ErrInvalidCall) || file.Len() > 0 {
		t.Errorf("wrote %d bytes: %v", file.Len(), err)
	}
}

func TestEveryCaptureIsReadInOrderOfTime(t *testing.T) {
	paths := must(filepath.Glob("testdata/*/*.recordio"))
	if len(paths) < 40 {
		t.Fatalf("only %d captures", len(paths))
	}
	for _, path := range paths {
		file := must(os.ReadFile(path))
		steps, err := readAll(bytes.NewReader(file))
		if err != nil || !slices.IsSortedFunc(steps, func(a, b replay.Step) int { return a.At.Compare(b.At) }) {
			t.Errorf("%s: %v", path, err)
		}
		records := recordio.NewReader(bytes.NewReader(file), 0)
		for _, step := range steps {
			if step.Offset != records.Offset() || strings.Contains(replay.DescribeEvent(step.Event), "unknown type") {
				t.Errorf("%s: %s at %d, not %d", path, step.Event, step.Offset, records.Offset())
			}
			must(records.Next())
		}
		if records.Offset() != int64(len(file)) {
			t.Errorf("%s: read only %d bytes", path, records.Offset())
		}
	}
}

func TestEventsBeforeTheFirstTimestampTakeIt(t *testing.T) {
	update := func(seconds int) string {
		return fmt.Sprintf(`{"type":"UPDATE","update":{"status":{"task_id":{"value":"a"},"state":"TASK_RUNNING","timestamp":%d}}}`, seconds)
	}
	var got []int64
	for _, step := range must(readAll(bytes.NewReader(framed(`{"type":"HEARTBEAT"}`, update(500), update(400), update(1e18), update(600))))) {
		got = append(got, step.At.Unix())
	}
	if want := []int64{500, 500, 500, 500, 600}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestJSONEnumNamesThatMesosGoLacks(t *testing.T) {
	steps := must(readAll(bytes.NewReader(framed(
		`{"type":"UPDATE","later":{"x":[1]},"update":{"status":{"task_id":{"value":"TASK_NAPPING"},"state":"TASK_NAPPING","reason":"REASON_NEW","uuid":"AAE="}}}`,
		`{"type":"GOSSIP","gossip":{}}`,
		`{"type":"INVERSE_OFFERS","inverse_offers":{"inverse_offers":[{"unavailability":{"start":{"nanoseconds":1700000000000000001}}}]}}`,
	))))
	status := steps[0].Event.Update.Status
	want := mesos.TaskStatus{
		TaskID: mesos.TaskID{Value: "TASK_NAPPING"}, UUID: []byte{0, 1},
		State: new(mesos.TaskState(replay.NewerValue)), Reason: new(mesos.TaskStatus_Reason(replay.NewerValue)),
	}
	if !status.Equal(want) || !slices.Equal(steps[0].Newer, []string{"REASON_NEW", "TASK_NAPPING"}) {
		t.Errorf("got %v with %q", &status, steps[0].Newer)
	}
	if steps[1].Event.Type != replay.NewerValue {
		t.Errorf("got %v", steps[1].Event)
	}
	if got := steps[2].Event.InverseOffers.InverseOffers[0].Unavailability.Start.Nanoseconds; got != 1700000000000000001 {
		t.Errorf("a 64-bit number became %d", got)
	}

	subscribed := must(readAll(bytes.NewReader(must(os.ReadFile("testdata/01-lifecycle-json/events.json.recordio")))))[0]
	if subscribed.Event.Subscribed.MasterInfo.GetVersion() != "1.12.0" || !slices.Equal(subscribed.Newer, []string{"QUOTA_V2"}) {
		t.Errorf("got %v with %q", subscribed.Event, subscribed.Newer)
	}
}

func TestFormatCallLeavesNothingOut(t *testing.T) {
	call := mesosclient.Call{Message: calls.Decline(mesos.OfferID{Value: "O\n1"}).With(calls.RefuseSeconds(1500 * time.Millisecond)), Extra: []byte{0xf8, 0x06, 7}}
	got := replay.FormatCall(append(must(call.Append(nil)), 0xff))
	want := []string{"type: DECLINE", `decline {offer_ids {value: "O\n1"} filters {refuse_seconds: 1.5}}`, "111: 7", "unreadable: 0xff"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// FuzzReader reads the bytes as a file, and as the contents of a recording's blocks, which no checksum then protects.
func FuzzReader(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/1*/*.recordio")) {
		f.Add(must(os.ReadFile(path)))
	}
	f.Add(must(os.ReadFile("testdata/02-rich-offers-json/events.json.recordio"))[:4000])
	records := framed("Pstate", "S\x02", "E\x02\x08\x08", "C\x10\x05", "O", "I\x04tick", "Ooutcome")
	f.Add(records)
	f.Add([]byte(packed(records)))
	f.Fuzz(func(t *testing.T, data []byte) {
		replay.FormatCall(data)
		for _, file := range []string{string(data), packed(data)} {
			steps, err := readAll(strings.NewReader(file))
			if where, ok := errors.AsType[*replay.Error](err); err != nil && (!ok || where.Offset > int64(len(file))) {
				t.Errorf("%d bytes give %v", len(file), err)
			}
			for _, step := range steps {
				if step.Event != nil {
					replay.DescribeEvent(step.Event)
				}
			}
		}
	})
}
