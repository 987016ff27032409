// Package process reports what the whole process uses, whatever stores it holds.
package process

import (
	"fmt"
	"os"
	"runtime/metrics"
)

// ResidentBytes returns the process's physical memory. Where the system does not
// say, it returns what the Go runtime holds, which there includes the data.
func ResidentBytes() int64 {
	var total, resident int64
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(statm), &total, &resident); err == nil {
			return resident * int64(os.Getpagesize())
		}
	}
	return RuntimeBytes()
}

// RuntimeBytes returns the memory that the Go runtime has taken and not given back.
func RuntimeBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
