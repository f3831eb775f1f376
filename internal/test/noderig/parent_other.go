//go:build !linux

package noderig

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
