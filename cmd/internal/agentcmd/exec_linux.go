package agentcmd

import "syscall"

// An orphan would run on with nobody to reload it.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
