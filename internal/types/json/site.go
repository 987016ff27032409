package json

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/types/json/wide"
)

// holder says what a run is stored in.
type holder uint8

const (
	inCell holder = iota
	inRoot
	inBox
	inArray
	inObject
)

// site is where a value is stored: at some offset of some run.
type site struct {
	run       []byte
	offset    int
	ancestors []int // Offsets of the containers in the run that enclose the value.
	depth     int   // Steps from the root to the start of the run.
	holder    holder
	node      uint32
	place     wide.Place

	// of is the location that the site was found for, while the site is valid.
	of    Location
	valid bool
}

func (s *site) enter(h holder, node uint32, run []byte, depth int) {
	s.holder, s.node, s.run, s.depth = h, node, run, depth
	s.offset, s.ancestors = 0, s.ancestors[:0]
}

// value returns the stored bytes, which are a link for any kind of node.
func (s *site) value() []byte { return s.run[s.offset:] }

// find sets d.site to where the value at a location is stored, if there is one.
// It makes negative indexes absolute.
func (d *Doc) find(at Location) bool {
	s, src := &d.site, d.source
	if s.valid && len(at) == len(s.of) && (len(at) == 0 || &at[0] == &s.of[0]) {
		return true
	}
	s.valid = false
	if d.attached {
		s.enter(inRoot, 0, d.large.root, 0)
	} else {
		s.enter(inCell, 0, d.cell.Bytes(), 0)
	}
	for depth := range at {
		step := &at[depth]
		if link := s.value(); link[0] == jsonpack.TagLink {
			id := jsonpack.LinkTarget(link)
			switch n := &src.nodes[id]; {
			case n.box != 0:
				s.enter(inBox, id, src.arena.View(n.box), depth)
			case n.array != nil && step.Name == nil && positionOf(step.Index, n.array.items.Len()) >= 0:
				step.Index = positionOf(step.Index, n.array.items.Len())
				s.enter(inArray, id, n.array.items.At(src.arena, step.Index), depth+1)
				continue
			case n.object != nil && step.Name != nil:
				var run []byte
				if run, s.place = n.object.Find(src.arena, step.Name); run == nil {
					return false
				}
				s.enter(inObject, id, run, depth+1)
				continue
			default:
				return false
			}
		}
		offset := src.offsetOf(s.value(), step)
		if offset == 0 {
			return false
		}
		if step.Index < 0 {
			step.Index += jsonpack.ArrayLen(s.value())
		}
		s.ancestors = append(s.ancestors, s.offset)
		s.offset += offset
	}
	s.of, s.valid = at, true
	return true
}

// locate is find for a location that must exist. It returns the value.
func (d *Doc) locate(at Location) Value {
	if !d.find(at) {
		panic("json: no value at the location")
	}
	return d.source.resolve(d.site.value())
}

// supersede replaces the value at d.site by an owned one that has taken over its
// children. If the old value was a node, only the node itself is freed.
func (d *Doc) supersede(at Location, packed []byte) {
	if old := d.site.value(); old[0] == jsonpack.TagLink {
		d.large.freeNode(jsonpack.LinkTarget(old))
	}
	d.put(at, d.fit(packed))
}

// put writes an owned run over the value at d.site, which holds nothing any more.
func (d *Doc) put(at Location, run []byte) {
	s := &d.site
	s.valid = false
	if s.holder == inArray && jsonpack.MayNest(run[0]) {
		d.large.nodes[s.node].array.nests = true
	}
	oldSize, used := jsonpack.Size(s.value()), jsonpack.Size(s.run)
	growth := len(run) - oldSize
	var target []byte
	switch {
	case growth == 0:
		copy(d.editRun(at)[s.offset:], run)
		return
	case s.holder == inCell && used+growth <= maxRun:
		target = d.cell.Splice(s.offset, oldSize, len(run))
	case s.holder == inArray && d.large.nodes[s.node].array.keepsItem(len(s.run), used+growth):
		d.large.nodes[s.node].array.bytes += growth
		target = d.editRun(at)
		copy(target[s.offset+len(run):], target[s.offset+oldSize:used])
	case s.holder == inBox && s.staysInBox(growth):
		box := &d.large.nodes[s.node].box
		*box, target = d.source.arena.Splice(*box, used, s.offset, oldSize, len(run))
	default:
		start := len(d.w.scratch)
		d.w.scratch = append(append(append(d.w.scratch, s.run[:s.offset]...), run...), s.run[s.offset+oldSize:used]...)
		s.resizeAncestors(d.w.scratch[start:], growth)
		d.replaceRun(at[:s.depth], d.w.scratch[start:])
		return
	}
	copy(target[s.offset:], run)
	s.resizeAncestors(target, growth)
}

func (s *site) resizeAncestors(run []byte, growth int) {
	for _, offset := range s.ancestors {
		jsonpack.Resize(run[offset:], growth)
	}
}

func (s *site) staysInBox(growth int) bool {
	size := jsonpack.Size(s.run) + growth
	return size > maxRun/2 && size <= maxBox &&
		(len(s.ancestors) < 2 || jsonpack.Size(s.run[s.ancestors[1]:])+growth <= maxRun)
}

// editRun returns the run of d.site for changing in place.
func (d *Doc) editRun(at Location) (run []byte) {
	s := &d.site
	if s.holder == inCell || !d.source.arena.Pinned() {
		return s.run
	}
	switch s.holder {
	case inBox:
		n := &d.large.nodes[s.node]
		n.box, run = d.source.arena.Edit(n.box)
		return run
	case inArray:
		return d.large.nodes[s.node].array.items.Edit(d.source.arena, at[s.depth-1].Index)
	case inObject:
		return d.large.nodes[s.node].object.Edit(d.source.arena, s.place)
	default:
		return s.run
	}
}

// replaceRun stores an owned value, of any size, in place of the run of d.site.
func (d *Doc) replaceRun(at Location, packed []byte) {
	s := &d.site
	if s.holder == inBox {
		d.locate(at)
		d.supersede(at, packed)
		return
	}
	run := d.fit(packed)
	growth := len(run) - jsonpack.Size(s.run)
	switch s.holder {
	case inArray:
		var room [maxPaddedWidth]byte
		array := d.large.nodes[s.node].array
		item := array.padded(run, &room)
		if spare := min(len(run)/spareShare/2, maxRun-len(run)); growth > 0 && len(run) > maxPaddedWidth {
			item = append(item, make([]byte, spare)...)
		}
		array.items.Replace(d.source.arena, at[len(at)-1].Index, item)
		array.bytes += growth
	case inObject:
		d.large.nodes[s.node].object.Replace(d.source.arena, s.place, run)
	default:
		d.setRoot(run)
		return
	}
	if growth < 0 {
		d.packIfSmall(at[:len(at)-1], s.node)
	}
}

func (d *Doc) setRoot(run []byte) {
	if d.attached {
		d.large.setRoot(run)
	} else {
		copy(d.cell.Splice(0, len(d.cell.Bytes()), len(run)), run)
	}
}

// settle ends a change. It makes the document an Object if it has gained its
// first node, and packs it into the cell if it has lost its last.
func (d *Doc) settle() {
	d.site.valid, d.modified = false, true
	d.w.scratch = d.w.scratch[:0]
	switch l := d.large; {
	case l == nil:
	case !d.attached:
		l.setRoot(d.cell.Bytes())
		d.cell.SetObject(l)
		d.attached = true
	case !l.hasNodes():
		// The cell takes over the root's shapes, so Free must not see them.
		root := l.root
		l.root = l.root[:0]
		d.release(root)
	}
}

// release lets the cell free the document's Object, and stores a run in its place.
func (d *Doc) release(run []byte) {
	copy(d.cell.Reset(cell.JSON, len(run)), run)
	d.attach()
}
