package containers

import (
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

func TestMain(m *testing.M) { noderig.Main(m) }

func TestContainers(t *testing.T) {
	c := startCluster(t)
	t.Run("networks", c.testNetworks)
	t.Run("volumes", c.testVolumes)
	t.Run("limits", c.testLimits)
	t.Run("docker", c.testDocker)
	t.Run("secrets", c.testSecrets)
	t.Run("failover", c.testFailover)
}

// forEachEngine runs the test for the three engines side by side.
func forEachEngine(t *testing.T, test func(*testing.T, engine)) {
	for _, e := range engines {
		t.Run(string(e), func(t *testing.T) {
			t.Parallel()
			test(t, e)
		})
	}
}
