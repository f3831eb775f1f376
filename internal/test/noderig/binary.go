// Package noderig runs real ekiden processes on loopback for tests, and talks to their API.
//
// The package's TestMain must call Main. The binary is built once, with the race
// detector if the test has it; $EKIDEN_BIN names one to use instead.
package noderig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
)

var (
	buildDir string
	binary   = sync.OnceValues(build)
)

// Main runs the tests, and then removes the binaries and stops zkrig's Shared server.
func Main(m *testing.M) {
	zkrig.Main(m)
	for _, dir := range []string{buildDir, releasedDir} {
		if dir != "" {
			os.RemoveAll(dir)
		}
	}
}

// Binary returns the path of the ekiden binary.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build() (string, error) {
	if path := os.Getenv("EKIDEN_BIN"); path != "" {
		return filepath.Abs(path)
	}
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOn(root); err != nil {
		return "", err
	}
	if buildDir, err = os.MkdirTemp("", "ekiden-binary-"); err != nil {
		return "", err
	}
	return compile(root, buildDir)
}

func moduleRoot() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod))), nil
}

// compile builds the checkout at root, and returns the path of the binary in dir.
func compile(root, dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "ekiden")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-buildvcs=false", "-ldflags=-w", "-o", path)
	cmd.Args = append(append(cmd.Args, flags...), "./cmd/ekiden")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building ekiden: %w\n%s", err, output)
	}
	return path, nil
}

// dependOn lists every source directory. `go test` notes what a test opens, and
// would otherwise reuse a cached result after the binary's code has changed.
func dependOn(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
