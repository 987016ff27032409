package process

import (
	"time"

	"golang.org/x/sys/windows"
)

// CPU returns the processor time used so far.
func CPU() (user, system time.Duration) {
	var created, exited, inKernel, inUser windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &inKernel, &inUser) // A process may always ask about itself.
	return duration(inUser), duration(inKernel)
}

func duration(t windows.Filetime) time.Duration {
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100 * time.Nanosecond
}
