package api

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
)

// Marathon's own examples are only stored and read back: no time passes, so nothing is launched.
func TestMarathonsDefinitionsFitTheDocumentAndSurviveARoundTrip(t *testing.T) {
	const directory = "../../../shared/marathon/definitions"
	// Marathon refuses these too, for upper-case container names and for want of --default_network_name.
	refused := map[string]bool{"test-pod.json": true, "container-net-pod.json": true}
	for _, kind := range []string{"apps", "pods", "groups"} {
		names, _ := filepath.Glob(filepath.Join(directory, kind, "*.json"))
		if names == nil {
			t.Skipf("Marathon's own definitions are not in %s", directory)
		}
		for _, name := range names {
			t.Run(filepath.Base(name), func(t *testing.T) {
				c := newCluster(t)
				body, err := os.ReadFile(name)
				c.must(err)
				// The document has the normal spelling of each enum, while the parser takes any case.
				out := fetch(c.server, "POST /v2/"+kind, string(body), "")
				created := reply{t: t, what: "POST", status: out.Code, header: out.Header(), text: out.Body.String()}
				if refused[filepath.Base(name)] {
					created.is(422)
					return
				}
				path := strings.TrimPrefix(created.is(201).header.Get("Location"), "http://localhost")
				read := c.get(path).json(map[string]string{"apps": "app"}[kind])
				// A write that changes nothing leaves no deployment on record.
				id := c.do("PUT "+path, read).is(200).header.Get(rest.DeploymentHeader)
				c.do("GET /ekiden/v1/deployments/"+id, "").is(404)
			})
		}
	}
}
