package v2

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/munnerz/goautoneg"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// marathonVersion is the release whose API this is. Clients choose features by it.
const marathonVersion = "1.10.26"

// The bodies of the small routes.
type (
	leaderAddress struct {
		Leader string `json:"leader"`
	}
	plugins struct {
		Plugins []string `json:"plugins"`
	}
	settings struct {
		Marathon  MarathonConfig  `json:"marathon_config"`
		ZooKeeper ZooKeeperConfig `json:"zookeeper_config"`
		HTTP      HTTPConfig      `json:"http_config"`
	}
	info struct {
		Name        string `json:"name"`
		Version     string `json:"version"`
		BuildRef    string `json:"buildref"`
		Elected     bool   `json:"elected"`
		Leader      string `json:"leader,omitempty"`
		FrameworkID string `json:"frameworkId,omitempty"`
		settings
	}
)

// settings shows the framework as it is stored, which the flags need not repeat.
func (h *handlers) settings(r *rest.Request, framework state.Framework) settings {
	given := h.config.Info
	m := &given.Marathon
	m.FrameworkName, m.MesosUser = cmp.Or(framework.Name, m.FrameworkName), cmp.Or(framework.User, m.MesosUser)
	m.MesosRole = cmp.Or(m.MesosRole, framework.Role, spec.Unreserved)
	if m.MesosLeaderUIURL == "" && given.MasterURL != nil {
		m.MesosLeaderUIURL = given.MasterURL(r.Ctx)
	}
	given.Marathon.Features = marathon.List(given.Marathon.Features)
	return settings{given.Marathon, given.ZooKeeper, given.HTTP}
}

func (h *handlers) getConfig(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	return rest.OK(h.settings(r, view.Framework()))
}

// getInfo gives the same answer on every member, as Marathon does by proxy.
func (h *handlers) getInfo(r *rest.Request) (*rest.Response, error) {
	view, err := r.View()
	if err != nil {
		return nil, err
	}
	given, framework, leader := h.config.Info, view.Framework(), r.Backend.Roster().Leader
	return rest.OK(info{
		Name: cmp.Or(framework.Name, given.Marathon.FrameworkName), Version: marathonVersion,
		BuildRef: strings.TrimSpace("ekiden " + given.Version + " " + given.BuildRef),
		Elected:  leader != "", Leader: leader, FrameworkID: framework.ID, settings: h.settings(r, framework),
	})
}

func getLeader(r *rest.Request) (*rest.Response, error) {
	leader := r.Backend.Roster().Leader
	if leader == "" {
		return nil, rest.Refuse(http.StatusNotFound, "There is no leader")
	}
	return rest.OK(leaderAddress{leader})
}

func stepDown(r *rest.Request) (*rest.Response, error) {
	if r.Query.Get("backup") != "" || r.Query.Get("restore") != "" {
		return nil, rest.Refuse(http.StatusBadRequest, "Use `ekiden backup` and `ekiden restore` instead of the backup and restore parameters. The leader has not stepped down.")
	}
	r.Note("", "hand over the leadership")
	r.Announce()
	if err := r.Backend.StepDown(); err != nil {
		return nil, err
	}
	return rest.OK(rest.Message{Message: "Leadership abdicated"})
}

func getPlugins(*rest.Request) (*rest.Response, error) { return rest.OK(plugins{[]string{}}) }

func probePods(*rest.Request) (*rest.Response, error) { return rest.Empty(http.StatusOK) }

func ping(r *rest.Request) (*rest.Response, error) {
	chosen := goautoneg.Negotiate(cmp.Or(r.Header.Get("Accept"), "*/*"), []string{"text/plain", "text/html", "application/json"})
	switch chosen {
	case "":
		return rest.Empty(http.StatusNoContent)
	case "application/json":
		return rest.OK("pong")
	default:
		return rest.Delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", chosen)
			_, _ = io.WriteString(w, "pong")
		}))
	}
}

func (h *handlers) metrics(*rest.Request) (*rest.Response, error) {
	return rest.Delegate(h.config.Metrics)
}

func (h *handlers) getEvents(r *rest.Request) (*rest.Response, error) {
	return h.config.Events.Serve(h.config.Closed, r)
}
