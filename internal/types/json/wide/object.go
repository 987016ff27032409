// Package wide stores the members of a large JSON object: in insertion order,
// with lookup, insertion and removal in constant time.
//
// Members lie packed in blocks of a few hundred bytes, which form a list:
//
//	block = (len:uvarint name value)*
//
// An index leads from a name's hash to the block that holds it, at four bytes a
// member. Package table would need a slot and a Ref for each member, and a
// second structure for their order, which doubles the size of a typical object.
//
// No block is empty. Blocks split when their values grow but never merge: a
// slot shrinks with its contents, so a sparse block wastes only its header.
//
// An Object does not keep its arena: every method takes it. Names and values
// are views that last until the next change, and those passed in must not be
// views of the same object.
package wide

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/trellis-store/trellis/internal/jsonpack"
	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

const (
	// blockBytes is how far a block is filled, and splitBytes how far it may grow.
	blockBytes = 320
	splitBytes = 2 * blockBytes
	// headerBytes is the size of a block on the Go heap.
	headerBytes = 24
)

// block describes one block. Number 0 holds nothing: it joins the ends of the list.
type block struct {
	ref        mem.Ref // Zero if the number is unused.
	used       uint32
	prev, next uint32
	epoch      bool // Equals the object's if the current index covers the block.
}

// Object is an ordered map from names to packed values.
type Object struct {
	index  index
	blocks []block
	unused uint32 // First of the unused numbers, which are chained by next.
	count  int
	bytes  int

	// While the index is being rebuilt, the old one still serves for the blocks
	// that have not been moved. All of those have numbers below unmoved.
	old     index
	unmoved int
	epoch   bool
}

// Place is where a member lies. It lasts until the next change.
type Place struct {
	block            uint32
	at, valueAt, end int
}

// Build returns an object of count members, whose names must be distinct.
// sizeHint is about the number of bytes that they take.
func Build(a *mem.Arena, count, sizeHint int, members iter.Seq2[[]byte, []byte]) Object {
	o := Object{index: newIndex(a, count+count/4)}
	o.blocks = make([]block, 1, min(count, sizeHint/(blockBytes-blockBytes/16))+2)
	a.Charge(cap(o.blocks) * headerBytes)
	var room [splitBytes]byte
	pending := room[:0]
	flush := func() {
		id := o.newBlock(a, o.blocks[0].prev, pending)
		o.addToIndex(a, id)
		o.bytes += len(pending)
		pending = pending[:0]
	}
	for name, value := range members {
		if len(pending) > 0 && len(pending)+memberSize(name, value) > blockBytes && o.hasNumber() {
			flush()
		}
		pending = append(jsonpack.AppendName(pending, name), value...)
		o.count++
	}
	if len(pending) > 0 {
		flush()
	}
	return o
}

func memberSize(name, value []byte) int {
	return (bits.Len(uint(len(name))|1)+6)/7 + len(name) + len(value)
}

// nextMember splits members after the first.
func nextMember(members []byte) (name, value, rest []byte) {
	name, rest = jsonpack.NextName(members)
	size := jsonpack.Size(rest)
	return name, rest[:size], rest[size:]
}

// Len returns the number of members.
func (o *Object) Len() int { return o.count }

// Bytes returns the packed size of all names and values.
func (o *Object) Bytes() int { return o.bytes }

func (o *Object) view(a *mem.Arena, id uint32) []byte {
	b := &o.blocks[id]
	return a.View(b.ref)[:b.used]
}

// All yields the members in order.
func (o *Object) All(a *mem.Arena, yield func(name, value []byte) bool) {
	for id := o.blocks[0].next; id != 0; id = o.blocks[id].next {
		if next := o.blocks[id].next; next != 0 {
			a.Prefetch(o.blocks[next].ref)
		}
		for rest := o.view(a, id); len(rest) > 0; {
			var name, value []byte
			if name, value, rest = nextMember(rest); !yield(name, value) {
				return
			}
		}
	}
}

// Find returns a member's value and place. The value is nil if there is none.
func (o *Object) Find(a *mem.Arena, name []byte) ([]byte, Place) {
	hash := table.Hash(name)
	value, place := o.findIn(a, &o.index, name, hash)
	if value == nil && o.old.ref != 0 {
		return o.findIn(a, &o.old, name, hash)
	}
	return value, place
}

func (o *Object) findIn(a *mem.Arena, x *index, name []byte, hash uint64) ([]byte, Place) {
	for id := range x.candidates(a, hash) {
		if o.blocks[id].ref == 0 {
			continue // The old index is not told of removals.
		}
		members := o.view(a, id)
		if at, valueAt, end := jsonpack.FindMember(members, name); end != 0 {
			return members[valueAt:end], Place{id, at, valueAt, end}
		}
	}
	return nil, Place{}
}

// NameAfter returns the name of the member that follows a place, or nil.
func (o *Object) NameAfter(a *mem.Arena, p Place) []byte {
	rest := o.view(a, p.block)[p.end:]
	if len(rest) == 0 {
		next := o.blocks[p.block].next
		if next == 0 {
			return nil
		}
		rest = o.view(a, next)
	}
	name, _ := jsonpack.NextName(rest)
	return name
}

// Edit returns the value at a place, for changing without changing its size.
func (o *Object) Edit(a *mem.Arena, p Place) []byte {
	var slot []byte
	o.blocks[p.block].ref, slot = a.Edit(o.blocks[p.block].ref)
	return slot[p.valueAt:p.end]
}

// Replace sets the value at a place.
func (o *Object) Replace(a *mem.Arena, p Place, value []byte) {
	copy(o.splice(a, p.block, p.valueAt, p.end-p.valueAt, len(value)), value)
	if o.split(a, p.block) {
		o.maintainIndex(a)
	}
}

// Append adds a member, whose name must be new, after all others.
func (o *Object) Append(a *mem.Arena, name, value []byte) {
	id := o.blocks[0].prev
	if id == 0 || int(o.blocks[id].used)+memberSize(name, value) > blockBytes && o.hasNumber() {
		id = o.newBlock(a, id, nil)
	}
	o.Insert(a, Place{block: id, at: int(o.blocks[id].used)}, name, value)
}

// Insert adds a member, whose name must be new, before the one at a place.
func (o *Object) Insert(a *mem.Arena, p Place, name, value []byte) {
	o.move(a, p.block)
	room := o.splice(a, p.block, p.at, 0, memberSize(name, value))
	room = room[binary.PutUvarint(room, uint64(len(name))):]
	copy(room[copy(room, name):], value)
	o.index.add(a, table.Hash(name), p.block)
	o.count++
	o.split(a, p.block)
	o.maintainIndex(a)
}

// Remove deletes the member at a place.
func (o *Object) Remove(a *mem.Arena, p Place) {
	o.move(a, p.block)
	name, _ := jsonpack.NextName(o.view(a, p.block)[p.at:])
	o.index.change(a, table.Hash(name), p.block, 0)
	o.count--
	if o.splice(a, p.block, p.at, p.end-p.at, 0); o.blocks[p.block].used == 0 {
		o.freeBlock(a, p.block)
	}
	if len(o.blocks) <= 8*o.count+16 {
		o.maintainIndex(a)
		return
	}
	// So few members are left that copying them costs less than their removal did.
	rebuilt := Build(a, o.count, o.bytes, func(yield func(name, value []byte) bool) { o.All(a, yield) })
	o.FreeSome(a, len(o.blocks), func([]byte) {})
	*o = rebuilt
}

// splice resizes part of a block and returns that part.
func (o *Object) splice(a *mem.Arena, id uint32, at, remove, insert int) []byte {
	b := &o.blocks[id]
	var slot []byte
	b.ref, slot = a.Splice(b.ref, int(b.used), at, remove, insert)
	b.used += uint32(insert - remove)
	o.bytes += insert - remove
	return slot[at : at+insert]
}

// split halves a block that has grown too large, and reports whether it did.
func (o *Object) split(a *mem.Arena, id uint32) bool {
	if o.blocks[id].used <= splitBytes || !o.hasNumber() {
		return false
	}
	members := o.view(a, id)
	_, _, tail := nextMember(members)
	if len(tail) == 0 {
		return false
	}
	for len(tail) > len(members)/2 {
		_, _, rest := nextMember(tail)
		if len(rest) == 0 {
			break
		}
		tail = rest
	}
	o.move(a, id)
	added := o.newBlock(a, id, tail)
	for rest := tail; len(rest) > 0; {
		var name []byte
		name, _, rest = nextMember(rest)
		o.index.change(a, table.Hash(name), id, added)
	}
	o.bytes += len(tail)
	o.splice(a, id, len(members)-len(tail), len(tail), 0)
	return true
}

// hasNumber reports whether a number is left for another block. Past that
// point, at gigabytes, blocks grow instead.
func (o *Object) hasNumber() bool { return o.unused != 0 || len(o.blocks) <= blockMask }

// newBlock adds a block after another. It leaves the index to the caller.
func (o *Object) newBlock(a *mem.Arena, after uint32, members []byte) uint32 {
	id := o.unused
	if id != 0 {
		o.unused = o.blocks[id].next
	} else {
		id = uint32(len(o.blocks))
		before := cap(o.blocks)
		o.blocks = append(o.blocks, block{})
		a.Charge((cap(o.blocks) - before) * headerBytes)
	}
	ref, slot := a.Alloc(len(members))
	copy(slot, members)
	next := o.blocks[after].next
	o.blocks[id] = block{ref: ref, used: uint32(len(members)), prev: after, next: next, epoch: o.epoch}
	o.blocks[after].next, o.blocks[next].prev = id, id
	return id
}

func (o *Object) freeBlock(a *mem.Arena, id uint32) {
	b := o.blocks[id]
	a.Free(b.ref)
	o.blocks[b.prev].next, o.blocks[b.next].prev = b.next, b.prev
	o.blocks[id], o.unused = block{next: o.unused}, id
}

// FreeSome frees up to the given number of blocks, showing release each value
// first, and reports whether all memory is gone. Between the first call and the
// last, the object allows nothing else.
func (o *Object) FreeSome(a *mem.Arena, blocks int, release func(value []byte)) (done bool) {
	for ; o.blocks[0].next != 0; blocks-- {
		if blocks == 0 {
			return false
		}
		id := o.blocks[0].next
		for rest := o.view(a, id); len(rest) > 0; {
			var value []byte
			_, value, rest = nextMember(rest)
			release(value)
		}
		o.freeBlock(a, id)
	}
	o.index.free(a)
	o.old.free(a)
	a.Charge(-cap(o.blocks) * headerBytes)
	*o = Object{}
	return true
}

// Freeze returns a read-only twin that is valid while the arena stays pinned.
func (o *Object) Freeze() Object {
	frozen := *o
	frozen.blocks = slices.Clone(o.blocks)
	return frozen
}

// Compact moves up to the given number of blocks, from number from on, off
// sparse pages. It returns where to go on, or 0 at the end.
func (o *Object) Compact(a *mem.Arena, from, blocks int) (next int) {
	if from == 0 {
		o.index.ref = a.Compact(o.index.ref)
	}
	for next = from; next < len(o.blocks); next++ {
		if next == from+blocks {
			return next
		}
		if b := &o.blocks[next]; b.ref != 0 {
			b.ref = a.Compact(b.ref)
		}
	}
	return 0
}
