package noderig

import "syscall"

// dieWithParent keeps a test binary that crashes or times out from leaving members behind.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
