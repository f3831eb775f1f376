package marathon

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

const typicalApp = `{"id":"web","cpus":0.5,"mem":256,"instances":5,"env":{"MODE":"live","WORKERS":"4"},"labels":{"team":"shop"},
	"constraints":[["hostname","UNIQUE"]],"networks":[{"mode":"container/bridge"}],"healthChecks":[{"protocol":"MESOS_HTTP","path":"/health"}],
	"container":{"docker":{"image":"shop/web:1.2"},"portMappings":[{"containerPort":80,"name":"http"}]}}`

// The first row is the yardstick: the standard library reading the same app.
func BenchmarkApp(b *testing.B) {
	run := mustRun(b, typicalApp).At(3, 1, 2)
	shown, stored, scaled := run.JSON(), run.Encode(), run.Scaled(6)
	for _, c := range []struct {
		name string
		op   func() error
	}{
		{"json.Unmarshal", func() error { return json.Unmarshal(shown, new(spec.App)) }},
		{"Parse", func() error { _, _, err := ParseApp(shown, "", nil, permissive); return err }},
		{"Decode", func() error { _, err := spec.DecodeRun(stored); return err }},
		{"Encode", func() error { run.Encode(); return nil }},
		{"Compare", func() error { spec.Compare(run, scaled); return nil }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := c.op(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkParseGroup(b *testing.B) {
	for _, n := range []int{200, 20_000} {
		apps := make([]string, n)
		for i := range apps {
			apps[i] = edited(typicalApp, "web", fmt.Sprint("web-", i))
		}
		body := []byte(`{"apps":[` + strings.Join(apps, ",") + `]}`)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if _, _, err := ParseGroup(body, "/g", permissive); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
