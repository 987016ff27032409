package epoll

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Patience says how Wait spends the time until something is ready.
type Patience uint8

const (
	// NoWait returns at once.
	NoWait Patience = iota
	// Linger first waits lingerMs in the kernel, keeping the thread and its
	// share of GOMAXPROCS. That is the cheapest way to catch the next request of a
	// busy server, and delays other goroutines by as much. Then it parks.
	Linger
	// Park sleeps in Go's own poller.
	Park
)

// lingerMs outlasts a tick of most kernels. A shorter wait has the kernel set a
// hardware timer each time, which in a virtual machine costs microseconds.
const lingerMs = 5

// Watched stands for the descriptor in the events of a watched one.
const Watched = -1

// A Poller waits for descriptors, level-triggered. One goroutine uses it; any may Wake it.
type Poller struct {
	fd     int
	file   *os.File
	parker syscall.RawConn

	sleeping, woken atomic.Bool
	parked, nudged  atomic.Bool
	wakeMu          sync.RWMutex // Keeps Close from freeing wakeFD under a Wake.
	wakeFD          int

	// Arguments and result of poll, which is made once to save allocating a closure.
	events []unix.EpollEvent
	ready  int
	poll   func(uintptr) bool
}

// New returns a Poller with nothing to wait for.
func New() (*Poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("epoll_create: %w", err)
	}
	// Go polls a file only if it is non-blocking.
	err = unix.SetNonblock(fd, true)
	p := &Poller{fd: fd, file: os.NewFile(uintptr(fd), "epoll"), wakeFD: -1}
	p.poll = func(uintptr) bool {
		p.ready = wait(p.fd, p.events, 0)
		return p.ready > 0
	}
	if err == nil {
		p.parker, err = p.file.SyscallConn()
	}
	if err == nil {
		p.wakeFD, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	}
	if err == nil {
		// Edge-triggered, each write is one event and the counter never needs reading.
		err = p.Add(p.wakeFD, unix.EPOLLIN|unix.EPOLLET)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("set up epoll: %w", err), p.Close())
	}
	return p, nil
}

// Close frees the Poller's descriptors.
func (p *Poller) Close() (err error) {
	p.wakeMu.Lock()
	defer p.wakeMu.Unlock()
	if p.wakeFD >= 0 {
		err, p.wakeFD = unix.Close(p.wakeFD), -1
	}
	return errors.Join(err, p.file.Close())
}

// Add starts polling a descriptor.
func (p *Poller) Add(fd int, events uint32) error {
	return unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// Watch has Wait report each arrival at a socket that another goroutine reads, until it is closed.
func (p *Poller) Watch(conn syscall.Conn) error {
	return withDescriptor(conn, func(fd uintptr) error {
		return unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, int(fd), &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: Watched})
	})
}

// Modify changes what a descriptor is polled for.
func (p *Poller) Modify(fd int, events uint32) error {
	return unix.EpollCtl(p.fd, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// Discard stops polling a descriptor and closes it. Closing alone would not do
// while a forked child still shares it. Neither step can fail in a way that matters.
func (p *Poller) Discard(fd int) {
	_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, fd, nil)
	_ = unix.Close(fd)
}

// Wake makes the current or next Wait return.
func (p *Poller) Wake() {
	if p.woken.Swap(true) || !p.sleeping.Load() {
		return
	}
	p.wakeMu.RLock()
	defer p.wakeMu.RUnlock()
	if p.wakeFD >= 0 {
		one := [8]byte{1}
		_, _ = unix.Write(p.wakeFD, one[:]) // It fails only if the counter is full, and so readable.
	}
}

// Wait returns the ready descriptors in events, perhaps with one of the Poller's own.
func (p *Poller) Wait(events []unix.EpollEvent, patience Patience) []unix.EpollEvent {
	p.sleeping.Store(patience != NoWait)
	if p.woken.Swap(false) {
		patience = NoWait
	}
	if patience == Linger && p.nudged.Load() {
		p.nudged.Store(false)
		patience = Park // Another goroutine wants the core.
	}
	p.events, p.ready = events, 0
	switch patience {
	case NoWait:
		p.poll(0)
	case Linger:
		p.ready = wait(p.fd, events, lingerMs)
	case Park:
	}
	if p.ready == 0 && patience != NoWait {
		p.park()
	}
	p.sleeping.Store(false)
	return events[:p.ready]
}

func (p *Poller) park() {
	p.parked.Store(true)
	err := p.parker.Read(p.poll)
	p.parked.Store(false)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = p.file.SetReadDeadline(time.Time{}) // It has just been set, so it can be.
		p.poll(0)
	} else if err != nil {
		runtime.Gosched() // Go cannot poll the descriptor, so the caller's loop does.
	}
}

// Nudge ends a parked Wait if something is ready. A goroutine that keeps a core busy
// calls it often, because Go looks at its own poller only every 10 ms until a core is idle.
func (p *Poller) Nudge() {
	p.nudged.Store(true)
	p.wakeMu.RLock()
	defer p.wakeMu.RUnlock()
	var event [1]unix.EpollEvent
	if p.parked.Load() && p.wakeFD >= 0 && wait(p.fd, event[:], 0) > 0 {
		// Looking may have used up a Wake's event, so Wait must return even if it finds none.
		_ = p.file.SetReadDeadline(time.Unix(1, 0)) // It fails only where Wait does not sleep.
	}
}

// Duplicate returns a descriptor for a connection that Go's poller does not know.
func Duplicate(conn syscall.Conn) (fd int, err error) {
	err = withDescriptor(conn, func(original uintptr) (err error) {
		fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	return fd, err
}

func withDescriptor(conn syscall.Conn, use func(fd uintptr) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = use(fd) })
	return errors.Join(err, controlErr)
}
