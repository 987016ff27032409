package streams

import (
	"math"

	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/numconv"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

var claimSpecs = []engine.Spec{
	{Name: "XCLAIM", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: runXClaim,
		Doc: engine.Doc{Summary: "Give pending entries to another consumer.", Since: "5.0.0", Cost: "O(log N) per id",
			Syntax: "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]"}},
	{Name: "XAUTOCLAIM", Arity: -6, Flags: update, Keys: engine.WritesKey, Run: runXAutoClaim,
		Doc: engine.Doc{Summary: "Look for idle pending entries and give them to a consumer.", Since: "6.2.0", Cost: "O(count log N)",
			Syntax: "key group consumer min-idle-time start [COUNT count] [JUSTID]"}},
}

// claimOptions are the arguments of XCLAIM and XAUTOCLAIM.
type claimOptions struct {
	minIdleMs int64
	atMs      int64
	// deliveries, unless it is negative, replaces the entries' count.
	deliveries    int64
	lastID        stream.ID
	force, justID bool
	// timesAt, unless it is 0, is where the consumer's times are; see logConsumer.
	timesAt int
}

func claimNumber(c *engine.Call, i int, what string) (int64, error) {
	n, ok := numconv.ParseInt(c.Args[i])
	if !ok {
		return 0, resp.Errorf("ERR Invalid %s argument for %s", what, c.Spec.Name)
	}
	return n, nil
}

// parse reads the options of XCLAIM from argument i on.
func (o *claimOptions) parse(c *engine.Call, i int) (err error) {
	for o.atMs = -1; i < len(c.Args) && err == nil; i++ {
		switch word, hasValue := c.Keyword(i), i+1 < len(c.Args); {
		case word == "FORCE":
			o.force = true
		case word == "JUSTID":
			o.justID = true
		case word == "IDLE" && hasValue:
			i++
			o.atMs, err = claimNumber(c, i, "IDLE option")
			o.atMs = c.NowMs() - o.atMs
		case word == "TIME" && hasValue:
			i++
			o.atMs, err = claimNumber(c, i, "TIME option")
		case word == "RETRYCOUNT" && hasValue:
			i++
			o.deliveries, err = claimNumber(c, i, "RETRYCOUNT option")
		case word == "LASTID" && hasValue:
			i++
			o.lastID, err = parseID(c.Args[i])
		case word == "TIMES" && c.Client.Primary && i+2 < len(c.Args):
			o.timesAt, i = i+1, i+2
		default:
			err = resp.Errorf("ERR Unrecognized XCLAIM option '%s'", c.Args[i])
		}
	}
	// A client's clock may be off, so a time that cannot be is taken for now.
	if o.atMs < 0 || o.atMs > c.NowMs() && !c.Client.Primary {
		o.atMs = c.NowMs()
	}
	return err
}

// take claims a pending entry and writes it to the reply.
func (o *claimOptions) take(d *delivery, p stream.Pending, e *stream.Entry) {
	if o.deliveries >= 0 {
		p.Deliveries = o.deliveries
	} else if !o.justID {
		p.Deliveries = oneMore(p.Deliveries)
	}
	if d.claim(p.ID, p.Deliveries); o.justID {
		replyID(d.c.Reply, p.ID)
	} else {
		replyEntry(d.c.Reply, e, 0)
	}
}

func runXClaim(c *engine.Call) error {
	t, err := openGroup(c)
	if err != nil {
		return err
	}
	o := claimOptions{deliveries: -1}
	if o.minIdleMs, err = claimNumber(c, 4, "min-idle-time"); err != nil {
		return err
	}
	ids, _ := parseIDs(make([]stream.ID, 0, 8), c.Args[5:]) // The options start at the first that is none.
	if err := o.parse(c, 5+len(ids)); err != nil {
		return err
	}
	d := startDelivery(c, t, c.Args[3])
	if o.timesAt != 0 {
		d.consumer.SeenMs, _ = numconv.ParseInt(c.Args[o.timesAt])
		d.consumer.ActiveMs, _ = numconv.ParseInt(c.Args[o.timesAt+1])
	}
	if d.atMs = o.atMs; t.g.LastID.Less(o.lastID) {
		t.g.LastID, d.moved = o.lastID, true
	}
	mark, n := c.Reply.Begin(), 0
	for _, id := range ids {
		var e stream.Entry
		p, pending := t.g.Pending(id)
		if !pending {
			p.Deliveries = 1
		}
		if !t.s.Get(id, &e) {
			d.drop(id)
		} else if (pending || o.force) && p.IdleFor(o.minIdleMs, c.NowMs()) {
			o.take(&d, p, &e)
			n++
		}
	}
	c.Reply.EndArray(mark, n)
	if d.finish(); n > 0 && (o.force || o.atMs < c.NowMs()) {
		c.Noted(t.k, "") // Readers that wait to claim may have less long to wait.
	}
	return nil
}

// looksPerClaim bounds the work of XAUTOCLAIM, as a multiple of its count.
const looksPerClaim = 10

func (o *claimOptions) parseAuto(c *engine.Call) (first stream.ID, count int64, err error) {
	if o.minIdleMs, err = claimNumber(c, 4, "min-idle-time"); err == nil {
		first, err = parseFirst(c.Args[5])
	}
	count = 100
	for i := 6; i < len(c.Args) && err == nil; i++ {
		switch {
		case c.Is(i, "COUNT"):
			i++
			if count, err = c.IntAtLeast(i, 1, resp.ErrCountBelowOne); count > math.MaxInt64/16 {
				err = resp.ErrCountBelowOne
			}
		case c.Is(i, "JUSTID"):
			o.justID = true
		default:
			err = resp.ErrSyntax
		}
	}
	return first, count, err
}

func runXAutoClaim(c *engine.Call) error {
	o := claimOptions{deliveries: -1}
	first, count, err := o.parseAuto(c)
	if err != nil {
		return err
	}
	t, err := openGroup(c)
	if err != nil {
		return err
	}
	var next stream.ID
	var gone []stream.ID
	idle, looks := make([]stream.Pending, 0, 16), count*looksPerClaim
	for p := range t.g.PendingFrom(first, nil) {
		if looks--; looks < 0 || int64(len(gone)+len(idle)) == count {
			next = p.ID
			break
		}
		if !t.s.Has(p.ID) {
			gone = append(gone, p.ID)
		} else if p.IdleFor(o.minIdleMs, c.NowMs()) {
			idle = append(idle, p)
		}
	}
	d, w := startDelivery(c, t, c.Args[3]), c.Reply
	w.Array(3)
	replyID(w, next)
	w.Array(len(idle))
	for _, p := range idle {
		var e stream.Entry
		t.s.Get(p.ID, &e)
		o.take(&d, p, &e)
	}
	w.Array(len(gone))
	for _, id := range gone {
		d.drop(id)
		replyID(w, id)
	}
	d.finish()
	return nil
}
