package command

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runCommand(t *testing.T, args ...string) (output string, code int) {
	var printed bytes.Buffer
	code = run(t.Context(), args, &console{stdout: &printed, stderr: &printed})
	return printed.String(), code
}

// guardedMarathon has one app that Ekiden refuses, and wants a password and a token.
func guardedMarathon(t *testing.T) *httptest.Server {
	answers := map[string]string{
		"/v2/info": `{"frameworkId": "fw", "marathon_config": {"mesos_user": "root"}}`, "/v2/groups": `{}`, "/v2/deployments": `[]`, "/v2/tasks": `{"tasks": []}`,
		"/v2/apps": `{"apps": [{"id": "/\u001b[2J", "cmd": "true", "version": "2020-01-01T00:00:00.000Z"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.Header.Get("X-Token") != "a,b" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if answers[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, answers[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return server
}

func TestAnIncompleteImportWritesItsBackupAndSaysSo(t *testing.T) {
	from, file := strings.Replace(guardedMarathon(t).URL, "//", "//user:hunter2@", 1), filepath.Join(t.TempDir(), "backup")
	output, code := runCommand(t, "import", "--from", from, "--header", "X-Token: a,b", file)
	written, err := os.ReadFile(file)
	if code != exitIncomplete || err != nil || !strings.Contains(output, "LEFT OUT") {
		t.Errorf("exit %d, %v:\n%s", code, err, output)
	}
	if strings.Contains(output+string(written), "hunter2") || strings.Contains(output, "\x1b") {
		t.Errorf("a password or an escape is in %q or the file", output)
	}
}

func TestImportSendsCredentialsOnlyWhereItWasToldTo(t *testing.T) {
	elsewhere := guardedMarathon(t)
	redirecting := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusFound)
	}))
	defer redirecting.Close()
	file := filepath.Join(t.TempDir(), "backup")
	output, _ := runCommand(t, "import", "--from", redirecting.URL, "--credentials", "user:hunter2", "--header", "X-Token: a,b", file)
	if _, err := os.Stat(file); err == nil || !strings.Contains(output, "401") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestBadAddressesAreRefusedWithoutRepeatingTheirPasswords(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	host := closed.Listener.Addr().String()
	for mention, args := range map[string][]string{
		"--from must":  {"import", "--from", "http://127.0.0.1:1/hunter2@" + host, "-"},
		"refused":      {"import", "--from", "http://user:hunter2@" + host, "-"},
		"out of reach": {"state", "--zk", "zk://user:hunter2@" + host + "/ekiden", "--zk_timeout", "50"},
		"--zk:":        {"state", "--zk", "zk://user:hunter2@" + host},
	} {
		if output, code := runCommand(t, args...); code == 0 || !strings.Contains(output, mention) || strings.Contains(output, "hunter2") {
			t.Errorf("%v: exit %d: %s", args, code, output)
		}
	}
}
