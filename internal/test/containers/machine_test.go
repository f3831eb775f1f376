package containers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	image = "probe:1"
	// ownNetwork is the name of both a Docker network and a CNI network.
	ownNetwork = "shop"
	mountMiB   = 64
)

// serveScript is the image's entry point, and takes a port. A page named life tells one container from another.
const serveScript = `#!/bin/sh
echo "$RELEASE" >/www/release
cat /proc/sys/kernel/random/uuid >/www/life
echo ok >/www/health
echo "out of $RELEASE"
echo "err of $RELEASE" >&2
trap exit TERM
httpd -f -p "$1" -h /www &
wait
`

// shellScript answers a POST with the output of the commands in its body.
const shellScript = `#!/bin/sh
printf 'Content-Type: text/plain\r\n\r\n'
head -c "$CONTENT_LENGTH" | sh 2>&1
`

// makeImage gives Docker an image of busybox, and returns a folder that Mesos can pull the same image from.
func makeImage(t *testing.T) (registry string) {
	root, registry := t.TempDir(), t.TempDir()
	writeFile(t, filepath.Join(root, "bin/serve"), serveScript)
	writeFile(t, filepath.Join(root, "www/cgi-bin/sh"), shellScript)
	shell(t, `cd "$1"
		chmod 755 .
		mkdir etc tmp
		cp /bin/busybox bin
		chroot . /bin/busybox --install -s /bin
		tar -c . | docker import --change 'ENTRYPOINT ["/bin/serve"]' --change 'ENV PATH=/bin' - "$2"
		docker save --output "$3/$2.tar" "$2"`, root, image, registry)
	return registry
}

// makeNetworks returns the folder of the CNI networks.
func makeNetworks(t *testing.T) string {
	shell(t, `docker network create "$1"`, ownNetwork)
	t.Cleanup(func() { shell(t, `docker network rm "$1"`, ownNetwork) })

	bridge := func(n int) string {
		return fmt.Sprintf(`"cniVersion": "0.2.0", "type": "bridge", "bridge": "cni%d", "isGateway": true,
			"ipam": {"type": "host-local", "subnet": "10.%[1]d.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}`, n)
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "bridge.conf"),
		`{"name": "mesos-bridge", "type": "mesos-cni-port-mapper", "chain": "MESOS-PORTS", "delegate": {`+bridge(1)+`}}`)
	writeFile(t, filepath.Join(dir, "own.conf"), `{"name": "`+ownNetwork+`", `+bridge(2)+`}`)
	return dir
}

// makeDisks returns the agent's resources, with a PATH disk and one MOUNT disk for each engine under dir.
func makeDisks(t *testing.T, dir string) string {
	scalar := func(name string, amount int, more string) string {
		return fmt.Sprintf(`{"name": %q, "type": "SCALAR", "scalar": {"value": %d}%s}`, name, amount, more)
	}
	disk := func(kind, root string, size int) string {
		shell(t, `mkdir "$1"`, root)
		return scalar("disk", size, fmt.Sprintf(`, "disk": {"source": {"type": %q, %q: {"root": %q}}}`, strings.ToUpper(kind), kind, root))
	}
	resources := []string{
		scalar("cpus", 16, ""), scalar("mem", 8192, ""), scalar("disk", 4096, ""), disk("path", filepath.Join(dir, "path"), 1024),
		`{"name": "ports", "type": "RANGES", "ranges": {"range": [{"begin": 31000, "end": 31999}]}}`,
	}
	for i := range engines {
		root := filepath.Join(dir, fmt.Sprint("mount", i))
		resources = append(resources, disk("mount", root, mountMiB))
		shell(t, `mount -t tmpfs -o "size=$2m" disk "$1"`, root, fmt.Sprint(mountMiB))
		t.Cleanup(func() { shell(t, `umount --lazy "$1"`, root) })
	}
	return "[" + strings.Join(resources, ",") + "]"
}

// shell runs a script on the agent's machine, and returns its standard output.
func shell(t *testing.T, script string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command("bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(data))
}
