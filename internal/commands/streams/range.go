package streams

import (
	"math"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

var rangeSpecs = []engine.Spec{
	{Name: "XLEN", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.ChecksKey, Run: runXLen,
		Doc: engine.Doc{Summary: "Count the entries.", Since: "5.0.0", Cost: "O(1)", Syntax: "key"}},
	{Name: "XRANGE", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runXRange, Prefetch: prefetchStart,
		Doc: engine.Doc{Summary: "Read the entries between two ids.", Since: "5.0.0", Cost: "O(log N), and the reply", Syntax: "key start end [COUNT count]"}},
	{Name: "XREVRANGE", Arity: -4, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runXRevRange, Prefetch: prefetchStart,
		Doc: engine.Doc{Summary: "Read the entries between two ids, newest first.", Since: "5.0.0", Cost: "O(log N), and the reply", Syntax: "key end start [COUNT count]"}},
}

// noLimit is the count of a read that has none.
const noLimit = math.MaxInt64

// prefetchStart is the prefetch hook of commands whose second argument is an id.
func prefetchStart(o cell.Object, args [][]byte, stage int, _ *uint64) bool {
	s, ok := o.(*stream.Stream)
	id, err := parseFirst(args[2])
	return ok && err == nil && s.Prefetch(id, stage)
}

func runXLen(c *engine.Call) error {
	s, err := openToRead(c, c.Args[1])
	if s == nil {
		c.Reply.Int(0)
	} else {
		c.Reply.Int(s.Len())
	}
	return err
}

func runXRange(c *engine.Call) error    { return readRange(c, c.Args[2], c.Args[3], replyForward) }
func runXRevRange(c *engine.Call) error { return readRange(c, c.Args[3], c.Args[2], replyBackward) }

func parseRange(start, end []byte) (first, last stream.ID, err error) {
	if first, err = parseFirst(start); err == nil {
		last, err = parseLast(end)
	}
	return first, last, err
}

func readRange(c *engine.Call, start, end []byte, reply func(w *resp.Writer, s *stream.Stream, first, last stream.ID, count int64)) error {
	first, last, err := parseRange(start, end)
	count := int64(noLimit)
	for i := 4; i < len(c.Args) && err == nil; i += 2 {
		if !c.Is(i, "COUNT") {
			return resp.ErrSyntax
		}
		count, err = c.Int(i + 1)
	}
	if err != nil {
		return err
	}
	s, err := openToRead(c, c.Args[1])
	switch {
	case s == nil:
		c.Reply.Array(0)
	case count <= 0:
		c.Reply.NullArray()
	default:
		reply(c.Reply, s, first, last, count)
	}
	return err
}

// replyForward writes an array of up to count entries from first to last.
func replyForward(w *resp.Writer, s *stream.Stream, first, last stream.ID, count int64) {
	mark, n := w.Begin(), 0
	for r := s.Read(first, last); int64(n) < count && r.Advance(); n++ {
		replyEntry(w, &r.Entry, 0)
	}
	w.EndArray(mark, n)
}

// replyBackward is replyForward from the other end, for a count of at least one.
func replyBackward(w *resp.Writer, s *stream.Stream, first, last stream.ID, count int64) {
	mark, n := w.Begin(), 0
	s.ReadBackward(first, last, func(e stream.Entry) bool {
		replyEntry(w, &e, 0)
		n++
		return int64(n) < count
	})
	w.EndArray(mark, n)
}
