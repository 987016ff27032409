//go:build !linux

package bench

import (
	"errors"
	"os/exec"
	"time"
)

var errNeedsLinux = errors.New("measuring a server's CPU time and memory needs Linux")

func cpuUse(int) (used time.Duration, idle bool, err error) { return 0, false, errNeedsLinux }
func residentBytes(int) (int64, error)                      { return 0, errNeedsLinux }
func startOnServerCPU(process *exec.Cmd) error              { return process.Start() }

// Pin does nothing on this system.
func Pin() {}
