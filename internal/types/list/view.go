package list

import (
	"iter"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
)

// A View reads a list until the list next changes.
type View struct {
	packed btree.Leaf
	large  *large
}

// Read returns a view of the list in c. A missing key is an empty list.
func Read(c *cell.Cell) View { return ViewOf(c.Bytes(), c.Object()) }

// ViewOf returns a view of a list's Object, which may be a frozen twin, or of
// its packed bytes if o is nil.
func ViewOf(packed []byte, o cell.Object) View {
	if l, ok := o.(*large); ok {
		return View{large: l}
	}
	return View{packed: packed}
}

// Len returns the number of elements.
func (v View) Len() int {
	switch {
	case v.large != nil:
		return v.large.tree.Len()
	case len(v.packed) == 0:
		return 0
	}
	return v.packed.Len()
}

func (v View) codec() codec {
	if v.large != nil {
		return v.large.codec
	}
	return packedCodec()
}

// leafAt returns the leaf that holds element i and the position in it.
func (v View) leafAt(i int) (btree.Leaf, int) {
	if v.large != nil {
		return v.large.tree.LeafAt(&v.large.arena, i)
	}
	return v.packed, i
}

// At returns element i as two parts that are to be joined.
func (v View) At(scratch *Scratch, i int) (prefix, rest []byte) {
	leaf, pos := v.leafAt(i)
	k := v.codec()
	return k.decode(scratch, leaf.At(pos))
}

// Prefetch starts loading element i, if there is one, into the cache.
func (v View) Prefetch(i int) {
	if v.large != nil {
		v.large.tree.Prefetch(&v.large.arena, i)
	}
}

// A Run is a stretch of neighbouring elements that can be read without searching.
type Run struct {
	codec     codec
	leaf      btree.Leaf
	first, to int
}

// RunAt returns at least one and at most n elements, from element i on.
func (v View) RunAt(i, n int) Run {
	leaf, pos := v.leafAt(i)
	to := min(leaf.Len(), pos+n)
	if to < pos+n {
		v.Prefetch(i + to - pos)
	}
	return Run{v.codec(), leaf, pos, to}
}

// RunBefore returns at least one and at most n elements that end before element i.
func (v View) RunBefore(i, n int) Run {
	leaf, pos := v.leafAt(i - 1)
	return Run{v.codec(), leaf, max(0, pos+1-n), pos + 1}
}

// Len returns the number of elements in the run.
func (r *Run) Len() int { return r.to - r.first }

// At returns the run's element i as two parts that are to be joined.
func (r *Run) At(scratch *Scratch, i int) (prefix, rest []byte) {
	return r.codec.decode(scratch, r.leaf.At(r.first+i))
}

// Plain returns the run's elements from i on, as far as they need no decoding and
// room allows. The j-th is prefix followed by data[bounds[j]:bounds[j+1]].
func (r *Run) Plain(room []int, i int) (prefix, data []byte, bounds []int) {
	bounds, data = room[:min(len(room), r.Len()-i+1)], r.leaf
	if first := r.leaf.At(r.first + i); len(first) > 0 && first[0] >= numberTag {
		return nil, nil, nil
	}
	r.leaf.Bounds(bounds, r.first+i)
	for j, from := range bounds[:len(bounds)-1] {
		if from < len(data) && data[from] >= numberTag && from < bounds[j+1] {
			return r.codec.prefix, data, bounds[:j+1]
		}
	}
	return r.codec.prefix, data, bounds
}

// Range yields the elements from..to, exclusive. Each is valid until the next.
func (v View) Range(from, to int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var scratch Scratch
		var joined []byte
		for from := from; from < to; {
			run := v.RunAt(from, to-from)
			for i := range run.Len() {
				prefix, element := run.At(&scratch, i)
				if len(prefix) > 0 {
					joined = append(append(joined[:0], prefix...), element...)
					element = joined
				}
				if !yield(element) {
					return
				}
			}
			from += run.Len()
		}
	}
}

// All yields every element from head to tail. Each is valid until the next.
func (v View) All() iter.Seq[[]byte] { return v.Range(0, v.Len()) }

// Find returns the index of the first match for element on the way from index
// from to index stop, which it does not examine, or -1. If stop is less than
// from, the way leads towards the head.
func (v View) Find(element []byte, from, stop int) int {
	var buf itemBuffer
	k := v.codec()
	return v.find(k.encode(&buf, element), from, stop)
}

func (v View) find(item []byte, from, stop int) int {
	step := 1
	if stop < from {
		step = -1
	}
	for from != stop {
		leaf, pos := v.leafAt(from)
		for n := uint(leaf.Len()); uint(pos) < n && from != stop; pos, from = pos+step, from+step {
			// Elements that differ mostly do so in the last byte.
			if other := leaf.At(pos); len(other) == len(item) &&
				(len(item) == 0 || other[len(item)-1] == item[len(item)-1] && string(other) == string(item)) {
				return from
			}
		}
	}
	return -1
}
