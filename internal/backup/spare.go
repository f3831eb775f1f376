package backup

import (
	"fmt"
	"os"
	"path/filepath"
)

// SpareOther moves the file at path out of b's way if it is the backup of another framework,
// and returns its new name. A job that always writes one file would otherwise replace the
// last good backup with that of a member which has lost its state.
func (b Backup) SpareOther(path string) (kept string, err error) {
	earlier := frameworkIn(path)
	if earlier == "" || earlier == b.View.Framework().ID {
		return "", nil
	}
	spare, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".kept-")
	if err == nil {
		err = spare.Close()
	}
	if err == nil {
		err = os.Rename(path, spare.Name())
	}
	if err != nil {
		return "", fmt.Errorf("%s is the backup of another framework, %s, and cannot be moved aside: %w", path, earlier, err)
	}
	return spare.Name(), nil
}

// frameworkIn returns the framework id of the backup at path, or "" if there is none to be read.
func frameworkIn(path string) string {
	b, err := Open(path)
	if err != nil {
		return ""
	}
	return b.View.Framework().ID
}
