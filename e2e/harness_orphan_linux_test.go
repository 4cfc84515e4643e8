package e2e

import "syscall"

// dieWithTests keeps a test binary that panics or times out from leaving servers behind.
func dieWithTests() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
