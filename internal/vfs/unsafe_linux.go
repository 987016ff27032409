package vfs

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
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
//go:uintptrescapes
func slowSyscall(trap, arg1, arg2 uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(trap, arg1, arg2, 0, 0, 0, 0)
	exitsyscall()
	return errno
}

// remove is slow for a large file, whose cached pages the kernel frees at once.
func remove(path string) error {
	name, err := unix.BytePtrFromString(path)
	if err == nil {
		workingDir := unix.AT_FDCWD
		if slowSyscall(unix.SYS_UNLINKAT, uintptr(workingDir), uintptr(unsafe.Pointer(name))) == 0 {
			return nil
		}
	}
	return os.Remove(path) // It words the error, or tries again after a signal.
}
