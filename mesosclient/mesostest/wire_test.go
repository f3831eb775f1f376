package mesostest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func post(headers, body string) string {
	return fmt.Sprintf("POST /api/v1/scheduler HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", headers, len(body), body)
}

const (
	asJSON        = "Content-Type: application/json\r\n"
	jsonSubscribe = `{"type":"SUBSCRIBE","subscribe":{"framework_info":{"user":"u","name":"n"}}}`
)

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	exchanges := []struct {
		request string
		status  int
		body    string
	}{
		{"GET /health HTTP/1.1\r\n\r\n", 200, ""},
		{"GET /redirect HTTP/1.1\r\n\r\n", 307, ""},
		{"GET /nowhere HTTP/1.1\r\n\r\n", 404, ""},
		{"GET /master/api/v1/scheduler HTTP/1.1\r\n\r\n", 405, "received 'GET'"},
		{post("", "{}"), 400, "Expecting 'Content-Type'"},
		{post("content-type: application/json; charset=utf-8\r\n", "{}"), 415, ""},
		{post("Content-Type: application/x-protobuf\r\n", "junk"), 400, "Failed to parse body into Call protobuf"},
		{post(asJSON, "{"), 400, "Failed to parse body into JSON"},
		{post(asJSON, "{}"), 400, "Expecting 'type'"},
		{post(asJSON, `{"type":"KILL","framework_id":{"value":"f"}}`), 400, "Expecting 'kill'"},
		{"POST /api/v1/scheduler HTTP/1.1\r\n" + asJSON + "Transfer-Encoding: chunked\r\n\r\n11\r\n{\"type\":\"REVIVE\"}\r\n0\r\n\r\n", 400, "Expecting 'framework_id'"},
		{post(asJSON+"Accept: text/html, application/json;q=0\r\n", jsonSubscribe), 406, ""},
		{post(asJSON+"Accept: application/x-protobuf, application/json\r\n", jsonSubscribe), 200, `"SUBSCRIBED"`},
	}
	socket, err := net.Dial("tcp", New(t, Config{}).Addrs()[0])
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	var all string
	for _, e := range exchanges {
		all += e.request
	}
	// Half a request at the end must not hold back the answers to the others.
	if _, err := io.WriteString(socket, all+"POST /api"); err != nil {
		t.Fatal(err)
	}
	if err := socket.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	replies := bufio.NewReader(socket)
	for _, e := range exchanges {
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(io.LimitReader(reply.Body, 200))
		if err != nil || reply.StatusCode != e.status || !strings.Contains(string(body), e.body) {
			t.Errorf("%q: %d %q, %v", e.request, reply.StatusCode, body, err)
		}
	}
}

func TestBrokenFramingIsAnError(t *testing.T) {
	for _, request := range []string{
		"junk\r\n\r\n",
		"POST / HTTP/1.1\r\nno colon\r\n\r\n",
		"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
		"POST / HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n",
		"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nabc",
		"POST / HTTP/1.1\r\n" + strings.Repeat("A: b\r\n", maxHeaders) + "\r\n",
		"POST /" + strings.Repeat("a", 1<<20) + " HTTP/1.1\r\n\r\n",
	} {
		requests := requestReader{r: bufio.NewReader(strings.NewReader(request))}
		if _, _, err := requests.next(); err == nil {
			t.Errorf("%.60q was accepted", request)
		}
	}
}

func FuzzRequests(f *testing.F) {
	f.Add([]byte(post(asJSON, jsonSubscribe) + post("Content-Type: application/x-protobuf\r\n", "\x10\x05")))
	f.Add([]byte("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		requests := requestReader{r: bufio.NewReader(bytes.NewReader(data))}
		for total := 0; ; {
			h, body, err := requests.next()
			if err != nil {
				return
			}
			if total += len(body); total > len(data) {
				t.Fatalf("%d bytes of body out of %d", total, len(data))
			}
			if r, refusal := decodeCall(h, body); (r.Call == nil) == (refusal.status == 0) {
				t.Fatalf("call %v and refusal %v", r.Call, refusal)
			}
		}
	})
}
