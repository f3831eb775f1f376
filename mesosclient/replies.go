package mesosclient

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
)

// A callReply is the answer to one call.
type callReply struct {
	rejection *StatusError // nil if the call was accepted
	last      bool         // the connection closes after it
}

// A replyReader reads the replies to pipelined calls.
//
// A master's replies to accepted calls are the same bytes, but for a date that
// changes once a second. So net/http parses one, and those that repeat it are
// recognised by comparison.
type replyReader struct {
	in       *bufio.Reader
	accepted []byte // a whole reply that is known to mean success
	budget   int    // bytes that may still be read for this reply
}

// newReplyReader reads from conn. It calls waiting the first time that a reply
// has to be waited for.
func newReplyReader(conn io.Reader, waiting func()) *replyReader {
	r := new(replyReader)
	r.in = bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		if r.budget <= 0 {
			return 0, fmt.Errorf("a reply is longer than %d bytes", maxReplySize)
		}
		if r.budget == maxReplySize {
			waiting()
		}
		n, err := conn.Read(p)
		r.budget -= n
		return n, err
	}), 64<<10)
	return r
}

func (r *replyReader) next() (callReply, error) {
	r.budget = maxReplySize
	if _, err := r.in.Peek(1); err != nil {
		return callReply{}, err
	}
	buffered, _ := r.in.Peek(r.in.Buffered())
	if len(r.accepted) > 0 && bytes.HasPrefix(buffered, r.accepted) {
		_, err := r.in.Discard(len(r.accepted))
		return callReply{}, err
	}
	budget := r.budget
	reply, err := r.parse()
	// Unless the budget moved nothing was read, so buffered still holds the reply.
	if err == nil && reply == (callReply{}) && r.budget == budget {
		r.accepted = append(r.accepted[:0], buffered[:len(buffered)-r.in.Buffered()]...)
	}
	return reply, err
}

func (r *replyReader) parse() (callReply, error) {
	for {
		reply, err := http.ReadResponse(r.in, nil)
		if err != nil {
			return callReply{}, err
		}
		status, err := readStatus(reply)
		switch {
		case err != nil:
			return callReply{}, err
		case status.Code >= http.StatusMultipleChoices:
			return callReply{rejection: status, last: reply.Close}, nil
		case status.Code >= http.StatusOK:
			return callReply{last: reply.Close}, nil
		}
	}
}
