package mesosclient

import (
	"cmp"
	"crypto/tls"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/ekiden-mesos/ekiden/mesosclient/recordio"
)

// Config says where the masters are and how to talk to them. Only Master is
// required: a zero field takes its default.
type Config struct {
	// Master is host:port, an http or https URL, a comma-separated list of
	// those, or zk://[user:password@]host:port,.../path.
	Master string
	// Principal and Secret are sent as basic authentication, also to the master
	// that a redirect names.
	Principal, Secret string
	// TLS configures https connections. If it is set, masters given without a
	// scheme or found in ZooKeeper are reached over https.
	TLS *tls.Config
	// ZooKeeperTLS, if set, secures the connection to a zk:// Master.
	ZooKeeperTLS *tls.Config

	// Window is how many calls may await their replies; the default is 1024.
	// A call counts once more for every 2 KiB of its size. A window of 1 turns
	// pipelining off, for proxies that cannot do it.
	Window int
	// CallTimeout is how long a call may wait for its reply once the calls
	// before it have theirs; the default is 30 seconds.
	CallTimeout time.Duration
	// ConnectTimeout limits connecting to one master, and then the wait for its
	// answer to SUBSCRIBE; the default is 10 seconds.
	ConnectTimeout time.Duration
	// MissedHeartbeats is how many of the master's heartbeat intervals one read
	// of the event stream may wait; the default is 3.
	MissedHeartbeats int
	// MaxEventSize is the largest event in bytes; the default is 64 MiB.
	MaxEventSize int
	// MinBackoff and MaxBackoff bound the pause between Run's attempts, before
	// jitter takes up to half off; the defaults are 100 ms and 3 seconds.
	MinBackoff, MaxBackoff time.Duration

	// Logger defaults to slog.Default().
	Logger *slog.Logger
}

func (c Config) withDefaults() (Config, error) {
	c.Window = cmp.Or(c.Window, 1024)
	c.CallTimeout = cmp.Or(c.CallTimeout, 30*time.Second)
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 10*time.Second)
	c.MissedHeartbeats = cmp.Or(c.MissedHeartbeats, 3)
	c.MaxEventSize = cmp.Or(c.MaxEventSize, recordio.DefaultLimit)
	c.MinBackoff = cmp.Or(c.MinBackoff, 100*time.Millisecond)
	c.MaxBackoff = cmp.Or(c.MaxBackoff, max(3*time.Second, c.MinBackoff))
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch {
	case min(c.Window, c.MissedHeartbeats, c.MaxEventSize) < 0:
		return c, errors.New("the call window, missed heartbeats and event size must not be negative")
	case min(c.CallTimeout, c.ConnectTimeout, c.MinBackoff, c.MaxBackoff) < 0:
		return c, errors.New("timeouts and backoff must not be negative")
	case c.Secret != "" && c.Principal == "":
		return c, errors.New("a Mesos secret needs a principal")
	case strings.Contains(c.Principal, ":"):
		return c, errors.New("basic authentication cannot carry a Mesos principal that contains a colon")
	}
	return c, nil
}
