package containers

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// testLimits reads a container's limits from the kernel, and then has it take more memory than it may.
func (c *cluster) testLimits(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := service{name: "greedy-" + string(e), engine: e, task: `"resourceLimits": {"cpus": 1.5, "mem": 160}`}
		// The kernel kills the largest process, and a container ends only with its first one.
		s.command = `serve ${PORT0:-$ENDPOINT_HTTP} & until [ -e /www/grow ]; do sleep 2; done; exec tail /dev/zero`
		s.fields = `"backoffSeconds": 300`
		if e == pod {
			s.fields = `"scheduling": {"backoff": {"backoff": 300}}`
		}
		i := c.start(t, s)

		// The command executor shares its task's cgroups, and the agent adds 0.1 cpus and 32 MiB for it.
		limit, shares, quota := 160, 256, 150_000
		if e == mesosApp {
			limit, shares, quota = limit+32, shares+102, quota+10_000
		}
		for file, want := range map[string]int{"memory.limit_in_bytes": limit << 20, "cpu.shares": shares, "cpu.cfs_quota_us": quota} {
			if got := i.cgroupValue(t, file); got != strconv.Itoa(want) {
				t.Errorf("%s is %s, want %d", file, got, want)
			}
		}

		i.shell(t, "touch /www/grow")
		await(t, s.id()+" has failed", func() bool { return c.detail(t, s).LastFailure != nil })
		want := "Memory limit exceeded"
		if e == dockerApp {
			want = "Container exited with status 137, so it was probably out of memory"
		}
		if status, _ := c.must(t, "", "status", s.id()); !strings.Contains(status, want) {
			t.Errorf("status lacks %q:\n%s", want, status)
		}
	})
}

// cgroupValue reads a file, such as memory.limit_in_bytes, of the cgroup that the container is in.
func (i instance) cgroupValue(t *testing.T, file string) string {
	t.Helper()
	controller, _, _ := strings.Cut(file, ".")
	cgroups := i.shell(t, "cat /proc/self/cgroup")
	path := regexp.MustCompile(`:` + controller + `:(\S+)`).FindStringSubmatch(cgroups)
	if path == nil {
		t.Fatalf("the container is in no cgroup for %s:\n%s", controller, cgroups)
	}
	return readFile(t, filepath.Join("/sys/fs/cgroup", controller, path[1], file))
}
