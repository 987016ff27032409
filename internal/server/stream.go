package server

import (
	"net"
	"runtime"
	"sync"

	"github.com/trellis-store/trellis/internal/bufpool"
)

// A stream drives a client over any net.Conn. One goroutine reads; others are
// started to write and to collect mail, and end when they have nothing to do.
type stream struct {
	session
	conn   net.Conn
	ending sync.Once
	ended  chan struct{}

	mu       sync.Mutex // Guards the session and calls to the client.
	progress sync.Cond  // Signalled when something was sent, or the stream ends.
	writing  bool
	closed   bool
}

func (s *Server) stream(conn net.Conn) {
	st := &stream{conn: conn, ended: make(chan struct{})}
	st.progress.L = &st.mu
	st.open(s, st, conn)
	s.streamCount.Add(1)
	go st.read()
}

// Wake implements engine.Driver.
func (st *stream) Wake() {
	go func() {
		if st.client.Killed() {
			st.end()
		}
		st.mu.Lock()
		defer st.mu.Unlock()
		st.serve(nil)
	}()
}

// ServeOthers implements engine.Driver. Other streams have their own goroutines.
func (*stream) ServeOthers() { runtime.Gosched() }

// end makes all of the stream's goroutines return.
func (st *stream) end() {
	st.ending.Do(func() {
		st.client.Kill()
		close(st.ended)
		_ = st.conn.Close() // There is nobody left to tell.
	})
}

func (st *stream) read() {
	const leastBytes, mostBytes = 1 << 10, 64 << 10
	for size := leastBytes; ; {
		buffer := bufpool.Get(size)[:size]
		n, err := st.conn.Read(buffer)
		st.mu.Lock()
		st.markActive()
		st.serve(buffer[:n])
		for st.paused.Load() && !st.client.Killed() {
			st.progress.Wait()
		}
		st.mu.Unlock()
		bufpool.Put(buffer)
		if err != nil {
			break
		}
		size = min(max(2*n, leastBytes), mostBytes)
	}
	// A client that has closed only its sending half still gets its replies.
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.client.Waiting() {
		st.client.Kill()
	}
	for st.writing {
		st.progress.Wait()
	}
	st.end()
	st.closed = true
	st.server.streamCount.Add(-1)
	st.close()
}

// serve runs with the lock held.
func (st *stream) serve(input []byte) {
	defer st.progress.Broadcast()
	for more := !st.closed; more; input = nil {
		if out := st.client.Serve(input, bufpool.Get(0)); len(out) > 0 {
			st.enqueue(out, 0)
		} else {
			bufpool.Put(out)
		}
		if len(st.queue) > 0 && !st.writing {
			st.writing = true
			go st.write()
		}
		for st.client.HasBacklog() && st.paused.Load() && st.writing {
			st.progress.Wait()
		}
		more = !st.closed && st.client.HasBacklog()
	}
	if st.client.Closing() && !st.writing {
		st.end()
	}
}

func (st *stream) write() {
	st.mu.Lock()
	defer st.mu.Unlock()
	for len(st.queue) > 0 {
		const mostBytes = 256 << 10 // Each write counts as a sign of life.
		next := st.queue[0]
		bytes := next.bytes[next.sent:min(next.sent+mostBytes, len(next.bytes))]
		st.mu.Unlock()
		ok := st.server.e.AwaitLog(next.position, st.ended)
		if ok {
			_, err := st.conn.Write(bytes)
			ok = err == nil
		}
		st.mu.Lock()
		if !ok {
			st.end()
			break
		}
		st.sent(len(bytes))
		st.progress.Broadcast()
	}
	if st.writing = false; st.client.Closing() {
		st.end()
	}
	st.progress.Broadcast()
}
