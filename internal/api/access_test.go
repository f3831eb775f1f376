package api

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler"
)

const anApp = `{"id":"/a","cmd":"x"}`

func TestEveryRouteButTheProbesAndTheUIsFilesNeedsCredentials(t *testing.T) {
	c := newCluster(t, func(config *Config) {
		config.Credentials, config.UI = "user:pass:word", textHandler("text/html", "ui")
		config.Routes = map[string]http.Handler{"/debug/": textHandler("text/plain", "debug")}
	})
	lines := []string{"GET /ui/", "GET /debug/x", "GET /nothing"}
	for _, r := range c.server.routes {
		lines = append(lines, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(r.Name, "a.00000000-0000-1000-8000-000000000000"))
	}
	var open []string
	for _, line := range lines {
		if got := c.do(line, ""); got.status != http.StatusUnauthorized {
			open = append(open, line)
		} else if !strings.HasPrefix(got.header.Get("WWW-Authenticate"), "Basic ") {
			t.Errorf("%s has no challenge", line)
		}
	}
	equal(t, "open routes", open, []string{"GET /ui/", "GET /ping", "GET /ekiden/v1/live", "GET /ekiden/v1/ready", "GET /"})
	c.do("GET /v2/apps", "", "X-Requested-With", "ekiden-ui").is(401).sets("WWW-Authenticate", `Bearer realm="Ekiden"`)

	for given, want := range map[string]int{"user:pass:word": 200, "user:pass": 401, "other:pass:word": 401, ":": 401} {
		call := httptest.NewRequest(http.MethodGet, "/", nil)
		user, password, _ := strings.Cut(given, ":")
		call.SetBasicAuth(user, password)
		c.do("GET /v2/apps", "", "Authorization", call.Header.Get("Authorization"), "Host", "any.example").is(want)
	}
}

func TestOnlyKnownHostNamesAreServedWithoutCredentials(t *testing.T) {
	c := newCluster(t, func(config *Config) { config.Member, config.AllowHosts = "Self.example:8080", []string{"lb.example"} })
	for host, want := range map[string]int{
		"localhost:8080": 200, "127.0.0.1": 200, "[::1]:80": 200, "self.example.:1": 200, "LB.example": 200,
		"other.example": 403, "localhost.other.example": 403, "127.0.0.1.other.example:8080": 403,
	} {
		c.do("GET /v2/apps", "", "Host", host).is(want)
	}
	c.do("POST /v2/apps", anApp, "Host", "other.example", "Origin", "http://other.example", "Sec-Fetch-Site", "same-origin").is(403)
	c.do("GET /ping", "", "Host", "other.example").is(200)
}

func TestPagesFromOtherOrigins(t *testing.T) {
	c := newCluster(t, func(config *Config) { config.AllowOrigins = []string{"https://tools.example"} })
	for _, headers := range [][]string{
		{"Origin", "https://other.example", "Content-Type", "text/plain"},
		{"Origin", "null"},
		{"Origin", "http://127.0.0.1:1", "Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site"},
	} {
		c.do("POST /v2/apps", anApp, headers...).is(403).sets("Access-Control-Allow-Origin", "")
	}
	c.do("GET /v2/apps", "", "Origin", "https://other.example").sets("Access-Control-Allow-Origin", "").has("apps", "[]")
	c.do("OPTIONS /v2/apps", "", "Origin", "https://other.example").sets("Access-Control-Allow-Methods", "")

	c.do("POST /v2/apps", anApp, "Origin", "http://"+c.address).is(201)
	c.do("OPTIONS /v2/apps/a", "", "Origin", "https://tools.example", "Access-Control-Request-Headers", "content-type").is(204).
		sets("Access-Control-Allow-Headers", "content-type")
	c.join(func(config *Config) { config.AllowOrigins = []string{"https://tools.example"} }).
		do("DELETE /v2/apps/a", "", "Origin", "https://tools.example", "Sec-Fetch-Site", "cross-site").is(200).
		sets("Access-Control-Allow-Origin", "https://tools.example").sets("Access-Control-Allow-Credentials", "true")
	c.join(func(config *Config) { config.AllowOrigins = []string{"*"} }).
		do("GET /v2/apps", "", "Origin", "https://other.example").sets("Access-Control-Allow-Origin", "*").sets("Access-Control-Allow-Credentials", "")
}

func TestConcurrencyLimitSparesStreamsAndProbes(t *testing.T) {
	observed := make(chan string, 16)
	c := newCluster(t, func(config *Config) {
		config.MaxConcurrent = 1
		config.Observe = func(route string, status int, _ time.Duration) { observed <- fmt.Sprint(route, " ", status) }
	})
	c.listen("")
	c.onSubmit(func(scheduler.Command) error {
		c.do("GET /v2/apps/some/id", "").is(503).sets("Retry-After", "1")
		equal(t, "observed", <-observed, "GET /v2/apps/{id} 503")
		c.get("/ekiden/v1/ready")
		<-observed
		return nil
	})
	c.do("POST /v2/apps", anApp).is(201)
	equal(t, "observed", <-observed, "POST /v2/apps 201")
	c.do("GET /any/thing", "").is(404)
	equal(t, "observed", <-observed, "other 404")
}

// spaces counts what is read of an endless body.
type spaces struct{ read int }

func (s *spaces) Read(p []byte) (int, error) {
	s.read += len(p)
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

func TestLargeBodiesAreNotRead(t *testing.T) {
	c := newCluster(t)
	for length, most := range map[int64]int{marathon.MaxBodyBytes + 1: 0, -1: marathon.MaxBodyBytes + 1} {
		body, out := &spaces{}, httptest.NewRecorder()
		call := httptest.NewRequest(http.MethodPost, "http://localhost/v2/apps", body)
		call.ContentLength = length
		if c.server.ServeHTTP(out, call); out.Code != 400 || body.read > most || !strings.Contains(out.Body.String(), "32 MiB") {
			t.Errorf("length %d: read %d bytes, answered %d %s", length, body.read, out.Code, out.Body)
		}
	}
}

func gunzip(t testing.TB, text string) string {
	in, err := gzip.NewReader(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	in.Multistream(false)
	plain, err := io.ReadAll(in)
	if err != nil {
		t.Fatal(err)
	}
	return string(plain)
}

func TestGzipOnlyWhenAccepted(t *testing.T) {
	c := newCluster(t)
	c.apply(`{"id":"/a","cmd":"x","instances":10,"cpus":0.1}`)
	plain := c.do("GET /v2/tasks", "", "Accept-Encoding", "identity").sets("Content-Encoding", "").text
	c.do("GET /v2/tasks", "", "Accept-Encoding", "br, gzip;q=0.0").sets("Content-Encoding", "")
	packed := c.do("GET /v2/tasks", "", "Accept-Encoding", "br, GZIP; q=0.5").sets("Content-Encoding", "gzip").text
	equal(t, "unpacked", gunzip(t, packed), plain)
}
