package mesosclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"golang.org/x/sync/semaphore"
)

const (
	bytesPerUnit   = 2 << 10 // a call takes one more unit of the window for each
	keptBufferSize = 4 << 20 // a larger write buffer is not reused
)

var bodies = sync.Pool{New: func() any { return new([]byte) }}

// A sink pipelines calls on one connection. Senders append requests to a
// buffer, one goroutine writes whatever has gathered there, and another reads
// replies, so a stalled write never keeps a reply from being read.
type sink struct {
	sub         *Subscription
	config      *Config
	count       *counters
	head        requestHead
	frameworkID string
	identity    []byte // the framework id as a marshalled call field
	size        int64  // of the window
	window      *semaphore.Weighted
	wake        chan struct{} // holds one signal that unwritten has grown; more are dropped
	reader      sync.WaitGroup

	mu        sync.Mutex // never held during I/O or a callback
	unwritten []byte
	pending   []pendingCall // oldest first; bounded by the window
	inFlight  int           // how many of pending were given to conn
	conn      net.Conn      // nil until needed, and after it closed while idle
}

type pendingCall struct {
	kind  scheduler.Call_Type
	units int64
	call  Call // kept only for done
	done  func(Call, error)
}

func newSink(sub *Subscription, streamID string, id *mesos.FrameworkID) *sink {
	size := int64(sub.client.config.Window)
	return &sink{
		sub:         sub,
		config:      &sub.client.config,
		count:       &sub.client.count,
		head:        sub.client.newRequestHead(sub.master, streamID),
		frameworkID: id.Value,
		identity:    frameworkIDField(id.Value),
		size:        size,
		window:      semaphore.NewWeighted(size),
		wake:        make(chan struct{}, 1),
	}
}

func (s *sink) send(ctx context.Context, call Call, done func(Call, error)) error {
	if call.Message.GetType() == scheduler.Call_SUBSCRIBE {
		return fmt.Errorf("%w: SUBSCRIBE needs a connection of its own", ErrInvalidCall)
	}
	scratch := bodies.Get().(*[]byte)
	defer bodies.Put(scratch)
	body := (*scratch)[:0]
	if call.Message.GetFrameworkID() == nil {
		body = append(body, s.identity...)
	}
	body, err := call.Append(body)
	if err != nil {
		return err
	}
	*scratch = body

	entry := pendingCall{kind: call.Message.Type, units: min(s.size, 1+int64(len(body))/bytesPerUnit), done: done}
	if done != nil {
		entry.call = call
	}
	if err := s.acquire(ctx, entry.units); err != nil {
		return err
	}
	return s.enqueue(entry, body)
}

// acquire waits for room in the window. The end of the subscription empties
// the window, so that ends the wait too.
func (s *sink) acquire(ctx context.Context, units int64) error {
	if s.window.Acquire(ctx, units) != nil {
		return s.sub.interruption(ctx)
	}
	return nil
}

func (s *sink) enqueue(entry pendingCall, body []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Checked under the lock, so that no call slips in behind abandon.
	if err := s.sub.Err(); err != nil {
		s.window.Release(entry.units)
		return err
	}
	s.unwritten = s.head.appendRequest(s.unwritten, body)
	s.pending = append(s.pending, entry)
	s.count.calls.add(entry.kind)
	s.count.callsPending.Add(1)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return nil
}

// run writes calls until the subscription ends, then fails those that are left.
func (s *sink) run() {
	defer s.abandon()
	var batch []byte
	for {
		select {
		case <-s.sub.ctx.Done():
			return
		case <-s.wake:
		}
		var err error
		if batch, err = s.write(batch); err != nil {
			s.fail(err)
			return
		}
		if cap(batch) > keptBufferSize {
			batch = nil
		}
	}
}

// write sends the gathered requests in one write, and leaves spare to gather
// the next. It returns the buffer that it has finished with.
func (s *sink) write(spare []byte) ([]byte, error) {
	s.mu.Lock()
	if len(s.unwritten) == 0 {
		s.mu.Unlock()
		return spare, nil
	}
	if s.conn == nil {
		s.mu.Unlock()
		conn, err := s.sub.client.dial(s.sub.ctx, s.sub.master)
		if err != nil {
			return nil, err
		}
		s.count.callConnections.Add(1)
		s.reader.Wait() // for the previous connection's last result
		s.mu.Lock()
		s.conn = conn
		s.reader.Go(func() { s.readReplies(conn) })
	}
	conn, batch, wasIdle := s.conn, s.unwritten, s.inFlight == 0
	s.unwritten, s.inFlight = spare[:0], len(s.pending)
	if wasIdle {
		s.setDeadline(conn)
	}
	s.mu.Unlock()

	// The reader's deadline closes the connection under a write that stalls.
	s.count.writes.Add(1)
	_, err := conn.Write(batch)
	if err != nil && s.replaced(conn) {
		err = nil // all its calls were answered before it closed
	}
	return batch, err
}

func (s *sink) replaced(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conn != conn
}

// setDeadline starts the clock of the oldest call in flight. The caller holds mu.
func (s *sink) setDeadline(conn net.Conn) {
	var deadline time.Time
	if s.inFlight > 0 {
		deadline = time.Now().Add(s.config.CallTimeout)
	}
	_ = conn.SetReadDeadline(deadline) // fails only once closed, which the next read reports
}

// readReplies gives each reply on conn to the oldest call, until conn ends.
func (s *sink) readReplies(conn net.Conn) {
	defer hangUp(conn)
	defer context.AfterFunc(s.sub.ctx, func() { hangUp(conn) })()
	replies := newReplyReader(conn, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.setDeadline(conn)
	})
	for {
		reply, err := replies.next()
		entry, answered, open := s.match(reply, err)
		if answered {
			s.settle(entry, reply.rejection)
		}
		if !open {
			return
		}
	}
}

// match takes the call that reply answers, if any, and reports whether the
// connection stays in use. One that ends while idle is merely forgotten. One
// that ends with calls in flight ends the subscription, since nobody can tell
// which of them the master saw.
func (s *sink) match(reply callReply, err error) (entry pendingCall, answered, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered = err == nil && s.inFlight > 0; answered {
		entry, s.pending[0] = s.pending[0], pendingCall{}
		s.pending = s.pending[1:]
		s.inFlight--
		if reply.rejection != nil && reply.rejection.EndsSubscription() {
			s.sub.end(fmt.Errorf("%v call: %w", entry.kind, reply.rejection))
			return entry, true, false
		}
		if !reply.last {
			return entry, true, true
		}
		err = errors.New("closed after a reply; behind a proxy that cannot pipeline, use a call window of 1")
	}
	if s.inFlight > 0 {
		s.fail(explainRead(err, s.config.CallTimeout))
	} else {
		s.conn = nil
	}
	return entry, answered, false
}

func (s *sink) fail(err error) { s.sub.end(fmt.Errorf("call connection: %w", err)) }

// settle finishes a call that was answered.
func (s *sink) settle(entry pendingCall, rejection *StatusError) {
	if rejection == nil {
		s.finish(entry, nil)
		return
	}
	s.count.callsRejected.Add(1)
	if rejection.EndsSubscription() {
		s.finish(entry, disconnected(rejection))
		return
	}
	if entry.done == nil {
		s.config.Logger.Warn("Mesos rejected a call", "call", entry.kind.String(), "err", rejection)
	}
	s.finish(entry, rejection)
}

func (s *sink) finish(entry pendingCall, result error) {
	s.count.callsPending.Add(-1)
	if entry.done != nil {
		entry.done(entry.call, result)
	}
	s.window.Release(entry.units)
}

// abandon fails every call that has no reply. The subscription has ended.
func (s *sink) abandon() {
	s.reader.Wait()
	s.mu.Lock()
	lost := s.pending
	s.pending, s.unwritten = nil, nil
	s.mu.Unlock()
	s.count.callsLost.Add(uint64(len(lost)))
	cause := s.sub.Err()
	for _, entry := range lost {
		s.finish(entry, cause)
	}
}
