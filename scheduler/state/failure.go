package state

import (
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// Explained is the message, with the likely cause where Mesos gives none. Its Docker executor reports
// only the status of a container that got SIGKILL, and a task that we killed does not end as failed.
func (f *Failure) Explained() string {
	if f.State == mesos.TASK_FAILED && strings.HasSuffix(f.Message, "Container exited with status 137") {
		return f.Message + ", so it was probably out of memory"
	}
	return f.Message
}
