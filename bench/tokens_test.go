package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// BenchmarkPollersWithTokens is BenchmarkPollers with a token for each client. Each reads
// every app and deploys one team's, so that no two get the same values of env.
func BenchmarkPollersWithTokens(b *testing.B) {
	r, w := startRig(b, standard, 1, func(o *noderig.Options) { o.Credentials = "bench:secret" }), rolling
	w.extra += `,"env":{"DATABASE":"somewhere","LEVEL":"info"}`
	urls := make([]string, pollers)
	for n := range urls {
		token := r.leader.CreateToken(b, fmt.Sprint("team", n), "/=read", fmt.Sprintf("/team%d=deploy", n))
		urls[n] = strings.Replace(r.leader.URL, "//", "//:"+token+"@", 1)
	}
	r.launch(b, w)
	defer profile(b, r.leader, "profile?seconds=10")()
	r.rollUnderPollers(b, w, urls)
}
