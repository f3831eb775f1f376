package containers

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/internal/api/wire"
)

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Minute}

// instance is a running container, reached where Ekiden says that it is.
type instance struct {
	wire.Instance
	url string
}

func instanceOf(i wire.Instance) instance {
	if i.Ports[0] == 0 {
		return instance{i, fmt.Sprintf("http://%s:%d", i.Address, i.ContainerPorts[0])}
	}
	return instance{i, fmt.Sprintf("http://%s:%d", i.Host, i.Ports[0])}
}

func (i instance) request(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, i.url+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s %s%s: %s", method, i.url, path, response.Status)
	}
	text, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(text)), err
}

// shell runs commands inside the container, with the task's environment, and returns all that they print.
func (i instance) shell(t *testing.T, commands string) string {
	t.Helper()
	output, err := i.request(http.MethodPost, "/cgi-bin/sh", commands)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// want fails the test unless the commands print this inside the container.
func (i instance) want(t *testing.T, commands, want string) {
	t.Helper()
	if got := i.shell(t, commands); got != want {
		t.Errorf("in %s, %q prints %q, want %q", i.Service, commands, got, want)
	}
}

// life is different each time that a container starts.
func (i instance) life(t *testing.T) string {
	t.Helper()
	life, err := i.request(http.MethodGet, "/life", "")
	if err != nil {
		t.Fatal(err)
	}
	return life
}
