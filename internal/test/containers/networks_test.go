package containers

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// Checks that Mesos runs start a program each time, which is slow under emulation. No check here ever kills.
const (
	slowly  = `"delaySeconds": 10, "intervalSeconds": 60, "timeoutSeconds": 59, "gracePeriodSeconds": 600, "maxConsecutiveFailures": 0`
	quickly = `"intervalSeconds": 10, "timeoutSeconds": 9, "gracePeriodSeconds": 600, "maxConsecutiveFailures": 0`

	httpCheck      = `{"protocol": "HTTP", "path": "/health", ` + quickly + `}`
	tcpCheck       = `{"protocol": "TCP", ` + quickly + `}`
	mesosHTTPCheck = `{"protocol": "MESOS_HTTP", "path": "/health", ` + slowly + `}`
	mesosTCPCheck  = `{"protocol": "MESOS_TCP", ` + slowly + `}`
	commandCheck   = `{"protocol": "COMMAND", "command": {"value": "test -e /www/health"}, ` + slowly + `}`
	readinessCheck = `"readinessChecks": [{"portName": "http", "path": "/health", "intervalSeconds": 10, "timeoutSeconds": 9}]`
)

// rolled has the network on which each engine also gets a rollout.
var rolled = map[engine]network{dockerApp: bridgeNetwork, mesosApp: hostNetwork, pod: containerNetwork}

// testNetworks starts each engine on each network.
func (c *cluster) testNetworks(t *testing.T) {
	for _, s := range []service{
		{engine: dockerApp, network: hostNetwork, checks: list(tcpCheck, commandCheck)},
		{engine: dockerApp, network: bridgeNetwork, checks: list(httpCheck, mesosHTTPCheck), task: readinessCheck},
		{engine: dockerApp, network: containerNetwork, checks: list(httpCheck, mesosTCPCheck), task: readinessCheck},
		{engine: mesosApp, network: hostNetwork, checks: list(tcpCheck, commandCheck)},
		{engine: mesosApp, network: bridgeNetwork, checks: list(httpCheck, mesosTCPCheck), task: readinessCheck},
		{engine: mesosApp, network: containerNetwork, checks: list(httpCheck, mesosHTTPCheck), task: readinessCheck},
		{engine: pod, network: hostNetwork, checks: `"exec": {"command": {"shell": "test $RELEASE"}}, ` + slowly},
		{engine: pod, network: bridgeNetwork, checks: `"http": {"endpoint": "http", "path": "/health"}, ` + slowly},
		{engine: pod, network: containerNetwork, checks: `"tcp": {"endpoint": "http"}, ` + slowly},
	} {
		s.name, s.release = fmt.Sprintf("%s-%s", s.engine, s.network), "first"
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			old := c.start(t, s)
			old.want(t, "echo $RELEASE $MARATHON_APP_ID", "first "+s.id())
			c.wantPlace(t, s, old)
			c.wantLogs(t, s)
			if rolled[s.engine] != s.network {
				return
			}

			s.release = "second"
			c.rollOut(t, s, old)
			c.awaitInstance(t, s).want(t, "cat /www/release", "second")
			c.wantLogs(t, s)
		})
	}
}

// wantPlace compares the address and port in `ekiden status` with those that the container has.
func (c *cluster) wantPlace(t *testing.T, s service, i instance) {
	t.Helper()
	agent := c.agent.Hostname
	addresses := i.shell(t, "ip -4 -o address")
	if shared := strings.Contains(addresses, " "+agent+"/"); shared != s.onHost() {
		t.Errorf("on the %s network, the container has these addresses:\n%s", s.network, addresses)
	}
	want := fmt.Sprintf("%s %d", agent, i.Ports[0])
	if s.network == containerNetwork {
		own := regexp.MustCompile(`eth0 +inet ([\d.]+)`).FindStringSubmatch(addresses)
		if own == nil {
			t.Fatalf("the container has no address of its own:\n%s", addresses)
		}
		want = fmt.Sprintf("%s (%s) %d", own[1], agent, innerPort)
	}
	if status, _ := c.must(t, "", "status", s.id()); !strings.Contains(strings.Join(strings.Fields(status), " "), " healthy "+want+" ") {
		t.Errorf("status lacks %q:\n%s", want, status)
	}
}

func (c *cluster) wantLogs(t *testing.T, s service) {
	t.Helper()
	stdout, stderr := c.must(t, "", "logs", s.id())
	if !strings.Contains(stdout, "out of "+s.release+"\n") || !strings.Contains(stderr, "err of "+s.release+"\n") {
		t.Errorf("the logs of release %s are:\n%s\nand:\n%s", s.release, stdout, stderr)
	}
}

// rollOut replaces the old instance, which has to serve until its successor is healthy and to stop in the end.
func (c *cluster) rollOut(t *testing.T, s service, old instance) {
	t.Helper()
	life := old.life(t)
	c.must(t, s.definition(), "apply", "--detach", "-")
	await(t, "the old container of "+s.id()+" has stopped", func() bool {
		answer, _ := old.request(http.MethodGet, "/life", "")
		return answer != life
	})
	all := c.instances(t, s)
	for _, i := range all {
		if i.ID != old.ID && i.Health == "healthy" {
			return
		}
	}
	t.Errorf("the old container stopped before another was healthy: %+v", all)
}
