package btree

import (
	"bytes"

	"github.com/trellis-store/trellis/internal/mem"
)

// Search returns a cursor at the first item of an ordered tree that does not
// come before the target, or at index Len. An item comes before the target if
// its key is less than key, or if the keys are equal and before(item) says so;
// a nil before says no.
func (t *Tree) Search(a *mem.Arena, key uint64, before func(item []byte) bool) Cursor {
	if t.count == 0 {
		return Cursor{tree: t, arena: a}
	}
	n, total, base := &t.root, t.count, 0
	for {
		j := n.lastBefore(a, key, before)
		base += n.countBefore(j, total)
		e := &n.entries[j]
		if e.child != nil {
			n, total = e.child, e.count
			continue
		}
		l := Leaf(a.View(e.leaf))
		c := Cursor{tree: t, arena: a, leaf: l, base: base, pos: l.search(key, before), count: e.count}
		if c.pos == c.count {
			c.load()
		}
		return c
	}
}

// SearchBytes is Search for the first item that is not less than target, in a
// tree ordered by [bytes.Compare].
func (t *Tree) SearchBytes(a *mem.Arena, target []byte) Cursor {
	return t.Search(a, Key(target), func(item []byte) bool { return bytes.Compare(item, target) < 0 })
}

// PrefetchKey starts loading the leaf in which a search for key is likely to
// end, and its neighbour if keys tie. It reads no leaf.
func (t *Tree) PrefetchKey(a *mem.Arena, key uint64) {
	if t.count == 0 {
		return
	}
	for n := &t.root; ; {
		j := n.lastBelow(key)
		if n.entries[j].child != nil {
			n = n.entries[j].child
			continue
		}
		prefetchLeaf(a, n.entries[j].leaf)
		if j+1 < len(n.entries) && n.entries[j+1].key == key {
			prefetchLeaf(a, n.entries[j+1].leaf)
		}
		return
	}
}

// lastBelow returns the last entry whose key is less than key, or else 0.
func (n *node) lastBelow(key uint64) int {
	entries, j := n.entries, 0
	for size := len(entries); size > 1; {
		half := size / 2
		// Arithmetic in place of a branch, which would be mispredicted.
		j += half & -less(entries[j+half].key, key)
		size -= half
	}
	return j
}

func less(a, b uint64) int {
	if a < b {
		return 1
	}
	return 0
}

// lastBefore returns the last entry whose first item comes before the target, or else 0.
func (n *node) lastBefore(a *mem.Arena, key uint64, before func([]byte) bool) int {
	low := n.lastBelow(key)
	if before == nil {
		return low
	}
	high := low
	for high+1 < len(n.entries) && n.entries[high+1].key == key {
		high++
	}
	for low < high {
		if mid := (low + high + 1) / 2; before(n.entries[mid].first(a)) {
			low = mid
		} else {
			high = mid - 1
		}
	}
	return low
}

// countBefore returns how many of the node's total items lie before entry j.
func (n *node) countBefore(j, total int) int {
	if j > len(n.entries)/2 {
		for _, e := range n.entries[j:] {
			total -= e.count
		}
		return total
	}
	sum := 0
	for _, e := range n.entries[:j] {
		sum += e.count
	}
	return sum
}

// first returns the first item below e.
func (e *entry) first(a *mem.Arena) []byte {
	for e.child != nil {
		e = &e.child.entries[0]
	}
	return Leaf(a.View(e.leaf)).At(0)
}

// search returns the position of the first item that is not before the target.
func (l Leaf) search(key uint64, before func([]byte) bool) int {
	low, high := 0, l.Len()
	for low < high {
		mid := int(uint(low+high) / 2)
		item := l.At(mid)
		if k := Key(item); k < key || k == key && before != nil && before(item) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}
