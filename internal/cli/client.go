package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

const (
	v1         = "/ekiden/v1"
	retryPause = 250 * time.Millisecond
	// maxPage is the most items that the server puts on a page.
	maxPage = 10_000
	// transferTimeout limits reading an answer, once it has begun.
	transferTimeout = 2 * time.Minute
)

// client calls a cluster. It is safe for concurrent use.
type client struct {
	members []member
	http    *http.Client
	token   string
	// patience is how long a call is repeated.
	patience time.Duration
	// current is the index of the member that answered last.
	current atomic.Int64
	// reached is set by the first answer. Until then, silence is taken for a wrong --url.
	reached atomic.Bool
}

type call struct {
	method, path string
	query        url.Values
	body         []byte
}

// refusal is an answer with a status other than 2xx.
type refusal struct {
	status int
	body   wire.Error
}

func (r *refusal) Error() string {
	text := r.body.Message
	switch {
	case len(r.body.Deployments) > 0:
		text = fmt.Sprintf("deployment %s is in the way; wait for it, roll it back, or add --force to supersede it", r.body.Deployments[0].ID)
	case r.status == http.StatusUnauthorized:
		text = "the server wants a valid token in EKIDEN_TOKEN, or the right user and password, in EKIDEN_CREDENTIALS or --credentials"
	}
	for _, detail := range r.body.Details {
		text += fmt.Sprintf("; %s: %s", detail.Path, strings.Join(detail.Errors, ", "))
	}
	return oneLine(text)
}

func hasStatus(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

func isMissing(err error) bool { return hasStatus(err, http.StatusNotFound) }

// transient is a failure after which the call may be repeated.
type transient struct{ error }

func unconfirmed(cause error) error {
	return exitf(exitUndecided, "the change may or may not have been made, so check with `ekiden deployments`: %v", cause)
}

// open returns a 2xx response, from whichever member gives one.
func (c *client) open(ctx context.Context, call call) (response *http.Response, err error) {
	err = c.repeat(ctx, func(m member) (err error) {
		response, err = c.send(ctx, m, call)
		return err
	})
	return response, err
}

// repeat goes round the members while attempt's error is transient.
func (c *client) repeat(ctx context.Context, attempt func(member) error) error {
	first, giveUp := int(c.current.Load()), time.Now().Add(c.patience)
	for n := 0; ; n++ {
		at := (first + n) % len(c.members)
		err := attempt(c.members[at])
		failure, again := errors.AsType[transient](err)
		switch {
		case !again:
			c.current.Store(int64(at))
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case (n+1)%len(c.members) > 0:
		case !c.reached.Load() || time.Now().After(giveUp) || !sleep(ctx, retryPause):
			return failure.error
		}
	}
}

func (c *client) send(ctx context.Context, m member, call call) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	target := url.URL{Path: call.path, RawQuery: call.query.Encode()}
	request, err := http.NewRequestWithContext(ctx, call.method, m.url+target.RequestURI(), bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	} else if m.user != nil {
		password, _ := m.user.Password()
		request.SetBasicAuth(m.user.Username(), password)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, call.broken(fmt.Errorf("no answer from %s: %w", m.url, errors.Unwrap(err)), connected.Load())
	}
	c.reached.Store(true)
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	return nil, call.refused(m, response)
}

// broken judges a call that got no whole answer.
func (c call) broken(err error, sent bool) error {
	if sent && c.method != http.MethodGet {
		return unconfirmed(err)
	}
	return transient{err}
}

func (c call) refused(m member, response *http.Response) error {
	r := &refusal{status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&r.body) != nil || r.body.Message == "" {
		// Something other than Ekiden has answered, such as a load balancer.
		err := fmt.Errorf("%s answered %s", m.url, oneLine(response.Status))
		if location, absent := response.Location(); absent == nil {
			return fmt.Errorf("%w, and points to %s://%s; put that in --url", err, location.Scheme, location.Host)
		}
		if r.status >= http.StatusInternalServerError {
			return c.broken(err, true)
		}
		return err
	}
	switch {
	case r.status == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "":
		return transient{r}
	case r.status >= http.StatusInternalServerError && c.method != http.MethodGet:
		return unconfirmed(r)
	default:
		return r
	}
}

// do decodes the answer, unless into is nil.
func (c *client) do(ctx context.Context, call call, into any) (header http.Header, err error) {
	err = c.repeat(ctx, func(m member) error {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout+transferTimeout)
		defer cancel()
		response, err := c.send(ctx, m, call)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return call.broken(fmt.Errorf("the answer from %s broke off: %w", m.url, err), true)
		}
		if header = response.Header; into != nil && json.Unmarshal(body, into) != nil {
			return fmt.Errorf("%s did not answer as Ekiden does; check --url", m.url)
		}
		return nil
	})
	return header, err
}

func get[T any](ctx context.Context, c *client, path string, query url.Values) (value T, err error) {
	_, err = c.do(ctx, call{method: http.MethodGet, path: path, query: query}, &value)
	return value, err
}

func post[T any](ctx context.Context, c *client, path string, query url.Values, body []byte) (value T, err error) {
	_, err = c.do(ctx, call{http.MethodPost, path, query, body}, &value)
	return value, err
}

// everything is the limit of a list that is wanted whole.
const everything = 0

// list reads pages until it has limit items.
func list[T any](ctx context.Context, c *client, path string, query url.Values, limit int) (all wire.Page[T], _ error) {
	for all.Items = []T{}; ; {
		size := maxPage
		if limit != everything {
			size = min(size, limit-len(all.Items))
		}
		query.Set("offset", strconv.Itoa(len(all.Items)))
		query.Set("limit", strconv.Itoa(size))
		page, err := get[wire.Page[T]](ctx, c, path, query)
		if err != nil {
			return all, err
		}
		all.Total, all.Items = page.Total, append(all.Items, page.Items...)
		if len(page.Items) < size || len(all.Items) == all.Total || len(all.Items) == limit {
			return all, nil
		}
	}
}

// sleep reports whether ctx has outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
