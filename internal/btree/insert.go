package btree

import (
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
)

// A side says at which end of the tree a change happens, if at either. Runs of
// pushes are expected there, so leaves keep spare room and nodes split unevenly.
type side uint8

const (
	middle side = iota
	front
	back
)

// Append adds item after the last one.
func (t *Tree) Append(a *mem.Arena, item []byte) { t.Insert(a, t.count, item) }

// Insert makes item the i-th, for i up to Len.
func (t *Tree) Insert(a *mem.Arena, i int, item []byte) {
	where := middle
	switch {
	case uint(i) > uint(t.count):
		panic("btree: index out of range")
	case t.count == 0:
		t.root.insertEntry(a, 0, t.leafOf(a, item, 0, back))
		t.count = 1
		return
	case i == t.count:
		where = back
	case i == 0:
		where = front
	}
	// A split of a leaf adds one entry and leaves the insertion to the next
	// round, so no node ever holds more than one entry too many.
	for done := false; !done; {
		done = t.insert(a, &t.root, t.count, i, item, where)
		t.splitRoot(a, where)
	}
	t.count++
}

// splitRoot adds a level if the root has one entry too many.
func (t *Tree) splitRoot(a *mem.Arena, where side) {
	if len(t.root.entries) > fanout {
		whole := newNode(a, t.root.entries)
		clear(t.root.entries)
		t.root.entries = append(t.root.entries[:0], whole)
		t.root.splitChild(a, 0, where)
	}
}

// insert adds item below n, which holds total items, or else splits the leaf
// that has no room for it and reports false.
func (t *Tree) insert(a *mem.Arena, n *node, total, i int, item []byte, where side) bool {
	j, i := n.locate(i, total)
	e := &n.entries[j]
	if e.child == nil {
		return t.insertInLeaf(a, n, j, i, item, where)
	}
	done := t.insert(a, e.child, e.count, i, item, where)
	if done {
		e.count++
		e.lead = e.child.entries[0].lead
	}
	if len(e.child.entries) > fanout {
		n.splitChild(a, j, where)
	}
	return done
}

func (n *node) splitChild(a *mem.Arena, j int, where side) {
	child := n.entries[j].child
	keep := len(child.entries) / 2
	switch where {
	case front:
		keep = 1
	case back:
		keep = len(child.entries) - 1
	case middle:
	}
	right := newNode(a, child.entries[keep:])
	child.entries = slices.Delete(child.entries, keep, len(child.entries))
	n.entries[j].count -= right.count
	n.insertEntry(a, j+1, right)
}

func (t *Tree) insertInLeaf(a *mem.Arena, n *node, j, pos int, item []byte, where side) bool {
	e := &n.entries[j]
	switch {
	case t.tryInsert(a, e, pos, item, where):
	case pos == 0 && j > 0 && t.tryInsert(a, &n.entries[j-1], n.entries[j-1].count, item, middle):
	case pos == 0 || pos == e.count:
		spare := 0
		if where != middle {
			if l := Leaf(a.View(e.leaf)); len(l)-l.shape().size() > len(l)/8 {
				e.trim(a)
			}
			if t.count > 4*e.count {
				spare = t.maxLeaf()
			}
		}
		n.insertEntry(a, j+min(pos, 1), t.leafOf(a, item, spare, where))
	default:
		// A large item will need a leaf of its own, so cut where it goes.
		if len(item) < t.maxLeaf()/4 {
			pos = e.count / 2
		}
		t.splitLeaf(a, n, j, pos)
		return false
	}
	return true
}

// tryInsert adds item to the entry's leaf unless that would outgrow the leaf size.
func (t *Tree) tryInsert(a *mem.Arena, e *entry, pos int, item []byte, where side) bool {
	l := Leaf(a.View(e.leaf))
	if len(l) < 2*LargeLeaves && l.hasRoom(len(item), where == front) {
		l = e.edit(a)
	} else if l = t.grow(a, e, l, item, where); l == nil {
		return false
	}
	if where == front {
		l.prepend(item)
	} else {
		l.insert(pos, item)
	}
	e.count++
	if pos == 0 && t.ordered {
		e.lead = t.leadOf(l)
	}
	return true
}

// grow moves the entry's leaf l to a slot with room for item, or returns nil.
func (t *Tree) grow(a *mem.Arena, e *entry, l Leaf, item []byte, where side) Leaf {
	s, limit := l.shape().plus(itemShape(item)), t.maxLeaf()
	size := s.size()
	switch {
	case !s.fits(limit):
		return nil
	case where == middle:
		return e.repack(a, 0, e.count, s.width, size)
	case len(l) >= limit && size > limit-limit/8:
		// Another copy would buy too few pushes.
		return nil
	case where == back:
		return e.repack(a, 0, e.count, s.width, min(limit, max(len(l), size+size/2)))
	}
	ref, slot := a.Alloc(min(limit, max(len(l), size+size/2)))
	// Share the slack between items and their offsets, and in an only leaf
	// also between the two ends.
	slack := (len(slot) - size) * s.bytes / max(1, size-headerSize)
	if e.count == t.count {
		slack /= 2
	}
	grown := newLeaf(slot, s.width, len(item)+slack)
	grown.extend(l, 0, e.count)
	a.Free(e.leaf)
	e.leaf = ref
	return grown
}

// leafOf returns the entry for a new leaf of at least size bytes that holds item.
func (t *Tree) leafOf(a *mem.Arena, item []byte, size int, where side) entry {
	s := itemShape(item)
	if s.size() > size/2 {
		size = s.size()
	}
	ref, slot := a.Alloc(size)
	gap := 0
	if where == front {
		gap = size - s.size()
	}
	newLeaf(slot, s.width, gap).insert(0, item)
	return entry{lead: t.leadOf(slot), count: 1, leaf: ref}
}

// splitLeaf moves the items of leaf j of n from pos on to a new leaf.
func (t *Tree) splitLeaf(a *mem.Arena, n *node, j, pos int) {
	e := &n.entries[j]
	l := Leaf(a.View(e.leaf))
	left, right := l.shapeOf(0, pos), l.shapeOf(pos, e.count)
	ref, slot := a.Alloc(right.size())
	newLeaf(slot, right.width, 0).extend(l, pos, e.count)
	added := entry{lead: t.leadOf(slot), count: right.count, leaf: ref}
	e.repack(a, 0, pos, left.width, left.size())
	n.insertEntry(a, j+1, added)
}
