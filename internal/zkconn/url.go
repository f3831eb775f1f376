package zkconn

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
	"unicode"
)

const defaultPort = "2181"

// URL names an ensemble and a subtree of it:
// zk://[user:password@]host[:port][,host[:port]...]/path.
type URL struct {
	Hosts []string // host:port, never empty
	Path  string   // absolute, clean and not "/"

	digest string // user:password, or empty
}

// ParseURL reads a zk:// URL. As in Marathon and Mesos, credentials are taken
// literally, with no percent decoding. Errors never quote the input, which may
// hold a password.
func ParseURL(raw string) (URL, error) {
	rest, ok := strings.CutPrefix(raw, "zk://")
	if !ok {
		return URL{}, badURL("it does not start with zk://")
	}
	var u URL
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		u.digest, rest = rest[:at], rest[at+1:]
		if user, password, _ := strings.Cut(u.digest, ":"); user == "" || password == "" {
			return URL{}, badURL("credentials need a user and a password")
		}
	}
	hosts, subtree, _ := strings.Cut(rest, "/")
	for host := range strings.SplitSeq(hosts, ",") {
		address, err := parseHost(host)
		if err != nil {
			return URL{}, badURL(fmt.Sprintf("host %d %v", len(u.Hosts)+1, err))
		}
		u.Hosts = append(u.Hosts, address)
	}
	u.Path = "/" + strings.TrimSuffix(subtree, "/")
	if u.Path == "/" {
		return URL{}, badURL("it has no path")
	}
	if path.Clean(u.Path) != u.Path || strings.ContainsFunc(u.Path, illegalInPath) {
		return URL{}, badURL("ZooKeeper does not allow its path")
	}
	return u, nil
}

func parseHost(host string) (string, error) {
	parsed, err := url.Parse("//" + host)
	if err != nil || parsed.Host != host || parsed.Hostname() == "" ||
		strings.Contains(parsed.Hostname(), ":") != strings.HasPrefix(host, "[") {
		return "", errors.New("is not a name or address")
	}
	port := parsed.Port()
	if port == "" {
		port = defaultPort
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", errors.New("has a port outside 1 to 65535")
	}
	return net.JoinHostPort(parsed.Hostname(), port), nil
}

func illegalInPath(r rune) bool { return !unicode.IsPrint(r) || r >= 0xfff0 }

func badURL(why string) error {
	return fmt.Errorf("bad ZooKeeper URL: %s; the form is zk://[user:password@]host:port[,host:port...]/path", why)
}

// String returns the URL without its credentials.
func (u URL) String() string { return "zk://" + strings.Join(u.Hosts, ",") + u.Path }

// GoString keeps the credentials out of %#v.
func (u URL) GoString() string { return u.String() }
