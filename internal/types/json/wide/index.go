package wide

import (
	"encoding/binary"
	"iter"
	"math/bits"

	"github.com/trellis-store/trellis/internal/mem"
	"github.com/trellis-store/trellis/internal/table"
)

// An index is an open-addressed array with one entry for each member:
//
//	entry = tag:8 block:24
//
// The tag is part of the name's hash and never 0. An entry of 0 is free, and one
// with a tag but block 0 was removed. Entries are only hints: a lookup confirms
// the name in the block, so equal entries are interchangeable.
type index struct {
	ref   mem.Ref
	size  int // In entries.
	taken int // Entries that are not free.
}

const (
	entryBytes = 4
	blockMask  = 1<<24 - 1
	// stepWork is how many blocks and members one change moves to a new index.
	stepWork = 256
)

func newIndex(a *mem.Arena, size int) index {
	const spare = 16
	ref, slot := a.Alloc((size + spare) * entryBytes)
	clear(slot)
	return index{ref: ref, size: len(slot) / entryBytes}
}

func (x *index) free(a *mem.Arena) {
	if x.ref != 0 {
		a.Free(x.ref)
	}
	*x = index{}
}

// home returns the offset of the first entry to try for a hash, and its tag.
func (x *index) home(hash uint64) (at int, tag uint32) {
	i, _ := bits.Mul64(hash>>32<<32, uint64(x.size))
	return int(i) * entryBytes, max(uint32(hash&0xff), 1) << 24
}

func (x *index) after(at int) int {
	if at += entryBytes; at == x.size*entryBytes {
		return 0
	}
	return at
}

// candidates yields the blocks that may hold a name with this hash.
func (x *index) candidates(a *mem.Arena, hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		entries := a.View(x.ref)
		for at, tag := x.home(hash); ; at = x.after(at) {
			entry := binary.LittleEndian.Uint32(entries[at:])
			if entry == 0 || entry&^blockMask == tag && entry != tag && !yield(entry&blockMask) {
				return
			}
		}
	}
}

func (x *index) add(a *mem.Arena, hash uint64, block uint32) {
	var entries []byte
	x.ref, entries = a.Edit(x.ref)
	for at, tag := x.home(hash); ; at = x.after(at) {
		if entry := binary.LittleEndian.Uint32(entries[at:]); entry&blockMask == 0 {
			if entry == 0 {
				x.taken++
			}
			binary.LittleEndian.PutUint32(entries[at:], tag|block)
			return
		}
	}
}

// change points a member's entry at another block, or with 0 removes it.
func (x *index) change(a *mem.Arena, hash uint64, from, to uint32) {
	var entries []byte
	x.ref, entries = a.Edit(x.ref)
	for at, tag := x.home(hash); ; at = x.after(at) {
		switch binary.LittleEndian.Uint32(entries[at:]) {
		case tag | from:
			binary.LittleEndian.PutUint32(entries[at:], tag|to)
			return
		case 0:
			panic("wide: member is missing from the index")
		}
	}
}

// addToIndex enters all members of a block and returns their number.
func (o *Object) addToIndex(a *mem.Arena, id uint32) (count int) {
	for rest := o.view(a, id); len(rest) > 0; count++ {
		var name []byte
		name, _, rest = nextMember(rest)
		o.index.add(a, table.Hash(name), id)
	}
	return count
}

// move makes the current index cover a block, as it must before the block's
// names change. It returns the number of members that it entered.
func (o *Object) move(a *mem.Arena, id uint32) int {
	b := &o.blocks[id]
	if b.ref == 0 || b.epoch == o.epoch {
		return 0
	}
	b.epoch = o.epoch
	return o.addToIndex(a, id)
}

// maintainIndex starts a new index when this one is crowded or sparse, and moves
// a few blocks to it. At that pace a move ends long before the new one fills.
func (o *Object) maintainIndex(a *mem.Arena) {
	if x := o.index; o.old.ref == 0 && (x.taken > x.size-x.size/8 || x.size > 4*o.count+64) {
		o.old, o.index = x, newIndex(a, o.count+o.count*2/3)
		o.unmoved, o.epoch = len(o.blocks), !o.epoch
	}
	for work := 0; o.unmoved > 0 && work < stepWork; work++ {
		o.unmoved--
		work += o.move(a, uint32(o.unmoved))
	}
	if o.unmoved == 0 {
		o.old.free(a)
	}
}

// HintBits is the width of the hints that the stages of Prefetch pass on.
const HintBits = 40

// Prefetch starts loading the part of the index that a lookup of name reads. Its
// hint is for PrefetchHeader.
func (o *Object) Prefetch(a *mem.Arena, name []byte) (hint uint64) {
	hash := table.Hash(name)
	at, _ := o.index.home(hash)
	a.PrefetchRange(o.index.ref, at, 4*entryBytes)
	return hash>>32<<8 | hash&0xff
}

// PrefetchHeader starts loading the header of the block that probably holds the
// member. Its hint is for PrefetchBlock.
func (o *Object) PrefetchHeader(a *mem.Arena, hint uint64) uint64 {
	for id := range o.index.candidates(a, hint>>8<<32|hint&0xff) {
		mem.PrefetchValue(&o.blocks[id])
		return uint64(id)
	}
	return 0
}

// PrefetchBlock starts loading that block.
func (o *Object) PrefetchBlock(a *mem.Arena, hint uint64) {
	if hint < uint64(len(o.blocks)) && o.blocks[hint].ref != 0 {
		a.Prefetch(o.blocks[hint].ref)
	}
}
