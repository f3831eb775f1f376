package containers

import (
	"path/filepath"
	"strings"
	"testing"
)

// testDocker has what is particular to the Docker engine.
func (c *cluster) testDocker(t *testing.T) {
	t.Run("one SIGTERM in the grace period", c.testOneSignal)
	t.Run("CSI is refused", c.testCSIIsRefused)
}

// The task outlasts its grace period, in which a KILL would be repeated three times.
// It keeps its notes on a volume of a Docker volume driver.
func (c *cluster) testOneSignal(t *testing.T) {
	s := service{
		name: "stubborn", engine: dockerApp, task: `"taskKillGracePeriodSeconds": 40`,
		volumes: `{"containerPath": "/kept", "mode": "RW", "external": {"name": "ledger", "provider": "dvdi", "options": {"dvdi/driver": "local"}}}`,
		command: `trap 'echo TERM >>/kept/signals; (sleep 20; echo alive >>/kept/signals) &' TERM; serve $PORT0 & while :; do wait; done`,
	}
	c.start(t, s)
	c.remove(t, s)
	dir := shell(t, `docker volume inspect --format '{{.Mountpoint}}' ledger`)
	if got := readFile(t, filepath.Join(dir, "signals")); got != "TERM\nalive" {
		t.Errorf("the task noted %q, want one SIGTERM and 20 s of life after it", got)
	}
}

func (c *cluster) testCSIIsRefused(t *testing.T) {
	s := service{name: "csi", engine: dockerApp, volumes: `{"containerPath": "/data", "mode": "RW", "external": {"name": "ledger", "provider": "csi",
		"options": {"pluginName": "disks", "capability": {"accessType": "mount", "accessMode": "SINGLE_NODE_WRITER", "fsType": "ext4"}}}}`}
	stdout, stderr, err := c.run(t, s.definition(), "apply", "--detach", "-")
	if err == nil || !strings.Contains(stdout+stderr, "the Docker engine would start the task without") {
		t.Errorf("apply: %v\n%s%s", err, stdout, stderr)
	}
	if c.member.Read(s.path(), nil) == nil {
		t.Error("the app was stored")
	}
}
