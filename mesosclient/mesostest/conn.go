package mesostest

import (
	"bufio"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	operator "github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// A conn has a goroutine that reads and one that writes. The reader decodes
// whatever calls have arrived, and then takes the cluster's lock once for all.
type conn struct {
	cluster *Cluster
	master  *master
	socket  net.Conn
	wire    net.Conn // socket, or TLS over it
	out     *outbox
	closed  atomic.Bool

	// Only the reader uses these.
	batch         []request
	authorization string // the last header that was checked
	principal     string // whom it proved

	// The cluster's lock guards these.
	staged []byte
	stream string // set once it carries a subscription; later requests go unanswered
	json   bool
	called bool
}

// A request is decoded, or already has its answer.
type request struct {
	model.Request
	route  route
	path   string
	answer response
	accept string
	// question is set for a call to the operator API.
	question *operator.Call
}

const (
	schedulerPath = "/api/v1/scheduler"
	operatorPath  = "/api/v1"
)

type route int

const (
	anyMaster route = iota
	leaderOnly
	toLeader
)

func (k *conn) close() {
	k.closed.Store(true)
	k.out.close()
	_ = k.socket.Close() // It fails only when closed before.
}

func (k *conn) write() {
	k.out.writeTo(k.wire)
	k.close()
}

func (k *conn) read() {
	requests := requestReader{r: bufio.NewReaderSize(k, 64<<10)}
	for {
		h, body, err := requests.next()
		if err != nil {
			break
		}
		r := k.decode(h, body)
		k.batch = append(k.batch, r)
		if h.last && r.Call.GetType() != scheduler.Call_SUBSCRIBE {
			break
		}
	}
	k.answerBatch()
	k.cluster.Do(func(m *model.Master) {
		if k.stream != "" {
			k.close()
			m.Disconnect(k.stream)
			delete(k.cluster.streams, k.stream)
		}
	})
	k.out.end()
	<-k.out.done
	k.cluster.Do(func(*model.Master) { delete(k.cluster.conns, k) })
}

// Read answers the calls read so far before it waits for more.
func (k *conn) Read(p []byte) (int, error) {
	k.answerBatch()
	return k.wire.Read(p)
}

func (k *conn) decode(h head, body []byte) request {
	path, _, _ := strings.Cut(h.target, "?")
	path = strings.TrimPrefix(path, "/master")
	switch path {
	case schedulerPath, operatorPath:
	case "/health":
		return request{answer: response{status: http.StatusOK}}
	case "/redirect":
		return request{route: toLeader}
	default:
		return request{answer: response{status: http.StatusNotFound, body: "404 Not Found."}}
	}
	if !k.authenticate(h.authorization) {
		return request{answer: response{
			status: http.StatusUnauthorized, body: "401 Unauthorized.",
			header: "WWW-Authenticate: Basic realm=\"mesos-master-scheduler\"\r\n",
		}}
	}
	r := request{route: leaderOnly, path: path, accept: h.accept}
	if path == operatorPath {
		r.question, r.answer = decodeQuestion(h, body)
		return r
	}
	r.Request, r.answer = decodeCall(h, body)
	r.Stream, r.Principal = h.stream, k.principal
	return r
}

func (k *conn) authenticate(header string) bool {
	credentials := k.cluster.cfg.Credentials
	if len(credentials) == 0 || header != "" && header == k.authorization {
		return true
	}
	principal, secret, _ := (&http.Request{Header: http.Header{"Authorization": {header}}}).BasicAuth()
	want, known := credentials[principal]
	if !known || subtle.ConstantTimeCompare([]byte(secret), []byte(want)) == 0 {
		return false
	}
	k.authorization, k.principal = header, principal
	return true
}

func decodeCall(h head, body []byte) (r model.Request, refusal response) {
	refusal.status = http.StatusBadRequest
	switch {
	case h.method != http.MethodPost:
		refusal = response{
			status: http.StatusMethodNotAllowed, header: "Allow: POST\r\n",
			body: fmt.Sprintf("405 Method Not Allowed. Expecting one of { 'POST' }, but received '%s'.", h.method),
		}
	case h.contentType == protobufType:
		if r, err := model.DecodeRequest(body); err == nil {
			return r, response{}
		}
		refusal.body = "Failed to parse body into Call protobuf"
	case h.contentType == jsonType:
		r, err := decodeJSON(body)
		if err == nil {
			return r, response{}
		}
		refusal.body = err.Error()
	case h.contentType == "":
		refusal.body = "Expecting 'Content-Type' to be present"
	default:
		refusal = response{status: http.StatusUnsupportedMediaType, body: "Expecting 'Content-Type' of application/json or application/x-protobuf"}
	}
	return model.Request{}, refusal
}

func decodeJSON(body []byte) (model.Request, error) {
	call := &scheduler.Call{Type: model.NoType}
	err := json.Unmarshal(body, call)
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
		return model.Request{}, fmt.Errorf("Failed to parse body into JSON: %w", err)
	}
	if err == nil {
		_, err = call.Marshal() // It knows which fields are required.
	}
	if err != nil {
		return model.Request{}, fmt.Errorf("Failed to convert JSON into Call protobuf: %w", err)
	}
	return model.Request{Call: call}, nil
}

func (k *conn) answerBatch() {
	if len(k.batch) > 0 && k.out.awaitRoom() {
		k.cluster.Do(func(m *model.Master) {
			for i := range k.batch {
				if k.stream == "" && !k.master.frozen && !k.closed.Load() {
					k.answer(m, &k.batch[i])
				}
			}
			k.cluster.flush(k)
		})
	}
	clear(k.batch)
	k.batch = k.batch[:0]
}

func (k *conn) answer(m *model.Master, r *request) {
	answer := r.answer
	switch leader := k.cluster.leader; {
	case r.route == anyMaster:
	case leader == nil:
		answer = response{status: http.StatusServiceUnavailable, body: "No leader elected"}
	case r.route == toLeader:
		answer = response{status: http.StatusTemporaryRedirect, header: "Location: //" + leader.addr.String() + "\r\n"}
	case leader != k.master:
		answer = response{status: http.StatusTemporaryRedirect, header: "Location: //" + leader.addr.String() + "/master" + r.path + "\r\n"}
	case r.question != nil:
		answer = answerQuestion(m, r.question)
	case r.Call != nil:
		k.call(m, r)
		return
	}
	k.staged = answer.appendTo(k.staged)
}

func (k *conn) call(m *model.Master, r *request) {
	c := k.cluster
	var fault Fault
	if c.faults.intercept != nil {
		fault = c.faults.intercept(r.Call)
	}
	if r.Call.Type == scheduler.Call_SUBSCRIBE {
		if k.json = allows(r.accept, jsonType); !k.json && !allows(r.accept, protobufType) {
			fault = Fault{Status: http.StatusNotAcceptable, Body: "Expecting 'Accept' to allow 'application/x-protobuf' or 'application/json'"}
		}
	} else if !k.called {
		k.called = true
		c.counts.Calls++
	}
	reply := model.Reply{Status: fault.Status, Body: fault.Body}
	if fault.Status == 0 {
		reply = m.Handle(r.Request)
	}
	switch {
	case reply.Status == model.Aborted:
		c.closeMaster(k.master)
	case reply.Stream != "":
		k.stream, c.streams[reply.Stream] = reply.Stream, k
		c.counts.Subscriptions++
		k.staged = appendStreamHead(k.staged, k.stream, k.json)
	default:
		k.staged = response{status: reply.Status, body: reply.Body}.appendTo(k.staged)
	}
	if fault.Hangup {
		k.close()
	}
}

// allows reads an Accept header as Mesos does: order does not count.
func allows(accept, mediaType string) bool {
	for clause := range strings.SplitSeq(accept, ",") {
		name, parameters, _ := strings.Cut(strings.ReplaceAll(clause, " ", ""), ";")
		if (name == mediaType || name == "application/*" || name == "*/*") && strings.TrimRight(parameters, "0.") != "q=" {
			return true
		}
	}
	return accept == ""
}
