package mesosclient

import (
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

const acceptedReply = "HTTP/1.1 202 Accepted\r\nDate: Sat, 02 Jan 2027 12:00:00 GMT\r\nContent-Length: 0\r\n\r\n"

// Recognising a repeated reply must give what parsing every reply gives,
// however the bytes are split.
func FuzzReplies(f *testing.F) {
	f.Add([]byte(strings.Repeat(acceptedReply, 3) + "HTTP/1.1 400 Bad Request\r\nContent-Length: 3\r\n\r\nbad" + acceptedReply))
	f.Add([]byte(strings.Repeat("HTTP/1.1 100 Continue\n\nHTTP/1.1 200 OK\ntransfer-encoding: chunked\n\n1\r\na\r\n0\r\n\r\n", 3)))
	f.Add([]byte(acceptedReply + "HTTP/1.0 202 Accepted\r\n\r\n" + acceptedReply))
	f.Fuzz(func(t *testing.T, stream []byte) {
		readAll := func(in io.Reader, next func(*replyReader) (callReply, error)) (replies []callReply) {
			for reader := newReplyReader(in, func() {}); ; {
				reader.budget = maxReplySize
				reply, err := next(reader)
				if err != nil {
					return replies
				}
				replies = append(replies, reply)
			}
		}
		want := readAll(bytes.NewReader(stream), (*replyReader).parse)
		for _, in := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream))} {
			if got := readAll(in, (*replyReader).next); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
}

func TestRepeatedRepliesCostNoAllocation(t *testing.T) {
	reader := newReplyReader(strings.NewReader(strings.Repeat(acceptedReply, 200)), func() {})
	if allocations := testing.AllocsPerRun(100, func() {
		_, err := reader.next()
		must(t, err)
	}); allocations != 0 {
		t.Errorf("%v allocations a reply", allocations)
	}
}
