package containers

import (
	"cmp"
	"fmt"
	"strings"
)

// An engine is one of the ways to run an image.
type engine string

const (
	dockerApp engine = "docker"
	mesosApp  engine = "mesos"
	pod       engine = "pod"
)

var engines = []engine{dockerApp, mesosApp, pod}

type network string

const (
	hostNetwork      network = "host"
	bridgeNetwork    network = "bridge"
	containerNetwork network = "container"
)

const (
	// innerPort is where the image serves in a network of its own.
	innerPort = 8080
	memMiB    = 96
)

// service is one instance of the image. The texts are JSON, without the brackets or braces around them.
type service struct {
	name    string
	engine  engine
	network network // the host's if empty
	release string  // the value of $RELEASE
	// command is shell text that goes before the server's start.
	command string
	// checks are an app's health checks, or the fields of a pod's one.
	checks string
	env    string
	// volumes are an app's or a pod's, and mounts are those of the pod's first container.
	volumes, mounts string
	// fields go into the app or the pod, and task into the app or the pod's first container.
	fields, task string
	// sidecar is a second container of a pod.
	sidecar string
}

func (s service) id() string { return "/" + s.name }

func (s service) path() string {
	if s.engine == pod {
		return "/v2/pods" + s.id()
	}
	return "/v2/apps" + s.id()
}

func (s service) onHost() bool { return cmp.Or(s.network, hostNetwork) == hostNetwork }

func (s service) definition() string {
	networks := `{"mode": "host"}`
	switch s.network {
	case bridgeNetwork:
		networks = `{"mode": "container/bridge"}`
	case containerNetwork:
		networks = fmt.Sprintf(`{"mode": "container", "name": %q}`, ownNetwork)
	}
	own := s.appFields()
	if s.engine == pod {
		own = s.podFields()
	}
	return object(fmt.Sprintf(`"id": %q, "networks": [%s]`, s.id(), networks), own, s.fields)
}

func (s service) environment() string { return object(fmt.Sprintf(`"RELEASE": %q`, s.release), s.env) }

func (s service) port() string {
	switch s.network {
	case bridgeNetwork:
		return fmt.Sprintf(`{"name": "http", "containerPort": %d, "hostPort": 0}`, innerPort)
	case containerNetwork:
		return fmt.Sprintf(`{"name": "http", "containerPort": %d}`, innerPort)
	}
	return `{"name": "http", "hostPort": 0}`
}

// appFields uses the image's entry point wherever no shell is needed.
func (s service) appFields() string {
	start, ports, mappings := fmt.Sprintf(`"args": ["%d"]`, innerPort), "", `"portMappings": [`+s.port()+`]`
	if s.onHost() {
		start, ports, mappings = fmt.Sprintf(`"cmd": %q`, s.command+"\nexec serve $PORT0"), `"portDefinitions": [{"name": "http", "port": 0}]`, ""
	}
	container := object(fmt.Sprintf(`"type": %q, "docker": {"image": %q}, "volumes": [%s]`, strings.ToUpper(string(s.engine)), image, s.volumes), mappings)
	return list(start, ports, s.task,
		fmt.Sprintf(`"cpus": 0.25, "mem": %d, "env": %s, "healthChecks": [%s], "container": %s`, memMiB, s.environment(), s.checks, container))
}

func (s service) podFields() string {
	start, check := fmt.Sprintf(`{"argv": ["%d"]}`, innerPort), ""
	if s.onHost() {
		start = fmt.Sprintf(`{"shell": %q}`, s.command+"\nexec serve $ENDPOINT_HTTP")
	}
	if s.checks != "" {
		check = `"healthCheck": ` + object(s.checks)
	}
	first := object(check, s.task, fmt.Sprintf(`"name": "web", "resources": {"cpus": 0.25, "mem": %d}, "image": {"kind": "DOCKER", "id": %q},
		"exec": {"command": %s}, "endpoints": [%s], "volumeMounts": [%s]`, memMiB, image, start, s.port(), s.mounts))
	return fmt.Sprintf(`"environment": %s, "volumes": [%s], "containers": [%s]`, s.environment(), s.volumes, list(first, s.sidecar))
}

// list joins those of the parts that are not empty.
func list(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ", ")
}

func object(parts ...string) string { return "{" + list(parts...) + "}" }
