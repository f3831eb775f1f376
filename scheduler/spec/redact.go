package spec

import "strings"

// Redacted returns a copy in which hash has replaced what usually holds
// credentials: environment values, the sources of secrets, the values of Docker
// parameters, and the user information and query of fetched URIs. Commands and
// labels stay. With a keyed hash the values cannot be guessed, while Compare
// and CheckUpdate give the same answers as for the originals.
func (r *Run) Redacted(hash func(string) string) *Run {
	c, h := *r, redactor(hash)
	if r.App != nil {
		c.App = deepCopy(r.App)
		h.env(c.App.Env)
		h.secrets(c.App.Secrets)
		h.artifacts(c.App.Fetch)
		if container := c.App.Container; container != nil {
			h.container(container)
		}
		return &c
	}
	c.Pod = deepCopy(r.Pod)
	h.env(c.Pod.Environment)
	h.secrets(c.Pod.Secrets)
	for _, container := range c.Pod.Containers {
		h.env(container.Environment)
		h.artifacts(container.Artifacts)
	}
	return &c
}

type redactor func(string) string

func (hash redactor) env(env map[string]EnvValue) {
	for name, v := range env {
		if v.Secret == "" {
			env[name] = EnvValue{Value: hash(v.Value)}
		}
	}
}

func (hash redactor) secrets(secrets map[string]Secret) {
	for name, s := range secrets {
		secrets[name] = Secret{Source: hash(s.Source)}
	}
}

func (hash redactor) container(c *Container) {
	if c.Docker != nil {
		for i, p := range c.Docker.Parameters {
			c.Docker.Parameters[i].Value = hash(p.Value)
		}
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
