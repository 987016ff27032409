package btree

import (
	"iter"

	"github.com/trellis-store/trellis/internal/mem"
)

// AppendAll adds items after the last one. It writes each leaf once, full and
// without room to spare, which is faster and tighter than a series of Appends.
func (t *Tree) AppendAll(a *mem.Arena, items iter.Seq[[]byte]) {
	// Items gather in a leaf with offsets. If they turn out alike they need none,
	// and more of them fit.
	var room [3*LargeLeaves + 2*headerSize]byte
	pending, s := newLeaf(room[:], variedWidth, 0), shape{}
	flush := func() {
		if s.count > 0 {
			ref, slot := a.Alloc(s.size())
			newLeaf(slot, s.width, 0).extend(pending, 0, s.count)
			t.appendLeaf(a, entry{lead: t.leadOf(slot), count: s.count, leaf: ref})
			pending, s = newLeaf(room[:], variedWidth, 0), shape{}
		}
	}
	for item := range items {
		next := itemShape(item)
		if both := s.plus(next); s.count > 0 && both.fits(t.maxLeaf()) {
			next = both
		} else if flush(); !next.fits(t.maxLeaf()) {
			t.Append(a, item)
			continue
		}
		pending.insert(s.count, item)
		s = next
	}
	flush()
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
