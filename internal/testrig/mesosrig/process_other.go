//go:build !linux

package mesosrig

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
