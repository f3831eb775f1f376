package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/ekiden-mesos/ekiden/internal/api/access"
	"github.com/ekiden-mesos/ekiden/internal/api/events"
	"github.com/ekiden-mesos/ekiden/internal/api/proxy"
	v2 "github.com/ekiden-mesos/ekiden/internal/api/v2"
	"github.com/ekiden-mesos/ekiden/internal/api/wire"
	"github.com/ekiden-mesos/ekiden/internal/marathon"
	"github.com/ekiden-mesos/ekiden/internal/secrets"
	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// Config is what the API needs besides its backend. Only Member is required.
type Config struct {
	// Member is this process's host:port, as in the roster.
	Member string
	// Scheme is how members reach each other: "http", the default, or "https".
	Scheme string
	// Peers carries requests to the leader, and Agents those to Mesos agents for
	// logs and statistics; it adds any credentials that agents need. nil connects directly.
	Peers, Agents http.RoundTripper
	// AskMaster puts a question to the master's operator API. It is needed to list agents.
	AskMaster func(context.Context, master.Call_Type) (*master.Response, error)

	// Credentials is a list of user:password, as --http_credentials has it. Without any,
	// and without tokens in the store, everybody is let in.
	Credentials string
	// ReloadedPasswords, if set, is asked at each request in place of Credentials.
	ReloadedPasswords func() []access.Password
	// MemberKey is this process's credential toward the other members.
	MemberKey string
	// AllowOrigins are the origins of web pages that may use the API, or "*".
	AllowOrigins []string
	// AllowHosts are the names that a request's Host may have when there are no
	// Credentials, besides IP addresses, localhost and the members' names. "*" is any.
	AllowHosts []string
	// MaxConcurrent limits the requests in progress, not counting event streams,
	// members' reports and the liveness and readiness probes. 0 is no limit.
	MaxConcurrent int
	// MemoryBytes is the budget for requests and answers; 0 is 256 MiB. Members' reports have a quarter as much again.
	MemoryBytes int
	// MemoryWait is how long a request waits for a part of it before it gets a 503. 0 is 10 s.
	MemoryWait time.Duration
	// LeaderWait is how long a request waits for a leader before it gets a 503. 0 is 2.5 s.
	// An event stream waits twelve times as long, within Timeout.
	LeaderWait time.Duration
	// Timeout limits the wait for the store or the core. 0 is 30 s.
	Timeout time.Duration

	// Spec holds the flags that definitions depend on. The API sets its two functions.
	Spec marathon.Options
	// EnforceNewGroups and Defaults are scheduler.Config's settings of the same names.
	EnforceNewGroups bool
	Defaults         spec.Defaults
	Info             v2.Info

	// Keyring seals secrets, and is nil without a key file. AnnounceKeys returns once the core knows of its keys.
	Keyring      *secrets.Keyring
	AnnounceKeys func(context.Context) error

	// Events feeds /v2/events. nil is a hub that stays closed.
	Events *events.Hub
	// Metrics serves /metrics, UI everything under /ui/ (with the path unchanged),
	// and Backup GET /ekiden/v1/backup. Each is a 404 if nil.
	Metrics, UI, Backup http.Handler
	// Routes adds handlers by http.ServeMux pattern, behind the same guards.
	Routes map[string]http.Handler
	// Series returns this member's recent samples, oldest first. It may be nil.
	Series func() []wire.Sample
	// MesosTrouble returns why this member has no subscription, or nil. It may be nil.
	MesosTrouble func() error
	// Observe is called after each request. route is one of a small fixed set, such as "GET /v2/apps/{id}".
	Observe func(route string, status int, elapsed time.Duration)
	Log     *slog.Logger
	// Level, if set, is shown and changed at /logging.
	Level *slog.LevelVar
}

// Passwords returns those that count now.
func (c *Config) Passwords() []access.Password {
	if c.ReloadedPasswords != nil {
		return c.ReloadedPasswords()
	}
	var passwords []access.Password
	for _, pair := range access.SplitPasswords(c.Credentials) {
		user, secret, _ := strings.Cut(pair, ":")
		passwords = append(passwords, access.Password{User: user, Secret: secret})
	}
	return passwords
}

// Peer returns this member's way to call another.
func (c *Config) Peer() proxy.Peer {
	peer := proxy.Peer{Scheme: cmp.Or(c.Scheme, "http"), Transport: c.Peers, Key: c.MemberKey}
	if passwords := c.Passwords(); len(passwords) > 0 {
		peer.User, peer.Password = passwords[0].User, passwords[0].Secret
	}
	return peer
}
