package rest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/budget"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
)

// transferTimeout is how long a client may take to send a body or to read an answer.
const transferTimeout = 2 * time.Minute

var errBodyTooLarge = Refuse(http.StatusBadRequest, "The body is larger than %d MiB.", marathon.MaxBodyBytes>>20)

// ReadBody fills Content, within the limit on size, and waits for the memory to act on it.
func (r *Request) ReadBody() error {
	if r.ContentLength > marathon.MaxBodyBytes {
		return errBodyTooLarge
	}
	control := http.NewResponseController(r.Out)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout))
	source := io.LimitReader(r.Body, marathon.MaxBodyBytes+1)
	body, err := io.ReadAll(io.LimitReader(source, budget.Free))
	if err == nil && len(body) == budget.Free {
		body, err = r.readRest(body, source, func() { _ = control.SetReadDeadline(time.Now()) })
	}
	switch {
	case errors.Is(err, budget.ErrFull):
		_, _ = io.Copy(io.Discard, source) // a client that is still writing would miss the answer
		return err
	case err != nil:
		return Refuse(http.StatusBadRequest, "The body could not be read: %v", err)
	case len(body) > marathon.MaxBodyBytes:
		return errBodyTooLarge
	}
	_ = control.SetReadDeadline(time.Time{})
	r.Content = bytes.TrimPrefix(body, []byte("\ufeff"))
	return r.Memory.Work(marathon.Footprint(body))
}

func (r *Request) readRest(start []byte, source io.Reader, cut func()) ([]byte, error) {
	size, body := marathon.MaxBodyBytes, bytes.NewBuffer(start)
	if r.ContentLength >= 0 {
		size = int(r.ContentLength)
	}
	if err := r.Memory.Receive(size); err != nil {
		return nil, err
	}
	watch := r.Memory.Watch(cut)
	defer watch.Stop()
	body.Grow(max(0, int(r.ContentLength)-len(start)) + bytes.MinRead)
	_, err := body.ReadFrom(io.TeeReader(source, watched{io.Discard, watch}))
	return body.Bytes(), err
}

// Admit waits for the memory that the answer holds while it is sent. If that
// succeeds, Send must follow. The answer to a write is admitted in any case.
func (a *Response) Admit(r *Request) error {
	if a.Body == nil {
		return r.Memory.Send(0, false)
	}
	err := r.Memory.Send(a.Body.pin(), r.Reads() && !a.Kept)
	if err != nil && r.Reads() {
		a.Body.unpin()
		return err
	}
	a.pinned = true
	return nil
}

// pin returns the size of the pieces that no other answer is sending, and so has not paid for.
func (b *Body) pin() (size int) {
	for _, p := range b.pieces {
		if p.senders.Add(1) == 1 {
			size += len(p.plain)
		}
	}
	return size
}

func (b *Body) unpin() {
	for _, p := range b.pieces {
		p.senders.Add(-1)
	}
}

func (a *Response) sendBody(r *Request) {
	if a.pinned {
		defer a.Body.unpin()
	}
	control := http.NewResponseController(r.Out)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	watch := r.Memory.Watch(func() { _ = control.SetWriteDeadline(time.Now()) })
	defer watch.Stop()
	a.Body.send(r.Out, watched{r.Out, watch}, a.Status, acceptsGzip(r.Header))
}

// watched tells a watch of the bytes that pass.
type watched struct {
	out   io.Writer
	watch *budget.Watch
}

func (w watched) Write(data []byte) (sent int, _ error) {
	for chunk := range slices.Chunk(data, budget.Free) {
		n, err := w.out.Write(chunk)
		if sent += n; err != nil {
			return sent, err
		}
		w.watch.Moved()
	}
	return sent, nil
}
