package spec

import "strings"

// Redacted returns a copy in which hash has replaced what may hold credentials:
// commands and arguments, the values of labels that the scheduler does not read,
// environment values, the sources of secrets, the values of Docker parameters, and the
// user information and query of fetched URIs. With a keyed hash the values cannot be
// guessed, while Compare and CheckUpdate give the same answers as for the originals.
func (r *Run) Redacted(hash func(string) string) *Run {
	c, h := *r, redactor(hash)
	if r.App != nil {
		c.App = deepCopy(r.App)
		h.app(c.App)
	} else {
		c.Pod = deepCopy(r.Pod)
		h.pod(c.Pod)
	}
	// Nothing that is redacted can make this fail, as it has not for r.
	if derived, err := NewRun(c.App, c.Pod); err == nil {
		c.Labels, c.Ports = derived.Labels, derived.Ports
	}
	return &c
}

type redactor func(string) string

func (hash redactor) app(app *App) {
	hash.text(&app.Cmd)
	hash.list(app.Args)
	hash.labels(app.Labels)
	hash.env(app.Env)
	hash.secrets(app.ID, app.Secrets)
	hash.artifacts(app.Fetch)
	hash.networks(app.Networks)
	for _, port := range app.PortDefinitions {
		hash.values(port.Labels)
	}
	for _, check := range app.HealthChecks {
		if check.Command != nil {
			hash.text(&check.Command.Value)
		}
	}
	if app.Check != nil {
		hash.check(app.Check.Exec)
	}
	if app.Container != nil {
		hash.container(app.Container)
	}
}

func (hash redactor) pod(pod *Pod) {
	hash.labels(pod.Labels)
	hash.env(pod.Environment)
	hash.secrets(pod.ID, pod.Secrets)
	hash.networks(pod.Networks)
	for _, c := range pod.Containers {
		hash.values(c.Labels)
		hash.env(c.Environment)
		hash.artifacts(c.Artifacts)
		for _, endpoint := range c.Endpoints {
			hash.values(endpoint.Labels)
		}
		if c.Image != nil {
			hash.values(c.Image.Labels)
		}
		if c.Exec != nil {
			hash.command(&c.Exec.Command)
		}
		if c.HealthCheck != nil {
			hash.check(c.HealthCheck.Exec)
		}
		if c.Check != nil {
			hash.check(c.Check.Exec)
		}
	}
}

// text leaves an empty one, which means that the field is unset.
func (hash redactor) text(text *string) {
	if *text != "" {
		*text = hash(*text)
	}
}

func (hash redactor) list(texts []string) {
	for i := range texts {
		hash.text(&texts[i])
	}
}

func (hash redactor) command(c *MesosCommand) {
	hash.text(&c.Shell)
	hash.list(c.Argv)
}

func (hash redactor) check(c *ExecCheck) {
	if c != nil {
		hash.command(&c.Command)
	}
}

func (hash redactor) labels(labels map[string]string) {
	for key, value := range labels {
		if !strings.HasPrefix(key, LabelPrefix) && key != SingleInstanceLabel {
			labels[key] = hash(value)
		}
	}
}

func (hash redactor) networks(networks []Network) {
	for _, network := range networks {
		hash.values(network.Labels)
	}
}

func (hash redactor) env(env map[string]EnvValue) {
	for name, v := range env {
		if v.Secret == "" {
			env[name] = EnvValue{Value: hash(v.Value)}
		}
	}
}

func (hash redactor) secrets(runID string, secrets map[string]Secret) {
	for name, s := range secrets {
		if SecretID(runID, s.Source) != "" {
			secrets[name] = Secret{Source: RedactedSecretID(s.Source, hash)}
		} else {
			secrets[name] = Secret{Source: hash(s.Source)}
		}
	}
}

func (hash redactor) container(c *Container) {
	if c.Docker != nil {
		for i, p := range c.Docker.Parameters {
			c.Docker.Parameters[i].Value = hash(p.Value)
		}
	}
	for _, mapping := range c.PortMappings {
		hash.values(mapping.Labels)
	}
	for _, v := range c.Volumes {
		if v.External != nil && v.External.Options.CSI != nil {
			hash.values(v.External.Options.CSI.NodeStageSecret)
			hash.values(v.External.Options.CSI.NodePublishSecret)
		}
	}
}

func (hash redactor) values(m map[string]string) {
	for key, value := range m {
		m[key] = hash(value)
	}
}

func (hash redactor) artifacts(artifacts []Artifact) {
	for i, a := range artifacts {
		artifacts[i].URI = hash.uri(a.URI)
	}
}

// uri does not parse strictly: S3 keys in the user information often hold an unescaped slash.
func (hash redactor) uri(uri string) string {
	scheme, rest, found := strings.Cut(uri, "://")
	if !found || strings.ContainsAny(scheme, "@?#") {
		scheme, rest = "", uri
	} else {
		scheme += "://"
	}
	path, query := CutQuery(rest)
	if strings.Contains(query, "@") {
		// Either a password holds ? or #, or the query holds @.
		return scheme + hash(rest)
	}
	if at := strings.LastIndexByte(path, '@'); at >= 0 {
		path = hash(path[:at]) + path[at:]
	}
	if query != "" {
		query = "?" + hash(query)
	}
	return scheme + path + query
}

// CutQuery splits a URI before its query or fragment.
func CutQuery(uri string) (path, rest string) {
	if i := strings.IndexAny(uri, "?#"); i >= 0 {
		return uri[:i], uri[i:]
	}
	return uri, ""
}
