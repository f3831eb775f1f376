package launch

import (
	"math"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// neverKill stops the executor from killing an unhealthy task. It still reports each
// failure, and the scheduler, which can see the whole app, decides what to kill.
const neverKill = math.MaxUint32

// A check is a health check or a general check that Mesos runs.
type check struct {
	field field
	fixed []byte
	// probe is the HTTP or TCP part, at probeField. A command check has none.
	probe      []byte
	probeField field
	// port is an index into the run's ports, or -1 if probe already holds the number.
	port int
}

func (c *check) write(w *writer, in *instance) {
	defer w.close(w.open(c.field))
	w.raw(c.fixed)
	if c.probe == nil {
		return
	}
	defer w.close(w.open(c.probeField))
	w.raw(c.probe)
	if c.port >= 0 {
		// The last value of a field counts. Mesos probes from inside the container's network.
		w.number(probePort, in.innerPort(c.port))
	}
}

func (t *Template) appChecks(app *spec.App) []check {
	checks, h := t.generalCheck(app.Check), app.MesosHealthCheck()
	if h == nil {
		return checks
	}
	health := spec.PodHealthCheck{
		GracePeriodSeconds: h.GracePeriodSeconds, IntervalSeconds: h.IntervalSeconds,
		TimeoutSeconds: h.TimeoutSeconds, DelaySeconds: h.DelaySeconds,
	}
	port := spec.TCPCheck{Port: h.Port, PortIndex: h.PortIndex}
	switch h.Protocol {
	case spec.Command:
		health.Exec = &spec.ExecCheck{Command: spec.MesosCommand{Shell: h.Command.Value}}
	case spec.MesosTCP:
		health.TCP = &port
	default:
		health.HTTP = &spec.HTTPCheck{TCPCheck: port, Path: h.Path, Scheme: strings.TrimPrefix(h.Protocol, "MESOS_")}
	}
	protocol := mesos.IPv4
	if h.IPProtocol == "IPv6" {
		protocol = mesos.IPv6
	}
	return append(checks, t.healthCheck(&health, protocol))
}

func (t *Template) podChecks(c *spec.PodContainer) []check {
	checks := t.generalCheck(c.Check)
	if c.HealthCheck != nil {
		checks = append(checks, t.healthCheck(c.HealthCheck, mesos.IPv4))
	}
	return checks
}

func (t *Template) healthCheck(h *spec.PodHealthCheck, protocol mesos.NetworkInfo_Protocol) check {
	c := check{field: taskHealth}
	info := mesos.HealthCheck{
		DelaySeconds: new(float64(h.DelaySeconds)), IntervalSeconds: new(float64(h.IntervalSeconds)),
		TimeoutSeconds: new(float64(h.TimeoutSeconds)), GracePeriodSeconds: new(float64(h.GracePeriodSeconds)),
		ConsecutiveFailures: new(uint32(neverKill)),
	}
	switch {
	case h.HTTP != nil:
		info.Type, c.probeField, c.port = mesos.HealthCheck_HTTP, healthHTTP, t.portIndex(&h.HTTP.TCPCheck)
		c.probe = marshal(&mesos.HealthCheck_HTTPCheckInfo{
			Protocol: &protocol, Scheme: optional(strings.ToLower(h.HTTP.Scheme)),
			Port: fixedPort(&h.HTTP.TCPCheck), Path: urlPath(h.HTTP.Path),
		})
	case h.TCP != nil:
		info.Type, c.probeField, c.port = mesos.HealthCheck_TCP, healthTCP, t.portIndex(h.TCP)
		c.probe = marshal(&mesos.HealthCheck_TCPCheckInfo{Protocol: &protocol, Port: fixedPort(h.TCP)})
	case h.Exec != nil:
		info.Type, info.Command = mesos.HealthCheck_COMMAND, commandInfo(h.Exec.Command, false)
	}
	c.fixed = marshal(&info)
	return c
}

func (t *Template) generalCheck(g *spec.Check) []check {
	if g == nil {
		return nil
	}
	c := check{field: taskCheck}
	info := mesos.CheckInfo{
		DelaySeconds: new(float64(g.DelaySeconds)), IntervalSeconds: new(float64(g.IntervalSeconds)),
		TimeoutSeconds: new(float64(g.TimeoutSeconds)),
	}
	switch {
	case g.HTTP != nil:
		info.Type, c.probeField, c.port = mesos.CheckInfo_HTTP, checkHTTP, t.portIndex(&g.HTTP.TCPCheck)
		c.probe = marshal(&mesos.CheckInfo_Http{Port: fixedPort(&g.HTTP.TCPCheck), Path: urlPath(g.HTTP.Path)})
	case g.TCP != nil:
		info.Type, c.probeField, c.port = mesos.CheckInfo_TCP, checkTCP, t.portIndex(g.TCP)
		c.probe = marshal(&mesos.CheckInfo_Tcp{Port: fixedPort(g.TCP)})
	case g.Exec != nil:
		info.Type = mesos.CheckInfo_COMMAND
		info.Command = &mesos.CheckInfo_Command{Command: *commandInfo(g.Exec.Command, false)}
	}
	c.fixed = marshal(&info)
	return []check{c}
}

// portIndex is -1 for a check with a fixed port. It also is for an index that names no
// port, which only an imported definition can have: that check then fails on port 0.
func (t *Template) portIndex(c *spec.TCPCheck) int {
	switch {
	case c.Endpoint != "":
		return t.run.PortIndex(c.Endpoint)
	case c.Port == nil && c.PortIndex != nil && *c.PortIndex < len(t.run.Ports):
		return *c.PortIndex
	}
	return -1
}

func fixedPort(c *spec.TCPCheck) uint32 {
	if c.Port == nil {
		return 0
	}
	return uint32(*c.Port)
}

// urlPath adds the leading slash without which the master refuses the task.
func urlPath(path string) *string {
	if path != "" && path[0] != '/' {
		path = "/" + path
	}
	return optional(path)
}
