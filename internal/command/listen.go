package command

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

// httpFlags say where the API listens and who may use it.
type httpFlags struct {
	Address      string `name:"http_address" default:"127.0.0.1" help:"Address to listen on. Any but loopback needs --http_credentials or --insecure_no_auth."`
	Port         port   `name:"http_port" default:"8080" help:"Port for HTTP; 0 picks a free one."`
	HTTPSAddress string `name:"https_address" placeholder:"ADDRESS" help:"Address for HTTPS. Default: --http_address."`
	HTTPSPort    port   `name:"https_port" default:"8443" help:"Port for HTTPS, which is served if there is a certificate."`
	DisableHTTP  bool   `name:"disable_http" help:"Serve only HTTPS, also between members."`
	Hostname     string `name:"hostname" placeholder:"NAME" help:"Name at which other members and Mesos's UI reach this one. Default: the loopback address, or the machine's name."`

	Credentials     string   `name:"http_credentials" placeholder:"USER:PASSWORD" help:"Require a password or a token. Each user is an admin; separate several with commas."`
	CredentialsFile string   `name:"http_credentials_file" placeholder:"FILE" help:"The same from a file with one user:password on each line, which is read again when it changes."`
	NoAuth          bool     `name:"insecure_no_auth" help:"Let anyone who reaches the address run commands on the cluster."`
	AllowOrigins    []string `name:"access_control_allow_origin" placeholder:"ORIGIN" help:"Origins of web pages that may use the API, or *."`
	AllowHosts      []string `name:"http_allowed_hosts" placeholder:"NAME" help:"Further names, or *, that requests may have as their Host when there are no credentials."`
	MaxConcurrent   count    `name:"http_max_concurrent_requests" default:"0" help:"Most requests at a time; 0 is no limit."`
	EventBacklog    count    `name:"event_stream_max_outstanding_messages" default:"1024" help:"Events that a stalled reader of /v2/events may fall behind before it is cut off."`
	ProxyConnect    millis   `name:"leader_proxy_connection_timeout" default:"5000" help:"Milliseconds to wait for a connection to the leader."`

	Certificate certificateFlags `embed:""`
}

// frontDoor is the open listeners, and how members reach each other through them.
type frontDoor struct {
	listeners           []net.Listener
	httpPort, httpsPort int // 0 if not served
	hostname            string
	scheme, member      string
	loopback            bool // nothing is reachable from another machine
	peers               *http.Transport
}

func (d *frontDoor) url() string { return d.scheme + "://" + d.member }

func (d *frontDoor) close() {
	for _, listener := range d.listeners {
		listener.Close()
	}
}

// listen opens nothing unless every address is safe to open.
func (f *httpFlags) listen(log *slog.Logger) (*frontDoor, error) {
	server, client, err := f.Certificate.follow(log)
	if err != nil {
		return nil, err
	}
	plain, secure, err := f.addresses(server != nil)
	if err != nil {
		return nil, err
	}
	d := &frontDoor{loopback: true, peers: newTransport(nil, f.ProxyConnect.Duration())}
	if client != nil {
		d.peers.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: f.ProxyConnect.Duration()}, Config: client()}).DialContext(ctx, network, address)
		}
	}
	if d.httpPort, err = d.open("http", plain, nil); err == nil {
		d.httpsPort, err = d.open("https", secure, server)
	}
	if err == nil {
		d.hostname, err = f.hostname(cmp.Or(plain, secure).IP)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	if d.scheme = "http"; plain == nil {
		d.scheme = "https"
	}
	d.member = net.JoinHostPort(d.hostname, strconv.Itoa(cmp.Or(d.httpPort, d.httpsPort)))
	return d, nil
}

// addresses returns where to serve HTTP and HTTPS, with nil for one that is off.
func (f *httpFlags) addresses(haveCertificate bool) (plain, secure *net.TCPAddr, err error) {
	if f.DisableHTTP && !haveCertificate {
		return nil, nil, badFlagf("--disable_http leaves nothing to serve; add --ssl_cert_file and --ssl_key_file, or --ssl_keystore_path")
	}
	if !f.DisableHTTP {
		plain, err = f.resolve("http", f.Address, f.Port)
	}
	if err == nil && haveCertificate {
		secure, err = f.resolve("https", cmp.Or(f.HTTPSAddress, f.Address), f.HTTPSPort)
	}
	return plain, secure, err
}

func (f *httpFlags) resolve(scheme, host string, number port) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(int(number))))
	if err != nil {
		return nil, badFlagf("--%s_address must be an address of this machine, without a port: %v", scheme, err)
	}
	if !address.IP.IsLoopback() && !f.hasPasswords() && !f.NoAuth {
		return nil, badFlagf("whoever reaches %s could run commands on the cluster; set --http_credentials user:password, or pass --insecure_no_auth", address)
	}
	return address, nil
}

func (d *frontDoor) open(scheme string, address *net.TCPAddr, config *tls.Config) (port int, err error) {
	if address == nil {
		return 0, nil
	}
	var listener net.Listener
	if listener, err = net.ListenTCP("tcp", address); err != nil {
		return 0, fmt.Errorf("%w: %w; change --%s_port or --%[3]s_address", errCannotListen, err, scheme)
	}
	port = listener.Addr().(*net.TCPAddr).Port
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	d.listeners, d.loopback = append(d.listeners, listener), d.loopback && address.IP.IsLoopback()
	return port, nil
}

func (f *httpFlags) hostname(listening net.IP) (string, error) {
	switch {
	case net.ParseIP(f.Hostname) == nil && strings.ContainsAny(f.Hostname, ":/@?#,[] "):
		return "", badFlagf("--hostname must be a bare name or address, with no scheme or port")
	case f.Hostname != "":
		return f.Hostname, nil
	case listening.IsLoopback():
		return listening.String(), nil
	}
	name, err := os.Hostname()
	if err != nil {
		return "", badFlagf("this machine has no name (%v); set --hostname", err)
	}
	return name, nil
}

// newTransport connects directly, whatever proxy the environment names.
func newTransport(config *tls.Config, connectTimeout time.Duration) *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
}
