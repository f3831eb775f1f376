package mesosrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestAgentsFollowANewLeader(t *testing.T) {
	c := Start(t, Options{Masters: 3, Agents: []AgentOptions{{Attributes: "rack:a"}}})
	id := c.Agents[0].ID

	killed := c.KillLeader(t)
	if c.Leader(t) == killed {
		t.Fatal("a killed master still leads")
	}
	killed.Restart(t)
	c.awaitAgent(t, c.Agents[0])

	agent := c.AgentStates(t)[0].AgentInfo
	if agent.ID.Value != id || agent.Attributes[0].Text.Value != "a" {
		t.Errorf("after the failover the agent is %v, want id %s in rack a", &agent, id)
	}
}

func TestCleanupKillsOnlyWhatWorksInItsFolder(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	root := t.TempDir()
	sleeper := func(dir string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sleep", "300")
		cmd.Dir = filepath.Join(root, dir)
		require(t, os.MkdirAll(cmd.Dir, 0o700))
		require(t, cmd.Start())
		return cmd
	}
	task, bystander := sleeper("agent1/sandbox"), sleeper("agent10/sandbox")

	killWorkingIn(t, filepath.Join(root, "agent1"))

	if left := workingIn(t, root); len(left) != 1 || left[0] != bystander.Process.Pid {
		t.Errorf("left %v, want only %d and not %d", left, bystander.Process.Pid, task.Process.Pid)
	}
}
