package btree

import (
	"errors"
	"fmt"
	"slices"

	"github.com/trellis-store/trellis/internal/mem"
)

// Freeze returns a read-only copy that shares the tree's leaves. It is valid
// while the arena stays pinned, which makes later changes copy a leaf first.
// The copy owns nothing: drop it without calling Free.
func (t *Tree) Freeze() Tree {
	frozen := *t
	frozen.root = t.root.clone()
	return frozen
}

func (n *node) clone() node {
	entries := slices.Clone(n.entries)
	for i := range entries {
		if child := entries[i].child; child != nil {
			entries[i].child = new(child.clone())
		}
	}
	return node{entries}
}

// Compact moves leaves off sparse pages. It visits up to the given number of
// leaves, starting at the one that holds item from, and returns where to go
// on. The work is done once that is at least Len.
func (t *Tree) Compact(a *mem.Arena, from, leaves int) (next int) {
	for ; leaves > 0 && from < t.count; leaves-- {
		e, pos := t.find(from)
		e.leaf = a.Compact(e.leaf)
		from += e.count - pos
	}
	return from
}

// FreeSome frees up to the given number of leaves from the end, and reports
// whether the tree is now empty and holds no memory.
func (t *Tree) FreeSome(a *mem.Arena, leaves int) (done bool) {
	keep := t.count
	for ; leaves > 0 && keep > 0; leaves-- {
		e, _ := t.find(keep - 1)
		keep -= e.count
	}
	t.Delete(a, keep, t.count)
	return keep == 0
}

// Check verifies the tree's invariants. Of the order it checks the keys only.
func (t *Tree) Check(a *mem.Arena) error {
	c := checker{tree: t, arena: a, leafDepth: -1}
	return c.node(&t.root, t.count, 0)
}

type checker struct {
	tree      *Tree
	arena     *mem.Arena
	leafDepth int
	lastKey   uint64
}

func (c *checker) node(n *node, want, depth int) error {
	if len(n.entries) > fanout || len(n.entries) == 0 && depth > 0 {
		return fmt.Errorf("node has %d entries", len(n.entries))
	}
	for i := range n.entries {
		e := &n.entries[i]
		want -= e.count
		var err error
		if e.child != nil {
			err = c.node(e.child, e.count, depth+1)
		} else {
			err = c.leaf(e, depth)
		}
		if err == nil && c.tree.ordered && e.lead != c.tree.leadOf(e.firstLeaf(c.arena)) {
			err = errors.New("lead is not that of the first item")
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", i, err)
		}
	}
	if want != 0 {
		return fmt.Errorf("counts are off by %d", want)
	}
	return nil
}

func (c *checker) leaf(e *entry, depth int) error {
	if c.leafDepth < 0 {
		c.leafDepth = depth
	}
	l := Leaf(c.arena.View(e.leaf))
	switch {
	case depth != c.leafDepth:
		return fmt.Errorf("leaf at depth %d, others at %d", depth, c.leafDepth)
	case l.Len() != e.count || e.count == 0:
		return fmt.Errorf("leaf holds %d items, its entry says %d", l.Len(), e.count)
	case l.start() < headerSize || l.Offset(0) != l.start() || l.tailRoom() < 0:
		return errors.New("items overlap the header or the offsets")
	}
	for i := range e.count {
		if l.Offset(i) > l.Offset(i+1) {
			return fmt.Errorf("item %d ends before it begins", i)
		}
		if c.tree.ordered {
			key := Key(l.At(i))
			if key < c.lastKey {
				return fmt.Errorf("item %d is out of order", i)
			}
			c.lastKey = key
		}
	}
	return nil
}
