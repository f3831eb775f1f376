package main

import (
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	remoteConnectTimeout = 10 * time.Second
	// remoteTimeout limits one request with its whole answer.
	remoteTimeout = 10 * time.Minute
)

// remoteFlags say how to reach the API that state is read from.
type remoteFlags struct {
	Header []string       `name:"header" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for each request, such as a token. May be repeated."`
	TLS    clientTLSFlags `embed:""`
}

// dial returns the address without its credentials, and a client that sends them
// and the headers to that address only. flag names the address in errors.
func (f *remoteFlags) dial(flag, address, credentials string) (*url.URL, *http.Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, nil, badFlagf("--%s must look like http://host:8080", flag)
	}
	model := &http.Request{Header: http.Header{}}
	if user, password, ok := strings.Cut(credentials, ":"); ok {
		model.SetBasicAuth(user, password)
	} else if credentials != "" {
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
	secure, err := f.TLS.config("")
	if err != nil {
		return nil, nil, err
	}
	if secure != nil {
		base.Scheme = "https"
	}
	base.User, base.RawQuery, base.Fragment = nil, "", ""
	transport := withHeader{newTransport(secure, remoteConnectTimeout), base, model.Header}
	return base, &http.Client{Transport: transport, Timeout: remoteTimeout}, nil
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
