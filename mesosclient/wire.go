package mesosclient

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	protobufType   = "application/x-protobuf"
	streamIDHeader = "Mesos-Stream-Id"

	maxReplySize = 1 << 20 // of any reply but the event stream
	maxErrorText = 1 << 10 // kept of a reply's body
)

// dial connects to a master, within the connect timeout.
func (c *Client) dial(ctx context.Context, master endpoint) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: c.config.ConnectTimeout}
	if master.secure {
		return (&tls.Dialer{NetDialer: dialer, Config: c.config.TLS}).DialContext(ctx, "tcp", master.host)
	}
	return dialer.DialContext(ctx, "tcp", master.host)
}

// hangUp closes conn at once. Closing a TLS connection would first wait to
// send an alert, and the peer may have stopped reading.
func hangUp(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close()
}

// A requestHead is the part that all requests of one connection share: the
// whole HTTP head up to the value of Content-Length.
type requestHead string

// newRequestHead builds the head of calls, or of SUBSCRIBE if streamID is empty.
func (c *Client) newRequestHead(master endpoint, streamID string) requestHead {
	header := http.Header{"Host": {master.host}, "Content-Type": {protobufType}, "Accept": {protobufType}}
	if streamID != "" {
		header.Set(streamIDHeader, streamID)
	}
	if c.config.Principal != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.config.Principal+":"+c.config.Secret)))
	}
	var fields strings.Builder
	_ = header.Write(&fields) // a Builder does not fail
	return requestHead("POST " + master.path + " HTTP/1.1\r\n" + fields.String() + "Content-Length: ")
}

// appendRequest appends one whole request to buf.
func (h requestHead) appendRequest(buf, body []byte) []byte {
	buf = strconv.AppendInt(append(buf, h...), int64(len(body)), 10)
	return append(append(buf, "\r\n\r\n"...), body...)
}

// readStatus reads the body of reply, which must come from a bounded reader.
func readStatus(reply *http.Response) (*StatusError, error) {
	body, err := io.ReadAll(reply.Body)
	text := strings.TrimSpace(string(body[:min(len(body), maxErrorText)]))
	return &StatusError{Code: reply.StatusCode, Body: text}, err
}

// explainRead names the two ordinary ways in which a read from a master fails.
func explainRead(err error, waited time.Duration) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%w: nothing came for %v", ErrSilentMaster, waited)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the master closed the connection")
	}
	return err
}

// readerFunc makes an io.Reader of a function.
type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
