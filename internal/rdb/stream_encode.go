package rdb

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

const (
	// Nodes are cut where Redis cuts them by default.
	nodeEntries = 100
	nodeBytes   = 4096

	// Redis's defaults for idempotent producers. It refuses zeros.
	producerSeconds = 100
	producerIDs     = 100
)

// nodeCutter decides where nodes begin.
type nodeCutter struct {
	entries, bytes int
}

func (c *nodeCutter) startsNode(pairs [][]byte) bool {
	size := 0
	for _, s := range pairs {
		size += len(s)
	}
	starts := c.entries == 0 || c.entries == nodeEntries || c.bytes+size > nodeBytes
	if starts {
		*c = nodeCutter{}
	}
	c.entries, c.bytes = c.entries+1, c.bytes+size
	return starts
}

// Stream writes a stream. It ranges over entries twice, since the number of
// nodes comes first. An entry is its ID and its fields and values, alternating.
func (e *Encoder) Stream(entries iter.Seq2[StreamID, [][]byte], s StreamState) {
	t := typeStream
	switch {
	case e.format.hasRedis(versionRedis88):
		t = typeStreamReleased
	case e.format.hasRedis(versionActiveTime):
		t = typeStreamActiveTime
	case e.format.hasRedis(versionStreamCounts):
		t = typeStreamCounts
	}
	e.begin(t)
	written := e.streamNodes(entries)
	e.length(written.count)
	e.streamID(s.LastID)
	if t >= typeStreamCounts {
		e.streamID(written.first)
		e.streamID(s.MaxDeletedID)
		e.length(s.EntriesAdded)
	}
	e.length(uint64(len(s.Groups)))
	for _, g := range s.Groups {
		e.streamGroup(t, g)
	}
	if t >= typeStreamProducers {
		for _, n := range [...]uint64{producerSeconds, producerIDs, 0, 0, 0} {
			e.length(n)
		}
	}
}

func (e *Encoder) streamNodes(entries iter.Seq2[StreamID, [][]byte]) entryRange {
	var (
		cutter nodeCutter
		counts []uint8 // Entries per node.
		all    entryRange
	)
	for _, pairs := range entries {
		if cutter.startsNode(pairs) {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	e.length(uint64(len(counts)))

	node := nodeWriter{pack: listpackBuilder{padded: e.format.Version < versionRedis88}}
	for id, pairs := range entries {
		if all.count == 0 {
			all.first = id
		}
		all.count++
		if node.missing == 0 {
			node.start(id, pairs, int(counts[0]))
			counts = counts[1:]
		}
		if node.add(id, pairs); node.missing == 0 {
			e.length(rawIDBytes)
			e.rawStreamID(node.base)
			e.string(node.pack.finish())
		}
		if e.err != nil {
			break
		}
	}
	return all
}

// nodeWriter builds one node at a time.
type nodeWriter struct {
	pack    listpackBuilder
	base    StreamID
	missing int // Entries still to be added.
	fields  [][]byte
	names   []byte // What fields point into.
}

func (n *nodeWriter) start(id StreamID, pairs [][]byte, entries int) {
	n.base, n.missing, n.fields, n.names = id, entries, n.fields[:0], n.names[:0]
	n.pack.reset()
	n.pack.addInt(int64(entries))
	n.pack.addInt(0)
	n.pack.addInt(int64(len(pairs) / 2))
	for pair := range slices.Chunk(pairs, 2) {
		n.pack.addText(pair[0])
		n.names = append(n.names, pair[0]...)
		n.fields = append(n.fields, n.names[len(n.names)-len(pair[0]):])
	}
	n.pack.addInt(0)
}

func (n *nodeWriter) add(id StreamID, pairs [][]byte) {
	same := len(pairs) == 2*len(n.fields)
	for i := 0; same && i < len(n.fields); i++ {
		same = bytes.Equal(n.fields[i], pairs[2*i])
	}
	before, flags := n.pack.count, int64(0)
	if same {
		flags = entrySameFields
	}
	n.pack.addInt(flags)
	n.pack.addInt(int64(id.Ms - n.base.Ms))
	n.pack.addInt(int64(id.Seq - n.base.Seq))
	if !same {
		n.pack.addInt(int64(len(pairs) / 2))
	}
	for i, s := range pairs {
		if !same || i%2 == 1 {
			n.pack.addText(s)
		}
	}
	n.pack.addInt(int64(n.pack.count - before))
	n.missing--
}

func (e *Encoder) streamGroup(t Type, g StreamGroup) {
	e.string(g.Name)
	e.streamID(g.LastID)
	if t >= typeStreamCounts {
		e.length(uint64(g.EntriesRead))
	}
	e.length(uint64(len(g.Pending)))
	consumers := g.Consumers
	owned := make([][]PendingEntry, len(consumers))
	var released []PendingEntry
	for _, p := range g.Pending {
		e.rawStreamID(p.ID)
		e.uint64(uint64(p.DeliveredAtMs))
		e.length(p.Deliveries)
		if p.Consumer < 0 {
			released = append(released, p)
		} else {
			owned[p.Consumer] = append(owned[p.Consumer], p)
		}
	}
	if t < typeStreamReleased && len(released) > 0 {
		// Older servers need an owner. Redis 8.8 shows none as the empty name.
		i := slices.IndexFunc(consumers, func(c StreamConsumer) bool { return len(c.Name) == 0 })
		if i < 0 {
			i, owned = len(consumers), append(owned, nil)
			consumers = append(slices.Clip(consumers), StreamConsumer{ActiveAtMs: -1})
		}
		owned[i] = append(owned[i], released...)
	}
	e.length(uint64(len(consumers)))
	for i, c := range consumers {
		e.string(c.Name)
		e.uint64(uint64(c.SeenAtMs))
		if t >= typeStreamActiveTime {
			e.uint64(uint64(c.ActiveAtMs))
		}
		e.pendingIDs(owned[i])
	}
	if t >= typeStreamReleased {
		slices.SortStableFunc(released, func(a, b PendingEntry) int { return b.Consumer - a.Consumer })
		e.pendingIDs(released)
	}
}

func (e *Encoder) pendingIDs(pending []PendingEntry) {
	e.length(uint64(len(pending)))
	for _, p := range pending {
		e.rawStreamID(p.ID)
	}
}

func (e *Encoder) streamID(id StreamID) {
	e.length(id.Ms)
	e.length(id.Seq)
}

func (e *Encoder) rawStreamID(id StreamID) {
	e.buf = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.buf, id.Ms), id.Seq)
	e.spill()
}
