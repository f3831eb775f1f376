package noderig

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// releasedCommit is the release that stored format 1.
const releasedCommit = "ca5b1345b7a9253f5632f6e007eaf3bbe931708d"

var (
	releasedDir  string
	released     = sync.OnceValues(buildReleased)
	errNoHistory = errors.New("this checkout lacks the history from which the released binary is built")
)

// Released returns the path of the binary of the release that stored format 1.
// It skips the test where that commit is absent, as in a shallow clone.
func Released(t testing.TB) string {
	t.Helper()
	path, err := released()
	if errors.Is(err, errNoHistory) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return path
}

func buildReleased() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := exec.Command("git", "-C", root, "cat-file", "-e", releasedCommit).Run(); err != nil {
		return "", fmt.Errorf("%w: commit %s: %v", errNoHistory, releasedCommit, err)
	}
	archive, err := exec.Command("git", "-C", root, "archive", "--format=zip", "-0", releasedCommit).Output()
	if err != nil {
		return "", fmt.Errorf("git archive %s: %w", releasedCommit, err)
	}
	source, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	if releasedDir, err = os.MkdirTemp("", "ekiden-released-"); err != nil {
		return "", err
	}
	if err := os.CopyFS(releasedDir, source); err != nil {
		return "", err
	}
	// Without optimisation it builds in half the time, and the cache never has it, because the folder is new.
	return compile(releasedDir, releasedDir, "-gcflags=./...=-N -l -dwarf=false")
}
