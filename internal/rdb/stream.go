package rdb

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
)

// A stream's entries stand in nodes, each a 16-byte base ID and a listpack:
//
//	node  = live deleted fieldCount field* 0 entry*
//	entry = flags msDelta seqDelta (value* | fieldCount (field value)*) itemCount
//
// An entry with the flag entrySameFields has the node's fields and lists only
// its values. The stream's counters and consumer groups follow the nodes.
const (
	entryDeleted    = 1
	entrySameFields = 2

	rawIDBytes = 16
)

// StreamID identifies a stream entry.
type StreamID struct {
	Ms, Seq uint64
}

func (id StreamID) compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// StreamState is all of a stream but its entries.
type StreamState struct {
	LastID       StreamID
	MaxDeletedID StreamID
	EntriesAdded uint64
	Groups       []StreamGroup
}

// StreamGroup is a consumer group.
type StreamGroup struct {
	Name        []byte
	LastID      StreamID
	EntriesRead int64 // -1 if unknown.
	Consumers   []StreamConsumer
	Pending     []PendingEntry // In ID order.
}

// StreamConsumer is a member of a consumer group.
type StreamConsumer struct {
	Name       []byte
	SeenAtMs   int64
	ActiveAtMs int64 // -1 if it has never been handed an entry.
}

// PendingEntry is an entry that was delivered and not yet acknowledged.
type PendingEntry struct {
	ID            StreamID
	DeliveredAtMs int64
	Deliveries    uint64
	// Consumer indexes the group's consumers. For an entry that XNACK
	// released it is negative: -1 for the one to be redelivered first, -2 for
	// the next, and so on.
	Consumer int
}

// entryRange sums up the entries read so far.
type entryRange struct {
	count       uint64
	first, last StreamID
}

// ReadStream reads the body of a stream. It calls add with each entry, in ID
// order, with fields and values alternating in pairs.
func (d *Decoder) ReadStream(t Type, add func(id StreamID, pairs [][]byte) error) (StreamState, error) {
	var (
		entries entryRange
		node    streamNode
		s       StreamState
	)
	d.repeat(func() {
		node.read(d, func(id StreamID, pairs [][]byte) error {
			if id.compare(entries.last) <= 0 {
				return d.Corrupt("stream entries are out of order")
			}
			if entries.count == 0 {
				entries.first = id
			}
			entries.count++
			entries.last = id
			return add(id, pairs)
		})
	})
	length := d.length()
	s.LastID, s.EntriesAdded = d.streamID(), length
	if t >= typeStreamCounts {
		d.streamID() // The first entry's.
		s.MaxDeletedID, s.EntriesAdded = d.streamID(), d.length()
	}
	if length != entries.count || s.LastID.compare(entries.last) < 0 || s.EntriesAdded < length {
		_ = d.Corrupt("a stream's counters disagree with its entries")
	}
	d.repeat(func() { s.Groups = append(s.Groups, d.streamGroup(t, entries, s.LastID)) })
	if t >= typeStreamProducers {
		d.skipProducers()
	}
	return s, d.err
}

func (d *Decoder) streamID() StreamID { return StreamID{d.length(), d.length()} }

func (d *Decoder) rawStreamID(b []byte) StreamID {
	if len(b) != rawIDBytes {
		_ = d.Corrupt("a stream ID of %d bytes", len(b))
		return StreamID{}
	}
	return StreamID{bigEndian(b[:8]), bigEndian(b[8:])}
}

// streamNode holds the buffers for reading nodes.
type streamNode struct {
	fields []item
	pairs  [][]byte
	digits []byte
}

func (n *streamNode) read(d *Decoder, add func(StreamID, [][]byte) error) {
	base := d.rawStreamID(d.string())
	p := d.openPack(listpack)
	live, deleted := p.nextInt(), p.nextInt()
	n.fields = n.fields[:0]
	fieldBytes := 0
	for count := p.nextInt(); count > 0 && d.err == nil; count-- {
		field := p.next()
		n.fields, fieldBytes = append(n.fields, field), fieldBytes+len(field.text)
	}
	if p.nextInt() != 0 {
		p.fail()
	}
	for p.more() {
		flags := p.nextInt()
		id := StreamID{base.Ms + uint64(p.nextInt()), base.Seq + uint64(p.nextInt())}
		n.pairs, n.digits = n.pairs[:0], n.digits[:0]
		if flags&entrySameFields == 0 {
			for count := p.nextInt(); count > 0 && d.err == nil; count-- {
				n.addPair(p.next(), p.next())
			}
		} else if d.inflate(uint64(fieldBytes)) {
			for _, field := range n.fields {
				n.addPair(field, p.next())
			}
		}
		p.nextInt()
		switch {
		case len(n.pairs) == 0:
			p.fail()
		case flags&entryDeleted != 0:
			deleted--
		case d.err == nil:
			live--
			_ = d.fail(add(id, n.pairs))
		}
	}
	if live != 0 || deleted != 0 {
		_ = d.Corrupt("a stream node's counts disagree with its entries")
	}
}

func (n *streamNode) addPair(field, value item) {
	for _, it := range [...]item{field, value} {
		if it.isNumber {
			start := len(n.digits)
			n.digits = strconv.AppendInt(n.digits, it.number, 10)
			it.text = n.digits[start:]
		}
		n.pairs = append(n.pairs, it.text)
	}
}

func (d *Decoder) streamGroup(t Type, entries entryRange, lastID StreamID) StreamGroup {
	g := StreamGroup{Name: bytes.Clone(d.string()), LastID: d.streamID()}
	if t >= typeStreamCounts {
		g.EntriesRead = int64(d.length())
	} else {
		g.EntriesRead = entries.countUpTo(g.LastID, lastID)
	}
	if g.EntriesRead < -1 {
		_ = d.Corrupt("a consumer group's read count is negative")
	}
	d.repeat(func() {
		p := PendingEntry{ID: d.rawStreamID(d.take(rawIDBytes)), DeliveredAtMs: int64(d.uint(8)), Deliveries: d.length()}
		if n := len(g.Pending); n > 0 && p.ID.compare(g.Pending[n-1].ID) <= 0 {
			_ = d.Corrupt("pending entries are out of order")
		}
		g.Pending = append(g.Pending, p)
	})

	assigned := make([]bool, len(g.Pending))
	assign := func(consumer int) {
		i, found := slices.BinarySearchFunc(g.Pending, d.rawStreamID(d.take(rawIDBytes)),
			func(p PendingEntry, id StreamID) int { return p.ID.compare(id) })
		if !found || assigned[i] {
			_ = d.Corrupt("a consumer holds an entry that is not pending for it")
			return
		}
		g.Pending[i].Consumer, assigned[i] = consumer, true
	}
	d.repeat(func() {
		c := StreamConsumer{Name: bytes.Clone(d.string()), SeenAtMs: int64(d.uint(8))}
		c.ActiveAtMs = c.SeenAtMs
		if t >= typeStreamActiveTime {
			c.ActiveAtMs = int64(d.uint(8))
		}
		d.repeat(func() { assign(len(g.Consumers)) })
		g.Consumers = append(g.Consumers, c)
	})
	if t >= typeStreamReleased {
		place := 0
		d.repeat(func() { place--; assign(place) })
	}
	if slices.Contains(assigned, false) {
		_ = d.Corrupt("a pending entry has no consumer")
	}
	return g
}

// countUpTo works out a group's read count for formats that lack it. Only the
// ends of the stream are known.
func (r entryRange) countUpTo(id, lastID StreamID) int64 {
	switch {
	case r.count == 0 || id == lastID:
		return int64(r.count)
	case id.compare(r.first) < 0:
		return 0
	case id == r.first:
		return 1
	}
	return -1
}

func (d *Decoder) skipProducers() {
	d.skipLengths(2) // How long, and how many, IDs are remembered.
	d.repeat(func() {
		d.string()
		d.repeat(func() {
			d.string()
			d.streamID()
		})
		d.drop("the message IDs that idempotent stream producers have sent")
	})
	d.skipLengths(2) // Statistics.
}
