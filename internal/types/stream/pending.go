package stream

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/trellis-store/trellis/internal/btree"
)

// A group keeps its pending entries in the order of their ids and, on demand,
// also from the longest idle to the latest delivered.
//
//	pending = id age deliveries:u64le consumer:u32le
//	byIdle  = age id
//	age     = deliveredMs+1:u64be turn:u64be
//
// An age has the form of an ID. Turns count the group's deliveries and releases,
// and break ties. A released entry has time 0 and consumer 0, so it comes first.
const (
	ageAt        = idBytes
	deliveriesAt = ageAt + idBytes
	consumerAt   = deliveriesAt + 8
	pendingBytes = consumerAt + 4
)

// Pending describes an entry that a group has delivered and not seen
// acknowledged. The entry itself may be gone from the stream.
type Pending struct {
	ID ID
	// Owner is nil for an entry that was released, which anyone may claim at once.
	Owner *Consumer
	// DeliveredMs is the Unix time of the last delivery, and 0 without an Owner.
	DeliveredMs int64
	Deliveries  int64
}

// IdleFor reports whether the entry has waited at least minIdleMs by nowMs.
func (p Pending) IdleFor(minIdleMs, nowMs int64) bool {
	return p.Owner == nil || minIdleMs <= 0 || nowMs-p.DeliveredMs >= minIdleMs
}

func (g *Group) decode(item []byte) Pending {
	p := Pending{ID: loadID(item), Deliveries: int64(binary.LittleEndian.Uint64(item[deliveriesAt:]))}
	if number := binary.LittleEndian.Uint32(item[consumerAt:]); number > 0 {
		p.Owner, p.DeliveredMs = g.owners[number-1], int64(loadID(item[ageAt:]).Ms-1)
	}
	return p
}

// PendingCount returns the number of pending entries.
func (g *Group) PendingCount() int { return g.pending.Len() }

// ReleasedCount returns the number of pending entries without an owner.
func (g *Group) ReleasedCount() int { return g.released }

// PendingAt returns the i-th pending entry in the order of ids.
func (g *Group) PendingAt(i int) Pending { return g.decode(g.pending.At(g.arena, i)) }

// find returns the index that id has or would have, and its item or nil.
func (g *Group) find(id ID) (int, []byte) {
	if n := g.pending.Len(); n == 0 || loadID(g.pending.At(g.arena, n-1)).Less(id) {
		return n, nil
	}
	c := seek(&g.pending, g.arena, id)
	if loadID(c.Item()) != id {
		return c.Index(), nil
	}
	return c.Index(), c.Item()
}

// Pending returns the pending entry with an id, and whether there is one.
func (g *Group) Pending(id ID) (Pending, bool) {
	if _, item := g.find(id); item != nil {
		return g.decode(item), true
	}
	return Pending{ID: id}, false
}

// PendingFrom yields pending entries in the order of their ids from first on:
// those of owner, or all if owner is nil. The group must not change meanwhile.
func (g *Group) PendingFrom(first ID, owner *Consumer) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		tree := &g.pending
		if owner != nil {
			tree = &owner.pending
		}
		for c := seek(tree, g.arena, first); c.Valid(); c.Next() {
			item := c.Item()
			if owner != nil {
				_, item = g.find(loadID(item))
			}
			if !yield(g.decode(item)) {
				return
			}
		}
	}
}

// Released returns the ids of the entries without an owner, in the order of
// their release, which is the order in which to restore them.
func (g *Group) Released() []ID {
	ids := make([]ID, 0, g.released)
	if g.released > 0 {
		for _, item := range g.sortedByAge(true) {
			ids = append(ids, loadID(item))
		}
	}
	return ids
}

func (g *Group) sortedByAge(onlyReleased bool) [][]byte {
	var items [][]byte
	for item := range g.pending.Items(g.arena, 0, g.pending.Len()) {
		if !onlyReleased || g.decode(item).Owner == nil {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b []byte) int { return loadID(a[ageAt:]).Compare(loadID(b[ageAt:])) })
	return items
}

// ByIdleTime yields the pending entries from the longest idle on, the released
// ones first. The group must not change meanwhile. The first use builds an
// index, so it counts as a write.
func (g *Group) ByIdleTime(yield func(Pending) bool) {
	if !g.tracksAge {
		g.tracksAge = true
		for _, item := range g.sortedByAge(false) {
			g.indexAge(item)
		}
	}
	for c := g.byIdle.Seek(g.arena, 0); c.Valid(); c.Next() {
		if p, _ := g.Pending(loadID(c.Item()[idBytes:])); !yield(p) {
			return
		}
	}
}

func (g *Group) indexAge(item []byte) {
	var entry [2 * idBytes]byte
	copy(entry[:], item[ageAt:deliveriesAt])
	copy(entry[idBytes:], item)
	insertOrdered(&g.byIdle, g.arena, entry[:])
}

// SetPending makes an entry pending as p describes, whether or not it was.
// DeliveredMs must not be negative.
func (g *Group) SetPending(p Pending) {
	var item [pendingBytes]byte
	g.turns++
	age := ID{Seq: g.turns}
	if p.Owner != nil {
		age.Ms = uint64(p.DeliveredMs) + 1
		binary.LittleEndian.PutUint32(item[consumerAt:], p.Owner.number)
	}
	p.ID.store(item[:])
	age.store(item[ageAt:])
	binary.LittleEndian.PutUint64(item[deliveriesAt:], uint64(p.Deliveries))

	if i, old := g.find(p.ID); old != nil {
		g.unindex(old)
		copy(g.pending.Edit(g.arena, i), item[:])
	} else {
		g.pending.Insert(g.arena, i, item[:])
	}
	if p.Owner != nil {
		insertOrdered(&p.Owner.pending, g.arena, item[:idBytes])
	} else {
		g.released++
	}
	if g.tracksAge {
		g.indexAge(item[:])
	}
}

// Ack ends an entry's being pending, and reports whether it was.
func (g *Group) Ack(id ID) bool {
	i, item := g.find(id)
	if item != nil {
		g.unindex(item)
		g.pending.Delete(g.arena, i, i+1)
	}
	return item != nil
}

// unindex takes a pending entry from its owner and out of the order by age.
func (g *Group) unindex(item []byte) {
	if p := g.decode(item); p.Owner != nil {
		deleteOrdered(&p.Owner.pending, g.arena, p.ID)
	} else {
		g.released--
	}
	if g.tracksAge {
		deleteOrdered(&g.byIdle, g.arena, loadID(item[ageAt:]))
	}
}

// trees yields the group's trees.
func (g *Group) trees(yield func(*btree.Tree) bool) {
	if !yield(&g.pending) || !yield(&g.byIdle) {
		return
	}
	for _, c := range g.consumers {
		if !yield(&c.pending) {
			return
		}
	}
}
