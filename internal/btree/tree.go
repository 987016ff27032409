package btree

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
)

// Leaf sizes in bytes. Small leaves make changes in the middle cheap; large
// ones make scans faster and cost less memory per item.
const (
	SmallLeaves  = 1024
	MediumLeaves = 2048
	LargeLeaves  = 4096
)

const (
	// fanout is the most entries that a node holds between operations.
	fanout = 32
	// entryBytes and nodeBytes are what an entry and a node take on the Go heap.
	entryBytes = 48
	nodeBytes  = 24
)

// A Tree is a sequence of items. The zero value is an empty, unordered tree
// with medium leaves. Indexes count from 0, and one out of range panics.
type Tree struct {
	root     node
	count    int
	leafSize int32
	ordered  bool
	tieOf    func(item []byte) Tie
}

// A node's entries point either all to leaves or all to nodes.
type node struct {
	entries []entry
}

type entry struct {
	lead  lead // Of the first item below; kept in ordered trees only.
	count int
	leaf  mem.Ref
	child *node
}

// A Tie orders items that have the same key, as far as it can: of two such items,
// the one with the lesser Tie must come first.
type Tie struct {
	High, Low uint64
}

// A lead is what a search can know about an item without reading it.
type lead struct {
	key uint64
	tie Tie
}

// below returns 1 if l is less than m, and otherwise 0, without branching.
func (l *lead) below(m *lead) int {
	_, borrow := bits.Sub64(l.tie.Low, m.tie.Low, 0)
	_, borrow = bits.Sub64(l.tie.High, m.tie.High, borrow)
	_, borrow = bits.Sub64(l.key, m.key, borrow)
	return int(borrow)
}

// leadOf returns the lead of a leaf's first item.
func (t *Tree) leadOf(leaf Leaf) (l lead) {
	if t.ordered {
		l.key = Key(leaf.At(0))
	}
	if t.tieOf != nil {
		l.tie = t.tieOf(leaf.At(0))
	}
	return l
}

// New returns an empty tree that is addressed by index only. leafSize is one
// of SmallLeaves, MediumLeaves and LargeLeaves.
func New(leafSize int) Tree { return Tree{leafSize: int32(leafSize)} }

// NewOrdered returns an empty tree that also supports Search.
func NewOrdered(leafSize int) Tree { return Tree{leafSize: int32(leafSize), ordered: true} }

// NewTied is NewOrdered for items whose keys often tie and whose order then lies
// outside the leaves. Search it with SearchLeaf.
func NewTied(leafSize int, tieOf func(item []byte) Tie) Tree {
	return Tree{leafSize: int32(leafSize), ordered: true, tieOf: tieOf}
}

// Key returns the first eight bytes of item, padded with zeros, as a big-endian number.
func Key(item []byte) uint64 {
	if len(item) >= 8 {
		return binary.BigEndian.Uint64(item)
	}
	var padded [8]byte
	copy(padded[:], item)
	return binary.BigEndian.Uint64(padded[:])
}

// Len returns the number of items.
func (t *Tree) Len() int { return t.count }

// At returns item i.
func (t *Tree) At(a *mem.Arena, i int) []byte {
	e, pos := t.find(i)
	return Leaf(a.View(e.leaf)).At(pos)
}

// Edit returns item i for changing in place. In an ordered tree its key and
// its place in the order must stay the same.
func (t *Tree) Edit(a *mem.Arena, i int) []byte {
	e, pos := t.find(i)
	return e.edit(a).At(pos)
}

// LeafAt returns the leaf that holds item i and the item's position in it.
func (t *Tree) LeafAt(a *mem.Arena, i int) (leaf Leaf, pos int) {
	e, pos := t.find(i)
	return a.View(e.leaf), pos
}

// Replace overwrites item i. In an ordered tree the new item must belong there.
func (t *Tree) Replace(a *mem.Arena, i int, item []byte) {
	e, pos := t.find(i)
	l := Leaf(a.View(e.leaf))
	growth := len(item) - len(l.At(pos))
	switch {
	case t.ordered && pos == 0:
	case growth == 0:
		copy(e.edit(a).At(pos), item)
		return
	case l.varied() && growth <= l.tailRoom() && !oversized(l, l.shape().size()+growth):
		e.edit(a).replace(pos, item)
		return
	}
	t.Delete(a, i, i+1)
	t.Insert(a, i, item)
}

// find returns the entry of the leaf that holds item i, and the position in it.
func (t *Tree) find(i int) (*entry, int) {
	if uint(i) >= uint(t.count) {
		panic("btree: index out of range")
	}
	n, total := &t.root, t.count
	for {
		var j int
		j, i = n.locate(i, total)
		e := &n.entries[j]
		if e.child == nil {
			return e, i
		}
		n, total = e.child, e.count
	}
}

// locate returns the entry that holds item i of the node's total, and the index
// within it. It counts from the nearer end; i == total lands after the last item.
func (n *node) locate(i, total int) (j, rest int) {
	entries := n.entries
	if i < total-i {
		for i >= entries[j].count {
			i -= entries[j].count
			j++
		}
		return j, i
	}
	for j = len(entries) - 1; ; j-- {
		if total -= entries[j].count; total <= i {
			return j, i - total
		}
	}
}

func (t *Tree) maxLeaf() int {
	if t.leafSize == 0 {
		return MediumLeaves
	}
	return int(t.leafSize)
}

// fits reports whether a leaf of the shape would stay within limit bytes.
func (s shape) fits(limit int) bool { return s.size() <= limit && s.count <= maxLeafItems }

// oversized reports whether a slot is worth trading for one of the used size.
// The margin exceeds the allocator's rounding, so a fresh slot never is.
func oversized(slot Leaf, used int) bool { return len(slot) > used+used/3+64 }

func (e *entry) edit(a *mem.Arena) Leaf {
	var slot []byte
	e.leaf, slot = a.Edit(e.leaf)
	return slot
}

// repack moves the items from..to of the entry's leaf, and no others, to a new
// slot of at least size bytes.
func (e *entry) repack(a *mem.Arena, from, to int, width uint32, size int) Leaf {
	ref, slot := a.Alloc(size)
	l := newLeaf(slot, width, 0)
	l.extend(a.View(e.leaf), from, to)
	a.Free(e.leaf)
	e.leaf, e.count = ref, to-from
	return l
}

// trim moves the entry's leaf to the smallest slot that holds it.
func (e *entry) trim(a *mem.Arena) {
	s := Leaf(a.View(e.leaf)).shapeOf(0, e.count)
	e.repack(a, 0, e.count, s.width, s.size())
}

// reserve makes room for extra more entries. A node may exceed the fanout by
// one entry until its parent splits it.
func (n *node) reserve(a *mem.Arena, extra int) {
	need := len(n.entries) + extra
	if need <= cap(n.entries) {
		return
	}
	grown := make([]entry, len(n.entries), max(need, min(2*cap(n.entries), fanout+1)))
	copy(grown, n.entries)
	a.Charge((cap(grown) - cap(n.entries)) * entryBytes)
	n.entries = grown
}

func (n *node) insertEntry(a *mem.Arena, j int, e entry) {
	n.reserve(a, 1)
	n.entries = slices.Insert(n.entries, j, e)
}

// newNode returns the entry for a new node that holds copies of entries.
func newNode(a *mem.Arena, entries []entry) entry {
	e := entry{lead: entries[0].lead, child: &node{}}
	a.Charge(nodeBytes)
	e.child.reserve(a, len(entries))
	e.child.entries = append(e.child.entries, entries...)
	for i := range entries {
		e.count += entries[i].count
	}
	return e
}

// goBytes returns what the node is charged, unless it is the root.
func (n *node) goBytes() int { return nodeBytes + cap(n.entries)*entryBytes }
