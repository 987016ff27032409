package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// cpuUse returns the CPU time of all of a process's threads, kernel included.
// It is exact if they are all idle; that of a running thread lags by up to a tick.
func cpuUse(pid int) (used time.Duration, idle bool, err error) {
	stats, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	idle = true
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		idle = idle && !bytes.Contains(stat, []byte(") R "))
	}
	const schedulerClock = 2 // The clock id is composed as by clock_getcpuclockid(3).
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &now); err != nil {
		return 0, false, fmt.Errorf("cannot read the CPU time of process %d: %w", pid, err)
	}
	return time.Duration(now.Nano()), idle, nil
}

func residentBytes(pid int) (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	var total, resident int64
	_, err = fmt.Sscan(string(statm), &total, &resident)
	return resident * int64(os.Getpagesize()), err
}

// Servers run on one CPU and the benchmark on another.
const serverCPU, benchmarkCPU = 0, 1

// pin confines a thread, 0 being the caller's, to a CPU if there are two.
func pin(thread, cpu int) {
	if runtime.NumCPU() > 1 {
		var set unix.CPUSet
		set.Set(cpu)
		_ = unix.SchedSetaffinity(thread, &set) // Where that CPU is not ours, run unpinned.
	}
}

// Pin moves this process off the CPU of the servers that it will start.
func Pin() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		pin(id, benchmarkCPU)
	}
}

func startOnServerCPU(process *exec.Cmd) error {
	runtime.LockOSThread() // The child inherits this thread's affinity.
	defer runtime.UnlockOSThread()
	var own unix.CPUSet
	if err := unix.SchedGetaffinity(0, &own); err != nil {
		return err
	}
	defer func() { _ = unix.SchedSetaffinity(0, &own) }()
	pin(0, serverCPU)
	return process.Start()
}
