package mesosclient

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// defaultHeartbeat is the interval of a master that does not state its own.
const defaultHeartbeat = 15 * time.Second

// An eventStream is the reply to SUBSCRIBE.
type eventStream struct {
	conn       net.Conn
	records    *recordio.Reader
	id         string
	subscribed *scheduler.Event
	// patience limits each read of the socket, and nothing else: time in which
	// nobody asks for an event is not held against the master.
	patience time.Duration
	watchdog bool // off until SUBSCRIBED, while one deadline covers everything
	// glance is Subscription.SplitOffers's function, or nil. rest is the second part of a split record.
	glance func() int
	rest   []byte
}

// openEventStream sends request on conn and reads up to the SUBSCRIBED event.
func openEventStream(conn net.Conn, request []byte, config Config) (*eventStream, error) {
	e := &eventStream{conn: conn, patience: config.ConnectTimeout}
	if err := conn.SetDeadline(time.Now().Add(e.patience)); err != nil {
		return nil, err
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: readerFunc(e.read), N: maxReplySize}
	// The body is never closed, which would read it to its end; the connection is.
	reply, err := http.ReadResponse(bufio.NewReaderSize(limited, 64<<10), nil)
	if err != nil {
		return nil, explainRead(err, e.patience)
	}
	if err := checkSubscribeReply(reply); err != nil {
		return nil, err
	}
	limited.N = math.MaxInt64
	e.id, e.records = reply.Header.Get(streamIDHeader), recordio.NewReader(reply.Body, config.MaxEventSize)
	if e.subscribed, err = e.next(); err != nil {
		return nil, err
	}
	if e.subscribed.GetType() != scheduler.Event_SUBSCRIBED || e.subscribed.GetSubscribed().GetFrameworkID().GetValue() == "" {
		return nil, errors.New("the event stream does not start with SUBSCRIBED and a framework id")
	}
	e.patience, e.watchdog = time.Duration(config.MissedHeartbeats)*heartbeatInterval(e.subscribed.Subscribed), true
	return e, conn.SetDeadline(time.Time{})
}

func heartbeatInterval(subscribed *scheduler.Event_Subscribed) time.Duration {
	if seconds := subscribed.GetHeartbeatIntervalSeconds(); seconds > 0 {
		return time.Duration(min(seconds, time.Hour.Seconds()) * float64(time.Second))
	}
	return defaultHeartbeat
}

func (e *eventStream) read(p []byte) (int, error) {
	if e.watchdog {
		if err := e.conn.SetReadDeadline(time.Now().Add(e.patience)); err != nil {
			return 0, err
		}
	}
	return e.conn.Read(p)
}

// next returns the next event, or a *Refusal in place of an ERROR event.
func (e *eventStream) next() (*scheduler.Event, error) {
	offset := e.records.Offset()
	record, err := e.nextRecord()
	if err != nil {
		return nil, explainRead(err, e.patience)
	}
	event, err := DecodeEvent(record)
	if err != nil {
		return nil, fmt.Errorf("corrupt event at byte %d: %w", offset, err)
	}
	if event.GetType() == scheduler.Event_ERROR {
		return nil, &Refusal{Message: event.GetError().GetMessage()}
	}
	return event, nil
}
