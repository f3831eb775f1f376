package mesosclient_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/mesosclient"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

func query(t *testing.T, config mesosclient.Config, question master.Call_Type) (*master.Response, error) {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	client, err := mesosclient.New(config)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	return client.Query(t.Context(), question)
}

func TestQueryFindsTheLeader(t *testing.T) {
	setup := batchCluster(3)
	setup.TLS = true
	cluster := mesostest.New(t, setup)
	config := mesosclient.Config{Master: cluster.URLs()[1], TLS: cluster.ClientTLS(), Principal: "alice", Secret: "secret"}
	if answer, err := query(t, config, master.Call_GET_AGENTS); err != nil || len(answer.GetAgents.Agents) != 3 {
		t.Errorf("through a standby: %v, %v", answer, err)
	}
	if _, err := query(t, config, master.Call_TEARDOWN); !errors.Is(err, mesosclient.ErrInvalidCall) {
		t.Errorf("a call that is no question: %v", err)
	}

	wrong := config
	wrong.Secret = "guess"
	_, err := query(t, wrong, master.Call_GET_AGENTS)
	if status, ok := errors.AsType[*mesosclient.StatusError](err); !ok || status.Code != http.StatusUnauthorized || errors.Is(err, mesosclient.ErrNoMaster) {
		t.Errorf("a wrong secret: %v", err)
	}

	cluster.Elect(-1)
	if _, err := query(t, config, master.Call_GET_AGENTS); !errors.Is(err, mesosclient.ErrNoMaster) {
		t.Errorf("no leader: %v", err)
	}
}

func TestQueryDoesNotTakeABadReplyForAnEmptyCluster(t *testing.T) {
	for name, reply := range map[string]http.HandlerFunc{
		"empty":     func(http.ResponseWriter, *http.Request) {},
		"a page":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) },
		"cut short": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") },
		"a loop": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		},
		"a huge length": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte("\x12" + strings.Repeat("\xff", 8) + "\x7f"))
		},
	} {
		server := httptest.NewServer(reply)
		if answer, err := query(t, mesosclient.Config{Master: server.URL}, master.Call_GET_TASKS); !errors.Is(err, mesosclient.ErrNoMaster) {
			t.Errorf("%s: %v, %v", name, answer, err)
		}
		server.Close()
	}
}
