package table

import (
	"math/bits"

	"github.com/trellis-store/trellis/internal/mem"
)

// Clone returns a table in another arena with a copy of each record, which must
// refer to no other slot. It copies buckets whole, and so hashes nothing.
func (t *Table) Clone(arena *mem.Arena) Table {
	clone := t.Freeze()
	clone.arena = arena
	arena.Charge(len(t.dir) * dirEntryBytes)
	var room [maxRecords]mem.Ref
	for i := 0; i < len(t.dir); i += t.width(i) {
		seg := t.dir[i]
		t.appendSegment(room[:0], seg) // Starts loading the records.
		ref, buckets := cloneSlot(arena, t.arena.View(seg.ref()))
		clone.install(i, seg.movedTo(ref))
		for j := range seg.buckets() {
			b := bucketAt(buckets, j)
			for places := b.occupied(); places != 0; places &= places - 1 {
				ref, _ := cloneSlot(arena, t.arena.View(b.ref(places)))
				b.set(places, b[bits.TrailingZeros(places)], ref)
			}
		}
	}
	return clone
}

func cloneSlot(arena *mem.Arena, from []byte) (mem.Ref, []byte) {
	ref, slot := arena.Alloc(len(from))
	copy(slot, from)
	return ref, slot
}
