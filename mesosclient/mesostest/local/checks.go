package local

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest/model"
)

// noResult is the result of a check that could not be made.
const noResult = -1

// shortestInterval keeps a check with no interval from spinning.
const shortestInterval = 10 * time.Millisecond

// timing is what HealthCheck and CheckInfo have in common.
type timing interface {
	GetDelaySeconds() float64
	GetIntervalSeconds() float64
	GetTimeoutSeconds() float64
}

func repeat(ctx context.Context, t timing, probe func(context.Context) int, report func(result int)) {
	timeout := cmp.Or(model.Seconds(t.GetTimeoutSeconds()), 24*time.Hour)
	for wait := model.Seconds(t.GetDelaySeconds()); ; wait = max(model.Seconds(t.GetIntervalSeconds()), shortestInterval) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		result := probe(limited)
		cancel()
		if ctx.Err() == nil {
			report(result)
		}
	}
}

func (a *agent) checkHealth(ctx context.Context, l model.Launch, p place) {
	check := l.Task.HealthCheck
	if check == nil {
		return
	}
	probe := func(ctx context.Context) int {
		switch check.Type {
		case mesos.HealthCheck_COMMAND:
			return p.probeCommand(ctx, check.Command)
		case mesos.HealthCheck_HTTP:
			return a.probeHTTP(ctx, cmp.Or(check.HTTP.GetScheme(), "http"), address(check.HTTP.GetProtocol(), check.HTTP.Port), check.HTTP.GetPath())
		default:
			return a.probeTCP(ctx, address(check.TCP.GetProtocol(), check.TCP.GetPort()))
		}
	}
	repeat(ctx, check, probe, func(result int) {
		passed := result == 0
		if check.Type == mesos.HealthCheck_HTTP {
			passed = result >= http.StatusOK && result < http.StatusBadRequest
		}
		a.cluster.Do(func(m *model.Master) { m.HealthChecked(l.Process, passed) })
	})
}

func (a *agent) check(ctx context.Context, l model.Launch, p place) {
	check := l.Task.Check
	if check == nil {
		return
	}
	probe := func(ctx context.Context) int {
		switch check.Type {
		case mesos.CheckInfo_COMMAND:
			return p.probeCommand(ctx, &check.Command.Command)
		case mesos.CheckInfo_HTTP:
			return a.probeHTTP(ctx, "http", address(mesos.IPv4, check.HTTP.Port), check.HTTP.GetPath())
		default:
			return a.probeTCP(ctx, address(mesos.IPv4, check.TCP.GetPort()))
		}
	}
	repeat(ctx, check, probe, func(result int) {
		a.cluster.Do(func(m *model.Master) { m.Checked(l.Process, result) })
	})
}

// address is on the task's own loopback, where Mesos checks too.
func address(protocol mesos.NetworkInfo_Protocol, port uint32) string {
	host := loopback
	if protocol == mesos.IPv6 {
		host = "::1"
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// dial also tries the agent's hostname, which stands in for 127.0.0.1 on a machine of its own.
func (a *agent) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, network, address)
	if host, port, _ := net.SplitHostPort(address); err != nil && host == loopback && a.hostname != loopback {
		return dialer.DialContext(ctx, network, net.JoinHostPort(a.hostname, port))
	}
	return conn, err
}

func (p place) probeCommand(ctx context.Context, command *mesos.CommandInfo) int {
	g, err := p.start(command, nil, nil)
	if err != nil {
		return noResult
	}
	defer context.AfterFunc(ctx, func() { g.signal(true) })()
	if exit := g.wait(); exit.Signal == "" {
		return exit.Code
	}
	return noResult
}

// probeHTTP uses no proxy and follows no redirect, so it stays on loopback.
// Like Mesos, it does not verify the task's certificate.
func (a *agent) probeHTTP(ctx context.Context, scheme, address, path string) int {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+"://"+address+path, nil)
	if err != nil {
		return noResult
	}
	transport := http.Transport{DialContext: a.dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return noResult
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (a *agent) probeTCP(ctx context.Context, address string) int {
	conn, err := a.dial(ctx, "tcp", address)
	if err != nil {
		return 1
	}
	_ = conn.Close() // Connecting was the test.
	return 0
}
