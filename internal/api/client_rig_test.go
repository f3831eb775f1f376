package api

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// answered holds the names of the routes whose success some test has checked against the document.
var answered sync.Map

func TestMain(m *testing.M) {
	code := m.Run()
	whole := flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String()+flag.Lookup("test.fuzz").Value.String()+
		flag.Lookup("test.list").Value.String() == ""
	if code != 0 || !whole {
		os.Exit(code)
	}
	for _, r := range New(nil, Config{}).routes {
		if _, ok := answered.Load(r.Name); !ok {
			code = 1
			fmt.Println("no test got a successful answer from", r.Name)
		}
	}
	if err := goleak.Find(); err != nil {
		code = 1
		fmt.Println(err)
	}
	os.Exit(code)
}

var document = sync.OnceValues(func() (*openapi3.T, error) {
	doc, err := openapi3.NewLoader().LoadFromData(fetch(New(leaderless{}, Config{}), "GET /ekiden/v1/openapi.json", "", "").Body.Bytes())
	if err != nil {
		return nil, err
	}
	return doc, doc.Validate(context.Background())
})

// reply is an answer that agrees with the OpenAPI document.
type reply struct {
	t      testing.TB
	what   string
	status int
	header http.Header
	text   string
	value  any
}

// do sends "METHOD /path". headers are names and values in turn.
func (m *member) do(line, body string, headers ...string) reply {
	t := m.c.t
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	call, err := http.NewRequest(method, "http://"+m.address+path, strings.NewReader(body))
	m.c.must(err)
	for i := 0; i < len(headers); i += 2 {
		if call.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			call.Host = headers[i+1]
		}
	}
	got, err := http.DefaultTransport.RoundTrip(call)
	m.c.must(err)
	defer got.Body.Close()
	text, err := io.ReadAll(got.Body)
	m.c.must(err)
	r := reply{t: t, what: line, status: got.StatusCode, header: got.Header, text: string(text)}
	if got.Header.Get("Content-Type") == "application/json" && len(text) > 0 && got.Header.Get("Content-Encoding") == "" {
		m.c.must(json.Unmarshal(text, &r.value))
	}
	r.conforms(m.server.match(&rest.Request{Request: call, Out: httptest.NewRecorder()}), body)
	return r
}

func (r reply) conforms(route *rest.Route, sent string) {
	r.t.Helper()
	doc, err := document()
	if err != nil {
		r.t.Fatalf("the OpenAPI document: %v", err)
	}
	if route.Method == "" {
		return
	}
	operation := doc.Paths.Value(route.Path).GetOperation(route.Method)
	described := operation.Responses.Default()
	if r.status < http.StatusBadRequest {
		answered.Store(route.Name, true)
		if described = operation.Responses.Status(r.status); described == nil {
			r.t.Fatalf("%s: the document lacks status %d", r.what, r.status)
		}
		var value any
		if operation.RequestBody != nil && json.Unmarshal([]byte(sent), &value) == nil {
			if err := operation.RequestBody.Value.Content.Get("application/json").Schema.Value.VisitJSON(value); err != nil {
				r.t.Fatalf("%s: the document forbids a body that was accepted: %v", r.what, err)
			}
		}
	}
	if r.text == "" {
		if len(described.Value.Content) > 0 && !strings.HasPrefix(r.what, "HEAD") {
			r.t.Fatalf("%s: the document promises a body", r.what)
		}
		return
	}
	kind, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	content := described.Value.Content.Get(kind)
	if content == nil {
		r.t.Fatalf("%s: the document lacks %q for status %d", r.what, kind, r.status)
	}
	if r.value != nil {
		if err := content.Schema.Value.VisitJSON(r.value); err != nil {
			r.t.Fatalf("%s: %s\ndiffers from the document: %v", r.what, rest.Clip(r.text), err)
		}
	}
}

func (m *member) get(path string) reply {
	m.c.t.Helper()
	return m.do("GET "+path, "").is(http.StatusOK)
}

// apply deploys definitions and lets them start.
func (c *cluster) apply(body string) reply {
	c.t.Helper()
	defer c.settle()
	return c.do("POST /ekiden/v1/apply?strict=true", body).is(http.StatusOK)
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: status %d, want %d: %s", r.what, r.status, status, rest.Clip(r.text))
	}
	return r
}

// at follows keys and indexes that are separated by dots. "*" maps over a list
// and "#" is its length. What is absent is nil.
func at(value any, path string) any {
	if path == "" {
		return value
	}
	key, below, _ := strings.Cut(path, ".")
	switch value := value.(type) {
	case map[string]any:
		return at(value[key], below)
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i < len(value) {
			return at(value[i], below)
		} else if key == "#" {
			return float64(len(value))
		} else if key == "*" {
			return rest.Each(value, func(item any) any { return at(item, below) })
		}
	}
	return nil
}

// has takes paths and the JSON that is wanted there, in turn.
func (r reply) has(pairs ...string) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		var want any
		if err := json.Unmarshal([]byte(pairs[i+1]), &want); err != nil {
			r.t.Fatalf("%s: %v", pairs[i+1], err)
		}
		if got := at(r.value, pairs[i]); !cmp.Equal(got, want) {
			text, _ := json.Marshal(got)
			r.t.Errorf("%s: %s is %s, want %s", r.what, pairs[i], text, pairs[i+1])
		}
	}
	return r
}

func (r reply) str(path string) string {
	r.t.Helper()
	text, ok := at(r.value, path).(string)
	if !ok {
		r.t.Fatalf("%s: no string at %s in %s", r.what, path, r.text)
	}
	return text
}

func (r reply) json(path string) string {
	text, _ := json.Marshal(at(r.value, path))
	return string(text)
}

func (r reply) says(path, part string) reply {
	r.t.Helper()
	if text := r.str(path); !strings.Contains(text, part) {
		r.t.Errorf("%s: %s is %q, which lacks %q", r.what, path, text, part)
	}
	return r
}

func (r reply) sets(name, want string) reply {
	r.t.Helper()
	if got := r.header.Get(name); got != want {
		r.t.Errorf("%s: header %s is %q, want %q", r.what, name, got, want)
	}
	return r
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func q(text string) string { return strconv.Quote(text) }
