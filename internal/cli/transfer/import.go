package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/trellis-store/trellis/internal/cli/records"
	"github.com/trellis-store/trellis/internal/client"
	"github.com/trellis-store/trellis/internal/resp"
)

// Together these bound the memory of an import and keep the server busy while
// the next records are read.
const (
	batchBytes      = 256 << 10
	batchRecords    = 4096
	batchesInFlight = 8
)

// Existing says what an import does about a key that is already there.
type Existing int

// The policies for existing keys.
const (
	Report  Existing = iota // Keep it and report a problem.
	Skip                    // Keep it and count it.
	Replace                 // Overwrite it, whatever its type.
)

// Import describes one import.
type Import struct {
	Dial     func(context.Context) (*client.Conn, error)
	Key      *Template // Nil if the input is an export.
	Format   records.Format
	Existing Existing
	// Problem is told, one call at a time, of each record that is at fault.
	Problem func(*records.LineError)
}

// Summary counts what an import did with its records.
type Summary struct {
	Stored   int64
	Skipped  int64 // Left alone because the key existed.
	Expired  int64 // Past their expiry time, and so not kept.
	Problems int64
}

// batch is a run of records and the commands that store them.
type batch struct {
	commands []byte
	keys     []byte
	items    []item
}

// item is one record of a batch. It has no command if problem is set.
type item struct {
	line         int64
	key, command span
	document     span // Within the command; empty for a dump.
	expireAtMs   int64
	problem      error
}

type span struct{ start, end int }

func (s span) of(b []byte) []byte { return b[s.start:s.end] }

// Run imports the records of src. One goroutine reads and sends them while Run
// itself matches the replies to their lines. If it fails, that goroutine ends
// once a pending read of src returns.
func (im Import) Run(ctx context.Context, src io.Reader) (_ Summary, err error) {
	conn, err := im.Dial(ctx)
	if err != nil {
		return Summary{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	isTrellis, err := useStoredForm(conn)
	if err != nil {
		return Summary{}, err
	}

	s := &sender{
		src: src, conn: conn, done: ctx.Done(), parse: exportedParser(), open: new(batch),
		dialect: dialect{isTrellis: isTrellis, replace: im.Existing == Replace},
		sent:    make(chan *batch, batchesInFlight), spare: make(chan *batch, batchesInFlight+2),
	}
	if im.Key != nil {
		s.parse = im.Key.parser()
		if len(im.Key.fields) == 0 && im.Format == records.Auto {
			im.Format = records.Document
		}
	}
	go s.run(im.Format)

	r := &receiver{Import: im, conn: conn, keys: newKeyLog()}
	defer func() { err = errors.Join(err, r.close()) }()
	for b := range s.sent {
		for _, it := range b.items {
			if err := r.settle(ctx, b, it); err != nil {
				return r.summary, &records.LineError{Line: it.line, Err: err}
			}
		}
		s.spare <- b
	}
	err = errors.Join(s.err, r.reportRepeats())
	return r.summary, err
}

// sender turns records into commands and writes them.
type sender struct {
	src     io.Reader
	conn    *client.Conn
	done    <-chan struct{}
	parse   entryParser
	dialect dialect

	open        *batch
	sent, spare chan *batch
	anyParsed   bool
	err         error // Why reading stopped early; set before sent is closed.
}

func (s *sender) run(format records.Format) {
	defer close(s.sent)
	s.err = records.Read(s, format, s.add)
	if err := s.flush(); s.err == nil {
		s.err = err
	}
}

// Read sends what is ready before it waits for input, so that the records of a
// slow stream are stored as they come.
func (s *sender) Read(p []byte) (int, error) {
	if err := s.flush(); err != nil {
		return 0, err
	}
	return s.src.Read(p)
}

func (s *sender) add(record records.Record) error {
	e, err := s.parse(record.JSON)
	if err != nil {
		err = cmp.Or(records.Validate(record.JSON), err)
	}
	if errors.Is(err, errNotExported) && !s.anyParsed {
		return &records.LineError{Line: record.Line, Err: err} // The rest would say the same.
	}
	b, it := s.open, item{line: record.Line, expireAtMs: e.expireAtMs, problem: err}
	if err == nil {
		s.anyParsed = true
		it.key.start, it.command.start = len(b.keys), len(b.commands)
		b.keys = append(b.keys, e.key...)
		if b.commands, it.document = s.dialect.appendCommand(b.commands, e); e.document == nil {
			it.document = span{}
		}
		it.key.end, it.command.end = len(b.keys), len(b.commands)
	}
	if b.items = append(b.items, it); len(b.items) < batchRecords && len(b.commands) < batchBytes {
		return nil
	}
	return s.flush()
}

func (s *sender) flush() error {
	b := s.open
	if len(b.items) == 0 {
		return nil
	}
	select {
	case s.sent <- b: // First, so that replies are read even while the write blocks.
	case <-s.done:
		return context.Canceled
	}
	_, err := s.conn.Write(b.commands)
	select {
	case b = <-s.spare:
		s.open = &batch{commands: b.commands[:0], keys: b.keys[:0], items: b.items[:0]}
	default:
		s.open = new(batch)
	}
	return err
}

// receiver accounts for each record, in input order.
type receiver struct {
	Import
	conn    *client.Conn
	side    *client.Conn // For commands outside the pipeline; dialled when needed.
	keys    *keyLog
	summary Summary
}

// settle reads an item's reply. An error ends the import.
func (r *receiver) settle(ctx context.Context, b *batch, it item) error {
	if it.problem != nil {
		r.report(it.line, it.problem)
		return nil
	}
	key := it.key.of(b.keys)
	reply, err := r.conn.Receive()
	if err == nil && r.Existing == Replace && classify(reply) == otherType {
		reply, err = r.replaceOtherType(ctx, key, it.command.of(b.commands))
	}
	if err != nil {
		return err
	}
	result := classify(reply)
	if document := it.document.of(b.commands); result != stored && len(document) > 0 {
		if err := records.Validate(document); err != nil {
			r.report(it.line, err) // The root cause, in the same words for every server.
			return nil
		}
	}
	switch {
	case result == hopeless:
		return reply.Err()
	case result == rejected:
		r.report(it.line, fmt.Errorf("key %q: %w", key, reply.Err()))
		return nil
	case result != stored && r.Existing == Report:
		r.report(it.line, fmt.Errorf("key %q already exists: it is repeated in the input or was there before (--replace overwrites)", key))
	case result != stored:
		r.summary.Skipped++
	case it.expireAtMs != 0 && it.expireAtMs <= time.Now().UnixMilli():
		r.summary.Expired++
	default:
		r.summary.Stored++
	}
	if r.Existing == Report {
		return nil // The server has noticed any repeat.
	}
	return r.keys.add(key, it.line)
}

// replaceOtherType deletes a key and stores a document there in one step.
// Documents are not replaced this way, so that a refused one loses nothing.
func (r *receiver) replaceOtherType(ctx context.Context, key, command []byte) (reply client.Reply, err error) {
	if r.side == nil {
		if r.side, err = r.Dial(ctx); err != nil {
			return nil, err
		}
		if _, err := useStoredForm(r.side); err != nil {
			return nil, err
		}
	}
	request := resp.AppendRequest(resp.AppendRequest(nil, "MULTI"), []byte("UNLINK"), key)
	if _, err := r.side.Write(resp.AppendRequest(append(request, command...), "EXEC")); err != nil {
		return nil, err
	}
	_, reply, err = receiveTransaction(r.side)
	return reply, err
}

// receiveTransaction returns the two results of MULTI, two commands and EXEC.
func receiveTransaction(conn *client.Conn) (first, second client.Reply, err error) {
	var reply client.Reply
	for range 4 {
		if reply, err = conn.Receive(); err == nil {
			err = reply.Err()
		}
		if err != nil {
			return nil, nil, err
		}
	}
	for first, second = range reply.Pairs() {
		break
	}
	return first, second, nil
}

func (r *receiver) reportRepeats() error {
	winner := "earlier"
	if r.Existing == Replace {
		winner = "later"
	}
	return r.keys.repeats(func(key []byte, line, firstLine int64) {
		r.report(line, fmt.Errorf("key %q is repeated from line %d; the %s record wins", key, firstLine, winner))
	})
}

func (r *receiver) report(line int64, err error) {
	r.summary.Problems++
	r.Problem(&records.LineError{Line: line, Err: err})
}

func (r *receiver) close() error {
	if r.side != nil {
		_ = r.side.Close()
	}
	return r.keys.close()
}
