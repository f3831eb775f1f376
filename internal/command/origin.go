package command

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	originConnectTimeout = 10 * time.Second
	// originTimeout limits one request with its whole answer.
	originTimeout = 10 * time.Minute
)

// originFlags say how to reach the Marathon that is imported.
type originFlags struct {
	From        string         `name:"from" required:"" placeholder:"URL" help:"The Marathon to read."`
	Credentials string         `name:"credentials" env:"MARATHON_HTTP_CREDENTIALS" placeholder:"USER:PASSWORD" help:"Basic authentication."`
	Header      []string       `name:"header" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for each request, such as a token. May be repeated."`
	TLS         clientTLSFlags `embed:""`
}

// dial returns the address without its credentials, and a client that sends them
// and the headers to that address only.
func (f *originFlags) dial() (*url.URL, *http.Client, error) {
	base, err := url.Parse(f.From)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || strings.ContainsAny(f.From, "?#") || strings.Contains(base.Path, "@") {
		return nil, nil, badFlagf("--from must look like http://host:8080; a password with special characters belongs in --credentials")
	}
	model := &http.Request{Header: http.Header{}}
	if user, password, ok := strings.Cut(f.Credentials, ":"); ok {
		model.SetBasicAuth(user, password)
	} else if f.Credentials != "" {
		return nil, nil, badFlagf("--credentials must be user:password")
	}
	if password, _ := base.User.Password(); base.User != nil {
		model.SetBasicAuth(base.User.Username(), password)
	}
	for _, line := range f.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, nil, badFlagf("--header must look like 'Name: value'")
		}
		model.Header.Set(name, strings.TrimSpace(value))
	}
	secure, err := f.TLS.config("", slog.Default())
	if err != nil {
		return nil, nil, err
	}
	if secure != nil {
		base.Scheme = "https"
	}
	base.User = nil
	transport := withHeader{newTransport(secure, originConnectTimeout), base, model.Header}
	return base, &http.Client{Transport: transport, Timeout: originTimeout}, nil
}

type withHeader struct {
	next   http.RoundTripper
	origin *url.URL
	header http.Header
}

func (h withHeader) RoundTrip(request *http.Request) (*http.Response, error) {
	// A redirect may lead to any host.
	if request.URL.Scheme == h.origin.Scheme && request.URL.Host == h.origin.Host {
		request = request.Clone(request.Context())
		for name, values := range h.header {
			request.Header[name] = values
		}
	}
	return h.next.RoundTrip(request)
}
