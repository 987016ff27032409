package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/resp"
)

// A disguised connection is not a *net.TCPConn, so it gets the goroutine driver.
type disguised struct {
	net.Conn
	remote net.Addr
}

func (d disguised) RemoteAddr() net.Addr {
	if d.remote != nil {
		return d.remote
	}
	return d.Conn.RemoteAddr()
}

type disguising struct {
	net.Listener
	remote net.Addr
}

func (d disguising) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	return disguised{conn, d.remote}, err
}

type site struct {
	*commandtest.Store
	t    *testing.T
	addr net.Addr
}

func listen(t *testing.T, network, address string) net.Listener {
	l, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func serve(t *testing.T, l net.Listener, cores int, flags ...string) *site {
	s := &site{commandtest.New(t, cores, flags...), t, l.Addr()}
	go func() {
		if err := s.Server.Serve(l); err != nil {
			t.Error(err)
		}
	}()
	return s
}

// withEachDriver runs a test against the event loop and against goroutines.
func withEachDriver(t *testing.T, flags []string, test func(*testing.T, *site)) {
	t.Run("socket", func(t *testing.T) {
		t.Parallel()
		test(t, serve(t, listen(t, "tcp", "127.0.0.1:0"), 1, flags...))
	})
	t.Run("stream", func(t *testing.T) {
		t.Parallel()
		test(t, serve(t, disguising{Listener: listen(t, "tcp", "127.0.0.1:0")}, 4, flags...))
	})
}

type peer struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func (s *site) dial() *peer {
	conn, err := net.Dial(s.addr.Network(), s.addr.String())
	if err == nil {
		err = conn.SetDeadline(time.Now().Add(time.Minute))
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	return &peer{conn, s.t, bufio.NewReader(conn)}
}

func (p *peer) send(text string) *peer {
	p.t.Helper()
	if _, err := io.WriteString(p, text); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *peer) expect(want string) *peer {
	p.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(p.reader, got); string(got) != want {
		p.t.Fatalf("got %.80q (%v), want %.80q", got[:n], err, want)
	}
	return p
}

// expectEnd reads until the server closes the connection, and returns how much came.
func (p *peer) expectEnd() int64 {
	p.t.Helper()
	n, err := io.Copy(io.Discard, p.reader)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Fatal("the connection stayed open")
	}
	return n
}

func bulk(value string) string { return "$" + strconv.Itoa(len(value)) + "\r\n" + value + "\r\n" }

func TestADedicatedServerKeepsAccepting(t *testing.T) {
	l := listen(t, "tcp", "127.0.0.1:0")
	s := &site{commandtest.New(t, 1), t, l.Addr()}
	s.Server.Dedicated = true // Its loop interrupts Accept for each connection.
	go func() {
		if err := s.Server.Serve(l); err != nil {
			t.Error(err)
		}
	}()
	for range 100 {
		s.dial().send("QUIT\r\n").expect("+OK\r\n").expectEnd()
	}
}

func TestRequestsArriveInPieces(t *testing.T) {
	withEachDriver(t, nil, func(_ *testing.T, s *site) {
		p := s.dial()
		for _, c := range string(resp.AppendRequest(nil, "SET", "k", "v\r\n")) + "\r\nget k\n" {
			p.send(string(c))
		}
		p.expect("+OK\r\n" + bulk("v\r\n"))
	})
}

func TestBrokenFrameClosesOnlyItsConnection(t *testing.T) {
	withEachDriver(t, nil, func(_ *testing.T, s *site) {
		other := s.dial()
		s.dial().send("SET a 1\r\n*1\r\n$x\r\nSET a 2\r\n").expect("+OK\r\n-ERR Protocol error: invalid bulk length\r\n").expectEnd()
		other.send("GET a\r\nQUIT\r\nGET a\r\n").expect(bulk("1") + "+OK\r\n").expectEnd()
	})
}

func TestAnnouncedLengthsAllocateNothing(t *testing.T) {
	withEachDriver(t, nil, func(t *testing.T, s *site) {
		s.dial().send("*2000000000\r\n$500000000\r\nx")
		commandtest.Await(t, "the input is buffered", func() bool { return s.Engine.Buffered() > 0 })
		if n := s.Engine.Buffered(); n > 100 {
			t.Fatalf("%d bytes buffered", n)
		}
	})
}

func TestWholePipelineBeforeReading(t *testing.T) {
	withEachDriver(t, nil, func(_ *testing.T, s *site) {
		const n = 3000
		value := strings.Repeat("x", 5000)
		p := s.dial().send(strings.Repeat(string(resp.AppendRequest(nil, "ECHO", value)), n))
		if half, ok := p.Conn.(*net.TCPConn); !ok || half.CloseWrite() != nil {
			p.t.Fatal("cannot close the sending half")
		}
		p.expect(strings.Repeat(bulk(value), n)).expectEnd()
	})
}

func TestReplyLimit(t *testing.T) {
	withEachDriver(t, []string{"--client-reply-buffer-limit", "1mb"}, func(t *testing.T, s *site) {
		large, small := strings.Repeat("L", 12<<20), strings.Repeat("s", 100<<10)
		s.Do("MSET", "large", large, "small", small)
		// A client that reads gets everything, however far past the limit it asks.
		s.dial().send("GET large\r\nGET large\r\nPING\r\n").expect(bulk(large) + bulk(large) + "+PONG\r\n")

		const n = 2000
		idler := s.dial().send(strings.Repeat("GET small\r\n", n))
		commandtest.Await(t, "the idler is closed", func() bool { return s.Engine.Connections.OutputLimitDisconnects.Load() == 1 })
		if got := idler.expectEnd(); got >= n*int64(len(small))/4 {
			t.Fatalf("%d bytes were produced for a client that read nothing", got)
		}
		commandtest.Await(t, "its buffers are freed", func() bool { return s.Engine.Buffered() == 0 })
	})
}

func TestSlowSubscriberIsDropped(t *testing.T) {
	withEachDriver(t, []string{"--client-subscriber-buffer-limit", "1mb"}, func(t *testing.T, s *site) {
		s.dial().send("SUBSCRIBE news\r\n").expect("*3\r\n" + bulk("subscribe") + bulk("news") + ":1\r\n")
		message := strings.Repeat("m", 64<<10)
		commandtest.Await(t, "the subscriber is gone", func() bool { return s.Do("PUBLISH", "news", message) == "(integer) 0" })
	})
}

func TestInputLimit(t *testing.T) {
	withEachDriver(t, []string{"--client-query-buffer-limit", "1mb"}, func(_ *testing.T, s *site) {
		p := s.dial().send("*2\r\n$4\r\nECHO\r\n$3000000\r\n")
		_, _ = p.Write(make([]byte, 2<<20)) // The server may hang up half way.
		p.expectEnd()
	})
}

func TestBlockedClientThatLeavesTakesNothing(t *testing.T) {
	withEachDriver(t, nil, func(t *testing.T, s *site) {
		blocked := func(n int) func() bool {
			line := fmt.Sprintf(`\nblocked_clients:%d\r`, n)
			return func() bool { return strings.Contains(s.Do("INFO", "clients"), line) }
		}
		leaver := s.dial().send("BLPOP jobs 0\r\n")
		commandtest.Await(t, "the first blocks", blocked(1))
		stayer := s.dial().send("BLPOP jobs 0\r\nBLPOP jobs 0.01\r\nPING\r\n")
		commandtest.Await(t, "the second blocks", blocked(2))
		if err := leaver.Close(); err != nil {
			t.Fatal(err)
		}
		commandtest.Await(t, "the first is gone", blocked(1))
		s.Do("RPUSH", "jobs", "one")
		stayer.expect("*2\r\n" + bulk("jobs") + bulk("one") + "*-1\r\n+PONG\r\n")
	})
}

func TestIdleTimeout(t *testing.T) {
	withEachDriver(t, []string{"--timeout", "1"}, func(_ *testing.T, s *site) {
		subscriber := s.dial().send("SUBSCRIBE c\r\n").expect("*3\r\n" + bulk("subscribe") + bulk("c") + ":1\r\n")
		s.dial().expectEnd()
		subscriber.send("PING\r\n").expect("*2\r\n" + bulk("pong"))
	})
}

func TestMaxClients(t *testing.T) {
	withEachDriver(t, []string{"--maxclients", "1"}, func(_ *testing.T, s *site) {
		s.dial().send("PING\r\n").expect("+PONG\r\n")
		s.dial().expect("-ERR max number of clients reached\r\n").expectEnd()
	})
}

func TestProtectedMode(t *testing.T) {
	// The connection is on loopback, and only claims to come from elsewhere.
	afar := &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1}
	serve(t, disguising{listen(t, "tcp", "127.0.0.1:0"), afar}, 1).dial().expect("-DENIED ").expectEnd()
	serve(t, disguising{listen(t, "tcp", "127.0.0.1:0"), afar}, 1, "--protected-mode", "no").dial().
		send("PING\r\n").expect("+PONG\r\n")
}

func TestUnixSocket(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no Unix sockets")
	}
	serve(t, listen(t, "unix", filepath.Join(t.TempDir(), "s")), 2).dial().send("PING\r\n").expect("+PONG\r\n")
}

func TestIdleTimeStartsWhenAWaitEnds(t *testing.T) {
	withEachDriver(t, []string{"--timeout", "1"}, func(_ *testing.T, s *site) {
		worker := s.dial().send("BLPOP jobs 1.6\r\n").expect("*-1\r\n")
		time.Sleep(550 * time.Millisecond) // Long enough for one patrol.
		worker.send("PING\r\n").expect("+PONG\r\n")
	})
}
