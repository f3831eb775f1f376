package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	// answerTimeout outlasts the server's own limit on a request.
	answerTimeout = 40 * time.Second
	// patience outlasts the election that follows a leader's crash.
	patience = time.Minute
)

// Server holds the flags that say where a cluster is.
type Server struct {
	URL         string `name:"url" env:"EKIDEN_URL" default:"http://127.0.0.1:8080" help:"Any member, or several with commas between them."`
	Credentials string `name:"credentials" env:"EKIDEN_CREDENTIALS" placeholder:"USER:PASSWORD" help:"For a server that has --http_credentials."`
	Token       string `name:"token" env:"EKIDEN_TOKEN" placeholder:"TOKEN" help:"An access token. It comes before any password."`
	CAFile      string `name:"ca_file" env:"EKIDEN_CA_FILE" placeholder:"FILE" help:"PEM authorities to trust for HTTPS. Default: the system's."`
}

// Remote holds the flags of every command that calls a server.
type Remote struct {
	Server `embed:""`
	Format `embed:""`
}

// session is what a command that calls a server works with.
type session struct {
	*client
	*output
}

func (r *Remote) run(t *Terminal, body func(session) error) error {
	c, err := r.connect()
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	return r.print(t, func(o *output) error { return body(session{c, o}) })
}

// Download returns the body of a GET, for as long as that takes to read.
func (s *Server) Download(ctx context.Context, path string) (io.ReadCloser, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	response, err := c.open(ctx, call{method: http.MethodGet, path: path})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (s *Server) connect() (*client, error) {
	members, err := s.members()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: 2 * dialTimeout, ResponseHeaderTimeout: answerTimeout, MaxIdleConnsPerHost: 2 * maxLogInstances,
	}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, usagef("--ca_file: %v", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, usagef("--ca_file: %s holds no PEM certificate", s.CAFile)
		}
	}
	// Following a redirect would turn a POST into a GET, and report its success.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{members: members, http: &http.Client{Transport: transport, CheckRedirect: stay}, token: strings.TrimSpace(s.Token), patience: patience}, nil
}

// member is one address of the cluster. Its url has no credentials, so it may be shown.
type member struct {
	url  string
	user *url.Userinfo
}

// members never quotes a flag in an error, since both may hold a password.
func (s *Server) members() (members []member, _ error) {
	var flagged *url.Userinfo
	if name, password, ok := strings.Cut(s.Credentials, ":"); ok {
		flagged = url.UserPassword(name, password)
	} else if s.Credentials != "" {
		return nil, usagef("--credentials must look like user:password")
	}
	for text := range strings.SplitSeq(s.URL, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") && !strings.Contains(text, "@") {
			text = "http://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(text, "?#") || strings.Contains(u.Path, "@") {
			return nil, usagef("--url must look like http://127.0.0.1:8080; a password with special characters belongs in --credentials")
		}
		user := cmp.Or(flagged, u.User)
		u.User = nil
		members = append(members, member{strings.TrimRight(u.String(), "/"), user})
	}
	return members, nil
}
