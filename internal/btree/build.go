package btree

import (
	"iter"

	"github.com/trellis-store/trellis/internal/bufpool"
	"github.com/trellis-store/trellis/internal/mem"
)

// AppendAll adds items after the last one. It writes each leaf once, full and
// without room to spare, which is faster and tighter than a series of Appends.
func (t *Tree) AppendAll(a *mem.Arena, items iter.Seq[[]byte]) {
	b := builder{tree: t, arena: a, items: bufpool.Get(LargeLeaves), ends: bufpool.Get(offsetSize * maxLeafItems)}
	items(b.add)
	b.flush()
	bufpool.Put(b.items)
	bufpool.Put(b.ends)
}

// A builder gathers the items of one leaf.
type builder struct {
	tree  *Tree
	arena *mem.Arena
	shape shape
	items []byte
	ends  []byte // Where each item ends in the leaf, as offsets.
}

func (b *builder) add(item []byte) bool {
	s, limit := itemShape(item), b.tree.maxLeaf()
	if both := b.shape.plus(s); b.shape.count > 0 && both.fits(limit) {
		s = both
	} else if b.flush(); !s.fits(limit) {
		b.tree.Append(b.arena, item)
		return true
	}
	b.shape, b.items = s, append(b.items, item...)
	b.ends = le.AppendUint16(b.ends, uint16(headerSize+s.bytes))
	return true
}

func (b *builder) flush() {
	s := b.shape
	if s.count == 0 {
		return
	}
	ref, slot := b.arena.Alloc(s.size())
	l := newLeaf(slot, s.width, 0)
	l.setLen(s.count)
	copy(l[headerSize:], b.items)
	for i := 0; l.varied() && i < s.count; i++ {
		l.setOffset(i+1, int(le.Uint16(b.ends[offsetSize*i:])))
	}
	b.tree.appendLeaf(b.arena, entry{lead: b.tree.leadOf(slot), count: s.count, leaf: ref})
	b.shape, b.items, b.ends = shape{}, b.items[:0], b.ends[:0]
}

// AppendAlike is AppendAll for count items of one width, which is small against a
// leaf. It hands fill the room for the items of each leaf in turn.
func (t *Tree) AppendAlike(a *mem.Arena, count, width int, fill func(items []byte)) {
	for count > 0 {
		n := min(count, (t.maxLeaf()-headerSize)/width, maxLeafItems)
		ref, slot := a.Alloc(headerSize + n*width)
		leaf := newLeaf(slot, uint32(width), 0)
		leaf.setLen(n)
		items, _, _ := leaf.Uniform()
		fill(items)
		t.appendLeaf(a, entry{lead: t.leadOf(slot), count: n, leaf: ref})
		count -= n
	}
}

func (t *Tree) appendLeaf(a *mem.Arena, leaf entry) {
	t.root.appendLeaf(a, leaf)
	t.count += leaf.count
	t.splitRoot(a, back)
}

func (n *node) appendLeaf(a *mem.Arena, leaf entry) {
	last := len(n.entries) - 1
	if last < 0 || n.entries[last].child == nil {
		n.insertEntry(a, last+1, leaf)
		return
	}
	e := &n.entries[last]
	e.child.appendLeaf(a, leaf)
	if e.count += leaf.count; len(e.child.entries) > fanout {
		n.splitChild(a, last, back)
	}
}
