package command

import (
	"net/http"
	"net/http/httptest"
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
