package hash

import (
	"github.com/trellis-store/trellis/internal/cell"
	"github.com/trellis-store/trellis/internal/intern"
	"github.com/trellis-store/trellis/internal/mem"
)

// timedBytes is what a timed hash's own struct takes on the Go heap.
const timedBytes = 64

// A timed hash is a run with deadlines, in a slot of its own.
type timed struct {
	arena mem.Arena
	names *intern.Table
	slot  mem.Ref
	size  int
	dueMs int64 // No field is due before this.
}

// newTimed returns a timed hash with a copy of the run in bytes.
func newTimed(c *cell.Cell, bytes []byte, dueMs int64) *timed {
	t := &timed{arena: c.Heap().NewArena(), names: c.Names(), size: len(bytes), dueMs: dueMs}
	var slot []byte
	t.slot, slot = t.arena.Alloc(len(bytes))
	copy(slot, bytes)
	t.arena.Charge(timedBytes)
	return t
}

func (t *timed) run() run { return run{t.arena.View(t.slot)[:t.size], t.names, deadlineBytes} }

// splice is cell.Cell.Splice for the run.
func (t *timed) splice(at, remove, insert int) []byte {
	old := t.arena.View(t.slot)
	size, tail := t.size-remove+insert, old[at+remove:t.size]
	var slot []byte
	if size <= len(old) && mem.SlotSize(size+size/4) >= len(old) {
		t.slot, slot = t.arena.Edit(t.slot)
		if remove != insert {
			copy(slot[at+insert:], slot[at+remove:t.size])
		}
	} else {
		previous := t.slot
		t.slot, slot = t.arena.Alloc(size)
		copy(slot, old[:at])
		copy(slot[at+insert:], tail)
		t.arena.Free(previous)
	}
	t.size = size
	return slot[:size]
}

func (t *timed) NextDueMs() int64 { return t.dueMs }

func (t *timed) Arena() *mem.Arena { return &t.arena }

func (t *timed) Freeze() cell.Object { return new(*t) }

func (t *timed) Compact(uint64) uint64 {
	t.slot = t.arena.Compact(t.slot)
	return 0
}

func (t *timed) Free() bool {
	t.arena.Free(t.slot)
	t.arena.Charge(-timedBytes)
	return true
}
