package zkrig

import "syscall"

// dieWithParent keeps a test binary that crashes or times out from leaving servers behind.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
