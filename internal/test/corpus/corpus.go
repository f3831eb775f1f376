// Package corpus has definitions of the kinds that Marathon's users write, old spellings and mistakes included.
// They name images, URIs and networks that do not exist, so they must never be run for real.
package corpus

import (
	"embed"
	"fmt"
	"path"
	"strings"
	"testing"
)

//go:embed testdata
var files embed.FS

// Definition is the body of a POST to /v2/Kind.
type Definition struct {
	Kind, Name string
	Body       []byte
	// RefusedAt has the fields for which Marathon's rules refuse it.
	RefusedAt []string
	// FixedPort is set if it needs a host port that no simulated agent has.
	FixedPort bool
}

var refusedAt = map[string][]string{
	"pods/upper-case-names": {"/containers(0)/name", "/containers(1)/name"},
	"pods/unnamed-network":  {"/networks"}, // without --default_network_name
}

// Of returns the definitions of these kinds, which are apps, pods and groups.
func Of(t testing.TB, kinds ...string) (all []Definition) {
	t.Helper()
	for _, kind := range kinds {
		entries, err := files.ReadDir(path.Join("testdata", kind))
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			body, err := files.ReadFile(path.Join("testdata", kind, entry.Name()))
			if err != nil {
				t.Fatal(err)
			}
			name := path.Join(kind, strings.TrimSuffix(entry.Name(), ".json"))
			all = append(all, Definition{Kind: kind, Name: name, Body: body, RefusedAt: refusedAt[name], FixedPort: strings.HasPrefix(name, "apps/fixed-")})
		}
		if kind == "groups" {
			all = append(all, wideGroup())
		}
	}
	return all
}

func wideGroup() Definition {
	apps := make([]string, 100)
	for i := range apps {
		apps[i] = fmt.Sprintf(`{"id": "shard-%d", "cmd": "./shard %[1]d", "cpus": 0.01, "mem": 8, "instances": %d}`, i, i%2)
	}
	return Definition{Kind: "groups", Name: "groups/wide", Body: fmt.Appendf(nil, `{"id": "/shards", "apps": [%s]}`, strings.Join(apps, ","))}
}
