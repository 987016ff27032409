package btree

import (
	"iter"

	"github.com/trellis-store/trellis/internal/mem"
)

// A Cursor points at an item, or just outside the tree at index -1 or Len.
//
//	for c := t.Seek(a, 0); c.Valid(); c.Next() { use(c.Item()) }
type Cursor struct {
	tree  *Tree
	arena *mem.Arena
	leaf  Leaf
	base  int // Index of the leaf's first item.
	pos   int
	count int // Of the leaf; 0 outside the tree.
}

// Seek returns a cursor at index i, which may be out of range.
func (t *Tree) Seek(a *mem.Arena, i int) Cursor {
	c := Cursor{tree: t, arena: a, base: i}
	c.load()
	return c
}

// load finds the leaf for the cursor's index. Descending again costs little
// once per leaf, and spares the cursor a stack.
func (c *Cursor) load() {
	i := c.base + c.pos
	if uint(i) >= uint(c.tree.count) {
		c.leaf, c.base, c.pos, c.count = nil, i, 0, 0
		return
	}
	e, pos := c.tree.find(i)
	c.leaf, c.base, c.pos, c.count = c.arena.View(e.leaf), i-pos, pos, e.count
}

// Valid reports whether the cursor points at an item.
func (c *Cursor) Valid() bool { return c.count > 0 }

// Index returns the cursor's index, which is the rank of its item.
func (c *Cursor) Index() int { return c.base + c.pos }

// Item returns the item at a valid cursor.
func (c *Cursor) Item() []byte { return c.leaf.At(c.pos) }

// Next moves the cursor one item towards the end.
func (c *Cursor) Next() {
	if c.pos++; c.pos >= c.count {
		c.load()
	}
}

// Prev moves the cursor one item towards the start.
func (c *Cursor) Prev() {
	if c.pos--; c.pos < 0 {
		c.load()
	}
}

// Move moves the cursor by n items, backwards if n is negative.
func (c *Cursor) Move(n int) {
	if c.pos += n; uint(c.pos) >= uint(c.count) {
		c.load()
	}
}

// A Run is the part of a leaf from position From up to, but not including, To.
type Run struct {
	Leaf     Leaf
	From, To int
}

// Runs yields the items from..to, exclusive, a leaf at a time.
func (t *Tree) Runs(a *mem.Arena, from, to int) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for from := from; from < to; {
			leaf, pos := t.LeafAt(a, from)
			n := min(leaf.Len()-pos, to-from)
			if from += n; from < to {
				t.Prefetch(a, from)
			}
			if !yield(Run{leaf, pos, pos + n}) {
				return
			}
		}
	}
}

// Leaves yields the slot of each leaf from the one that holds item from on, with
// the index of its first item. It reads no leaf, and descends only once.
func (t *Tree) Leaves(from int, yield func(base int, leaf mem.Ref) bool) {
	t.root.leaves(0, from, yield)
}

func (n *node) leaves(base, from int, yield func(int, mem.Ref) bool) bool {
	for i := range n.entries {
		switch e := &n.entries[i]; {
		case base+e.count <= from:
		case e.child != nil && !e.child.leaves(base, from, yield), e.child == nil && !yield(base, e.leaf):
			return false
		}
		base += n.entries[i].count
	}
	return true
}

// Items yields the items from..to, exclusive.
func (t *Tree) Items(a *mem.Arena, from, to int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for run := range t.Runs(a, from, to) {
			for i := run.From; i < run.To; i++ {
				if !yield(run.Leaf.At(i)) {
					return
				}
			}
		}
	}
}

// Prefetch starts loading what reading item i takes, if there is such an item:
// its leaf's header, its offsets, and the place where it would lie if the
// leaf's items were alike. It reads no leaf.
func (t *Tree) Prefetch(a *mem.Arena, i int) {
	const reach = 128
	if uint(i) >= uint(t.count) {
		return
	}
	e, pos := t.find(i)
	l := Leaf(a.View(e.leaf))
	a.PrefetchRange(e.leaf, 0, headerSize)
	a.PrefetchRange(e.leaf, max(0, l.offsetPos(pos+1)), 2*offsetSize)
	a.PrefetchRange(e.leaf, max(0, len(l)*pos/e.count-reach), 3*reach)
}

// prefetchLeaf starts loading all of a leaf, short of a large item.
func prefetchLeaf(a *mem.Arena, ref mem.Ref) {
	a.PrefetchRange(ref, 0, min(len(a.View(ref)), MediumLeaves))
}
