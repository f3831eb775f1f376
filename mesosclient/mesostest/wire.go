package mesostest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"

	maxHeaders = 100
	maxBody    = 256 << 20
)

var errFraming = errors.New("broken HTTP framing")

// A head is what the master needs of a request's line and headers.
type head struct {
	method, target                             string
	contentType, accept, stream, authorization string
	last                                       bool // the connection closes after it
}

// A requestReader parses pipelined HTTP/1.1 requests. net/http is not used
// because it writes each reply by itself and allocates for every header, which
// would make the master the slowest part of a benchmark.
type requestReader struct {
	r *bufio.Reader
	// Consecutive heads are nearly equal, so previous lends its strings to the next.
	previous head
	body     bytes.Buffer
	limited  io.LimitedReader
}

// next returns a body that is valid until the next call.
func (p *requestReader) next() (head, []byte, error) {
	h, length, err := p.readHead()
	if err != nil {
		return head{}, nil, err
	}
	p.previous = h
	p.body.Reset()
	if length == chunked {
		err = p.readChunks()
	} else {
		p.limited = io.LimitedReader{R: p.r, N: length}
		if _, err = p.body.ReadFrom(&p.limited); err == nil && p.limited.N > 0 {
			err = io.ErrUnexpectedEOF
		}
	}
	return h, p.body.Bytes(), err
}

// chunked is the length of a body that has none stated.
const chunked = -1

func (p *requestReader) readHead() (h head, length int64, err error) {
	line, err := p.line()
	if err != nil {
		return h, 0, err
	}
	method, line, _ := bytes.Cut(line, []byte(" "))
	target, version, _ := bytes.Cut(line, []byte(" "))
	if h.last = string(version) == "HTTP/1.0"; !h.last && string(version) != "HTTP/1.1" {
		return h, 0, errFraming
	}
	old := &p.previous
	h.method, h.target = reuse(old.method, method), reuse(old.target, target)
	for range maxHeaders {
		if line, err = p.line(); err != nil || len(line) == 0 {
			return h, length, err
		}
		name, value, found := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case !found:
			return h, 0, errFraming
		case is(name, "Content-Length"):
			if length, err = strconv.ParseInt(string(value), 10, 64); err != nil || length < 0 || length > maxBody {
				return h, 0, errFraming
			}
		case is(name, "Content-Type"):
			h.contentType = reuse(old.contentType, value)
		case is(name, "Mesos-Stream-Id"):
			h.stream = reuse(old.stream, value)
		case is(name, "Accept"):
			h.accept = reuse(old.accept, value)
		case is(name, "Authorization"):
			h.authorization = reuse(old.authorization, value)
		case is(name, "Transfer-Encoding"):
			length = chunked
		case is(name, "Connection"):
			h.last = is(value, "close")
		}
	}
	return h, 0, errFraming
}

func (p *requestReader) readChunks() error {
	p.limited = io.LimitedReader{R: httputil.NewChunkedReader(p.r), N: maxBody}
	if _, err := p.body.ReadFrom(&p.limited); err != nil {
		return err
	}
	if trailer, err := p.line(); err != nil || len(trailer) > 0 || p.limited.N == 0 {
		return errFraming
	}
	return nil
}

func (p *requestReader) line() ([]byte, error) {
	line, err := p.r.ReadSlice('\n')
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), err
}

func is(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

func reuse(old string, text []byte) string {
	if old == string(text) {
		return old
	}
	return string(text)
}

// A response is any reply but an event stream.
type response struct {
	status int
	header string // one more line, with its line break
	body   string
	binary bool // the body is protobuf
}

func (r response) appendTo(buf []byte) []byte {
	if r == (response{status: http.StatusAccepted}) {
		return append(buf, "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n"...)
	}
	buf = append(buf, "HTTP/1.1 "+strconv.Itoa(r.status)+" "+http.StatusText(r.status)+"\r\n"+r.header...)
	if r.binary {
		buf = append(buf, "Content-Type: "+protobufType+"\r\n"...)
	} else if r.body != "" {
		buf = append(buf, "Content-Type: text/plain; charset=utf-8\r\n"...)
	}
	return append(buf, "Content-Length: "+strconv.Itoa(len(r.body))+"\r\n\r\n"+r.body...)
}

func appendStreamHead(buf []byte, stream string, asJSON bool) []byte {
	contentType := protobufType
	if asJSON {
		contentType = jsonType
	}
	return append(buf, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Type: "+contentType+"\r\nMesos-Stream-Id: "+stream+"\r\n\r\n"...)
}

// encodeEvent reuses buf's memory.
func encodeEvent(buf []byte, event *scheduler.Event, asJSON bool) ([]byte, error) {
	if asJSON {
		return json.Marshal(event)
	}
	size := event.Size()
	buf = slices.Grow(buf[:0], size)[:size]
	_, err := event.MarshalTo(buf)
	return buf, err
}

// appendRecordChunk frames one RecordIO record as one HTTP chunk.
func appendRecordChunk(buf, record []byte) []byte {
	var length [21]byte
	return appendChunk(buf, append(strconv.AppendInt(length[:0], int64(len(record)), 10), '\n'), record)
}

func appendChunk(buf, prefix, data []byte) []byte {
	buf = append(strconv.AppendInt(buf, int64(len(prefix)+len(data)), 16), "\r\n"...)
	return append(append(append(buf, prefix...), data...), "\r\n"...)
}
