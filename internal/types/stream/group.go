package stream

import (
	"slices"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/mem"
)

const (
	// UnknownCount stands for a count of entries that deletions have made unknowable.
	UnknownCount = -1
	// NeverActive is the ActiveMs of a consumer that has not been given an entry.
	NeverActive = -1

	// groupBytes and consumerBytes are what each takes on the Go heap, beside its name.
	groupBytes    = 208
	consumerBytes = 112
)

// A Group is a consumer group.
type Group struct {
	Name string
	// LastID is the greatest id that the group has delivered.
	LastID ID
	// EntriesRead is how many of the stream's EntriesAdded come up to LastID, or UnknownCount.
	EntriesRead int64

	arena     *mem.Arena
	consumers []*Consumer // In the order of their names.
	owners    []*Consumer // By number, less one; nil where a consumer was deleted.
	pending   btree.Tree  // See pending.go for the items of both trees.
	byIdle    btree.Tree  // Kept only once a reader has asked for idle entries.
	turns     uint64
	released  int
	tracksAge bool
}

// A Consumer is a named reader within a group.
type Consumer struct {
	Name string
	// SeenMs is when the consumer last tried to read or claim, and ActiveMs when
	// it last got an entry, or NeverActive.
	SeenMs, ActiveMs int64

	number  uint32
	pending btree.Tree // Of ids.
}

// PendingCount returns how many entries the consumer has yet to acknowledge.
func (c *Consumer) PendingCount() int { return c.pending.Len() }

// searchName returns the place of name among items that are in the order of their names.
func searchName[T any](items []T, nameOf func(T) string, name []byte) (int, bool) {
	low, high := 0, len(items)
	for low < high {
		if mid := (low + high) / 2; nameOf(items[mid]) < string(name) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low, low < len(items) && nameOf(items[low]) == string(name)
}

func (s *Stream) searchGroup(name []byte) (int, bool) {
	return searchName(s.groups, func(g *Group) string { return g.Name }, name)
}

func (g *Group) searchConsumer(name []byte) (int, bool) {
	return searchName(g.consumers, func(c *Consumer) string { return c.Name }, name)
}

// Groups returns the groups in the order of their names.
func (s *Stream) Groups() []*Group { return s.groups }

// Group returns the group with a name, or nil. The stream may be nil too.
func (s *Stream) Group(name []byte) *Group {
	if s != nil {
		if i, ok := s.searchGroup(name); ok {
			return s.groups[i]
		}
	}
	return nil
}

// AddGroup creates a group, or returns nil if the name is taken.
func (s *Stream) AddGroup(name []byte, lastID ID, entriesRead int64) *Group {
	i, taken := s.searchGroup(name)
	if taken {
		return nil
	}
	g := &Group{
		Name: string(name), LastID: lastID, EntriesRead: entriesRead, arena: &s.arena,
		pending: btree.NewOrdered(btree.MediumLeaves), byIdle: btree.NewOrdered(btree.MediumLeaves),
	}
	s.groups = slices.Insert(s.groups, i, g)
	s.arena.Charge(groupBytes + len(name))
	return g
}

// DeleteGroup removes a group, and reports whether there was one.
func (s *Stream) DeleteGroup(name []byte) bool {
	i, ok := s.searchGroup(name)
	if ok {
		for done := false; !done; {
			done = s.groups[i].free()
		}
		s.groups = slices.Delete(s.groups, i, i+1)
	}
	return ok
}

// Consumers returns the consumers in the order of their names.
func (g *Group) Consumers() []*Consumer { return g.consumers }

// Consumer returns the consumer with a name, or nil.
func (g *Group) Consumer(name []byte) *Consumer {
	if i, ok := g.searchConsumer(name); ok {
		return g.consumers[i]
	}
	return nil
}

// EnsureConsumer returns the consumer with a name, and whether it had to be
// created, in which case it was seen at nowMs.
func (g *Group) EnsureConsumer(name []byte, nowMs int64) (c *Consumer, created bool) {
	i, ok := g.searchConsumer(name)
	if ok {
		return g.consumers[i], false
	}
	free := len(g.owners)
	if len(g.consumers) < free {
		free = slices.Index(g.owners, nil)
	} else {
		g.owners = append(g.owners, nil)
	}
	c = &Consumer{
		Name: string(name), SeenMs: nowMs, ActiveMs: NeverActive,
		number: uint32(free + 1), pending: btree.NewOrdered(btree.SmallLeaves),
	}
	g.consumers, g.owners[free] = slices.Insert(g.consumers, i, c), c
	g.arena.Charge(consumerBytes + len(name))
	return c, true
}

// DeleteConsumer removes one of the group's consumers with its pending entries.
func (g *Group) DeleteConsumer(c *Consumer) {
	for c.pending.Len() > 0 {
		g.Ack(loadID(c.pending.At(g.arena, c.pending.Len()-1)))
	}
	i, _ := g.searchConsumer([]byte(c.Name))
	g.consumers, g.owners[c.number-1] = slices.Delete(g.consumers, i, i+1), nil
	g.arena.Charge(-consumerBytes - len(c.Name))
}

// Advance records that g has delivered id, an entry after its LastID.
func (s *Stream) Advance(g *Group, id ID) {
	if g.EntriesRead != UnknownCount && !g.LastID.Less(s.FirstID()) && !s.deletedFrom(g.LastID) {
		g.EntriesRead++
	} else {
		g.EntriesRead = s.countUpTo(id)
	}
	g.LastID = id
}

// Lag returns how many entries g has yet to deliver, if that can be known.
func (s *Stream) Lag(g *Group) (lag int64, known bool) {
	read := g.EntriesRead
	switch first := s.FirstID(); {
	case s.length == 0:
		return 0, true
	case g.LastID.Less(first) && s.MaxDeletedID.Less(first):
		return int64(s.length), true
	case read == UnknownCount || s.deletedFrom(g.LastID):
		read = s.countUpTo(g.LastID)
	}
	return s.EntriesAdded - read, read != UnknownCount
}

// deletedFrom reports whether an entry at or after id may have been deleted.
func (s *Stream) deletedFrom(id ID) bool { return s.MaxDeletedID != ID{} && !s.MaxDeletedID.Less(id) }

// countUpTo returns how many of EntriesAdded come up to id in a stream that is
// not empty, where the ends of the stream tell, and otherwise UnknownCount.
func (s *Stream) countUpTo(id ID) int64 {
	switch first := s.FirstID(); {
	case id != ID{} && id.Less(s.MaxDeletedID):
		return UnknownCount
	case id == s.LastID:
		return s.EntriesAdded
	case first.Less(id) || !s.MaxDeletedID.Less(first):
		return UnknownCount
	case id == first:
		return s.EntriesAdded - int64(s.length) + 1
	}
	return s.EntriesAdded - int64(s.length)
}
