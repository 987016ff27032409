package streams

import (
	"time"

	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

const streamsSyntax = "STREAMS key [key ...] id [id ...]"

// As in Redis, reading as a group needs no right to write the key.
var readKeys = []engine.KeySpec{{Find: findStreams, Step: 1, Access: engine.Reveal}}

var readSpecs = []engine.Spec{
	{Name: "XREAD", Arity: -4, Flags: engine.ReadOnly | engine.Blocking, Keys: readKeys, Run: runXRead,
		Doc: engine.Doc{Summary: "Read what follows an id in several streams, or wait for it.", Since: "5.0.0", Cost: "O(log N) per key, and the reply",
			Syntax: "[COUNT count] [BLOCK milliseconds] " + streamsSyntax}},
	{Name: "XREADGROUP", Arity: -7, Flags: engine.Write | engine.Blocking, Keys: readKeys, Run: runXReadGroup,
		Doc: engine.Doc{Summary: "Take a group's next entries for a consumer, or read its pending ones again.", Since: "5.0.0", Cost: "O(log N) per entry",
			Syntax: "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] " + streamsSyntax}},
}

// findStreams locates the keys. It skips options as readOptions.parse does,
// since a group or a consumer may be named "streams".
func findStreams(args [][]byte) (first, last int) {
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case engine.IsKeyword(arg, "STREAMS"):
			return i + 1, i + (len(args)-i-1)/2
		case engine.IsKeyword(arg, "GROUP"):
			i += 2
		case !engine.IsKeyword(arg, "NOACK"):
			i++
		}
	}
	return 1, 0
}

// readOptions are the arguments of XREAD and XREADGROUP.
type readOptions struct {
	keys, ids       [][]byte
	count           int64
	timeout         time.Duration
	group, consumer []byte
	minIdleMs       int64

	blocks, hasGroup, claims, noAck bool
}

func (o *readOptions) parse(c *engine.Call, asGroup bool) (err error) {
	for i := 1; o.keys == nil && err == nil; i++ {
		switch word, left := c.Keyword(i), len(c.Args)-i-1; {
		case word == "STREAMS" && left > 0:
			if o.keys, o.ids = c.Args[i+1:][:left/2], c.Args[i+1+left/2:]; left%2 != 0 {
				err = errUnbalanced(asGroup)
			}
		case word == "COUNT" && left > 0:
			i++
			o.count, err = c.Int(i)
		case word == "BLOCK" && left > 0:
			i++
			o.timeout, err = c.TimeoutMs(i)
			o.blocks = true
		case word != "NOACK" && (word != "GROUP" || left < 2) && (word != "CLAIM" || left < 1):
			err = resp.ErrSyntax
		case !asGroup:
			err = resp.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", word)
		case word == "GROUP":
			o.group, o.consumer, o.hasGroup = c.Args[i+1], c.Args[i+2], true
			i += 2
		case word == "CLAIM":
			i++
			if o.minIdleMs, err = c.Int(i); err != nil {
				err = resp.Error("ERR min-idle-time is not an integer or out of range")
			} else if o.claims = true; o.minIdleMs < 0 {
				err = resp.Error("ERR min-idle-time must be a positive integer")
			}
		default:
			o.noAck = true
		}
	}
	if o.count <= 0 {
		o.count = noLimit
	}
	if err == nil && asGroup && !o.hasGroup {
		return resp.Error("ERR Missing GROUP option for XREADGROUP")
	}
	return err
}

func errUnbalanced(asGroup bool) error {
	if asGroup {
		return resp.Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
	}
	return resp.Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
}

// A source is one of the streams that a command reads.
type source struct {
	target
	after stream.ID
	fresh bool // XREADGROUP's ">".
}

// A readReply is the reply of XREAD or XREADGROUP, which lists the streams that had something.
type readReply struct {
	w       *resp.Writer
	mark    resp.Mark
	streams int
}

// addStream starts a stream's part, whose array of entries the caller writes.
func (r *readReply) addStream(key []byte) {
	if r.streams++; r.streams == 1 {
		r.mark = r.w.Begin()
	}
	if !r.w.RESP3 {
		r.w.Array(2)
	}
	r.w.Bulk(key)
}

func (r *readReply) finish() {
	switch {
	case r.streams == 0:
		r.w.NullArray()
	case r.w.RESP3:
		r.w.EndMap(r.mark, r.streams)
	default:
		r.w.EndArray(r.mark, r.streams)
	}
}

// positionIn returns the id after which XREAD reads s, which may be nil.
func positionIn(s *stream.Stream, arg []byte) (id stream.ID, err error) {
	switch string(arg) {
	case ">":
		err = resp.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	case "$":
		if s != nil {
			id = s.LastID
		}
	case "+":
		if s != nil && s.Len() > 0 {
			id, _ = s.TopID().Prev()
		}
	default:
		id, err = parseID(arg)
	}
	return id, err
}

func runXRead(c *engine.Call) error {
	var o readOptions
	if err := o.parse(c, false); err != nil {
		return err
	}
	reply, positions := readReply{w: c.Reply}, make([]stream.ID, 0, 8)
	for i, key := range o.keys {
		s, err := openToRead(c, key)
		if err != nil {
			return err
		}
		after, err := positionIn(s, o.ids[i])
		if err != nil {
			return err
		}
		if positions = append(positions, after); s != nil && s.HasAfter(after) {
			first, _ := after.Next()
			reply.addStream(key)
			replyForward(c.Reply, s, first, stream.MaxID(), o.count)
		}
	}
	if reply.streams > 0 || !o.blocks || !c.CanBlock() {
		reply.finish()
		return nil
	}
	for i, after := range positions {
		if len(o.ids[i]) == 1 { // "$" and "+" must keep the meaning that they have now.
			o.ids[i] = after.Append(nil)
		}
	}
	return c.Block(engine.Wait{Keys: o.keys, Kind: cell.Stream, Timeout: o.timeout})
}

// openSource opens the i-th stream of XREADGROUP.
func (o *readOptions) openSource(c *engine.Call, i int) (src source, err error) {
	if src.target, err = openToWrite(c, o.keys[i]); err != nil {
		return src, err
	}
	if src.g = src.s.Group(o.group); src.g == nil {
		return src, errNoKeyOrGroup(o.keys[i], o.group) + " in XREADGROUP with GROUP option"
	}
	switch arg := o.ids[i]; string(arg) {
	case ">":
		src.fresh = true
	case "$", "+":
		err = resp.Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
			"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", arg)
	default:
		src.after, err = parseID(arg)
		src.fresh = src.after == stream.MaxID() // Redis spells ">" so internally, and it shows.
	}
	return src, err
}

func runXReadGroup(c *engine.Call) error {
	var o readOptions
	if err := o.parse(c, true); err != nil {
		return err
	}
	sources := make([]source, 0, 4)
	for i := range o.keys {
		src, err := o.openSource(c, i)
		if err != nil {
			return err
		}
		sources = append(sources, src)
	}
	reply := readReply{w: c.Reply}
	for _, src := range sources {
		d := startDelivery(c, src.target, o.consumer)
		if src.fresh {
			o.deliverFresh(&d, &reply)
		} else {
			reply.addStream(src.k.Key())
			d.replyHistory(src.after, o.count)
		}
		d.finish()
	}
	if reply.streams > 0 || !o.blocks || !c.CanBlock() {
		reply.finish()
		return nil
	}
	for i := 0; i < len(sources) && o.claims; i++ {
		sources[i].wakeToClaim(o.minIdleMs)
	}
	return c.Block(engine.Wait{Keys: o.keys, Kind: cell.Stream, OnAnyChange: true, Timeout: o.timeout})
}

// deliverFresh serves ">": the idle entries if the reader claims, then the new ones.
func (o *readOptions) deliverFresh(d *delivery, reply *readReply) {
	c, w := d.c, d.c.Reply
	idle, further := make([]stream.Pending, 0, 8), 0
	if o.claims {
		further = 2
		for p := range d.g.ByIdleTime {
			if int64(len(idle)) == o.count || !p.IdleFor(o.minIdleMs, c.NowMs()) {
				break
			}
			if d.s.Has(p.ID) {
				idle = append(idle, p)
			}
		}
	}
	if len(idle) == 0 && !d.s.HasAfter(d.g.LastID) {
		return
	}
	reply.addStream(d.k.Key())
	mark, n := w.Begin(), len(idle)
	for _, p := range idle {
		var e stream.Entry
		d.s.Get(p.ID, &e)
		replyEntry(w, &e, further)
		w.Int64(max(c.NowMs()-p.DeliveredMs, 0))
		w.Int64(p.Deliveries)
		d.claim(p.ID, oneMore(p.Deliveries))
	}
	if first, ok := d.g.LastID.Next(); ok {
		for r := d.s.Read(first, stream.MaxID()); int64(n) < o.count && r.Advance(); n++ {
			d.s.Advance(d.g, r.ID)
			if d.moved = true; !o.noAck {
				d.claim(r.ID, 1)
			}
			if replyEntry(w, &r.Entry, further); o.claims {
				w.Int(0)
				w.Int(0)
			}
		}
	}
	w.EndArray(mark, n)
}

// replyHistory delivers the consumer's own pending entries again.
func (d *delivery) replyHistory(after stream.ID, count int64) {
	first, _ := after.Next()
	history := collectPending(d.g, first, d.consumer, count)
	w := d.c.Reply
	w.Array(len(history))
	for _, p := range history {
		var e stream.Entry
		if d.s.Get(p.ID, &e) {
			replyEntry(w, &e, 0)
			d.assign(p.ID, oneMore(p.Deliveries))
			continue
		}
		w.Array(2)
		replyID(w, p.ID)
		w.NullArray()
	}
}

// wakeToClaim has blocked readers run again when the first pending entry that
// can be delivered will have been idle for minIdleMs.
func (t target) wakeToClaim(minIdleMs int64) {
	for p := range t.g.ByIdleTime {
		if !t.s.Has(p.ID) {
			continue
		}
		if atMs := p.DeliveredMs + minIdleMs; atMs > 0 && atMs < t.s.NextDueMs() { // Else it overflowed, or is later.
			t.s.SetNextDueMs(atMs)
			t.k.NoteDue(atMs)
		}
		return
	}
}
