// Package list is the list type: a sequence of elements that is cheap to change
// at both ends and is reached by index in O(log n).
//
// Elements are stored as items (see codec). A small list is one btree leaf,
// packed in its cell. A larger one is a btree with a codec of its own, chosen
// from the elements that it had when it outgrew the cell. It packs again when it
// has shrunk well below that size. A list is never empty: removing the last
// element deletes the key.
//
// An element that is passed in must not be a view of the same list.
package list

import (
	"bytes"
	"slices"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/mem"
)

const (
	maxPackedBytes = 2048
	maxPackedItems = 512

	// A list packs again at this size. It lies far below the limits, so that a
	// queue whose length wavers does not convert back and forth.
	repackItems = 32
	repackBytes = maxPackedBytes / 2

	largeGoBytes  = 112
	leavesPerStep = 128
)

// large is a list that has outgrown its cell.
type large struct {
	arena mem.Arena
	tree  btree.Tree
	codec codec
}

// Append adds element at the tail.
func Append(c *cell.Cell, element []byte) { Insert(c, Read(c).Len(), element) }

// AppendAll is a series of Appends, and the fast way to load a list into a missing key.
func AppendAll(c *cell.Cell, elements [][]byte) {
	var buf itemBuffer
	if !c.Exists() && len(elements) > 0 {
		k := packedCodec()
		item := func(i int) []byte { return k.encode(&buf, elements[i]) }
		if len(elements) <= maxPackedItems && btree.FillPacked(c, len(elements), item, maxPackedBytes) {
			return
		}
		c.SetObject(newLarge(c, learnCodec(slices.Values(elements[:min(len(elements), maxPackedItems)]))))
	}
	l := Read(c).large
	if l == nil {
		for _, element := range elements {
			Append(c, element)
		}
		return
	}
	l.tree.AppendAll(&l.arena, func(yield func([]byte) bool) {
		for _, element := range elements {
			if !yield(l.codec.encode(&buf, element)) {
				return
			}
		}
	})
}

// Insert makes element the i-th, for i up to the list's length.
func Insert(c *cell.Cell, i int, element []byte) {
	var buf itemBuffer
	v := Read(c)
	if v.large == nil {
		k := packedCodec()
		if item := k.encode(&buf, element); v.packed.SizeWith(item) <= maxPackedBytes && v.Len() < maxPackedItems {
			btree.InsertPacked(c, i, item)
			return
		}
		v.large = unpack(c)
	}
	v.large.tree.Insert(&v.large.arena, i, v.large.codec.encode(&buf, element))
}

// Set overwrites element i.
func Set(c *cell.Cell, i int, element []byte) {
	var buf itemBuffer
	v := Read(c)
	k := v.codec()
	item := k.encode(&buf, element)
	switch {
	case v.large != nil:
		v.large.tree.Replace(&v.large.arena, i, item)
	case len(v.packed.At(i)) == len(item):
		copy(v.packed.At(i), item)
	default:
		// In this order a list of one element keeps its key and time to live.
		Insert(c, i, element)
		Delete(c, i+1, i+2)
	}
}

// Delete removes the elements from..to, exclusive.
func Delete(c *cell.Cell, from, to int) {
	switch v := Read(c); {
	case from == to:
	case to-from == v.Len():
		c.Delete()
	case v.large == nil:
		btree.DeletePacked(c, from, to)
	default:
		v.large.tree.Delete(&v.large.arena, from, to)
		if v.Len() <= repackItems {
			pack(c, v)
		}
	}
}

// Remove removes up to limit matches of element, starting at the head or at the
// tail, and returns how many it removed.
func Remove(c *cell.Cell, element []byte, limit int, fromTail bool) (removed int) {
	// passed counts the elements at the starting end that are known to stay.
	for passed := 0; removed < limit; removed++ {
		v := Read(c)
		from, stop := passed, v.Len()
		if fromTail {
			from, stop = v.Len()-1-passed, -1
		}
		i := v.Find(element, from, stop)
		if i < 0 {
			break
		}
		passed += max(i-from, from-i)
		Delete(c, i, i+1)
	}
	return removed
}

// Copy makes dst, a missing key, a copy of the list that v reads.
func Copy(dst *cell.Cell, v View) {
	if v.large == nil {
		copy(dst.Reset(cell.List, len(v.packed)), v.packed)
		return
	}
	l := newLarge(dst, v.large.codec)
	for item := range v.large.tree.Items(&v.large.arena, 0, v.Len()) {
		l.tree.Append(&l.arena, item)
	}
	dst.Reset(cell.List, 0)
	dst.SetObject(l)
}

func newLarge(c *cell.Cell, k codec) *large {
	l := &large{arena: c.Heap().NewArena(), tree: btree.New(btree.LargeLeaves), codec: k}
	l.arena.Charge(largeGoBytes)
	return l
}

func unpack(c *cell.Cell) *large {
	var buf itemBuffer
	elements := Read(c).All()
	l := newLarge(c, learnCodec(elements))
	for element := range elements {
		l.tree.Append(&l.arena, l.codec.encode(&buf, element))
	}
	c.SetObject(l)
	return l
}

// pack moves a large list of few elements back into its cell, if they are short enough.
func pack(c *cell.Cell, v View) {
	size := 0
	for i := range v.Len() {
		if size += len(v.large.codec.prefix) + len(v.large.tree.At(&v.large.arena, i)); size > repackBytes {
			return
		}
	}
	elements := slices.Grow([][]byte(nil), v.Len())
	for element := range v.All() {
		elements = append(elements, bytes.Clone(element))
	}
	c.Reset(cell.List, 0)
	for i, element := range elements {
		Insert(c, i, element)
	}
}

// Arena implements cell.Object.
func (l *large) Arena() *mem.Arena { return &l.arena }

// Freeze implements cell.Object.
func (l *large) Freeze() cell.Object {
	return &large{arena: l.arena, tree: l.tree.Freeze(), codec: l.codec}
}

// Compact implements cell.Object.
func (l *large) Compact(cursor uint64) uint64 {
	if next := l.tree.Compact(&l.arena, int(cursor), leavesPerStep); next < l.tree.Len() {
		return uint64(next)
	}
	return 0
}

// Free implements cell.Object.
func (l *large) Free() (done bool) {
	if done = l.tree.FreeSome(&l.arena, leavesPerStep); done {
		l.arena.Charge(-largeGoBytes)
	}
	return done
}
