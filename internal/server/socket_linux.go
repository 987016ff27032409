//go:build !portable

package server

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/epoll"
)

// A socket drives a client from an event loop. Only that loop's goroutine touches it.
type socket struct {
	session
	loop     *loop
	fd       int
	interest uint32

	registered  bool
	serving     bool // A command is running, and taking nested turns.
	undelivered bool // It has replies in the loop's output.
	inHeld      bool
	inBacklog   bool
	full        bool // The kernel takes no more output for now.
	drained     bool // The client has sent all that it will.
	closed      bool
}

// Wake implements engine.Driver.
func (so *socket) Wake() { so.loop.post(so.collect) }

// ServeOthers implements engine.Driver.
func (so *socket) ServeOthers() { so.loop.nestedTurn() }

func (so *socket) register() {
	l := so.loop
	for len(l.sockets) <= so.fd {
		l.sockets = append(l.sockets, nil)
	}
	l.sockets[so.fd], so.interest, so.registered = so, unix.EPOLLIN, true
	if err := l.poller.Add(so.fd, so.interest); err != nil {
		so.server.e.Logger.Warn("cannot poll a connection", "error", err)
		so.client.Kill()
	}
	so.collect()
}

func (so *socket) handle(events uint32) {
	if so.serving {
		return
	}
	if events&unix.EPOLLOUT != 0 {
		so.full = false
		so.send()
	}
	if so.interest&events&unix.EPOLLIN != 0 {
		so.read()
	} else if events&(unix.EPOLLERR|unix.EPOLLHUP) != 0 {
		so.client.Kill()
	}
	so.settle()
}

func (so *socket) read() {
	l := so.loop
	l.reads++
	input := so.client.Room()
	if input == nil {
		input = l.input
	}
	n, err := epoll.Read(so.fd, input)
	switch {
	case n > 0:
		so.markActive()
		so.serve(input[:n])
	case err == nil:
		so.drained = true
	case !errors.Is(err, unix.EAGAIN):
		so.client.Kill()
	}
}

// collect takes the client's mail, or notices that it is to be closed.
func (so *socket) collect() {
	if so.registered && !so.closed && !so.serving {
		so.serve(nil)
		so.settle()
	}
}

func (so *socket) resume() {
	if so.loop.reads++; !so.paused.Load() {
		so.collect()
	}
}

// serve leaves the replies in the loop's output, for deliver.
func (so *socket) serve(input []byte) {
	l := so.loop
	if so.undelivered {
		l.deliver()
	}
	start := len(l.output)
	so.serving = true
	output := so.client.Serve(input, l.output)
	so.serving, l.output = false, output
	if len(output) == start {
		return
	}
	so.undelivered, l.replies = true, append(l.replies, replies{so, start, len(output)})
	if len(l.replies) < repliesPerDelivery && len(output) <= bytesPerDelivery {
		return
	}
	// A flush that syncs costs too much to repeat within a turn.
	if log := so.server.e.Log(); log == nil || !log.FlushSyncs() || len(output) > keptOutputBytes/2 {
		l.deliver()
	}
}

// deliver sends what it can of out, and queues the rest. If mayKeep is set,
// the socket may keep out's array rather than copy much of it, and reports that it did.
func (so *socket) deliver(out []byte, mayKeep bool) (kept bool) {
	so.undelivered = false
	if so.closed {
		return false
	}
	sent := 0
	if len(so.queue) == 0 && so.server.e.Acknowledged(so.client.Position()) {
		sent = so.write(out)
		so.markActive()
	}
	switch {
	case sent == len(out):
	case mayKeep && len(out)-sent > max(bytesPerDelivery, cap(out)/8):
		so.enqueue(out, sent)
		kept = true
	default:
		so.enqueue(bufpool.Append(nil, out[sent:]), 0)
	}
	so.settle()
	return kept
}

func (so *socket) write(bytes []byte) int {
	if so.client.Killed() {
		return 0
	}
	n, err := epoll.Write(so.fd, bytes)
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		so.client.Kill()
	}
	so.full = n < len(bytes)
	return n
}

func (so *socket) send() {
	for !so.full && !so.client.Killed() {
		bytes := so.sendable()
		if bytes == nil {
			return
		}
		if n := so.write(bytes); n > 0 {
			so.sent(n)
		}
	}
}

// release sends what the log now allows, and reports whether the socket no longer waits for it.
func (so *socket) release() bool {
	if !so.closed {
		if so.send(); !so.serving {
			so.settle()
		}
	}
	so.inHeld = !so.closed && len(so.queue) > 0 && !so.full
	return !so.inHeld
}

// settle arranges whatever the socket must wait for next, or closes it.
func (so *socket) settle() {
	l, cl := so.loop, so.client
	if so.closed || so.undelivered {
		return
	}
	finished := cl.Closing() || so.drained && !cl.HasBacklog()
	if cl.Killed() || finished && len(so.queue) == 0 || so.drained && cl.Waiting() {
		so.shut()
		return
	}
	var interest uint32
	switch {
	case finished || so.paused.Load():
	case !cl.HasBacklog():
		interest = unix.EPOLLIN
	case !so.inBacklog:
		so.inBacklog, l.backlog = true, append(l.backlog, so)
	}
	if so.full {
		interest |= unix.EPOLLOUT
	} else if len(so.queue) > 0 && !so.inHeld {
		so.inHeld, l.held = true, append(l.held, so)
	}
	if interest != so.interest {
		if so.interest = interest; l.poller.Modify(so.fd, interest) != nil {
			so.shut()
		}
	}
}

func (so *socket) shut() {
	so.closed, so.loop.sockets[so.fd] = true, nil
	so.close()
	so.loop.poller.Discard(so.fd)
}
