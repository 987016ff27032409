package json

import (
	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/types/json/wide"
)

// This file moves values between the packed form and nodes, and keeps count of
// their shapes. A value is owned if it holds references to its shapes and is the
// only one to link to its nodes. Stored runs are, and so are those being built.

const (
	maxRun = 4 << 10
	maxBox = 16 << 10
	// An array that starts with a larger element gets large leaves, which keeps its
	// tree small enough to stay in the cache.
	bulkyElement = 96
)

// nodes returns the document's nodes, of which the caller is about to add one.
func (d *Doc) nodes() *large {
	if d.large == nil {
		d.large = newLarge(d.cell.Heap(), d.w.store.shapes)
		d.source = &d.large.source
	}
	return d.large
}

// own takes references to the shapes in a value that has no links.
func (w *Workspace) own(packed []byte) {
	switch {
	case !jsonpack.MayNest(packed[0]):
	case &packed[0] == w.parsed:
		w.shapes.Gain(w.parsedShapes...)
	default:
		w.shapes.GainAll(jsonpack.Trim(packed))
	}
}

// drop gives up all that an owned value holds. Its own bytes stay as they are.
func (d *Doc) drop(packed []byte) {
	if jsonpack.MayNest(packed[0]) {
		d.dropAll(jsonpack.Trim(packed))
	}
}

func (d *Doc) dropAll(values []byte) {
	if d.w.shapes.LoseAll(values) {
		d.dropNodes(values)
	}
}

func (d *Doc) dropNodes(values []byte) {
	for at := jsonpack.NextNested(values, 0); at < len(values); at = jsonpack.NextNested(values, at+jsonpack.Size(values[at:])) {
		if values[at] != jsonpack.TagLink {
			d.dropNodes(jsonpack.Children(values[at:]))
			continue
		}
		if n := d.source.node(values[at:]); n.box != 0 {
			d.drop(d.source.arena.View(n.box))
		} else if n.array == nil || n.array.nests {
			n.each(d.source.arena, 0, func(_ jsonpath.Step, run []byte) bool {
				d.drop(run)
				return true
			})
		}
		d.large.freeNode(jsonpack.LinkTarget(values[at:]))
		d.w.laboured = true
	}
}

func (d *Doc) dropShape(packed []byte) {
	if packed[0] == jsonpack.TagShapedObject {
		d.w.shapes.Lose(jsonpack.ShapeOf(packed))
	}
}

// adopt returns a detached value as an owned run.
func (d *Doc) adopt(v Value) []byte {
	d.w.own(v.packed)
	return d.fit(v.packed)
}

func isRun(packed []byte) bool {
	return !jsonpack.IsOversize(packed[0]) && jsonpack.Size(packed) <= maxRun
}

func isPlainScalar(packed []byte) bool { return packed[0] < jsonpack.TagLink }

// fit returns an owned value as a run: the value itself, or bytes in the scratch
// buffer that have taken over from it.
func (d *Doc) fit(packed []byte) []byte {
	if isRun(packed) {
		return jsonpack.Trim(packed)
	}
	start := len(d.w.scratch)
	d.w.scratch = d.appendRun(d.w.scratch, packed)
	return d.w.scratch[start:]
}

// appendRun appends an owned value as a run, moving what is too large into nodes.
func (d *Doc) appendRun(dst, packed []byte) []byte {
	if isRun(packed) {
		return append(dst, jsonpack.Trim(packed)...)
	}
	kind := jsonpack.KindOf(packed)
	if kind == String {
		return d.appendBox(dst, jsonpack.Trim(packed))
	}
	children, names := d.source.split(packed)
	d.dropShape(packed)
	start, count := len(dst), jsonpack.CountNames(names)
	if kind == Array {
		for rest := children; len(rest) > 0 && count <= jsonpack.MaxElements; count++ {
			rest = rest[jsonpack.Size(rest):]
		}
	}
	if count <= jsonpack.MaxMembers || kind == Array && count <= jsonpack.MaxElements {
		// It may be large only because a few of its children are.
		dst = jsonpack.Open(dst)
		for ; len(children) > 0; children = children[jsonpack.Size(children):] {
			dst = d.appendRun(dst, children)
		}
		children = dst[start+jsonpack.HeaderSize:]
		switch size := len(dst) - start; {
		case kind == Array && size <= maxRun:
			jsonpack.CloseArray(dst, start, count, false)
			return dst
		case kind == Object && size+len(names) <= maxBox:
			if dst = d.closeObject(dst, start, names, count); len(dst)-start <= maxRun {
				return dst
			}
			return d.appendBox(dst[:start], dst[start:])
		}
	}
	var n node
	if kind == Array {
		n.array = d.newLongArray(dst[len(dst):], children)
	} else {
		n.object = d.newWideObject(dst[len(dst):], children, names, count)
	}
	return d.large.appendLink(dst[:start], n)
}

// closeObject completes an owned object.
func (d *Doc) closeObject(buf []byte, start int, names []byte, count int) []byte {
	if buf, _ = d.w.closeObject(buf, start, names, count, false); buf[start] == jsonpack.TagShapedObject {
		d.w.shapes.Gain(jsonpack.ShapeOf(buf[start:]))
	}
	return buf
}

func (d *Doc) appendBox(dst, packed []byte) []byte {
	ref, slot := d.nodes().arena.Alloc(len(packed))
	copy(slot, packed)
	return d.large.appendLink(dst, node{box: ref})
}

// nextRun returns the first of some owned values as a run, in *room if it is not
// one already, and the values after it.
func (d *Doc) nextRun(room *[]byte, values []byte) (run, rest []byte) {
	size := jsonpack.Size(values)
	if isRun(values) {
		return values[:size], values[size:]
	}
	*room = d.appendRun((*room)[:0], values)
	return *room, values[size:]
}

func (d *Doc) newLongArray(room, elements []byte) *longArray {
	arena := d.nodes().arena
	array := &longArray{items: btree.New(btree.LargeLeaves)}
	if jsonpack.Size(elements) <= bulkyElement {
		var alike int
		array.items = btree.New(btree.MediumLeaves)
		if array.width, alike = paddedWidth(elements); alike > 0 {
			array.fillAlike(arena, elements, alike)
			return array
		}
	}
	array.items.AppendAll(arena, func(yield func([]byte) bool) {
		var padding [maxPaddedWidth]byte
		for more := true; more && len(elements) > 0; {
			var run []byte
			run, elements = d.nextRun(&room, elements)
			array.count(run)
			more = yield(array.padded(run, &padding))
		}
	})
	return array
}

func (d *Doc) newWideObject(room, values, names []byte, count int) *wide.Object {
	return new(wide.Build(d.nodes().arena, count, len(values)+len(names), func(yield func(name, run []byte) bool) {
		for more := true; more && len(names) > 0; {
			var name, run []byte
			name, names = jsonpack.NextName(names)
			run, values = d.nextRun(&room, values)
			more = yield(name, run)
		}
	}))
}

// packIfSmall replaces the node at a location by its packed form, if it has
// shrunk enough not to become a node again soon.
func (d *Doc) packIfSmall(at Location, id uint32) {
	n, w := d.large.nodes[id], d.w
	if n.array != nil && (n.array.items.Len() > jsonpack.MaxElements/2 || n.array.bytes > maxRun/2) ||
		n.object != nil && (n.object.Len() > jsonpack.MaxMembers/2 || n.object.Bytes() > maxBox/2) {
		return
	}
	start, namesAt, count := len(w.scratch), len(w.names), 0
	w.scratch = jsonpack.Open(w.scratch)
	n.each(d.source.arena, 0, func(step jsonpath.Step, run []byte) bool {
		if n.object != nil {
			w.names = jsonpack.AppendName(w.names, step.Name)
		}
		w.scratch = append(w.scratch, jsonpack.Trim(run)...)
		count++
		return true
	})
	if n.object != nil {
		w.scratch = d.closeObject(w.scratch, start, w.names[namesAt:], count)
		w.names = w.names[:namesAt]
	} else {
		jsonpack.CloseArray(w.scratch, start, count, false)
	}
	d.locate(at)
	d.supersede(at, w.scratch[start:])
}
