// Package ekiden runs the whole of Ekiden from another program.
package ekiden

import (
	"os"

	"github.com/ekiden-mesos/ekiden/internal/command"
)

// Main runs the process's command line as the ekiden binary does, and exits.
func Main() { os.Exit(command.Main()) }
