package server

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/engine"
)

// stallTicks is how long a client over its reply limit may go without reading.
const stallTicks = int64(2 * time.Second / tick)

// A chunk is output that may be sent once the log has acknowledged its position.
type chunk struct {
	bytes    []byte
	sent     int
	position uint64
}

// A session is the part of a connection that both drivers have: its client, and
// the queue of what has not been sent to it.
//
// Some clients write a whole pipeline before they read, so execution goes on
// while replies queue up. At the limit it pauses, and a client that still reads
// nothing is closed. The largest chunk does not count, so that a reply of any
// size can be delivered.
type session struct {
	server *Server
	client *engine.Client
	driver engine.Driver

	queue        []chunk
	largestBytes int64
	unsentBytes  atomic.Int64
	paused       atomic.Bool
	activeAtTick atomic.Int64 // Of the last read or write.
}

// open runs with the server's lock held.
func (se *session) open(s *Server, driver engine.Driver, conn net.Conn) {
	remote, local := conn.RemoteAddr().String(), conn.LocalAddr().String()
	if conn.LocalAddr().Network() == "unix" {
		remote, local = local+":0", local+":0"
	}
	se.server, se.driver, se.client = s, driver, s.e.NewClient(driver, remote, local)
	se.markActive()
	s.sessions[se] = struct{}{}
	s.running.Add(1)
}

func (se *session) close() {
	s := se.server
	se.client.Close()
	se.queue = nil
	s.mu.Lock()
	delete(s.sessions, se)
	s.mu.Unlock()
	s.running.Done()
}

// Unsent implements engine.Driver.
func (se *session) Unsent() int64 { return se.unsentBytes.Load() }

func (se *session) markActive() {
	if now := se.server.ticks.Load(); se.activeAtTick.Load() != now {
		se.activeAtTick.Store(now)
	}
}

// enqueue takes over a buffer, of which the first sent bytes have gone already.
func (se *session) enqueue(bytes []byte, sent int) {
	// Short replies share a buffer, or each would hold many times what it counts for.
	// The first chunk is left alone, since it may be on its way.
	if n := len(se.queue) - 1; n > 0 && sent == 0 && len(bytes) <= cap(se.queue[n].bytes)-len(se.queue[n].bytes) {
		se.queue[n].bytes, se.queue[n].position = append(se.queue[n].bytes, bytes...), se.client.Position()
		bufpool.Put(bytes)
	} else {
		se.queue = append(se.queue, chunk{bytes, sent, se.client.Position()})
	}
	se.largestBytes = max(se.largestBytes, int64(len(bytes)))
	se.unsentBytes.Add(int64(len(bytes) - sent))
	se.client.Buffer(int64(len(bytes)))
	// Pausing does not stop messages from other clients.
	cfg, backlog := se.server.e.Config, se.backlogBytes()
	subscriberLimit := cfg.SubscriberBufferLimit.Load()
	if se.paused.Load() && backlog > 2*cfg.ReplyBufferLimit.Load() ||
		subscriberLimit > 0 && backlog > subscriberLimit && se.client.Subscriptions.Load() > 0 {
		se.client.KillForUnread()
	}
	se.pace()
}

// sendable returns the bytes that are next to be sent, if the log allows them.
func (se *session) sendable() []byte {
	if len(se.queue) == 0 || !se.server.e.Acknowledged(se.queue[0].position) {
		return nil
	}
	return se.queue[0].bytes[se.queue[0].sent:]
}

// sent records that n of the sendable bytes have gone.
func (se *session) sent(n int) {
	first := &se.queue[0]
	se.unsentBytes.Add(-int64(n))
	se.markActive()
	if first.sent += n; first.sent < len(first.bytes) {
		return
	}
	se.client.Buffer(-int64(len(first.bytes)))
	bufpool.Put(first.bytes)
	if *first = (chunk{}); len(se.queue) == 1 {
		se.queue, se.largestBytes = se.queue[:0], 0
	} else {
		se.queue = se.queue[1:]
	}
	if se.paused.Load() {
		se.pace()
	}
}

func (se *session) backlogBytes() int64 { return se.Unsent() - se.largestBytes }

func (se *session) pace() {
	se.paused.Store(se.backlogBytes() > se.server.e.Config.ReplyBufferLimit.Load() || se.Unsent() > 0 && se.client.OverShare())
}

func (se *session) checkTimeouts() {
	quietTicks := se.server.ticks.Load() - se.activeAtTick.Load()
	if quietTicks > stallTicks && (se.paused.Load() || se.Unsent() > 0 && se.client.OverShare()) {
		se.client.KillForUnread()
	}
	timeout := time.Duration(se.server.e.Config.IdleTimeout.Load()) * time.Second
	if timeout > 0 && time.Duration(quietTicks)*tick > timeout && !se.client.ExpectsMail() {
		se.client.Kill()
	}
}
