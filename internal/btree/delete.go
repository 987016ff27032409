package btree

import (
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
)

// Delete removes the items from..to, exclusive. Whole leaves in the range are
// freed without being read.
func (t *Tree) Delete(a *mem.Arena, from, to int) {
	switch {
	case from < 0 || from > to || to > t.count:
		panic("btree: range out of bounds")
	case from == to:
		return
	case to-from == t.count:
		t.Free(a)
		return
	}
	t.delete(a, &t.root, t.count, from, to, to-from == 1 && (from == 0 || to == t.count))
	t.count -= to - from
	for len(t.root.entries) == 1 && t.root.entries[0].child != nil {
		a.Charge(-t.root.goBytes())
		t.root = *t.root.entries[0].child
	}
}

// delete removes some but not all of the total items below n. A pop, which takes
// one item from an end, leaves the rest of its leaf alone: more pops will follow.
func (t *Tree) delete(a *mem.Arena, n *node, total, from, to int, pop bool) {
	first, pos := n.locate(from, total)
	left := to - from
	j := first
	if e := &n.entries[j]; pos > 0 || left < e.count {
		taken := min(left, e.count-pos)
		t.deleteIn(a, e, pos, pos+taken, pop)
		left -= taken
		j++
	}
	if left > 0 {
		end := j
		for ; left > 0 && left >= n.entries[end].count; end++ {
			left -= n.entries[end].count
			n.entries[end].free(a)
		}
		n.entries = slices.Delete(n.entries, j, end)
		if left > 0 {
			t.deleteIn(a, &n.entries[j], 0, left, pop)
			t.tidy(a, n, j)
		}
	}
	if !pop {
		t.tidy(a, n, min(first, len(n.entries)-1))
	}
}

// deleteIn removes some but not all of the items below e.
func (t *Tree) deleteIn(a *mem.Arena, e *entry, from, to int, pop bool) {
	if e.child != nil {
		t.delete(a, e.child, e.count, from, to, pop)
		e.lead = e.child.entries[0].lead
	} else {
		l := e.edit(a)
		l.remove(from, to)
		if from == 0 && t.ordered {
			e.lead = t.leadOf(l)
		}
	}
	e.count -= to - from
}

// tidy merges child j of n with a neighbour if it has become small, or else
// gives back the room that it no longer needs.
func (t *Tree) tidy(a *mem.Arena, n *node, j int) {
	e := &n.entries[j]
	if e.child != nil {
		if len(e.child.entries) < fanout/3 && !n.mergeNodes(a, j-1) {
			n.mergeNodes(a, j)
		}
		return
	}
	l := Leaf(a.View(e.leaf))
	used := l.shape().size()
	if used < t.maxLeaf()/4 && (t.mergeLeaves(a, n, j-1) || t.mergeLeaves(a, n, j)) {
		return
	}
	if oversized(l, used) {
		e.trim(a)
	}
}

// mergeNodes joins children j and j+1 if both exist and fit one node with room to spare.
func (n *node) mergeNodes(a *mem.Arena, j int) bool {
	if j < 0 || j+1 >= len(n.entries) {
		return false
	}
	left, right := n.entries[j].child, n.entries[j+1].child
	if len(left.entries)+len(right.entries) > fanout-fanout/8 {
		return false
	}
	left.reserve(a, len(right.entries))
	left.entries = append(left.entries, right.entries...)
	a.Charge(-right.goBytes())
	n.entries[j].count += n.entries[j+1].count
	n.entries = slices.Delete(n.entries, j+1, j+2)
	return true
}

// mergeLeaves is mergeNodes for leaves.
func (t *Tree) mergeLeaves(a *mem.Arena, n *node, j int) bool {
	if j < 0 || j+1 >= len(n.entries) {
		return false
	}
	left, right := &n.entries[j], &n.entries[j+1]
	tail := Leaf(a.View(right.leaf))
	s := Leaf(a.View(left.leaf)).shape().plus(tail.shape())
	if !s.fits(t.maxLeaf() - t.maxLeaf()/8) {
		return false
	}
	left.repack(a, 0, left.count, s.width, s.size()).extend(tail, 0, right.count)
	left.count = s.count
	a.Free(right.leaf)
	n.entries = slices.Delete(n.entries, j+1, j+2)
	return true
}

func (e *entry) free(a *mem.Arena) {
	if e.child == nil {
		a.Free(e.leaf)
		return
	}
	for i := range e.child.entries {
		e.child.entries[i].free(a)
	}
	a.Charge(-e.child.goBytes())
}

// Free removes all items and gives all memory back. The tree stays usable.
func (t *Tree) Free(a *mem.Arena) {
	for i := range t.root.entries {
		t.root.entries[i].free(a)
	}
	a.Charge(-cap(t.root.entries) * entryBytes)
	t.root, t.count = node{}, 0
}
