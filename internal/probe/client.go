package probe

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

const (
	// maxResponse bounds what is read of an answer, headers included.
	maxResponse = 256 << 10
	// maxBody and maxLine bound the text in a report. The leader must store all of it,
	// or the record would never agree with the result.
	maxBody, maxLine = 4096, 512
	// A body is read for at most drainFor, only to spare the task a reset connection.
	drainFor = 250 * time.Millisecond
	// shortageRetry spaces the attempts of a probe for which this machine has no socket.
	shortageRetry = 250 * time.Millisecond
)

var errNoAnswer = errors.New("no answer")

type outcome uint8

const (
	ignored outcome = iota
	passed
	failed
	// abandoned says nothing of the task, and the probe is repeated.
	abandoned
	numOutcomes
)

type result struct {
	outcome outcome
	cause   string
	// status is that of an HTTP answer that failed the probe, or 0.
	status int
	// response is zero unless the target keeps it.
	response state.Readiness
}

// lenientTLS takes any certificate and old protocols, as Marathon does. A probe
// sends no secret, and refusing a task's TLS would get it killed.
var lenientTLS = func() *tls.Config {
	config := &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS10}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	return config
}()

// client probes on a connection of its own each time, with no proxy, and follows
// no redirect. It does without http.Transport, whose dials outlive a cancelled
// request and which hides 1xx answers.
type client struct {
	dial      Dialer
	userAgent string
	simulated bool
	pulse     *pulse
}

// probeAll returns the first result that is not a pass, or else the last.
func (c client) probeAll(ctx context.Context, targets []target) result {
	r := result{outcome: passed}
	for i := 0; i < len(targets) && r.outcome == passed && !c.simulated; i++ {
		r = c.probe(ctx, &targets[i])
	}
	return r
}

// probe does not return while this machine lacks the means to ask, since that says nothing of the task.
func (c client) probe(ctx context.Context, t *target) result {
	for {
		lost := c.pulse.lost()
		r, err := c.attempt(ctx, t)
		if err != nil {
			r = unanswered(t, err)
		}
		// A task may turn away a caller that has stalled. A timeout has allowed for the stall.
		if r.outcome == failed && !errors.Is(err, errNoAnswer) && c.pulse.lost() > lost {
			return result{outcome: abandoned}
		}
		if !shortage(err) {
			return r
		}
		select {
		case <-ctx.Done():
			return result{outcome: abandoned}
		case <-time.After(shortageRetry):
		}
	}
}

// shortage goes by the text as well, because a resolver's error keeps only that of its cause.
func shortage(err error) bool {
	lookup, _ := errors.AsType[*net.DNSError](err)
	return slices.ContainsFunc([]error{syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM}, func(lack error) bool {
		return errors.Is(err, lack) || lookup != nil && strings.HasSuffix(lookup.Err, lack.Error())
	})
}

// lookupFailed reports whether the resolver gave no answer. That there is no such host is one.
func lookupFailed(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && !lookup.IsNotFound
}

func unanswered(t *target, err error) result {
	if lookupFailed(err) {
		return result{outcome: ignored}
	}
	r := result{outcome: failed, cause: clip(err.Error(), maxLine)}
	if t.keepsResponse() {
		r.response = state.Readiness{Status: http.StatusGatewayTimeout, ContentType: "text/plain", Body: r.cause}
	}
	return r
}

func (c client) attempt(ctx context.Context, t *target) (r result, err error) {
	if t.err != nil {
		return r, t.err
	}
	ctx, cancel := c.pulse.withTimeout(ctx, t.timeout)
	defer cancel()
	if r, err = c.ask(ctx, t); err != nil && ctx.Err() != nil && !lookupFailed(err) {
		err = fmt.Errorf("%w from %s within %v", errNoAnswer, t.address, t.timeout)
	}
	return r, err
}

func (c client) ask(ctx context.Context, t *target) (r result, err error) {
	conn, err := c.dial(ctx, "tcp", t.address)
	if err != nil {
		return r, err
	}
	defer conn.Close()
	if t.protocol == spec.TCP {
		return result{outcome: passed}, nil
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if r, err = c.get(conn, t); err == nil {
		return r, nil
	}
	// The local port is left out, so that the same fault always reads the same.
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	return r, fmt.Errorf("asking %s: %w", t.address, err)
}

func (c client) get(conn net.Conn, t *target) (result, error) {
	request, err := http.NewRequest(http.MethodGet, t.url(), nil)
	if err != nil {
		return result{}, err
	}
	request.Close = true
	request.Header.Set("User-Agent", c.userAgent)
	if t.protocol == spec.HTTPS {
		allowNegativeSerials()
		conn = tls.Client(conn, lenientTLS)
	}
	if err := request.Write(conn); err != nil {
		return result{}, err
	}
	response, err := finalResponse(bufio.NewReaderSize(io.LimitReader(conn, maxResponse), 1<<10), request)
	if err != nil {
		return result{}, err
	}
	r := judge(t, response)
	_ = conn.SetReadDeadline(time.Now().Add(drainFor)) // the timeout still holds
	_, _ = io.Copy(io.Discard, response.Body)          // the status alone decides
	return r, nil
}

// finalResponse reads past 1xx responses, and returns the last of them if nothing else follows.
func finalResponse(from *bufio.Reader, request *http.Request) (*http.Response, error) {
	response, err := http.ReadResponse(from, request)
	for err == nil && informational(response) && response.StatusCode != http.StatusSwitchingProtocols {
		next, err := http.ReadResponse(from, request)
		if err != nil {
			break
		}
		response = next
	}
	return response, err
}

func informational(response *http.Response) bool { return response.StatusCode/100 == 1 }

func judge(t *target, response *http.Response) (r result) {
	switch {
	case t.accepts(response.StatusCode):
		r.outcome = passed
	case t.ignore1xx && informational(response):
		r.outcome = ignored
	default:
		r.outcome, r.cause, r.status = failed, clip(response.Status, maxLine), response.StatusCode
	}
	if t.keepsResponse() {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxBody)) // a part is worth keeping too
		r.response = state.Readiness{
			Status: response.StatusCode, ContentType: clip(response.Header.Get("Content-Type"), maxLine), Body: clip(string(body), maxBody),
		}
	}
	return r
}

// clip returns text that a trip through JSON leaves unchanged.
func clip(text string, limit int) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(limit, len(text))], ""))
}
