package zkrig

import "syscall"

// DieWithParent keeps a test binary that crashes or times out from leaving servers behind.
func DieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
