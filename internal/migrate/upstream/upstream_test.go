package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/rdb"
	"github.com/trellis-store/trellis/internal/resp"
)

const emptyFile = "REDIS0011\xff\x00\x00\x00\x00\x00\x00\x00\x00"

func wire(commands ...string) string {
	var b []byte
	for _, c := range commands {
		b = resp.AppendRequest(b, strings.Fields(c)...)
	}
	return string(b)
}

// recorder is a Sink that notes what it is given.
type recorder struct {
	events []string
}

func (r *recorder) Load(in io.Reader, sameHistory bool) (Loaded, error) {
	r.events = append(r.events, fmt.Sprint("load ", sameHistory))
	var d rdb.Decoder
	err := d.ReadFile(in, nil)
	return Loaded{Bytes: d.Offset(), Ahead: d.Buffered()}, err
}

func (r *recorder) Apply(commands []Command) error {
	var all []string
	for _, c := range commands {
		if c.Is("UNKNOWN") {
			return errors.New("unknown command")
		}
		all = append(all, fmt.Sprintf("%d:%s", c.DB, bytes.Join(c.Args, []byte{' '})))
	}
	r.events = append(r.events, strings.Join(all, "; "))
	return nil
}

func (r *recorder) Settle() error { return nil }

func (r *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.events, want) {
		t.Fatalf("got %.80q, want %.80q", r.events, want)
	}
	r.events = nil
}

// primary is the far end of one connection.
type primary struct {
	*client.Conn
	t *testing.T
}

func (p primary) expect(want string) {
	p.t.Helper()
	if got, err := p.Receive(); string(got) != wire(want) {
		p.t.Fatalf("got %q, %v; want %s", got, err, want)
	}
}

func (p primary) send(s string) {
	p.t.Helper()
	if _, err := io.WriteString(p, s); err != nil {
		p.t.Fatal(err)
	}
	synctest.Wait()
}

// startLink returns a running Link and a way to accept its next connection, up
// to the given PSYNC.
func startLink(t *testing.T) (*Link, *recorder, func(psync string) primary) {
	t.Helper()
	conns, sink := make(chan net.Conn), &recorder{}
	link := &Link{Sink: sink, Log: slog.New(slog.DiscardHandler), ListeningPort: 7}
	link.Dial = func(ctx context.Context) (*client.Conn, error) {
		near, far := net.Pipe()
		select {
		case conns <- far:
			return client.NewConn(near), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	go link.Run(t.Context())
	return link, sink, func(psync string) primary {
		p := primary{client.NewConn(<-conns), t}
		p.expect("REPLCONF listening-port 7")
		p.send("+OK\r\n")
		p.expect("REPLCONF capa eof capa psync2")
		p.send("+OK\r\n")
		p.expect("REPLCONF version 9.1.0")
		p.send("-ERR Unrecognized REPLCONF option: version\r\n")
		p.expect(psync)
		return p
	}
}

func TestLinkResumesAtAWholeTransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, sink, accept := startLink(t)
		p, mark := accept("PSYNC ? -1"), strings.Repeat("m", endMarkBytes)
		p.send("\n+FULLRESYNC one 100\r\n\n\n$EOF:" + mark + "\r\n" + emptyFile + mark)
		p.expect("REPLCONF ACK 100")
		changes := wire("SELECT 2", "SET a 1", "PING")
		p.send(changes + wire("REPLCONF GETACK *"))
		p.expect(fmt.Sprint("REPLCONF ACK ", 100+len(changes)))
		offset := 100 + len(changes+wire("REPLCONF GETACK *"))
		p.send(wire("MULTI", "SET b 1", "SELECT 3"))
		p.expect(fmt.Sprint("REPLCONF ACK ", offset))
		_ = p.Close()
		sink.expect(t, "load false", "2:SET a 1")

		p = accept(fmt.Sprint("PSYNC one ", offset+1))
		p.send("+CONTINUE two\r\n")
		p.expect(fmt.Sprint("REPLCONF ACK ", offset))
		p.send(wire("MULTI", "SET b 1", "SELECT 3", "SET c 1", "EXEC"))
		sink.expect(t, "2:SET b 1; 3:SET c 1")
		if s := link.Status(); s.State != Following || s.ID != "two" || s.Err != nil {
			t.Errorf("status %+v", s)
		}
	})
}

func TestLinkRetriesUntilItCannotApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link, sink, accept := startLink(t)
		accept("PSYNC ? -1").send("-LOADING wait\r\n")
		if s := link.Status(); s.State != Connecting || !strings.Contains(s.Err.Error(), "LOADING") {
			t.Errorf("status %+v", s)
		}
		transfer := fmt.Sprintf("+FULLRESYNC one 0\r\n$%d\r\n%s", len(emptyFile), emptyFile)
		accept("PSYNC ? -1").send(transfer[:len(transfer)-3]) // And then silence.
		p := accept("PSYNC ? -1")
		p.send(transfer + wire("SET a 1", "UNKNOWN", "SET b 1"))
		p.expect("REPLCONF ACK 0")
		time.Sleep(time.Minute)
		synctest.Wait()
		sink.expect(t, "load false", "load true", "0:SET a 1")
		if s := link.Status(); s.State != Stopped || s.Err == nil {
			t.Errorf("status %+v", s)
		}
	})
}

func TestReplayFile(t *testing.T) {
	long := strings.Repeat("x", 3*readBytes)
	whole := emptyFile + "#TS:1\r\n" + wire("SELECT 1", "SET a "+long, "MULTI", "SET b 1", "SET c "+long, "SET d 1", "EXEC")
	want := []string{"load true", "1:SET a " + long, "1:SET b 1; 1:SET c " + long + "; 1:SET d 1"}
	for tail, wantErr := range map[string]error{
		"":                         nil,
		"*3\r\n$3\r\nSE":           ErrTornTail,
		wire("MULTI", "SET e 1"):   ErrTornTail,
		"SET e 1\r\n":              errNotCommands,
		"*1\r\n$x\r\n" + wire("a"): errNotCommands,
	} {
		var sink recorder
		err := ReplayFile(iotest.HalfReader(strings.NewReader(whole+tail)), true, &sink)
		if !errors.Is(err, wantErr) || err != nil && !strings.HasPrefix(err.Error(), fmt.Sprint("offset ", len(whole))) {
			t.Errorf("tail %q: got %v", tail, err)
		}
		sink.expect(t, want...)
	}
}

func TestParseManifest(t *testing.T) {
	got, err := ParseManifest([]byte("# note\r\nfile 2.incr seq 2 type i startoffset 0\r\n\r\nfile old seq 1 type h\nfile \"my base\" seq 2 type b\n"))
	if want := []string{"my base", "2.incr"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "file a seq", "file ../a type b", "file a type b\nfile b type b", "file a type x"} {
		if got, err := ParseManifest([]byte(bad)); err == nil {
			t.Errorf("%q: got %q", bad, got)
		}
	}
}

// FuzzCommands checks that the way the bytes arrive makes no difference.
func FuzzCommands(f *testing.F) {
	f.Add("#TS:1\r\n" + wire("SELECT 1", "MULTI", "SET a 1", "EXEC", "DEL a"))
	f.Fuzz(func(t *testing.T, input string) {
		var whole, pieces recorder
		errWhole := ReplayFile(strings.NewReader(input), false, &whole)
		errPieces := ReplayFile(iotest.OneByteReader(strings.NewReader(input)), false, &pieces)
		if pieces.expect(t, whole.events...); (errWhole == nil) != (errPieces == nil) {
			t.Errorf("whole: %v; in pieces: %v", errWhole, errPieces)
		}
	})
}
