package json

import (
	"slices"

	"github.com/trellis-store/trellis/internal/btree"
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/jsonpath"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/types/json/shape"
	"github.com/trellis-store/trellis/internal/types/json/wide"
)

// What the structures below take on the Go heap.
const (
	largeBytes     = 176
	nodeBytes      = 24
	longArrayBytes = 64
	wideBytes      = 112
)

// node has one field set, or none if its number is unused.
type node struct {
	box    mem.Ref
	array  *longArray
	object *wide.Object
}

// longArray holds one run for each element.
type longArray struct {
	items btree.Tree
	bytes int // Of all runs, without padding.
	// Shorter runs are padded to width: a leaf whose items are all alike needs no
	// offsets, which would add a quarter to an array of numbers.
	width int
	// nests is set unless all elements are known to be scalars in their runs.
	nests bool
}

// maxPaddedWidth covers all numbers that are not stored as text, and small tuples.
const maxPaddedWidth = 32

// child returns the run that a step selects in a long array or a wide object, or nil.
func (n *node) child(a *mem.Arena, step *jsonpath.Step) (run []byte) {
	switch {
	case step.Name != nil && n.object != nil:
		run, _ = n.object.Find(a, step.Name)
	case step.Name == nil && n.array != nil:
		if index := positionOf(step.Index, n.array.items.Len()); index >= 0 {
			run = n.array.items.At(a, index)
		}
	}
	return run
}

// each yields the runs in a long array from an index on, or in a wide object.
func (n *node) each(a *mem.Arena, index int, yield func(jsonpath.Step, []byte) bool) {
	if n.object != nil {
		n.object.All(a, func(name, run []byte) bool { return yield(jsonpath.Step{Name: name}, run) })
		return
	}
	eachLeaf(a, &n.array.items, index, func(base int, leaf btree.Leaf, next mem.Ref) bool {
		ahead := newReadAhead(a, leaf, next)
		for i := max(index-base, 0); i < leaf.Len(); i++ {
			if ahead.at(i); !yield(jsonpath.Step{Index: base + i}, leaf.At(i)) {
				return false
			}
		}
		return true
	})
}

// eachLeaf yields the leaves from the one that holds an index on, each with the
// index of its first item and the slot of the next leaf, if there is one.
func eachLeaf(a *mem.Arena, items *btree.Tree, index int, yield func(base int, leaf btree.Leaf, next mem.Ref) bool) {
	var current mem.Ref
	base, more := 0, true
	items.Leaves(index, func(nextBase int, next mem.Ref) bool {
		more = current == 0 || yield(base, a.View(current), next)
		base, current = nextBase, next
		return more
	})
	if more && current != 0 {
		yield(base, a.View(current), 0)
	}
}

// A readAhead loads the next leaf a piece at a time, which overlaps with the work on
// this one. The processor keeps ahead of small items by itself.
type readAhead struct {
	arena     *mem.Arena
	next      mem.Ref
	itemBytes int
}

func newReadAhead(a *mem.Arena, leaf btree.Leaf, next mem.Ref) readAhead {
	r := readAhead{a, next, min(len(leaf)/leaf.Len()+1, maxRun)}
	if r.itemBytes < mem.LineBytes/2 {
		r.next = 0
	}
	return r
}

// at comes before the work on item i.
func (r readAhead) at(i int) {
	if r.next != 0 {
		r.arena.PrefetchRange(r.next, i*r.itemBytes, r.itemBytes)
	}
}

// large is a document that has nodes.
type large struct {
	source
	root     []byte
	memory   mem.Arena
	registry *shape.Registry
	unused   []uint32 // Node numbers.

	// Most documents are a short root and one node. Holding those here spares each
	// command two cache misses.
	firstNode [1]node
	shortRoot [32]byte
}

func newLarge(heap *mem.Heap, shapes *shape.Registry) *large {
	l := &large{memory: heap.NewArena(), registry: shapes}
	l.source = source{shapes: &shapes.Table, arena: &l.memory, nodes: l.firstNode[:0]}
	l.root = l.shortRoot[:0]
	l.arena.Charge(largeBytes + cap(l.root) + cap(l.nodes)*nodeBytes)
	return l
}

func asLarge(o cell.Object) *large {
	l, ok := o.(*large)
	if !ok {
		panic("json: object of another kind")
	}
	return l
}

func (l *large) hasNodes() bool { return len(l.nodes) > len(l.unused) }

func (l *large) setRoot(run []byte) {
	before := cap(l.root)
	if len(run) > before || before > len(l.shortRoot) && len(run) < before/2 {
		l.root = nil
	}
	l.root = append(l.root[:0], run...)
	l.arena.Charge(cap(l.root) - before)
}

func (n node) goBytes() int {
	switch {
	case n.array != nil:
		return longArrayBytes
	case n.object != nil:
		return wideBytes
	}
	return 0
}

// appendLink adds a node and appends a link to it.
func (l *large) appendLink(dst []byte, n node) []byte {
	l.arena.Charge(n.goBytes())
	if last := len(l.unused) - 1; last >= 0 {
		id := l.unused[last]
		l.nodes[id], l.unused = n, l.unused[:last]
		return jsonpack.AppendLink(dst, id)
	}
	before := cap(l.nodes)
	l.nodes = append(l.nodes, n)
	l.arena.Charge((cap(l.nodes) - before) * nodeBytes)
	return jsonpack.AppendLink(dst, uint32(len(l.nodes)-1))
}

// freeNode frees a node's own memory. Its runs' shapes and links are the
// caller's concern.
func (l *large) freeNode(id uint32) {
	n := &l.nodes[id]
	if n.array != nil {
		n.array.items.Free(l.arena)
	}
	for !l.freeSome(n, func([]byte) {}) {
	}
	l.unused = append(l.unused, id)
}

// freeSome frees part of a node, showing release each run first, and reports
// whether the node is gone.
func (l *large) freeSome(n *node, release func(run []byte)) (done bool) {
	const itemsAtOnce, blocksAtOnce = 64, 16
	switch {
	case n.box != 0:
		release(l.arena.View(n.box))
		l.arena.Free(n.box)
	case n.array != nil:
		items := &n.array.items
		from := max(items.Len()-itemsAtOnce, 0)
		for run := range items.Items(l.arena, from, items.Len()) {
			release(run)
		}
		if items.Delete(l.arena, from, items.Len()); from > 0 {
			return false
		}
	case n.object != nil:
		if !n.object.FreeSome(l.arena, blocksAtOnce, release) {
			return false
		}
	}
	l.arena.Charge(-n.goBytes())
	*n = node{}
	return true
}

// Arena implements cell.Object.
func (l *large) Arena() *mem.Arena { return l.arena }

// Free implements cell.Object.
func (l *large) Free() (done bool) {
	const bytesAtOnce = 64 << 10
	work := 0
	release := func(run []byte) {
		work += min(jsonpack.Size(run), maxBox) + 8
		releaseShapes(l.registry, run)
	}
	for ; len(l.nodes) > 0; work++ {
		if work > bytesAtOnce {
			return false
		}
		if last := len(l.nodes) - 1; l.freeSome(&l.nodes[last], release) {
			l.nodes = l.nodes[:last]
		}
	}
	if len(l.root) > 0 {
		release(l.root)
	}
	l.arena.Charge(-largeBytes - cap(l.root) - cap(l.nodes)*nodeBytes)
	l.root, l.nodes, l.unused = nil, nil, nil
	l.registry.Tidy()
	return true
}

// Freeze implements cell.Object.
func (l *large) Freeze() cell.Object {
	frozen := &large{root: slices.Clone(l.root), memory: l.memory}
	frozen.source = source{shapes: l.shapes.Freeze(), arena: &frozen.memory, nodes: slices.Clone(l.nodes)}
	for i := range frozen.nodes {
		switch n := &frozen.nodes[i]; {
		case n.array != nil:
			n.array = &longArray{items: n.array.items.Freeze()}
		case n.object != nil:
			n.object = new(n.object.Freeze())
		}
	}
	return frozen
}

// Compact implements cell.Object. The cursor is a node's number above a position
// in that node.
func (l *large) Compact(cursor uint64) uint64 {
	const slotsAtOnce, roundsAtOnce = 16, 8
	id, position := int(cursor>>32), int(uint32(cursor))
	for range roundsAtOnce {
		if id >= len(l.nodes) {
			return 0
		}
		switch n := &l.nodes[id]; {
		case n.array != nil:
			if position = n.array.items.Compact(l.arena, position, slotsAtOnce); position >= n.array.items.Len() {
				position = 0
			}
		case n.object != nil:
			position = n.object.Compact(l.arena, position, slotsAtOnce)
		case n.box != 0:
			n.box, position = l.arena.Compact(n.box), 0
		default:
			position = 0
		}
		if position == 0 {
			id++
		}
	}
	return uint64(id)<<32 | uint64(position)
}

// padded returns run as an item of the array, in room if it needs padding.
func (array *longArray) padded(run []byte, room *[maxPaddedWidth]byte) []byte {
	if len(run) >= array.width {
		return run
	}
	copy(room[:], run)
	return room[:array.width]
}

// An item may have up to one part in spareShare to spare after its run. Changes of
// size within that move nothing else in the leaf.
const spareShare = 6

// keepsItem reports whether an item is the right size for a changed run.
func (array *longArray) keepsItem(itemLen, runLen int) bool {
	return runLen <= itemLen && (itemLen <= array.width || itemLen-runLen <= runLen/spareShare)
}

func (array *longArray) insert(a *mem.Arena, index int, run []byte) {
	var room [maxPaddedWidth]byte
	array.items.Insert(a, index, array.padded(run, &room))
	array.count(run)
}

// count notes a run that joins the array.
func (array *longArray) count(run []byte) {
	array.bytes += len(run)
	array.nests = array.nests || jsonpack.MayNest(run[0])
}

// fillAlike adds count elements, none of them wider than the array's width.
func (array *longArray) fillAlike(a *mem.Arena, elements []byte, count int) {
	array.bytes = len(elements)
	array.items.AppendAlike(a, count, array.width, func(items []byte) {
		rest, width, nests := elements, array.width, false
		for at := 0; at < len(items); at += width {
			size := jsonpack.Size(rest)
			if size <= len(block{}) && min(len(items)-at, len(rest)) >= len(block{}) {
				*(*block)(items[at:]) = block(rest)
			} else {
				copy(items[at:], rest[:size])
			}
			nests, rest = nests || jsonpack.MayNest(rest[0]), rest[size:]
		}
		elements, array.nests = rest, array.nests || nests
	})
}

// paddedWidth returns the width that makes these elements smallest, or 0. If none of
// them is wider, it also returns their number.
func paddedWidth(elements []byte) (width, alike int) {
	const offsetBytes = 2
	var counts [maxPaddedWidth + 2]int
	total := 0
	for at := 0; at < len(elements); total++ {
		size := jsonpack.Size(elements[at:])
		counts[min(size, len(counts)-1)]++
		at += size
	}
	// One wider element costs its whole leaf the saving, so very few may be.
	covered, bytes := 0, 0
	for width = 1; width <= maxPaddedWidth; width++ {
		covered, bytes = covered+counts[width], bytes+width*counts[width]
		if total-covered <= total/1024 {
			break
		}
	}
	switch {
	case width > maxPaddedWidth || width*covered >= bytes+offsetBytes*covered:
		return 0, 0
	case covered < total:
		return width, 0
	}
	return width, total
}
