// Package server moves bytes between connections and the engine's clients.
//
// Two drivers do that. On Linux, plain TCP and Unix sockets go to an event loop
// per core, which needs one read and one write per pipeline and one log flush per
// turn. Everything else (TLS, in-process pipes, other systems) gets goroutines on
// a net.Conn. What they share, the bounds on unsent replies above all, is in session.
package server

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	errMaxClients resp.Error = "ERR max number of clients reached"
	errProtected  resp.Error = "DENIED Trellis is in protected mode: it has no password, so it serves only loopback and Unix " +
		"clients. Set requirepass or an ACL password, or turn protected-mode off."
)

// A Server serves one engine on any number of listeners and connections.
type Server struct {
	// Dedicated says that the process does nothing but serve, which lets a busy
	// event loop wait for its sockets without giving up its thread.
	Dedicated bool

	e *engine.Engine
	// Counts the ticks of patrol, as a clock that is cheap to read.
	ticks       atomic.Int64
	streamCount atomic.Int64

	mu        sync.Mutex
	closed    bool
	listeners map[net.Listener]struct{}
	sessions  map[*session]struct{}
	loops     loops
	stop      chan struct{}
	running   sync.WaitGroup // Sessions and accept loops.
	patrolled sync.WaitGroup
}

// New returns a server with no listeners.
func New(e *engine.Engine) *Server {
	s := &Server{e: e, listeners: map[net.Listener]struct{}{}, sessions: map[*session]struct{}{}, stop: make(chan struct{})}
	s.patrolled.Go(s.patrol)
	return s
}

// A timedListener's deadline is how an event loop interrupts its Accept.
type timedListener interface{ SetDeadline(time.Time) error }

// Serve accepts connections until the listener or the server is closed. It closes
// the listener, and returns nil if the server was closed.
func (s *Server) Serve(l net.Listener) error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return l.Close()
	}
	s.listeners[l] = struct{}{}
	s.watch(l)
	s.running.Add(1)
	s.mu.Unlock()
	defer s.running.Done()
	for {
		conn, err := l.Accept()
		if err == nil {
			s.ServeConn(conn)
			continue
		}
		if timed, ok := l.(timedListener); ok && errors.Is(err, os.ErrDeadlineExceeded) && timed.SetDeadline(time.Time{}) == nil {
			continue
		}
		if errno, ok := errors.AsType[*net.OpError](err); ok && errno.Temporary() {
			s.e.Logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, l)
		if s.closed {
			return nil
		}
		_ = l.Close() // It has failed already.
		return err
	}
}

// ServeConn starts serving one connection, and returns at once.
func (s *Server) ServeConn(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = conn.Close() // Nothing was written to it.
		return
	}
	if refusal := s.refusal(conn); refusal != "" {
		s.e.Connections.Rejected.Add(1)
		s.running.Go(func() { refuse(conn, refusal) })
		return
	}
	s.e.Connections.Accepted.Add(1)
	transport := conn
	if secure, ok := conn.(*tls.Conn); ok {
		transport = secure.NetConn()
	}
	if tcp, ok := transport.(*net.TCPConn); ok {
		period := time.Duration(s.e.Config.TCPKeepAlive.Load()) * time.Second
		// Best effort: the connection works without probes.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: period > 0, Idle: period, Interval: period / 3, Count: 3})
	}
	if !s.adopt(conn) {
		s.stream(conn)
	}
}

func (s *Server) refusal(conn net.Conn) resp.Error {
	cfg := s.e.Config
	if len(s.sessions) >= cfg.MaxClients.Get() {
		return errMaxClients
	}
	remote, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	if isTCP && !remote.IP.IsLoopback() && cfg.ProtectedMode.Load() && !s.e.PasswordRequired.Load() {
		return errProtected
	}
	return ""
}

// refuse drops errors, since there is nobody left to tell.
func refuse(conn net.Conn, refusal resp.Error) {
	var w resp.Writer
	w.Error(refusal)
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = conn.Write(w.Buf)
	_ = conn.Close()
}

// Close stops listening, lets clients take the replies that they are owed, and
// closes their connections. It leaves the engine open.
func (s *Server) Close() error {
	const grace = time.Second
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil
	}
	s.closed = true
	var err error
	for l := range s.listeners {
		if closeErr := l.Close(); !errors.Is(closeErr, net.ErrClosed) {
			err = errors.Join(err, closeErr)
		}
	}
	s.mu.Unlock()
	s.eachSession(func(se *session) {
		se.client.Quit()
		se.driver.Wake()
	})
	impatience := time.AfterFunc(grace, func() { s.eachSession(func(se *session) { se.client.Kill() }) })
	s.running.Wait()
	impatience.Stop()
	close(s.stop)
	s.patrolled.Wait()
	return errors.Join(err, s.loops.close())
}

func (s *Server) eachSession(fn func(*session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for se := range s.sessions {
		fn(se)
	}
}

const tick = 250 * time.Millisecond

// patrol closes the clients that have been idle or stuck for too long.
func (s *Server) patrol() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
			if s.ticks.Add(1)%2 == 0 {
				s.eachSession((*session).checkTimeouts)
			}
		}
	}
}
