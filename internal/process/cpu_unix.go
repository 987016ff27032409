//go:build unix

package process

import (
	"syscall"
	"time"
)

// CPU returns the processor time used so far.
func CPU() (user, system time.Duration) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
}
