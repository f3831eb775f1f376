package recordio_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

func Example() {
	stream := recordio.Append(recordio.Append(nil, []byte("first")), []byte("second"))
	reader := recordio.NewReader(bytes.NewReader(stream[:len(stream)-1]), recordio.DefaultLimit)
	for {
		record, err := reader.Next()
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Printf("%s\n", record)
	}
	// Output:
	// first
	// record at byte 7: unexpected EOF
}

func readAll(in io.Reader, limit int) (records []string, err error) {
	for reader := recordio.NewReader(in, limit); ; {
		record, err := reader.Next()
		if err != nil {
			if _, again := reader.Next(); !errors.Is(again, err) {
				return nil, fmt.Errorf("%v was followed by %v", err, again)
			}
			return records, err
		}
		records = append(records, string(record))
	}
}

func TestRecordsSurviveAnySplit(t *testing.T) {
	want := []string{"a", "", strings.Repeat("long\n", 300_000), "12\n", strings.Repeat("b", 70_000)}
	var stream []byte
	for _, record := range want {
		stream = recordio.Append(stream, []byte(record))
	}
	for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		got, err := readAll(split(bytes.NewReader(stream)), len(want[2]))
		if !errors.Is(err, io.EOF) || strings.Join(got, "|") != strings.Join(want, "|") {
			t.Errorf("got %d records and %v", len(got), err)
		}
	}
}

func TestErrorsGiveTheOffset(t *testing.T) {
	for _, row := range []struct {
		tail  string
		limit int
		want  error
	}{
		{"1", 0, io.ErrUnexpectedEOF},
		{"3\n", 0, io.ErrUnexpectedEOF},
		{"3\nab", 0, io.ErrUnexpectedEOF},
		{"\n", 0, recordio.ErrCorrupt},
		{"-1\n", 0, recordio.ErrCorrupt},
		{"1 \na", 0, recordio.ErrCorrupt},
		{strings.Repeat("0", 100), 0, recordio.ErrCorrupt},
		{"3\nabc", 2, recordio.ErrTooLarge},
		{"67108865\n", 0, recordio.ErrTooLarge},
		{"9223372036854775808\n", math.MaxInt, recordio.ErrTooLarge},
		{"18446744073709551617\na", math.MaxInt, recordio.ErrTooLarge},
	} {
		records, err := readAll(strings.NewReader("2\nok"+row.tail), row.limit)
		at, ok := errors.AsType[*recordio.Error](err)
		if len(records) != 1 || !ok || at.Offset != 4 || !errors.Is(err, row.want) {
			t.Errorf("%q: got %q and %v, want %v", row.tail, records, err, row.want)
		}
	}
}

func TestAnnouncedLengthAloneCostsLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readAll(strings.NewReader("67108864\nabc"), 0)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || used > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, used)
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"1\na0\n2\nbc", "007\n1234567", "9223372036854775808\n", "3\na"} {
		f.Add([]byte(seed), 100)
	}
	f.Fuzz(func(t *testing.T, stream []byte, limit int) {
		reader := recordio.NewReader(bytes.NewReader(stream), limit)
		for {
			start := reader.Offset()
			record, err := reader.Next()
			if err != nil {
				if errors.Is(err, io.EOF) != (start == int64(len(stream))) {
					t.Fatalf("%v at %d of %d bytes", err, start, len(stream))
				}
				return
			}
			padding, ok := bytes.CutSuffix(stream[start:reader.Offset()], recordio.Append(nil, record))
			if !ok || len(bytes.Trim(padding, "0")) > 0 || limit > 0 && len(record) > limit {
				t.Fatalf("read %q at %d", record, start)
			}
		}
	})
}
