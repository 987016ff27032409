// Package upstream reads the changes of a Redis or Valkey server: live, as its
// replica ([Link]), or from its append-only files ([ReplayFile]). Both are an
// RDB file followed by commands, and both feed a [Sink].
package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/resp"
)

const (
	// A primary pings every ten seconds, and sends newlines while it saves.
	silenceLimit = 60 * time.Second
	ackInterval  = time.Second
	firstRetry   = 100 * time.Millisecond
	longestRetry = 5 * time.Second

	// valkeyVersion makes Valkey send its own format. It would otherwise send
	// Redis 7.2's, and give up at the first hash field with a TTL.
	valkeyVersion = "9.1.0"
	endMarkBytes  = 40
)

// Loaded is what reading an RDB file leaves for the commands after it.
type Loaded struct {
	// Bytes is the file's length, and Ahead what was read beyond it.
	Bytes int64
	Ahead []byte
	// DB is the database that the commands start in.
	DB int
}

// Sink takes a server's data and changes. An error that is not one from reading
// its input means that it cannot go on.
type Sink interface {
	// Load replaces all data with the RDB file at the start of r. sameHistory
	// says that the file is a later state of what the Sink was last given.
	Load(r io.Reader, sameHistory bool) (Loaded, error)
	// Apply makes the changes of one transaction.
	Apply(commands []Command) error
	// Settle makes what was applied as durable as an acknowledged write.
	Settle() error
}

// State is how far a Link has come. Its values are those that ROLE shows.
type State string

// The states.
const (
	Connecting State = "connect"
	Loading    State = "sync"
	Following  State = "connected"
	// Stopped means that the primary sent what the Sink cannot take. Trying again
	// would only cost the primary another full transfer.
	Stopped State = "none"
)

// Status describes a Link at one moment.
type Status struct {
	State State
	// ID names the primary's history, and Offset counts the bytes of it that were applied.
	ID     string
	Offset int64
	// LastHeard is zero until the primary has answered.
	LastHeard time.Time
	// Err is why the last attempt ended, until another succeeds.
	Err error
}

// Link follows one primary. Set the exported fields, then call Run once.
type Link struct {
	// Dial connects to the primary and logs in.
	Dial func(context.Context) (*client.Conn, error)
	Sink Sink
	Log  *slog.Logger
	// ListeningPort is shown by the primary in its list of replicas.
	ListeningPort int

	applied atomic.Int64
	settled atomic.Int64 // The offset that may be acknowledged.
	heardMs atomic.Int64

	mu    sync.Mutex
	state State
	id    string // Empty until a file has been loaded whole.
	err   error

	db     int
	lastID string // Of the last transfer that began.
}

// fatalError is an error after which a Link stops.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Status may be called from any goroutine.
func (l *Link) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Status{State: l.state, ID: l.id, Offset: l.applied.Load(), Err: l.err}
	if s.State == "" {
		s.State = Connecting
	}
	if ms := l.heardMs.Load(); ms != 0 {
		s.LastHeard = time.UnixMilli(ms)
	}
	return s
}

func (l *Link) set(state State, id string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.id, l.err = state, id, err
}

// Run follows the primary, reconnecting as needed, until ctx ends or the Link
// has [Stopped].
func (l *Link) Run(ctx context.Context) {
	for delay, reported := firstRetry, ""; ; delay = min(2*delay, longestRetry) {
		err := l.attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if _, fatal := errors.AsType[fatalError](err); fatal {
			l.set(Stopped, l.id, err)
			l.Log.Error("stopped following the primary; the data is incomplete", "error", err)
			return
		}
		if l.state == Following {
			delay, reported = firstRetry, ""
		}
		l.set(Connecting, l.id, err)
		if err.Error() != reported {
			reported = err.Error()
			l.Log.Warn("no link to the primary; retrying", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// session is one connection to the primary.
type session struct {
	link      *Link
	conn      *client.Conn
	in        *bufio.Reader
	following atomic.Bool
	readErr   error
}

func (l *Link) attempt(ctx context.Context) error {
	conn, err := l.Dial(ctx)
	if err != nil {
		return err
	}
	var keeper sync.WaitGroup
	defer keeper.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	s := &session{link: l, conn: conn}
	s.in = bufio.NewReader(s)
	reply, err := s.handshake()
	if err != nil {
		return err
	}
	keeper.Go(func() { s.keepAlive(ctx) })
	changes := stream{src: s.in}
	switch words := strings.Fields(reply); {
	case len(words) == 3 && words[0] == "+FULLRESYNC":
		err = s.load(words[1], words[2], &changes)
	case len(words) > 0 && words[0] == "+CONTINUE" && l.id != "":
		if len(words) > 1 { // A failover has renamed the history.
			l.lastID = words[1]
		}
	default:
		err = fmt.Errorf("the primary refused to sync: %q", reply)
	}
	if err != nil {
		return err
	}
	l.set(Following, l.lastID, nil)
	l.Log.Info("following the primary", "offset", l.applied.Load())
	return s.follow(&changes)
}

// Read reads from the primary. Since it may wait, it first settles what has
// been applied: a busy link thus writes the log once per read.
func (s *session) Read(p []byte) (int, error) {
	if err := s.link.settle(); err != nil {
		return 0, err
	}
	_ = s.conn.SetDeadline(time.Now().Add(silenceLimit)) // It fails only as the read will.
	n, err := s.conn.Read(p)
	if n > 0 {
		s.link.heardMs.Store(time.Now().UnixMilli())
	}
	if errors.Is(err, io.EOF) {
		err = client.ErrHungUp
	}
	if err != nil {
		s.readErr = err
	}
	return n, err
}

func (l *Link) settle() error {
	if offset := l.applied.Load(); offset != l.settled.Load() {
		if err := l.Sink.Settle(); err != nil {
			return fatalError{err}
		}
		l.settled.Store(offset)
	}
	return nil
}

// handshake returns the reply to PSYNC.
func (s *session) handshake() (string, error) {
	_ = s.conn.SetDeadline(time.Now().Add(silenceLimit))
	for _, option := range [][]string{
		{"REPLCONF", "listening-port", strconv.Itoa(s.link.ListeningPort)},
		{"REPLCONF", "capa", "eof", "capa", "psync2"},
		{"REPLCONF", "version", valkeyVersion},
	} {
		// A server may refuse any of these. If it refuses us, PSYNC says so too.
		if _, err := s.conn.Do(option...); err != nil && !errors.As(err, new(resp.Error)) {
			return "", err
		}
	}
	id, offset := "?", int64(-1)
	if s.link.id != "" {
		id, offset = s.link.id, s.link.applied.Load()+1
	}
	if err := s.conn.Send("PSYNC", id, strconv.FormatInt(offset, 10)); err != nil {
		return "", err
	}
	return s.line()
}

// line returns the next line that is not blank.
func (s *session) line() (string, error) {
	for {
		line, err := s.in.ReadSlice('\n')
		if line = bytes.TrimSpace(line); len(line) > 0 || err != nil {
			return string(line), err
		}
	}
}

// load receives a full transfer, which is "$length" or "$EOF:mark", a line
// break, the file, and in the second form the mark again.
func (s *session) load(id, offsetText string, changes *stream) error {
	l := s.link
	l.set(Loading, l.id, l.err)
	header, err := s.line()
	if err != nil {
		return err
	}
	mark, marked := strings.CutPrefix(header, "$EOF:")
	length, lengthErr := strconv.ParseInt(strings.TrimPrefix(header, "$"), 10, 64)
	offset, offsetErr := strconv.ParseInt(offsetText, 10, 64)
	if offsetErr != nil || marked && len(mark) != endMarkBytes || !marked && lengthErr != nil {
		return fmt.Errorf("the primary sent %q in place of its data", header)
	}

	l.set(Loading, "", l.err)
	sameHistory := id == l.lastID
	l.lastID = id
	loaded, err := l.Sink.Load(s.in, sameHistory)
	switch {
	case err != nil && s.readErr != nil:
		return s.readErr
	case err != nil:
		return fatalError{err}
	case !marked && loaded.Bytes != length:
		return fatalError{fmt.Errorf("the primary announced %d bytes of data and sent %d", length, loaded.Bytes)}
	}
	changes.src = io.MultiReader(bytes.NewReader(loaded.Ahead), s.in)
	if marked {
		var end [endMarkBytes]byte
		if _, err := io.ReadFull(changes.src, end[:]); err != nil {
			return err
		}
		if string(end[:]) != mark {
			return fatalError{errors.New("the primary's data does not end with its mark")}
		}
	}
	l.db = loaded.DB
	l.applied.Store(offset)
	l.settled.Store(offset)
	return nil
}

func (s *session) follow(changes *stream) error {
	l := s.link
	changes.offset, changes.db = l.applied.Load(), l.db
	s.following.Store(true)
	s.acknowledge() // After a marked transfer the primary waits for this.
	for {
		commands, err := changes.next()
		switch {
		case errors.Is(err, errNotCommands):
			return fatalError{err}
		case err != nil:
			return err
		case len(commands) == 0 || len(commands) == 1 && commands[0].Is("PING"):
		case len(commands) == 1 && commands[0].Is("REPLCONF"): // GETACK, for a client in WAIT.
			if err := l.settle(); err != nil {
				return err
			}
			s.acknowledge()
		default:
			if err := l.Sink.Apply(commands); err != nil {
				return fatalError{err}
			}
		}
		l.db = changes.db
		l.applied.Store(changes.offset)
	}
}

// keepAlive keeps the primary from timing us out. Here and in acknowledge, a
// failed write is left for the reader to notice.
func (s *session) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(ackInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if s.following.Load() {
				s.acknowledge()
			} else {
				_, _ = s.conn.Write([]byte{'\n'})
			}
		}
	}
}

func (s *session) acknowledge() {
	_ = s.conn.Send("REPLCONF", "ACK", strconv.FormatInt(s.link.settled.Load(), 10))
}
