package command

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestAgentCredentialsDoNotFollowRedirects(t *testing.T) {
	sent := make(chan bool, 2)
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if sent <- user == "a" && password == "b"; r.URL.Path != "/elsewhere" {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		}
	}))
	defer agent.Close()
	response, err := (&http.Client{Transport: basicAuth{agent.Client().Transport, "a", "b"}}).Get(agent.URL)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if first, second := <-sent, <-sent; !first || second {
		t.Errorf("credentials on the request: %v, and on the redirect: %v", first, second)
	}
}

func TestWithoutCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"a:1,b:2":                   "a:1,b:2",
		"zk://u:p@a:1,b:2/mesos":    "zk://a:1,b:2/mesos",
		"zk://u:p://@/,@a:1/mesos":  "zk://a:1/mesos",
		"user:password@master:5050": "master:5050",
	} {
		if got := withoutCredentials(address); got != want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
	}
}

func TestAgentsAreReachedAsSecurelyAsTheMaster(t *testing.T) {
	secure := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer secure.Close()
	plain := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("in plain text: %v", r.Header) }))
	defer plain.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	trusting := "--master 127.0.0.1:1 --mesos_ssl_ca_file " + authority
	for _, c := range []struct {
		args     string
		agent    *httptest.Server
		answered bool
	}{{trusting, secure, true}, {trusting, plain, false}, {"--master https://127.0.0.1:1", plain, false}} {
		serve, _ := parseServe(t, c.args+" --mesos_agent_credentials a:b")
		m := &member{}
		if err := serve.Mesos.connect(m, nil); err != nil {
			t.Fatal(err)
		}
		m.Mesos.Close()
		response, err := (&http.Client{Transport: m.API.Agents}).Get("http://" + c.agent.Listener.Addr().String())
		if err == nil {
			response.Body.Close()
		}
		if (err == nil) != c.answered {
			t.Errorf("%s, %s: %v", c.args, c.agent.URL, err)
		}
	}
}
