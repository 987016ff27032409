//go:build !race && !portable && (amd64 || arm64)

package mem

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Huge pages are switched per zone, which keeps the kernel's list of mappings short.
	zonePages = 512
	// A small store stays on small pages, so that it costs only what it touches.
	smallPages    = 64
	hugePageBytes = 2 << 20
	// A huge page takes about 50 µs of the kernel's time. It takes milliseconds if the
	// kernel must compact memory for it, or if a virtual machine's host supplies it in small
	// pages. That stalls every client, so after the first such the rest stays on small pages.
	slowHugePage = 2 * time.Millisecond
)

// This region is one mapping, far larger than memory, of which only touched pages are resident.
type region struct {
	mapping []byte
	bytes   []byte // The mapping from its first huge-page boundary on.
	holed   []bool // Zones with pages given back, which must not be made huge again.

	touched   int // Where the huge pages that have been in use end.
	onlySmall bool
}

func (r *region) reserve() error {
	const smallest = 64 << 20
	var info unix.Sysinfo_t
	if err := unix.Sysinfo(&info); err != nil {
		return fmt.Errorf("read memory size: %w", err)
	}
	size := int(min(4*(info.Totalram+info.Totalswap)*uint64(info.Unit), 4<<addressBits)) &^ (smallest - 1)
	for {
		var err error
		r.mapping, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE,
			unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
		if err == nil {
			break
		}
		// Strict overcommit or an address-space limit may still allow less.
		if size /= 2; size < smallest {
			return fmt.Errorf("reserve address space: %w", err)
		}
	}
	r.bytes = r.mapping[-addressOf(r.mapping)%hugePageBytes:]
	r.advise(0, smallPages, unix.MADV_NOHUGEPAGE)
	r.advise(smallPages, len(r.bytes)/pageBytes, unix.MADV_HUGEPAGE)
	return nil
}

func (r *region) close() error {
	mapping := r.mapping
	*r = region{}
	return unix.Munmap(mapping)
}

func (r *region) commit(first, pages int, m *pageMap) []byte {
	end := (first + pages) * pageBytes
	if end > len(r.bytes) {
		panic("mem: out of address space, at several times the machine's memory")
	}
	if !r.onlySmall {
		r.mendZones(first, pages, m)
		r.timeHugePage(end)
	}
	return r.bytes[first*pageBytes : end : end]
}

// mendZones allows huge pages again in zones whose holes have been filled.
func (r *region) mendZones(first, pages int, m *pageMap) {
	for zone := first / zonePages; zone <= (first+pages-1)/zonePages && zone < len(r.holed); zone++ {
		words := m.used[zone*zonePages/64 : min((zone+1)*zonePages/64, len(m.used))]
		if r.holed[zone] && !slices.ContainsFunc(words, func(w uint64) bool { return w != ^uint64(0) }) {
			r.holed[zone] = false
			r.advise(max(zone*zonePages, smallPages), (zone+1)*zonePages, unix.MADV_HUGEPAGE)
		}
	}
}

// timeHugePage touches the last byte of a new span, if that brings in a huge page.
func (r *region) timeHugePage(end int) {
	if end <= max(r.touched, smallPages*pageBytes) {
		return
	}
	r.touched = (end + hugePageBytes - 1) &^ (hugePageBytes - 1)
	r.noteHugePage(cpuTimeOf(func() { r.bytes[end-1] = 0 }))
}

func (r *region) noteHugePage(took time.Duration) {
	if r.onlySmall = took >= slowHugePage; r.onlySmall {
		r.advise(0, len(r.bytes)/pageBytes, unix.MADV_NOHUGEPAGE)
	}
}

// cpuTimeOf leaves out any time in which other processes have the core.
func cpuTimeOf(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // Linux always has this clock.
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}

func (r *region) release(first, pages int) {
	for zone := first / zonePages; zone <= (first+pages-1)/zonePages; zone++ {
		for len(r.holed) <= zone {
			r.holed = append(r.holed, false)
		}
		// Otherwise the kernel would fill the holes to make huge pages again.
		if !r.holed[zone] {
			r.holed[zone] = true
			r.advise(zone*zonePages, (zone+1)*zonePages, unix.MADV_NOHUGEPAGE)
		}
	}
	r.advise(first, first+pages, unix.MADV_DONTNEED)
}

// advise drops errors: a kernel without huge pages refuses that advice, and
// correctness rests on none of it.
func (r *region) advise(firstPage, endPage, advice int) {
	_ = unix.Madvise(r.bytes[firstPage*pageBytes:min(endPage*pageBytes, len(r.bytes))], advice)
}
