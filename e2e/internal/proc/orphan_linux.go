package proc

import "syscall"

// ownGroup also has the kernel end the child when the tests die without
// cleaning up, as they do at their timeout.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
