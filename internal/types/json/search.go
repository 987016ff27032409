package json

import (
	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/mem"
)

// Index returns the first index in from..to, exclusive, at which the array v has an
// element that is Identical to wanted, or -1. It also returns the number of steps
// that it took. from is less than to, and than the array's length.
func (v Value) Index(wanted Value, from, to int) (index, work int) {
	s := search{wanted: wanted, source: v.source}
	if jsonpack.HasOneForm(wanted.packed[0]) && (wanted.Kind() != Float || wanted.Float64() != 0) {
		s.form = jsonpack.Trim(wanted.packed)
	}
	if !v.isNode() {
		rest := jsonpack.Children(v.packed)
		rest = rest[jsonpack.Skip(rest, from):]
		for index = from; index < to && len(rest) > 0; index, rest = index+1, rest[jsonpack.Size(rest):] {
			if s.mayMatch(rest) && s.matches(rest) {
				return index, s.work + index - from
			}
		}
		return -1, s.work + index - from
	}
	index = -1
	eachLeaf(v.source.arena, &v.source.node(v.packed).array.items, from, func(base int, leaf btree.Leaf, _ mem.Ref) bool {
		if i := s.inLeaf(leaf, max(from-base, 0), min(to-base, leaf.Len())); i >= 0 {
			index = base + i
		}
		return index < 0 && base+leaf.Len() < to
	})
	return index, s.work
}

// A search looks for one value among the elements of an array.
type search struct {
	wanted Value
	form   []byte // The bytes of wanted, if no other value of a fixed size is identical.
	source *source
	work   int
}

// mayMatch rules out most elements by their tag and the two ends of what follows it.
func (s *search) mayMatch(run []byte) bool {
	last := len(s.form) - 1
	return last < 0 || !jsonpack.HasOneForm(run[0]) || run[0] == s.form[0] && run[last] == s.form[last] && run[min(last, 1)] == s.form[min(last, 1)]
}

func (s *search) matches(run []byte) bool {
	identical, steps := Identical(s.source.resolve(run), s.wanted)
	s.work += steps
	return identical
}

func (s *search) inLeaf(leaf btree.Leaf, from, to int) int {
	for i := from; i < to; i++ {
		if run := leaf.At(i); s.mayMatch(run) && s.matches(run) {
			s.work += i - from
			return i
		}
	}
	s.work += to - from
	return -1
}
