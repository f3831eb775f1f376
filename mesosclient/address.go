package mesosclient

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const (
	schedulerPath = "/api/v1/scheduler"
	mesosPort     = "5050"
)

// An endpoint is the scheduler API of one master.
type endpoint struct {
	secure bool
	host   string // always with a port
	path   string // escaped
}

// base returns the master's URL without a path.
func (e endpoint) base() string {
	if e.secure {
		return "https://" + e.host
	}
	return "http://" + e.host
}

// parseMasters reads a comma-separated list of host:port pairs and URLs.
// Those without a scheme use TLS if secure is set.
func parseMasters(list string, secure bool) ([]endpoint, error) {
	if strings.Contains(list, "@") {
		return nil, errors.New("a master's address must not hold credentials: give them as the Mesos principal and secret")
	}
	var masters []endpoint
	for entry := range strings.SplitSeq(list, ",") {
		master, err := parseAddress(strings.TrimSpace(entry), secure)
		if err != nil {
			return nil, fmt.Errorf("master %q: %w; use host:port, an http or https URL, or zk://host:port/path", entry, err)
		}
		master.path = strings.TrimSuffix(strings.TrimRight(master.path, "/"), schedulerPath) + schedulerPath
		masters = append(masters, master)
	}
	return masters, nil
}

// redirect returns where a Location header sends a request made to e. Masters
// write //host:port/path; older ones and proxies also write host:port, whole
// URLs and bare paths.
func (e endpoint) redirect(location string) (endpoint, error) {
	if strings.HasPrefix(location, "/") && !strings.HasPrefix(location, "//") {
		location = e.base() + location
	}
	next, err := parseAddress(location, e.secure)
	if err != nil {
		return endpoint{}, fmt.Errorf("unusable redirect: %w", err)
	}
	if e.secure && !next.secure {
		return endpoint{}, fmt.Errorf("refusing a redirect from TLS to %s", next.base())
	}
	if next.path == "" || next.path == "/" {
		next.path = e.path
	}
	return next, nil
}

// parseAddress reads [[scheme:]//]host[:port][/path]. Its errors do not repeat
// the address, which may hold a password.
func parseAddress(address string, secure bool) (endpoint, error) {
	port := ""
	if !strings.Contains(address, "://") && !strings.HasPrefix(address, "//") {
		address, port = "//"+address, mesosPort
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return endpoint{}, errors.New("not a valid address")
	}
	switch parsed.Scheme {
	case "":
	case "http", "https":
		secure = parsed.Scheme == "https"
	default:
		return endpoint{}, fmt.Errorf("unknown scheme %q", parsed.Scheme)
	}
	if secure {
		port = cmp.Or(port, "443")
	}
	port = cmp.Or(parsed.Port(), port, "80")
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return endpoint{}, errors.New("the port is not between 1 and 65535")
	}
	return endpoint{secure: secure, host: net.JoinHostPort(parsed.Hostname(), port), path: parsed.EscapedPath()}, nil
}
