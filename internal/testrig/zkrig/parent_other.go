//go:build !linux

package zkrig

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
