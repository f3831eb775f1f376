package compat

import (
	"path/filepath"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
)

// debianPython is the one that sees Debian's python3-marathon.
const debianPython = "/usr/bin/python3"

func TestMarathonPython(t *testing.T) {
	t.Parallel()
	if err := program(t, debianPython, "-c", "import marathon").Run(); err != nil {
		t.Skip("python3-marathon is not installed; `make tools` installs it")
	}
	f := newFarm(t, 2, 12)
	group := noderig.StartGroup(t, 2, groupOptions(t, f.URL(), "--mesos_role", "web"))
	group[0].AwaitReconciled(t)
	script := must(filepath.Abs("testdata/client.py"))(t)
	if output, err := program(t, debianPython, script, group[1].URL, apiUser, apiPassword, group[0].Addr).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if code := group[0].Wait(t); code != 105 {
		t.Errorf("the leader exited with %d after delete_leader", code)
	}
}
