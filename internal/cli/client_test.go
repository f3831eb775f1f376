package cli

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const someDeployment = "11111111-1111-1111-1111-111111111111"

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

var noLeader = answer(http.StatusServiceUnavailable, `{"message": "No leader"}`, "Retry-After", "1")

func TestAWriteIsRepeatedOnlyIfItHadNoEffect(t *testing.T) {
	for _, c := range []struct {
		name        string
		first       http.HandlerFunc
		read, write int // exit codes; 0 takes a second request
	}{
		{"no leader", noLeader, 0, 0},
		{"the connection breaks", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 0, exitUndecided},
		{"the answer breaks off", answer(http.StatusOK, "{", "Content-Length", "100"), 0, exitUndecided},
		{"a load balancer's error", answer(http.StatusServiceUnavailable, "<html>", "Retry-After", "1"), 0, exitUndecided},
		{"the leader fails", answer(http.StatusBadGateway, `{"message": "may have applied"}`), 1, exitUndecided},
		{"a refusal", answer(http.StatusConflict, `{"message": "no"}`), 1, 1},
		{"a redirect", answer(http.StatusFound, "", "Location", "/elsewhere"), 1, 1},
		{"another kind of server", answer(http.StatusOK, "<html>"), 1, 1},
	} {
		for command, code := range map[string]int{"status": c.read, "pause": c.write} {
			t.Run(c.name+"/"+command, func(t *testing.T) {
				var requests atomic.Int32
				s := scripted(t, func(w http.ResponseWriter, r *http.Request) {
					if requests.Add(1) == 1 {
						c.first(w, r)
					} else {
						fmt.Fprint(w, "{}")
					}
				})
				s.url = strings.Join([]string{deadURL(), s.url, s.url}, ",")
				s.start(command, someDeployment).exits(code)
				if repeated := requests.Load() > 1; repeated != (code == 0) {
					t.Errorf("%d requests", requests.Load())
				}
			})
		}
	}
}

func TestAWaitOutlastsAChangeOfLeader(t *testing.T) {
	var requests atomic.Int32
	scripted(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			fmt.Fprint(w, `{"outcome": "in progress"}`)
		case 2, 3:
			panic(http.ErrAbortHandler)
		case 4:
			noLeader(w, r)
		default:
			fmt.Fprint(w, `{"outcome": "succeeded"}`)
		}
	}).ok("wait", someDeployment).says("succeeded")
}

func TestPatienceEnds(t *testing.T) {
	c, err := (&Server{URL: scripted(t, noLeader).url}).connect()
	if err != nil {
		t.Fatal(err)
	}
	c.patience = time.Millisecond
	if _, err := c.deployment(t.Context(), someDeployment); !hasStatus(err, http.StatusServiceUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "hunter2:x" || r.URL.Path != "/prefix/ekiden/v1/explain/web" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"message": "no", "id": "/web", "sentence": "fine"}`)
	}))
	defer server.Close()
	authority := writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	withUser := func(url string) string { return strings.Replace(url, "://", "://ops:hunter2:x@", 1) }
	bare, full := shell{t: t, url: server.URL + "/prefix/"}, shell{t: t, url: withUser(server.URL) + "/prefix"}

	bare.ok("explain", "web", "--ca_file", authority, "--credentials", "ops:hunter2:x").prints("/web: fine\n")
	full.ok("explain", "web", "--ca_file", authority).prints("/web: fine\n")
	full.start("explain", "web", "--ca_file", authority, "--credentials", "ops:wrong").exits(1).says("EKIDEN_CREDENTIALS").omits("hunter2")
	full.start("explain", "web").exits(1).says("certificate").omits("hunter2")
	bare.start("explain", "web", "--credentials", "hunter2").exits(exitUsage).omits("hunter2")

	dead := deadURL()
	shell{t: t, url: withUser(dead)}.start("status").exits(1).says("no answer from " + dead).omits("hunter2")
	for _, url := range []string{"http://ops:hunter2%@h", "http://ops:1/hunter2@h", "http://ops:1#hunter2@h", "http://ops:1,hunter2@h", "ftp://ops:hunter2@h", "http://"} {
		if _, err := (&Server{URL: url}).members(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
