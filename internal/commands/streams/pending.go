package streams

import (
	"math"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

var pendingSpecs = []engine.Spec{
	{Name: "XACK", Arity: -4, Flags: update, Keys: engine.WritesKey, Run: runXAck,
		Doc: engine.Doc{Summary: "Mark pending entries as done.", Since: "5.0.0", Cost: "O(log N) per id", Syntax: "key group id [id ...]"}},
	{Name: "XNACK", Arity: -7, Flags: update, Keys: engine.WritesKey, Run: runXNack,
		Doc: engine.Doc{Summary: "Release pending entries, so that any consumer can claim them at once.", Since: "8.8.0", Cost: "O(log N) per id",
			Syntax: "key group <SILENT | FAIL | FATAL> " + idsSyntax + " [RETRYCOUNT count] [FORCE]"}},
	{Name: "XPENDING", Arity: -3, Flags: engine.ReadOnly, Keys: engine.ReadsKey, Run: runXPending,
		Doc: engine.Doc{Summary: "Sum up or list a group's pending entries.", Since: "5.0.0", Cost: "O(N) in the entries looked at",
			Syntax: "key group [[IDLE min-idle-time] start end count [consumer]]"}},
}

func runXAck(c *engine.Call) error {
	t, err := openToWrite(c, c.Args[1])
	g := t.s.Group(c.Args[2])
	if g == nil {
		c.Reply.Int(0)
		return err
	}
	ids, err := parseIDs(make([]stream.ID, 0, 16), c.Args[3:])
	if err != nil {
		return err
	}
	before := g.PendingCount()
	for _, id := range ids {
		if g.Ack(id) {
			c.Dirty()
		}
	}
	c.Reply.Int(before - g.PendingCount())
	return nil
}

// nackOptions are the arguments of XNACK.
type nackOptions struct {
	ids [][]byte
	// deliveries, unless it is negative, replaces the entries' count.
	deliveries int64
	// uncount takes the last delivery off the count.
	uncount, force bool
}

func (o *nackOptions) parse(c *engine.Call) (err error) {
	switch o.deliveries = -1; c.Keyword(3) {
	case "SILENT":
		o.uncount = true
	case "FATAL":
		o.deliveries = math.MaxInt64
	case "FAIL":
	default:
		return resp.Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	for i := 4; i < len(c.Args) && err == nil; i++ {
		switch word, hasValue := c.Keyword(i), i+1 < len(c.Args); {
		case word == "IDS" && hasValue:
			n, err := c.IntAtLeast(i+1, 1, resp.Error("ERR numids must be a positive integer"))
			if err != nil {
				return err
			}
			if n > int64(len(c.Args)-i-2) {
				return resp.Error("ERR number of IDs doesn't match numids")
			}
			o.ids, i = c.Args[i+2:][:n], i+1+int(n)
		case word == "RETRYCOUNT" && hasValue:
			i++
			if o.deliveries, err = c.Int(i); o.deliveries < 0 {
				err = resp.Error("ERR Invalid RETRYCOUNT value, must be >= 0")
			}
		case word == "FORCE":
			o.force = true
		default:
			err = resp.Errorf("ERR Unrecognized XNACK option '%s'", c.Args[i])
		}
	}
	if err == nil && o.ids == nil {
		return resp.Error("ERR syntax error, expected IDS keyword")
	}
	return err
}

func runXNack(c *engine.Call) error {
	var o nackOptions
	t, err := openGroup(c)
	if err == nil {
		err = o.parse(c)
	}
	if err != nil {
		return err
	}
	ids, err := parseIDs(make([]stream.ID, 0, 8), o.ids)
	if err != nil {
		return err
	}
	released := 0
	for _, id := range ids {
		p, pending := t.g.Pending(id)
		if !pending && (!o.force || !t.s.Has(id)) {
			continue
		}
		if o.deliveries >= 0 {
			p.Deliveries = o.deliveries
		} else if o.uncount {
			p.Deliveries = max(p.Deliveries-1, 0)
		}
		t.g.SetPending(stream.Pending{ID: id, Deliveries: p.Deliveries})
		released++
	}
	if released > 0 {
		c.Noted(t.k, "")
	}
	c.Reply.Int(released)
	return nil
}

// A pendingQuery is the arguments of XPENDING that ask for a list.
type pendingQuery struct {
	minIdleMs   int64
	first, last stream.ID
	count       int64
	consumer    [][]byte // One name or none.
}

func (q *pendingQuery) parse(c *engine.Call) (err error) {
	i := 3
	if len(c.Args) < 6 || len(c.Args) > 9 {
		return resp.ErrSyntax
	}
	if c.Is(i, "IDLE") {
		if q.minIdleMs, err = c.Int(i + 1); err != nil {
			return err
		}
		i += 2
	}
	if q.count, err = c.Int(i + 2); err != nil {
		return err
	}
	q.consumer = c.Args[i+3:]
	q.first, q.last, err = parseRange(c.Args[i], c.Args[i+1])
	return err
}

func runXPending(c *engine.Call) error {
	var q pendingQuery
	if len(c.Args) > 3 {
		if err := q.parse(c); err != nil {
			return err
		}
	}
	s, err := openToRead(c, c.Args[1])
	switch g := s.Group(c.Args[2]); {
	case err != nil:
	case g == nil:
		err = errNoKeyOrGroup(c.Args[1], c.Args[2])
	case len(c.Args) == 3:
		replyPendingSummary(c.Reply, g)
	default:
		q.reply(c, g)
	}
	return err
}

func (q *pendingQuery) reply(c *engine.Call, g *stream.Group) {
	var owner *stream.Consumer
	w := c.Reply
	if len(q.consumer) > 0 {
		if owner = g.Consumer(q.consumer[0]); owner == nil {
			w.Array(0)
			return
		}
	}
	mark, n := w.Begin(), 0
	for p := range g.PendingFrom(q.first, owner) {
		if int64(n) >= q.count || q.last.Less(p.ID) {
			break
		}
		if !p.IdleFor(q.minIdleMs, c.NowMs()) {
			continue
		}
		w.Array(4)
		replyID(w, p.ID)
		if replyOwner(w, p); p.Owner == nil {
			w.Int(-1)
		} else {
			w.Int64(max(c.NowMs()-p.DeliveredMs, 0))
		}
		w.Int64(p.Deliveries)
		n++
	}
	w.EndArray(mark, n)
}

func replyOwner(w *resp.Writer, p stream.Pending) {
	if p.Owner == nil {
		w.Bulk(nil)
	} else {
		w.BulkString(p.Owner.Name)
	}
}

func replyPendingSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	w.Int(g.PendingCount())
	if g.PendingCount() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	replyID(w, g.PendingAt(0).ID)
	replyID(w, g.PendingAt(g.PendingCount()-1).ID)
	mark, n := w.Begin(), 0
	for _, consumer := range g.Consumers() {
		if consumer.PendingCount() > 0 {
			w.Array(2)
			w.BulkString(consumer.Name)
			w.BulkInt(int64(consumer.PendingCount()))
			n++
		}
	}
	w.EndArray(mark, n)
}
