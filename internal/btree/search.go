package btree

import (
	"encoding/binary"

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
	l, base := t.SearchLeaf(a, key, Tie{}, before)
	c := Cursor{tree: t, arena: a, leaf: l, base: base, pos: l.Search(key, before), count: l.Len()}
	if c.pos == c.count {
		c.load()
	}
	return c
}

// SearchLeaf is the first half of Search, for a tree that is not empty. It
// returns the last leaf that begins before the target, or else the first leaf,
// and the index of that leaf's first item. It asks before only if the ties are
// equal too; the zero Tie with a nil before looks for the key alone.
func (t *Tree) SearchLeaf(a *mem.Arena, key uint64, tie Tie, before func(item []byte) bool) (leaf Leaf, base int) {
	for n, total := &t.root, t.count; ; {
		j := n.lastBefore(a, lead{key, tie}, before)
		base += n.countBefore(j, total)
		e := &n.entries[j]
		if e.child == nil {
			return a.View(e.leaf), base
		}
		n, total = e.child, e.count
	}
}

// PrefetchKey starts loading the leaf in which a search for key is likely to
// end, and its neighbour if keys tie. It reads no leaf.
func (t *Tree) PrefetchKey(a *mem.Arena, key uint64) { t.PrefetchTied(a, key, Tie{}) }

// PrefetchTied is PrefetchKey for a target whose Tie is known.
func (t *Tree) PrefetchTied(a *mem.Arena, key uint64, tie Tie) {
	if t.count == 0 {
		return
	}
	for n, target := &t.root, (lead{key, tie}); ; {
		j := n.lastBelow(target)
		if n.entries[j].child != nil {
			n = n.entries[j].child
			continue
		}
		prefetchLeaf(a, n.entries[j].leaf)
		if j+1 < len(n.entries) && n.entries[j+1].lead == target {
			prefetchLeaf(a, n.entries[j+1].leaf)
		}
		return
	}
}

// lastBelow returns the last entry whose lead is less than the target, or else 0.
func (n *node) lastBelow(target lead) int {
	// Two rounds of independent comparisons wait for memory twice, where a binary
	// search would wait at each step. Sums stand in for unpredictable branches.
	const stride = 6
	entries, j := n.entries, 0
	for i := stride; i < len(entries); i += stride {
		j += entries[i].lead.below(&target)
	}
	j *= stride
	group := entries[j+1 : min(j+stride, len(entries))]
	for i := range group {
		j += group[i].lead.below(&target)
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
func (n *node) lastBefore(a *mem.Arena, target lead, before func([]byte) bool) int {
	low := n.lastBelow(target)
	if before == nil {
		return low
	}
	high := low
	for high+1 < len(n.entries) && n.entries[high+1].lead == target {
		high++
	}
	for low < high {
		if mid := (low + high + 1) / 2; before(n.entries[mid].firstLeaf(a).At(0)) {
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

func (e *entry) firstLeaf(a *mem.Arena) Leaf {
	for e.child != nil {
		e = &e.child.entries[0]
	}
	return a.View(e.leaf)
}

// Search is the second half of [Tree.Search]. It returns the position of the
// first item that does not come before the target, or Len.
func (l Leaf) Search(key uint64, before func(item []byte) bool) int {
	low, high := 0, l.Len()
	if items, width, ok := l.Uniform(); ok && width >= 8 && before == nil {
		for ; high > 1; high -= high / 2 {
			low += high / 2 & -less(binary.BigEndian.Uint64(items[(low+high/2)*width:]), key)
		}
		return low + less(binary.BigEndian.Uint64(items[low*width:]), key)
	}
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
