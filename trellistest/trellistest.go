// Package trellistest gives a test its own Trellis server, in memory, with a clock
// that the test moves.
package trellistest

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trellis-store/trellis"
)

// A Server is a store that also listens on a loopback port. Use it directly, through
// Dial, or with any Redis client at Addr.
type Server struct {
	*trellis.DB
	t     testing.TB
	addr  string
	nowNs atomic.Int64
}

// Start returns an empty server that is closed when the test ends. Its clock starts
// at the present and stands still until Advance.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t}
	s.nowNs.Store(time.Now().Truncate(time.Millisecond).UnixNano())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("trellistest: %v", err)
	}
	s.addr = listener.Addr().String()
	if s.DB, err = trellis.Open(trellis.Options{Now: s.Now}); err != nil {
		_ = listener.Close()
		t.Fatalf("trellistest: %v", err)
	}
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	t.Cleanup(func() {
		for _, err := range []error{s.Close(), <-served} {
			if err != nil {
				t.Errorf("trellistest: %v", err)
			}
		}
	})
	return s
}

// Addr returns the server's host and port.
func (s *Server) Addr() string { return s.addr }

// URL returns the server's address as a redis:// URL.
func (s *Server) URL() string { return "redis://" + s.addr }

// Now returns the time on the server's clock.
func (s *Server) Now() time.Time { return time.Unix(0, s.nowNs.Load()) }

// Advance moves the server's clock and removes what has then expired. The time-outs
// of blocking commands run on real time and do not move.
func (s *Server) Advance(d time.Duration) {
	s.t.Helper()
	s.nowNs.Add(int64(d))
	if err := s.RemoveExpired(); err != nil {
		s.t.Errorf("trellistest: %v", err)
	}
}
