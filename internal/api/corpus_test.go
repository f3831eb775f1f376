package api

import (
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/api/rest"
	"github.com/ekiden-mesos/ekiden/internal/test/corpus"
)

// The definitions are only stored and read back: no time passes, so nothing is launched.
func TestTheCorpusFitsTheDocumentAndSurvivesARoundTrip(t *testing.T) {
	for _, d := range corpus.Of(t, "apps", "pods", "groups") {
		t.Run(d.Name, func(t *testing.T) {
			c := newCluster(t)
			// The document has the normal spelling of each enum, while the parser takes any case.
			out := fetch(c.server, "POST /v2/"+d.Kind, string(d.Body), "")
			created := reply{t: t, what: "POST", status: out.Code, header: out.Header(), text: out.Body.String()}
			if d.RefusedAt != nil {
				created.is(422)
				return
			}
			path := strings.TrimPrefix(created.is(201).header.Get("Location"), "http://localhost")
			read := c.get(path).json(map[string]string{"apps": "app"}[d.Kind])
			// A write that changes nothing leaves no deployment on record.
			id := c.do("PUT "+path, read).is(200).header.Get(rest.DeploymentHeader)
			c.do("GET /ekiden/v1/deployments/"+id, "").is(404)
		})
	}
}
