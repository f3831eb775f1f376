package mesosclient

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/master"
)

const (
	operatorPath = "/api/v1"
	// maxOperatorReply has room for some millions of tasks.
	maxOperatorReply = 1 << 30
)

var responseShape = sync.OnceValue(func() *shape {
	return shapeOf(reflect.TypeFor[master.Response](), map[reflect.Type]*shape{})
})

// Query puts a question that needs no arguments, such as GET_TASKS, to the leading
// master's operator API. It finds the master and authenticates as Subscribe does.
//
// An error that wraps ErrNoMaster is worth another attempt. Any other *StatusError
// means that the cluster does not answer this client that question.
func (c *Client) Query(ctx context.Context, question master.Call_Type) (*master.Response, error) {
	if !strings.HasPrefix(question.String(), "GET_") {
		return nil, fmt.Errorf("%w: %v is not a question", ErrInvalidCall, question)
	}
	body, err := (&master.Call{Type: question}).Marshal()
	if err != nil {
		return nil, err
	}
	masters, _, err := c.masters.lookup(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoMaster, err)
	}
	var failures noMasterError
	for _, first := range masters {
		first.path = strings.TrimSuffix(first.path, schedulerPath) + operatorPath
		response, err := c.queryLeader(ctx, first, body)
		if err == nil && response.Type != master.Response_Type(master.Response_Type_value[question.String()]) {
			err = fmt.Errorf("the answer is to %v", response.Type)
		}
		status, answered := errors.AsType[*StatusError](err)
		switch {
		case err == nil:
			return response, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case answered && slices.Contains(operatorRefusals, status.Code):
			return nil, fmt.Errorf("asking %s for %v: %w", first.base(), question, err)
		}
		failures = append(failures, fmt.Errorf("%s: %w", first.base(), err))
	}
	return nil, failures
}

var operatorRefusals = []int{
	http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden,
	http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented,
}

// queryLeader asks a master, or the one that its redirects lead to.
func (c *Client) queryLeader(ctx context.Context, at endpoint, body []byte) (*master.Response, error) {
	for range maxRedirects + 1 {
		response, err := c.queryMaster(ctx, at, body)
		moved, ok := errors.AsType[redirection](err)
		if !ok {
			return response, err
		}
		if at, err = at.redirect(string(moved)); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("more than %d redirects", maxRedirects)
}

func (c *Client) queryMaster(ctx context.Context, at endpoint, body []byte) (*master.Response, error) {
	conn, err := c.dial(ctx, at)
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	// The request is too small to block.
	if _, err := conn.Write(c.newRequestHead(at, "").appendRequest(nil, body)); err != nil {
		return nil, err
	}
	patient := readerFunc(func(p []byte) (int, error) {
		if err := conn.SetReadDeadline(time.Now().Add(c.config.CallTimeout)); err != nil {
			return 0, err
		}
		return conn.Read(p)
	})
	bounded := &io.LimitedReader{R: patient, N: maxReplySize}
	reply, err := http.ReadResponse(bufio.NewReader(bounded), nil)
	if err != nil {
		return nil, explainRead(err, c.config.CallTimeout)
	}
	if reply.StatusCode != http.StatusOK {
		return nil, redirectOrStatus(reply)
	}
	bounded.N = maxOperatorReply
	data, err := io.ReadAll(reply.Body)
	if bounded.N == 0 {
		return nil, fmt.Errorf("the answer is larger than %d MiB", maxOperatorReply>>20)
	} else if err != nil {
		return nil, explainRead(err, c.config.CallTimeout)
	}
	if err := responseShape().check(data, 0); err != nil {
		return nil, err
	}
	response := new(master.Response)
	return response, response.Unmarshal(data)
}
