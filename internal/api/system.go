package api

import (
	"cmp"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/munnerz/goautoneg"

	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
	"github.com/ekiden-mesos/ekiden/scheduler/state"
)

// marathonVersion is the release whose API this is. Clients choose features by it.
const marathonVersion = "1.10.26"

// The bodies of the small routes.
type (
	message struct {
		Message string `json:"message"`
	}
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
	levelChange struct {
		Level           string `json:"level" schema:"required"`
		DurationSeconds int32  `json:"durationSeconds"`
	}
)

// settings shows the framework as it is stored, which the flags need not repeat.
func (s *Server) settings(framework state.Framework) settings {
	given := s.config.Info
	m := &given.Marathon
	m.FrameworkName, m.MesosUser = cmp.Or(framework.Name, m.FrameworkName), cmp.Or(framework.User, m.MesosUser)
	m.MesosRole = cmp.Or(m.MesosRole, framework.Role, spec.Unreserved)
	given.Marathon.Features = marathon.List(given.Marathon.Features)
	return settings{given.Marathon, given.ZooKeeper, given.HTTP}
}

func (s *Server) getConfig(r *request) (*response, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	return ok(s.settings(view.Framework()))
}

// getInfo gives the same answer on every member, as Marathon does by proxy.
func (s *Server) getInfo(r *request) (*response, error) {
	view, err := s.view(r.ctx)
	if err != nil {
		return nil, err
	}
	given, framework, leader := s.config.Info, view.Framework(), s.backend.Roster().Leader
	return ok(info{
		Name: cmp.Or(framework.Name, given.Marathon.FrameworkName), Version: marathonVersion,
		BuildRef: strings.TrimSpace("ekiden " + given.Version + " " + given.BuildRef),
		Elected:  leader != "", Leader: leader, FrameworkID: framework.ID, settings: s.settings(framework),
	})
}

func (s *Server) getLeader(*request) (*response, error) {
	leader := s.backend.Roster().Leader
	if leader == "" {
		return nil, refuse(http.StatusNotFound, "There is no leader")
	}
	return ok(leaderAddress{leader})
}

func (s *Server) stepDown(r *request) (*response, error) {
	if r.query.Get("backup") != "" || r.query.Get("restore") != "" {
		return nil, refuse(http.StatusBadRequest, "Use `ekiden backup` and `ekiden restore` instead of the backup and restore parameters. The leader has not stepped down.")
	}
	if err := s.backend.StepDown(); err != nil {
		return nil, err
	}
	return ok(message{"Leadership abdicated"})
}

func (s *Server) getPlugins(*request) (*response, error) { return ok(plugins{[]string{}}) }

func (s *Server) probePods(*request) (*response, error) { return empty(http.StatusOK) }

func (s *Server) ping(r *request) (*response, error) {
	chosen := goautoneg.Negotiate(cmp.Or(r.Header.Get("Accept"), "*/*"), []string{"text/plain", "text/html", "application/json"})
	switch chosen {
	case "":
		return empty(http.StatusNoContent)
	case "application/json":
		return ok("pong")
	default:
		return delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", chosen)
			_, _ = io.WriteString(w, "pong")
		}))
	}
}

func (s *Server) metrics(*request) (*response, error) { return delegate(s.config.Metrics) }

func (s *Server) backup(*request) (*response, error) { return delegate(s.config.Backup) }

func (s *Server) ui(r *request) (*response, error) {
	if !strings.HasPrefix(r.URL.Path, "/ui/") {
		return delegate(http.RedirectHandler("/ui/", http.StatusFound))
	}
	return delegate(s.config.UI)
}

var levels = map[string]slog.Level{
	"trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
}

// levelTimer ends a change of the log level that was made for a time.
type levelTimer struct {
	mu sync.Mutex
	// timer is nil unless the level is to return to lasting.
	timer   *time.Timer
	lasting slog.Level
}

func (t *levelTimer) set(current *slog.LevelVar, level slog.Level, duration time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.timer == nil {
		t.lasting = current.Level()
	}
	current.Set(level)
	var timer *time.Timer
	if duration > 0 {
		timer = time.AfterFunc(duration, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.timer == timer {
				t.timer = nil
				current.Set(t.lasting)
			}
		})
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	t.timer = timer
}

func (s *Server) getLogging(*request) (*response, error) {
	if s.config.Level == nil {
		return nil, errNoRoute
	}
	return ok(map[string]string{"ROOT": s.config.Level.Level().String()})
}

func (s *Server) setLogging(r *request) (*response, error) {
	if s.config.Level == nil {
		return nil, errNoRoute
	}
	var change levelChange
	if err := r.decode(&change); err != nil {
		return nil, err
	}
	level, known := levels[strings.ToLower(change.Level)]
	if !known {
		return nil, spec.Invalid("/level", "must be trace, debug, info, warn or error")
	}
	s.levels.set(s.config.Level, level, time.Duration(change.DurationSeconds)*time.Second)
	return s.getLogging(r)
}
