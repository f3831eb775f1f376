package containers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// diskTypes are the types of persistent volume. A container has one of each, as /TYPE.
var diskTypes = []string{"root", "path", "mount"}

// testVolumes fills a resident instance's volumes, and has it replaced for failing its health check.
func (c *cluster) testVolumes(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		given, kept := t.TempDir(), t.TempDir()
		writeFile(t, filepath.Join(given, "note"), "from the agent")
		s := resident(e, given, kept)
		first := c.start(t, s)

		first.want(t, "cat /given/note", "from the agent")
		first.want(t, "touch /given/other", "touch: /given/other: Read-only file system")
		first.want(t, "for dir in kept "+strings.Join(diskTypes, " ")+"; do echo "+s.name+" >/$dir/owner; done", "")
		if got := readFile(t, filepath.Join(kept, "owner")); got != s.name {
			t.Errorf("the host volume holds %q", got)
		}
		if got, want := c.disksWith(t, s), []string{"mount", "path", "root"}; !slices.Equal(got, want) {
			t.Errorf("the data is on the disks %v, want %v", got, want)
		}
		first.want(t, "df -m /mount | awk 'NR == 2 {print $2}'", fmt.Sprint(mountMiB))
		if e == pod {
			await(t, "the sidecar has written to the shared volume", func() bool { return first.shell(t, "cat /scratch/note") == "from the sidecar" })
		}

		life := first.life(t)
		first.shell(t, "rm /www/health")
		await(t, s.id()+" is relaunched", func() bool {
			all := c.instances(t, s)
			return len(all) == 1 && all[0].Tasks[0].ID != first.Tasks[0].ID
		})
		second := c.awaitInstance(t, s)
		if second.life(t) == life || !slices.Equal(second.Volumes, first.Volumes) {
			t.Errorf("%+v was followed by %+v", first, second)
		}
		for _, disk := range diskTypes {
			second.want(t, "cat /"+disk+"/owner", s.name)
		}

		c.remove(t, s)
		await(t, "the volumes of "+s.id()+" are destroyed", func() bool { return len(c.disksWith(t, s)) == 0 })
	})
}

// resident has two host volumes, of which it may write only to the second, and a persistent volume of each type.
func resident(e engine, given, kept string) service {
	const fatally = `"delaySeconds": 10, "intervalSeconds": 30, "timeoutSeconds": 29, "gracePeriodSeconds": 600, "maxConsecutiveFailures": 1`
	s := service{name: "resident-" + string(e), engine: e}
	if e != pod {
		s.checks = `{"protocol": "MESOS_HTTP", "path": "/health", ` + fatally + `}`
		s.volumes = fmt.Sprintf(`{"containerPath": "/given", "hostPath": %q, "mode": "RO"}, {"containerPath": "/kept", "hostPath": %q, "mode": "RW"}`, given, kept)
		for _, disk := range diskTypes {
			s.volumes += fmt.Sprintf(`, {"containerPath": %q, "mode": "RW", "persistent": {"type": %[1]q, "size": 16}},
				{"containerPath": "/%[1]s", "hostPath": %[1]q, "mode": "RW"}`, disk)
		}
		return s
	}
	s.checks = `"http": {"endpoint": "http", "path": "/health"}, ` + fatally
	s.volumes = fmt.Sprintf(`{"name": "given", "host": %q}, {"name": "kept", "host": %q}, {"name": "scratch"}`, given, kept)
	s.mounts = `{"name": "given", "mountPath": "/given", "readOnly": true}, {"name": "kept", "mountPath": "/kept"}, {"name": "scratch", "mountPath": "/scratch"}`
	for _, disk := range diskTypes {
		s.volumes += fmt.Sprintf(`, {"name": %q, "persistent": {"type": %[1]q, "size": 16}}`, disk)
		s.mounts += fmt.Sprintf(`, {"name": %q, "mountPath": "/%[1]s"}`, disk)
	}
	s.sidecar = `{"name": "sidecar", "resources": {"cpus": 0.1, "mem": 64}, "volumeMounts": [{"name": "scratch", "mountPath": "shared"}],
		"exec": {"command": {"shell": "echo from the sidecar >shared/note; exec sleep 10000"}}}`
	return s
}

// disksWith returns the types of the agent's disks that hold the service's data, in alphabetical order.
func (c *cluster) disksWith(t *testing.T, s service) (types []string) {
	t.Helper()
	volumes := "volumes/roles/*/" + s.name + "#*"
	for disk, dir := range map[string]string{
		"root":  filepath.Join(c.agent.WorkDir, volumes),
		"path":  filepath.Join(c.disks, "path", volumes),
		"mount": filepath.Join(c.disks, "mount*"),
	} {
		if shell(t, `cat $1/owner 2>/dev/null | grep -cx "$2" || true`, dir, s.name) != "0" {
			types = append(types, disk)
		}
	}
	slices.Sort(types)
	return types
}
