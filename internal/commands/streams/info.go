package streams

import (
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/resp"
	"github.com/trellis-store/trellis/internal/types/stream"
)

var infoKeys = []engine.KeySpec{engine.KeyAt(2, engine.Reveal)}

var infoSpecs = []engine.Spec{
	{Name: "XINFO STREAM", Arity: -3, Flags: engine.ReadOnly, Keys: infoKeys, Run: runXInfoStream,
		Doc: engine.Doc{Summary: "Describe a stream, or with FULL show its entries, groups and consumers.", Since: "5.0.0", Cost: "O(N) in the reply", Syntax: "key [FULL [COUNT count]]"}},
	{Name: "XINFO GROUPS", Arity: 3, Flags: engine.ReadOnly, Keys: infoKeys, Run: runXInfoGroups,
		Doc: engine.Doc{Summary: "Describe a stream's groups.", Since: "5.0.0", Cost: "O(N) in the groups", Syntax: "key"}},
	{Name: "XINFO CONSUMERS", Arity: 4, Flags: engine.ReadOnly, Keys: infoKeys, Run: runXInfoConsumers,
		Doc: engine.Doc{Summary: "Describe a group's consumers.", Since: "5.0.0", Cost: "O(N) in the consumers", Syntax: "key group"}},
}

// A report writes the pairs of XINFO's maps.
type report struct{ w *resp.Writer }

// key writes a name, and returns the writer for its value.
func (r report) key(name string) *resp.Writer {
	r.w.BulkString(name)
	return r.w
}

func (r report) count(name string, n int64, known bool) {
	if known {
		r.key(name).Int64(n)
	} else {
		r.key(name).Null()
	}
}

// position writes the three pairs that say how far a group has come.
func (r report) position(s *stream.Stream, g *stream.Group) {
	replyID(r.key("last-delivered-id"), g.LastID)
	r.count("entries-read", g.EntriesRead, g.EntriesRead != stream.UnknownCount)
	lag, known := s.Lag(g)
	r.count("lag", lag, known)
}

func openForXInfo(c *engine.Call) (*stream.Stream, error) {
	s, err := openToRead(c, c.Args[2])
	if s == nil && err == nil {
		err = resp.ErrNoSuchKey
	}
	return s, err
}

func runXInfoGroups(c *engine.Call) error {
	s, err := openForXInfo(c)
	if err != nil {
		return err
	}
	r := report{c.Reply}
	r.w.Array(len(s.Groups()))
	for _, g := range s.Groups() {
		r.w.Map(6)
		r.key("name").BulkString(g.Name)
		r.key("consumers").Int(len(g.Consumers()))
		r.key("pending").Int(g.PendingCount())
		r.position(s, g)
	}
	return nil
}

func runXInfoConsumers(c *engine.Call) error {
	s, err := openForXInfo(c)
	if err != nil {
		return err
	}
	g, r := s.Group(c.Args[3]), report{c.Reply}
	if g == nil {
		return errNoGroup(c.Args[2], c.Args[3])
	}
	r.w.Array(len(g.Consumers()))
	for _, consumer := range g.Consumers() {
		inactiveMs := int64(stream.NeverActive)
		if consumer.ActiveMs != stream.NeverActive {
			inactiveMs = max(c.NowMs()-consumer.ActiveMs, 0)
		}
		r.w.Map(4)
		r.key("name").BulkString(consumer.Name)
		r.key("pending").Int(consumer.PendingCount())
		r.key("idle").Int64(max(c.NowMs()-consumer.SeenMs, 0))
		r.key("inactive").Int64(inactiveMs)
	}
	return nil
}

func runXInfoStream(c *engine.Call) error {
	const defaultCount = 10
	s, err := openForXInfo(c)
	count := int64(defaultCount)
	switch n := len(c.Args); {
	case err != nil, n == 3, n == 4 && c.Is(3, "FULL"):
	case n == 6 && c.Is(3, "FULL") && c.Is(4, "COUNT"):
		if count, err = c.Int(5); count == 0 {
			count = noLimit
		} else if count < 0 {
			count = defaultCount
		}
	default:
		err = c.SubcommandError()
	}
	if err != nil {
		return err
	}
	if r := (report{c.Reply}); len(c.Args) == 3 {
		r.summary(s)
	} else {
		r.full(s, count)
	}
	return nil
}

// head starts the map for a stream, in which the caller writes so many more pairs.
func (r report) head(s *stream.Stream, more int) {
	// Clients expect the pairs about idempotent producers, so they are there as
	// for a stream of Redis that has had none.
	const producerDefault = 100
	r.w.Map(13 + more)
	r.key("length").Int(s.Len())
	r.key("radix-tree-keys").Int(s.Blocks())
	r.key("radix-tree-nodes").Int(s.Blocks() + 1)
	replyID(r.key("last-generated-id"), s.LastID)
	replyID(r.key("max-deleted-entry-id"), s.MaxDeletedID)
	r.key("entries-added").Int64(s.EntriesAdded)
	replyID(r.key("recorded-first-entry-id"), s.FirstID())
	r.key("idmp-duration").Int(producerDefault)
	r.key("idmp-maxsize").Int(producerDefault)
	for _, name := range [...]string{"pids-tracked", "iids-tracked", "iids-added", "iids-duplicates"} {
		r.key(name).Int(0)
	}
}

func (r report) summary(s *stream.Stream) {
	entry := func(name string, id stream.ID) {
		var e stream.Entry
		if s.Get(id, &e) {
			replyEntry(r.key(name), &e, 0)
		} else {
			r.key(name).Null()
		}
	}
	r.head(s, 3)
	r.key("groups").Int(len(s.Groups()))
	entry("first-entry", s.FirstID())
	entry("last-entry", s.TopID())
}

// full lists up to count items in each list of entries.
func (r report) full(s *stream.Stream, count int64) {
	r.head(s, 2)
	replyForward(r.key("entries"), s, stream.ID{}, stream.MaxID(), count)
	r.key("groups").Array(len(s.Groups()))
	for _, g := range s.Groups() {
		r.w.Map(8)
		r.key("name").BulkString(g.Name)
		r.position(s, g)
		r.key("pel-count").Int(g.PendingCount())
		r.key("nacked-count").Int(g.ReleasedCount())
		r.pending(g, nil, count)
		r.key("consumers").Array(len(g.Consumers()))
		for _, consumer := range g.Consumers() {
			r.w.Map(5)
			r.key("name").BulkString(consumer.Name)
			r.key("seen-time").Int64(consumer.SeenMs)
			r.key("active-time").Int64(consumer.ActiveMs)
			r.key("pel-count").Int(consumer.PendingCount())
			r.pending(g, consumer, count)
		}
	}
}

// pending lists a consumer's pending entries, or if owner is nil the group's.
func (r report) pending(g *stream.Group, owner *stream.Consumer, count int64) {
	entries := collectPending(g, stream.ID{}, owner, count)
	r.key("pending").Array(len(entries))
	for _, p := range entries {
		if owner != nil {
			r.w.Array(3)
			replyID(r.w, p.ID)
		} else {
			r.w.Array(4)
			replyID(r.w, p.ID)
			replyOwner(r.w, p)
		}
		r.w.Int64(p.DeliveredMs)
		r.w.Int64(p.Deliveries)
	}
}
