//go:build !portable

package server

import (
	"errors"
	"net"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/trellis-store/trellis/internal/epoll"
)

const (
	readBytes       = 128 << 10
	keptOutputBytes = 4 << 20
	// Replies are sent once this many sockets have some, or the turn ends.
	repliesPerDelivery = 16
	bytesPerDelivery   = 128 << 10
	maxEvents          = 256
	// A loop that always has work lets other goroutines run after this many reads.
	readsPerYield = 64
)

// loops are started as connections arrive, up to one per core.
type loops struct {
	all     []*loop
	next    int
	running sync.WaitGroup
}

func (ls *loops) close() (err error) {
	for _, l := range ls.all {
		l.post(func() { l.stopping = true })
	}
	ls.running.Wait()
	for _, l := range ls.all {
		err = errors.Join(err, l.poller.Close())
	}
	return err
}

// A loop serves its sockets in turns: read and execute for several that are ready,
// flush the log once, then send their replies.
type loop struct {
	server  *Server
	index   int
	poller  *epoll.Poller
	sockets []*socket // By descriptor.
	scratch
	spare    scratch   // For nested turns.
	held     []*socket // Have replies that wait for the log.
	backlog  []*socket // Have requests left over from an earlier turn.
	reads    int
	nesting  bool
	stopping bool

	mu     sync.Mutex
	posted []func()
}

type scratch struct {
	events        []unix.EpollEvent
	input, output []byte
	replies       []replies
}

// replies are one socket's part of the loop's output.
type replies struct {
	to         *socket
	start, end int
}

func newScratch() scratch {
	return scratch{events: make([]unix.EpollEvent, maxEvents), input: make([]byte, readBytes)}
}

// adopt moves a plain socket from Go's poller to a loop, and reports whether it
// could. The server's lock is held.
func (s *Server) adopt(conn net.Conn) bool {
	var plain syscall.Conn
	switch c := conn.(type) {
	case *net.TCPConn:
		plain = c
	case *net.UnixConn:
		plain = c
	default:
		return false
	}
	l, err := s.nextLoop()
	if err != nil {
		s.e.Logger.Warn("cannot start an event loop", "error", err)
		return false
	}
	fd, err := epoll.Duplicate(plain)
	if err != nil {
		return false
	}
	so := &socket{loop: l, fd: fd}
	so.open(s, so, conn)
	so.client.PreferGate(l.index)
	_ = conn.Close() // The duplicate keeps the connection open.
	l.post(so.register)
	return true
}

// watch has a loop notice a listener's connections. While loops keep every core, Go
// would take up to 10 ms to do so. The server's lock is held.
func (s *Server) watch(listener net.Listener) {
	plain, ok := listener.(syscall.Conn)
	if !ok || !s.Dedicated {
		return
	}
	l, err := s.nextLoop()
	if err == nil {
		err = l.poller.Watch(plain)
	}
	if err != nil {
		s.e.Logger.Warn("cannot watch a listener from an event loop", "error", err)
	}
}

// rouseListeners makes the goroutines that wait in Accept try again, and lets them run.
func (s *Server) rouseListeners() {
	s.mu.Lock()
	for listener := range s.listeners {
		if l, ok := listener.(timedListener); ok {
			_ = l.SetDeadline(time.Unix(1, 0)) // It fails only once closed.
		}
	}
	s.mu.Unlock()
	runtime.Gosched()
}

func (s *Server) nextLoop() (*loop, error) {
	ls := &s.loops
	if len(ls.all) < s.e.Cores() {
		poller, err := epoll.New()
		if err != nil {
			return nil, err
		}
		l := &loop{server: s, index: len(ls.all), poller: poller, scratch: newScratch()}
		s.e.OnLogAdvance(l.logAdvanced)
		s.e.OnYield(poller.Nudge)
		ls.all = append(ls.all, l)
		ls.running.Go(l.run)
	}
	ls.next++
	return ls.all[(ls.next-1)%len(ls.all)], nil
}

// post has fn run on the loop's goroutine.
func (l *loop) post(fn func()) {
	l.mu.Lock()
	l.posted = append(l.posted, fn)
	first := len(l.posted) == 1
	l.mu.Unlock()
	if first {
		l.poller.Wake()
	}
}

func (l *loop) logAdvanced() { l.poller.Wake() }

func (l *loop) run() {
	for !l.stopping {
		patience := epoll.Park
		switch {
		case len(l.backlog) > 0:
			patience = epoll.NoWait
		case l.server.Dedicated && len(l.held) == 0 && l.server.streamCount.Load() == 0:
			patience = epoll.Linger
		}
		l.turn(patience)
		if l.reads >= readsPerYield {
			l.reads = 0
			runtime.Gosched()
		}
	}
}

func (l *loop) turn(patience epoll.Patience) {
	for _, event := range l.poller.Wait(l.events, patience) {
		if fd := int(event.Fd); fd == epoll.Watched {
			l.poller.Nudge() // If this loop runs again before they do, it must park rather than linger.
			l.server.rouseListeners()
		} else if fd < len(l.sockets) && l.sockets[fd] != nil {
			l.sockets[fd].handle(event.Events)
		}
	}
	backlog := l.backlog
	l.backlog = nil
	for _, so := range backlog {
		so.inBacklog = false
		so.resume()
	}
	l.mu.Lock()
	posted := l.posted
	l.posted = nil
	l.mu.Unlock()
	for _, fn := range posted {
		fn()
	}
	if l.deliver(); len(l.held) > 0 {
		l.server.e.FlushLog()
		l.held = slices.DeleteFunc(l.held, (*socket).release)
	}
}

// deliver flushes the log and sends the replies gathered so far. Sending them
// together wakes a client process once rather than for each of its connections.
func (l *loop) deliver() {
	if len(l.replies) == 0 {
		return
	}
	l.server.e.FlushLog()
	output := l.output
	if l.output = output[:0]; cap(output) > keptOutputBytes {
		l.output = nil
	}
	for _, r := range l.replies {
		// Only the last can have the array, and not while a command is still writing to it.
		if r.to.deliver(output[r.start:r.end], r.end == len(output) && !l.nesting) {
			l.output = nil
		}
	}
	clear(l.replies)
	l.replies = l.replies[:0]
}

// nestedTurn takes a turn from inside a command, whose buffers it leaves alone.
func (l *loop) nestedTurn() {
	l.nesting = true
	l.deliver()
	l.nesting = false
	outer := l.scratch
	if l.spare.events == nil {
		l.spare = newScratch()
	}
	l.scratch = l.spare
	l.turn(epoll.NoWait)
	l.scratch, l.spare = outer, l.scratch
	runtime.Gosched()
}
