package vfs

import (
	"syscall"
	_ "unsafe" // For go:linkname.
)

// The runtime exports these two for outside use; see go.dev/issue/67401.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// slowSyscall hands the goroutine's share of GOMAXPROCS to another thread before it
// makes the call. After an ordinary call the runtime takes up to 20 ms to do so, and
// on one core every client waits that long. The stack must not grow in between.
//
//go:nosplit
//go:norace
//go:noinline
func slowSyscall(trap, arg uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(trap, arg, 0, 0, 0, 0, 0)
	exitsyscall()
	return errno
}
