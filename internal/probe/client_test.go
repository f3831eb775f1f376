package probe

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// replying returns a client whose every connection gets the same bytes back, and then ends or hangs.
func replying(reply string, hangs bool) client {
	return client{pulse: new(pulse), dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			_, _ = http.ReadRequest(bufio.NewReader(far))
			_, _ = io.WriteString(far, reply)
			if !hangs {
				far.Close()
			}
		}()
		return near, nil
	}}
}

func TestAnswers(t *testing.T) {
	const early = "HTTP/1.1 103 Early Hints\r\n\r\n"
	for _, c := range []struct {
		name, reply      string
		hangs, ignore1xx bool
		want             outcome
		cause            string
		status           int
		takes            time.Duration
	}{
		{name: "200 passes", reply: "HTTP/1.0 200 OK\r\n\r\n", want: passed},
		{name: "399 passes", reply: "HTTP/1.1 399 Odd\r\n\r\n", want: passed},
		{name: "400 fails", reply: "HTTP/1.1 400 Bad Request\r\n\r\n", want: failed, cause: "400 Bad Request", status: 400},
		{name: "a redirect passes and is not followed", reply: "HTTP/1.1 302 Found\r\nLocation: /again\r\n\r\n", want: passed},
		{name: "a body that never ends passes", reply: "HTTP/1.1 200 OK\r\n\r\nand", hangs: true, want: passed, takes: drainFor},
		{name: "a huge body passes", reply: "HTTP/1.1 200 OK\r\n\r\n" + strings.Repeat("x", 2*maxResponse), hangs: true, want: passed},
		{name: "huge headers fail", reply: "HTTP/1.1 200 OK\r\nA: " + strings.Repeat("x", 2*maxResponse), hangs: true, want: failed, cause: "asking 127.0.0.1:1: unexpected EOF"},
		{name: "1xx alone fails", reply: early, want: failed, cause: "103 Early Hints", status: 103},
		{name: "1xx alone can be ignored", reply: early, ignore1xx: true, want: ignored},
		{name: "1xx and silence can be ignored", reply: early, hangs: true, ignore1xx: true, want: ignored, takes: time.Second},
		{name: "what follows 1xx decides", reply: early + "HTTP/1.1 200 OK\r\n\r\n", want: passed},
		{name: "silence fails", hangs: true, want: failed, cause: "no answer from 127.0.0.1:1 within 1s", takes: time.Second},
		{name: "another protocol fails", reply: "SSH-2.0\r\n", want: failed, cause: `asking 127.0.0.1:1: malformed HTTP response "SSH-2.0"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				got := replying(c.reply, c.hangs).probe(t.Context(), &target{protocol: spec.HTTP, address: "127.0.0.1:1", timeout: time.Second, ignore1xx: c.ignore1xx})
				expect(t, "result", got, result{outcome: c.want, cause: c.cause, status: c.status})
				expect(t, "time on the fake clock", time.Since(began), c.takes)
			})
		})
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: \xff\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n\xc3\r\n0\r\n\r\n")
	f.Add("HTTP/1.1 500 " + strings.Repeat("é", maxLine) + "\r\n\r\n" + strings.Repeat("€", maxBody))
	f.Fuzz(func(t *testing.T, reply string) {
		ready := &spec.ReadinessCheck{HTTPStatusCodesForReady: []int{200}, PreserveLastResponse: true}
		r := replying(reply, false).probe(t.Context(), &target{protocol: spec.HTTP, address: "127.0.0.1:1", timeout: time.Minute, ready: ready})
		expect(t, "passed", r.outcome == passed, r.response.Status == 200)
		for text, limit := range map[*string]int{&r.cause: maxLine, &r.response.ContentType: maxLine, &r.response.Body: maxBody} {
			expect(t, "text fit for a report", utf8.ValidString(*text) && len(*text) <= limit, true)
		}
	})
}

func TestRealSockets(t *testing.T) {
	requests := make(chan string, 1)
	serve := func(config *tls.Config) string {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			requests <- r.RequestURI + " " + r.UserAgent()
		}))
		if server.TLS = config; config == nil {
			server.Start()
		} else {
			server.StartTLS()
		}
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	plain, modern := serve(nil), serve(new(tls.Config))
	ancient := serve(&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS10, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}})
	c := New(Config{Member: first}).client
	for _, row := range []struct{ name, protocol, address, path, wantURI string }{
		{"no path", spec.HTTP, plain, "", "/"},
		{"a relative path with spaces", spec.HTTP, plain, "a b?c=d e", "/a%20b?c=d%20e"},
		{"a path that looks like a host", spec.HTTP, plain, "@127.0.0.2/", "/@127.0.0.2/"},
		{"an unknown certificate", spec.HTTPS, modern, "/", "/"},
		{"TLS 1.0", spec.HTTPS, ancient, "/", "/"},
		{"TCP", spec.TCP, plain, "", ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			got := c.probe(t.Context(), &target{protocol: row.protocol, address: row.address, path: row.path, timeout: time.Minute})
			expect(t, "result", got, result{outcome: passed})
			if row.wantURI != "" {
				expect(t, "request", <-requests, row.wantURI+" Ekiden (first:8080)")
			}
		})
	}
	got := c.probe(t.Context(), &target{protocol: spec.HTTP, address: plain, path: "/ HTTP/1.1\r\nX: y", timeout: time.Minute})
	expect(t, "a path with a line break is sent", got.outcome != failed || len(requests) > 0, false)
}

func TestShortage(t *testing.T) {
	for err, want := range map[error]bool{
		&net.OpError{Op: "dial", Err: syscall.EMFILE}:                                                    true,
		&net.OpError{Op: "dial", Err: &net.DNSError{Err: "dial udp: socket: " + syscall.EMFILE.Error()}}: true,
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}:                                              false,
		&net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host"}}:                                false,
	} {
		expect(t, err.Error(), shortage(err), want)
	}
}

func TestAddresses(t *testing.T) {
	mapped := func(mode, mappings string) string {
		return fmt.Sprintf(`"networks":[%s],"container":{"type":"MESOS","portMappings":[%s]}`, mode, mappings)
	}
	const bridge, overlay = `{"mode":"container/bridge"}`, `{"mode":"container","name":"overlay"}`
	for _, c := range []struct {
		name, fields, check string
		ports               []int
		ip, want            string
	}{
		{"host, by index", `"portDefinitions":[{"port":0},{"port":0}]`, `"portIndex":1`, []int{31000, 31001}, "127.0.0.9", "127.0.0.1:31001"},
		{"host, fixed port", `"portDefinitions":[]`, `"port":80`, nil, "", "127.0.0.1:80"},
		{"bridge", mapped(bridge, `{"containerPort":80}`), `"portIndex":0`, []int{31000}, "127.0.0.9", "127.0.0.1:31000"},
		{"container port", mapped(overlay, `{"containerPort":80}`), `"portIndex":0`, []int{0}, "127.0.0.9", "127.0.0.9:80"},
		{"container, IPv6", mapped(overlay, `{"containerPort":80}`), `"port":81`, []int{0}, "::1", "[::1]:81"},
		{"container with a host port", mapped(overlay, `{"containerPort":80,"hostPort":0}`), `"portIndex":0`, []int{31000}, "127.0.0.9", "127.0.0.1:31000"},
		{"container port that follows the host port", mapped(overlay, `{"containerPort":0,"hostPort":0}`), `"portIndex":0`, []int{31000}, "127.0.0.9", "127.0.0.9:31000"},
		{"container without an address", mapped(overlay, `{"containerPort":80}`), `"portIndex":0`, []int{0}, "", "the task has no IP address"},
		{"record without the port", `"portDefinitions":[{"port":0}]`, `"portIndex":0`, nil, "", "the task has no port with index 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := parse(t, "/web", c.fields+`,"healthChecks":[{`+c.check+`}]`)
			i := running(run, 1)
			i.Ports, i.Tasks[0].IPs = c.ports, strings.Fields(c.ip)
			got := healthTarget(run, i, &run.Probes[0])
			if got.err != nil {
				got.address = got.err.Error()
			}
			expect(t, "address", got.address, c.want)
		})
	}
}
