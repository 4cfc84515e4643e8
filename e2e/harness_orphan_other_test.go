//go:build !linux

package e2e

import "syscall"

// dieWithTests has nothing to ask for: only Linux ties a child's life to its parent's.
func dieWithTests() *syscall.SysProcAttr { return nil }
