package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ekiden-mesos/ekiden/election"
	"github.com/ekiden-mesos/ekiden/internal/api"
	v2 "github.com/ekiden-mesos/ekiden/internal/api/v2"
	"github.com/ekiden-mesos/ekiden/internal/node"
	"github.com/ekiden-mesos/ekiden/internal/operator"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/mesosclient"
)

// memberFlags are those that serve and dev share.
type memberFlags struct {
	DataDir         string `name:"data_dir" placeholder:"DIR" group:"Process" help:"Where state is kept when there is no --zk. Default: ekiden/serve or ekiden/dev in $$XDG_STATE_HOME or ~/.local/state."`
	SnapshotBytes   count  `name:"snapshot_min_bytes" default:"1048576" group:"Process" help:"Least growth of the journal that is worth a snapshot."`
	ShutdownTimeout millis `name:"graceful_shutdown_timeout" default:"3000" group:"Process" help:"Milliseconds to wait at exit for the last commit, and then for requests in progress."`
	LogLevel        string `name:"logging_level" default:"info" group:"Process" help:"One of off, error, warn, info and debug."`
	LogFormat       string `name:"logging_format" default:"text" enum:"text,json" group:"Process" help:"Either text or json."`
	Profiling       bool   `name:"profiling" group:"Process" help:"Serve Go's profiles under /debug/pprof/."`
	KeyFile         string `name:"secrets_key_file" placeholder:"FILE" group:"Process" help:"Keys that seal secrets, one a line, each from openssl rand -base64 32. It is read again when it changes. Dev makes its own."`

	Record    recordFlags    `embed:"" group:"Process"`
	HTTP      httpFlags      `embed:"" group:"API"`
	DNS       dnsFlags       `embed:"" group:"DNS"`
	WebUI     string         `name:"webui_url" placeholder:"URL" group:"API" help:"Link that Mesos's UI shows. Default: this member."`
	Scheduler schedulerFlags `embed:"" group:"Scheduling"`
}

// member is a node's configuration on its way to completion: a command adds the
// store, the election and the master.
type member struct {
	node.Config
	door   *frontDoor
	record recordFlags
	dns    dnsFlags
}

// newMember checks the flags and opens the listeners. The caller closes the door.
func (f *memberFlags) newMember(c *console) (*member, error) {
	if err := operator.Check(c.operators); err != nil {
		return nil, err
	}
	log, level, err := f.logger(c)
	if err != nil {
		return nil, err
	}
	settings, err := f.Scheduler.config()
	if err != nil {
		return nil, err
	}
	passwords, err := f.HTTP.passwords(log)
	if err != nil {
		return nil, err
	}
	door, err := f.HTTP.listen(log)
	if err != nil {
		return nil, err
	}
	for _, note := range c.notes {
		log.Warn(note)
	}
	settings.Hostname, settings.WebUI = door.hostname, cmp.Or(publicLink(f.WebUI), door.url())
	m := &member{door: door, record: f.Record, dns: f.DNS, Config: node.Config{
		Listeners: door.listeners, Log: log,
		Scheduler: settings, UserIsDefault: f.Scheduler.MesosUser == "", Operators: c.operators,
		EventBacklog: int(f.HTTP.EventBacklog), SnapshotBytes: int(f.SnapshotBytes), ShutdownTimeout: f.ShutdownTimeout.Duration(),
		API: api.Config{
			Member: door.member, Scheme: door.scheme, Peers: door.peers, Level: level,
			Credentials: f.HTTP.Credentials, ReloadedPasswords: passwords, MemberKey: rand.Text(), MaxConcurrent: int(f.HTTP.MaxConcurrent),
			AllowOrigins: trimmed(f.HTTP.AllowOrigins), AllowHosts: append(trimmed(f.HTTP.AllowHosts), door.hostname),
			Spec: f.Scheduler.specOptions(), EnforceNewGroups: settings.EnforceNewGroups, Defaults: settings.Defaults,
		},
	}}
	if f.Profiling {
		// Not pprof.Cmdline, which would show credentials.
		m.API.Routes = map[string]http.Handler{
			"GET /debug/pprof/": http.HandlerFunc(pprof.Index), "GET /debug/pprof/profile": http.HandlerFunc(pprof.Profile),
		}
	}
	if err := m.useKeys(f.KeyFile); err != nil {
		door.close()
		return nil, err
	}
	m.describe()
	return m, nil
}

func trimmed(list []string) []string {
	list = slices.Clone(list)
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}

func (f *memberFlags) logger(c *console) (*slog.Logger, *slog.LevelVar, error) {
	chosen, err := choose("logging_level", f.LogLevel, "off", "error", "warn", "info", "debug", "trace", "all")
	if err != nil {
		return nil, nil, err
	}
	levels := []slog.Level{slog.LevelError + 4, slog.LevelError, slog.LevelWarn, slog.LevelInfo, slog.LevelDebug}
	level := new(slog.LevelVar)
	level.Set(levels[min(chosen, len(levels)-1)])
	options := &slog.HandlerOptions{Level: level}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(c.stderr, options)), level, nil
	}
	return slog.New(slog.NewTextHandler(c.stderr, options)), level, nil
}

// dataDir does not depend on the working directory, since a scheduler that misses
// its state starts a new framework and leaves the old one's tasks to run unseen.
func (f *memberFlags) dataDir(command string) (string, error) {
	if f.DataDir != "" {
		return filepath.Abs(f.DataDir)
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "ekiden", command), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", badFlagf("%v; set --data_dir", err)
	}
	return filepath.Join(home, ".local", "state", "ekiden", command), nil
}

// describe fills in what /v2/info shows of the shared flags.
func (m *member) describe() {
	info, s := &m.API.Info, &m.Scheduler
	info.Version, info.BuildRef = build()
	info.HTTP = v2.HTTPConfig{HTTPPort: m.door.httpPort, HTTPSPort: m.door.httpsPort}
	info.Marathon = v2.MarathonConfig{
		AccessControlAllowOrigin: m.API.AllowOrigins,
		Checkpoint:               s.Checkpoint,
		DeclineOfferDuration:     s.DeclineFor.Milliseconds(),
		DefaultNetworkName:       m.API.Spec.DefaultNetwork,
		EnvVarsPrefix:            s.EnvPrefix,
		FailoverTimeout:          int64(s.FailoverTimeout.Seconds()),
		Features:                 append([]string{}, m.API.Spec.Features...),
		FrameworkName:            s.FrameworkName,
		Hostname:                 s.Hostname,
		LocalPortMax:             s.MaxServicePort,
		LocalPortMin:             s.MinServicePort,
		MesosRole:                s.Role,
		MesosUser:                s.User,
		ReconciliationInterval:   s.ReconcileInterval.Milliseconds(),
		TaskLaunchTimeout:        s.LaunchTimeout.Milliseconds(),
		TaskReservationTimeout:   s.ReservationTimeout.Milliseconds(),
		WebUIURL:                 withoutCredentials(s.WebUI),
	}
}

// withoutCredentials cuts everything between a URL's scheme and its last @.
func withoutCredentials(address string) string {
	at := strings.LastIndex(address, "@")
	if at < 0 {
		return address
	}
	if scheme, _, ok := strings.Cut(address[:at], "://"); ok {
		return scheme + "://" + address[at+1:]
	}
	return address[at+1:]
}

// connect gives the member its Mesos client, which the caller closes.
func (m *member) connect(config mesosclient.Config) (err error) {
	config.Logger = m.Log
	if m.Mesos, err = mesosclient.New(config); err != nil {
		return badFlagf("--master: %v", err)
	}
	m.API.Info.Marathon.Master = withoutCredentials(config.Master)
	return nil
}

// run returns when the member has stopped. state says where its store is.
func (m *member) run(ctx context.Context, state string) error {
	stopRecording, err := m.record.attach(m)
	if err != nil {
		return err
	}
	defer stopRecording()
	stopAnswering, err := m.dns.attach(m)
	if err != nil {
		return err
	}
	defer stopAnswering()
	defer collectAt(memberGCPercent)()
	m.Log.Info("Ekiden is starting", "version", m.API.Info.Version, "url", m.door.url(), "master", m.API.Info.Marathon.Master, "state", state)
	if !m.door.loopback && len(m.API.Passwords()) == 0 {
		m.Log.Warn("the API has no password; unless the store has tokens, whoever reaches it can run commands on the cluster")
	}
	return node.New(m.Config).Run(ctx)
}

// openFile makes the member a group of one, on the store in dir, which the caller closes.
func (m *member) openFile(dir string) (err error) {
	m.Elector = election.Solo(m.door.member)
	if m.Store, err = store.OpenFile(dir); err != nil {
		return fmt.Errorf("--data_dir: %w", err)
	}
	return nil
}
