package json

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json/wide"
)

// Prefetch starts loading the run that a plain path enters first in a document,
// which may be an Object of any kind. If the path ends at a long array, it goes on
// to the element at index last. It is called with stage 0, and again with the same
// note if it returns true; the document may change in between.
func Prefetch(o cell.Object, path []byte, last, stage int, note *uint64) (more bool) {
	l, ok := o.(*large)
	if !ok {
		return false
	}
	if stage > 0 {
		return l.prefetchMember(stage, note)
	}
	var room [8]jsonpath.Step
	steps, _ := jsonpath.ParsePlain(room[:0], path)
	packed := l.root
	for ; packed[0] != jsonpack.TagLink; steps = steps[1:] {
		if len(steps) == 0 {
			return false
		}
		at := l.offsetOf(packed, &steps[0])
		if at == 0 {
			return false
		}
		packed = packed[at:]
	}
	switch n := l.node(packed); {
	case n.array != nil:
		if len(steps) > 0 {
			last = steps[0].Index
		}
		n.array.items.Prefetch(l.arena, positionOf(last, n.array.items.Len()))
	case n.box != 0:
		l.arena.Prefetch(n.box)
	case len(steps) > 0:
		*note = uint64(jsonpack.LinkTarget(packed))<<wide.HintBits | n.object.Prefetch(l.arena, steps[0].Name)
		return true
	}
	return false
}

// prefetchMember runs the later stages for a wide object. The note holds the
// object's number above its hint.
func (l *large) prefetchMember(stage int, note *uint64) (more bool) {
	id, hint := *note>>wide.HintBits, *note&(1<<wide.HintBits-1)
	switch {
	case id >= uint64(len(l.nodes)) || l.nodes[id].object == nil:
	case stage == 1:
		*note = id<<wide.HintBits | l.nodes[id].object.PrefetchHeader(l.arena, hint)
		return true
	default:
		l.nodes[id].object.PrefetchBlock(l.arena, hint)
	}
	return false
}
