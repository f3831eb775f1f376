package command

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/election"
	v2 "github.com/ekiden-mesos/ekiden/internal/api/v2"
	"github.com/ekiden-mesos/ekiden/internal/store"
	"github.com/ekiden-mesos/ekiden/mesosclient"
)

const (
	// servedFile marks a data directory whose tasks run on a real cluster.
	servedFile          = "used-by-serve"
	agentConnectTimeout = 5 * time.Second
)

type serveCommand struct {
	Mesos     mesosFlags     `embed:"" group:"Mesos"`
	ZooKeeper zooKeeperFlags `embed:"" group:"High availability"`
	Member    memberFlags    `embed:""`
}

type mesosFlags struct {
	Master           string         `name:"master" required:"" placeholder:"ADDRESS" help:"The masters: host:port, a URL, a comma list of those, or zk://hosts/path, which notices a frozen master soonest."`
	Authenticate     bool           `name:"mesos_authentication" negatable:"disable_mesos_authentication" help:"Authenticate to the master. Giving a secret implies it."`
	Principal        string         `name:"mesos_authentication_principal" placeholder:"NAME" help:"The framework's principal, which cannot change later."`
	Secret           string         `name:"mesos_authentication_secret" xor:"secret" placeholder:"SECRET" help:"The principal's secret."`
	SecretFile       string         `name:"mesos_authentication_secret_file" xor:"secret" placeholder:"FILE" help:"A file that holds the secret."`
	AgentCredentials string         `name:"mesos_agent_credentials" placeholder:"USER:PASSWORD" help:"Basic authentication for reading logs from agents."`
	LeaderUI         string         `name:"mesos_leader_ui_url" placeholder:"URL" help:"The masters' web UI, for /v2/info. Default: the leading master's."`
	MissedHeartbeats count          `name:"mesos_heartbeat_failure_threshold" default:"3" help:"Heartbeats that the master may miss before the subscription is renewed."`
	Window           count          `name:"mesos_call_window" default:"1024" help:"Calls that may wait for their replies; 1 for a proxy that cannot pipeline."`
	TLS              clientTLSFlags `embed:"" prefix:"mesos_"`
}

type zooKeeperFlags struct {
	URL            *string        `name:"zk" placeholder:"URL" help:"Where the members meet, as zk://[user:password@]hosts/path. Without it the member is alone."`
	HA             *bool          `name:"ha" negatable:"disable_ha" help:"Refuse to start without --zk."`
	SessionTimeout millis         `name:"zk_session_timeout" default:"10000" help:"Milliseconds after which a silent leader is replaced."`
	Timeout        millis         `name:"zk_timeout" default:"10000" help:"Milliseconds that an API read waits for ZooKeeper."`
	TLS            clientTLSFlags `embed:"" prefix:"zk_"`
}

func (s *serveCommand) Run(ctx context.Context, c *console) error {
	if err := s.ZooKeeper.check(c); err != nil {
		return err
	}
	m, err := s.Member.newMember(c)
	if err != nil {
		return err
	}
	defer m.door.close()
	zkTLS, err := s.ZooKeeper.TLS.config("zk_", m.Log)
	if err != nil {
		return err
	}
	if err := s.Mesos.connect(m, zkTLS); err != nil {
		return err
	}
	defer m.Mesos.Close()
	if s.ZooKeeper.joins() {
		return s.ZooKeeper.join(ctx, m, zkTLS)
	}
	return s.runAlone(ctx, m)
}

func (s *serveCommand) runAlone(ctx context.Context, m *member) error {
	dir, err := s.Member.dataDir("serve")
	if err != nil {
		return err
	}
	if err := m.openFile(dir); err != nil {
		return err
	}
	defer m.Store.Close()
	if err := os.WriteFile(filepath.Join(dir, servedFile), nil, 0o600); err != nil {
		return err
	}
	return m.run(ctx, dir)
}

func (f *zooKeeperFlags) joins() bool { return f.URL != nil && *f.URL != "" }

func (f *zooKeeperFlags) check(c *console) error {
	switch alone := f.HA != nil && !*f.HA; {
	case f.joins() && alone:
		c.notes = append(c.notes, "--disable_ha has no effect: a member with --zk always stands for election")
	case f.joins() || alone:
	case f.HA != nil:
		return badFlagf("--ha needs --zk zk://hosts/path")
	case f.URL != nil:
		// Each member of a group whose template had nothing to put there would be a scheduler of its own.
		return badFlagf("--zk or MARATHON_ZK is empty; give it zk://hosts/path, or remove it or add --disable_ha to run alone")
	}
	return nil
}

func (f *zooKeeperFlags) join(ctx context.Context, m *member, secure *tls.Config) error {
	conn, err := election.Connect(*f.URL, election.Options{SessionTimeout: f.SessionTimeout.Duration(), TLS: secure, Log: m.Log})
	if err != nil {
		return badFlagf("--zk: %v", err)
	}
	defer conn.Close()
	m.Store, m.Elector, m.StoreTimeout = store.New(conn), election.OnZooKeeperWithWitness(conn, m.door.member, m.API.MemberKey, m.witness), f.Timeout.Duration()
	m.API.Info.Marathon.HA = true
	m.API.Info.ZooKeeper = v2.ZooKeeperConfig{ZK: conn.URL().String(), SessionTimeout: int64(f.SessionTimeout), MaxVersions: m.Scheduler.MaxVersions}
	if m.door.loopback {
		m.Log.Warn("this member listens on loopback, where members on other machines cannot reach it; see --http_address")
	} else if m.door.httpPort != 0 && m.door.httpsPort != 0 {
		m.Log.Warn("members reach each other over plain HTTP; --disable_http makes them use HTTPS")
	}
	return m.run(ctx, conn.URL().String())
}

// witness is the member's election.Witness.
func (m *member) witness(ctx context.Context, leader, fingerprint string) error {
	return m.API.Peer().AwaitGone(ctx, leader, fingerprint, func() {
		m.Log.Info("in touch with the leader", "member", leader, "process", fingerprint)
	})
}

func (f *mesosFlags) connect(m *member, zkTLS *tls.Config) (err error) {
	config := mesosclient.Config{Master: f.Master, ZooKeeperTLS: zkTLS, Window: int(f.Window), MissedHeartbeats: int(f.MissedHeartbeats)}
	if config.TLS, err = f.TLS.config("mesos_", m.Log); err != nil {
		return err
	}
	if config.Principal, config.Secret, err = f.credentials(); err != nil {
		return err
	}
	m.MesosTLS = config.TLS != nil || strings.Contains(strings.ToLower(f.Master), "https://")
	if m.API.Agents = newTransport(config.TLS, agentConnectTimeout); m.MesosTLS {
		m.API.Agents = alwaysTLS{m.API.Agents}
	}
	if f.AgentCredentials != "" {
		user, password, ok := strings.Cut(f.AgentCredentials, ":")
		if !ok {
			return badFlagf("--mesos_agent_credentials must be user:password")
		}
		m.API.Agents = basicAuth{m.API.Agents, user, password}
	}
	m.Scheduler.Principal, m.API.Info.Marathon.MesosLeaderUIURL = f.Principal, withoutCredentials(f.LeaderUI)
	return m.connect(config)
}

// credentials are empty if the framework has a principal but does not authenticate.
func (f *mesosFlags) credentials() (principal, secret string, err error) {
	if secret = f.Secret; f.SecretFile != "" {
		data, err := os.ReadFile(f.SecretFile)
		if err != nil {
			return "", "", badFlagf("--mesos_authentication_secret_file: %v", err)
		}
		secret = strings.TrimRight(string(data), "\r\n")
	}
	switch {
	case secret == "" && !f.Authenticate:
		return "", "", nil
	case f.Principal == "":
		return "", "", badFlagf("authenticating to Mesos needs --mesos_authentication_principal")
	}
	return f.Principal, secret, nil
}

// alwaysTLS is needed because Mesos writes http in an offer's URL, whatever the agent speaks.
type alwaysTLS struct{ next http.RoundTripper }

func (a alwaysTLS) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme = "https"
	return a.next.RoundTrip(request)
}

type basicAuth struct {
	next           http.RoundTripper
	user, password string
}

func (b basicAuth) RoundTrip(request *http.Request) (*http.Response, error) {
	// A request that follows a redirect may be for any host.
	if request.Response == nil {
		request = request.Clone(request.Context())
		request.SetBasicAuth(b.user, b.password)
	}
	return b.next.RoundTrip(request)
}
